//! Cryptography: keys from passwords, by PBKDF2 with HMAC-SHA-512. With sha2.

use bench_simt_fresh::{Bench, Random, Result, one_each};
use cuda_host::cuda_module;
use sha2::{Digest, Sha512};

const BLOCK: usize = 128;

/// The two hashes of HMAC, after each has taken in the key.
struct Hmac {
    inner: Sha512,
    outer: Sha512,
}

impl Hmac {
    fn new(key: &[u8; 16]) -> Self {
        let keyed = |pad: u8| {
            let mut block = [pad; BLOCK];
            for (byte, key) in block.iter_mut().zip(key) {
                *byte ^= key;
            }
            Sha512::new_with_prefix(block)
        };
        Self { inner: keyed(0x36), outer: keyed(0x5c) }
    }

    fn sign(&self, parts: &[&[u8]]) -> [u8; 64] {
        let mut inner = self.inner.clone();
        for part in parts {
            inner.update(part);
        }
        self.outer.clone().chain_update(inner.finalize()).finalize().into()
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (passwords.len() == keys.len(), salts.len() == keys.len()))]
    pub fn pbkdf2(
        passwords: &[[u8; 16]],
        salts: &[[u8; 16]],
        rounds: u32,
        mut keys: DisjointSlice<[u8; 64]>,
    ) {
        let Some((out, index)) = keys.get_mut_indexed() else { return };
        let hmac = Hmac::new(&passwords[index.get()]);
        let mut link = hmac.sign(&[&salts[index.get()], &1u32.to_be_bytes()]);
        let mut key = link;
        for _ in 1..rounds {
            link = hmac.sign(&[&link]);
            for (byte, new) in key.iter_mut().zip(link) {
                *byte ^= new;
            }
        }
        *out = key;
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, rounds) = (bench.size(200_000, 270), bench.size(10, 3) as u32);
    let bytes = |random: &mut Random| -> [u8; 16] { std::array::from_fn(|_| random.word() as u8) };
    let (passwords, salts) = (bench.random(count, bytes)?, bench.random(count, bytes)?);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_pbkdf2(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&passwords, &salts, &rounds, &n]), |out| {
        module.pbkdf2(&bench.stream, &launch, &passwords.device, &salts.device, rounds, out)
    })?;
    contest.exactly(|i| {
        let hash = |pad: u8, message: &[u8]| {
            let key = (0..BLOCK).map(|at| passwords[i].get(at).unwrap_or(&0) ^ pad);
            Sha512::digest(key.chain(message.iter().copied()).collect::<Vec<_>>()).to_vec()
        };
        let (mut key, mut link) = ([0; 64], [&salts[i][..], &[0, 0, 0, 1]].concat());
        for _ in 0..rounds {
            link = hash(0x5c, &hash(0x36, &link));
            key = std::array::from_fn(|at| key[at] ^ link[at]);
        }
        key
    })
}
