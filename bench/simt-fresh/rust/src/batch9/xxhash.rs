//! Hashing: XXH64 of keys of varying length.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;

const P1: u64 = 0x9e37_79b1_85eb_ca87;
const P2: u64 = 0xc2b2_ae3d_27d4_eb4f;
const P3: u64 = 0x1656_67b1_9e37_79f9;
const P4: u64 = 0x85eb_ca77_c2b2_ae63;
const P5: u64 = 0x27d4_eb2f_1656_67c5;

fn absorb(lane: u64, word: u64) -> u64 {
    lane.wrapping_add(word.wrapping_mul(P2)).rotate_left(31).wrapping_mul(P1)
}

fn hash_stripes(stripes: &[[u8; 32]], seed: u64) -> u64 {
    let mut lanes = [P1.wrapping_add(P2), P2, 0, P1.wrapping_neg()].map(|c| c.wrapping_add(seed));
    for stripe in stripes {
        for (lane, word) in lanes.iter_mut().zip(stripe.as_chunks().0) {
            *lane = absorb(*lane, u64::from_le_bytes(*word));
        }
    }
    let turned = lanes.iter().zip([1, 7, 12, 18]).map(|(lane, by)| lane.rotate_left(by));
    lanes.iter().fold(turned.fold(0, u64::wrapping_add), |hash, &lane| {
        (hash ^ absorb(0, lane)).wrapping_mul(P1).wrapping_add(P4)
    })
}

fn xxh64(key: &[u8], seed: u64) -> u64 {
    let (stripes, mut rest) = key.as_chunks();
    let start =
        if stripes.is_empty() { seed.wrapping_add(P5) } else { hash_stripes(stripes, seed) };
    let mut hash = start.wrapping_add(key.len() as u64);
    while let Some((word, tail)) = rest.split_first_chunk() {
        hash ^= absorb(0, u64::from_le_bytes(*word));
        hash = hash.rotate_left(27).wrapping_mul(P1).wrapping_add(P4);
        rest = tail;
    }
    if let Some((word, tail)) = rest.split_first_chunk() {
        hash ^= u64::from(u32::from_le_bytes(*word)).wrapping_mul(P1);
        hash = hash.rotate_left(23).wrapping_mul(P2).wrapping_add(P3);
        rest = tail;
    }
    for &byte in rest {
        hash = (hash ^ u64::from(byte).wrapping_mul(P5)).rotate_left(11).wrapping_mul(P1);
    }
    hash = (hash ^ (hash >> 33)).wrapping_mul(P2);
    hash = (hash ^ (hash >> 29)).wrapping_mul(P3);
    hash ^ (hash >> 32)
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == hashes.len() + 1))]
    pub fn xxhash(starts: &[u32], keys: &[u8], seed: u64, mut hashes: DisjointSlice<u64>) {
        if let Some((hash, index)) = hashes.get_mut_indexed() {
            let i = index.get();
            *hash = xxh64(&keys[starts[i] as usize..starts[i + 1] as usize], seed);
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    assert_eq!(xxh64(b"", 0), 0xef46_db37_51d8_e999);
    assert_eq!(xxh64(b"Nobody inspects the spammish repetition", 0), 0xfbce_a83c_8a37_8bf1);

    let (count, seed) = (bench.size(6_000_000, 700), 0x0123_4567_89ab_cdef_u64);
    let keys = bench.records(count, |random| {
        (0..4 + random.below(117)).map(|_| random.word() as u8).collect()
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_xxhash(shape)?, count as u32);
    let contest =
        bench.contest(count, (shape, &[&keys.starts, &keys.items, &seed, &n]), |out| {
            module.xxhash(
                &bench.stream,
                &launch,
                &keys.starts.device,
                &keys.items.device,
                seed,
                out,
            )
        })?;
    contest.exactly(|i| xxh64(&keys.get(i), seed))
}
