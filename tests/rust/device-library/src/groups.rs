//! Cooperative groups, and barriers beyond the block's plain one.

use crate::{on_threads, scramble, stream, upload};
use cuda_core::LaunchConfig;
use cuda_device::barrier::*;
use cuda_device::cooperative_groups::{ops::*, *};
use cuda_device::*;

#[cuda_host::cuda_module]
mod kernels {
    use super::*;

    /// In each round, every thread takes the value of its counterpart in the next block.
    #[kernel]
    #[cooperative_launch]
    pub unsafe fn rotate(values: *mut u32, rounds: u32) {
        let grid = this_grid();
        let next = (grid.thread_rank() + this_thread_block().size()) % grid.size();
        for _ in 0..rounds {
            // SAFETY: there is a value for each thread, and barriers keep reads and writes apart.
            unsafe {
                let value = *values.add(next as usize);
                grid.sync();
                *values.add(grid.thread_rank() as usize) = value;
                grid.sync();
            }
        }
    }

    /// The first warpgroup gives registers to the second.
    #[kernel]
    #[launch_bounds(256, 1)]
    pub unsafe fn trade_registers(mut out: DisjointSlice<u32>) {
        // SAFETY: each warpgroup takes one side.
        let count = unsafe {
            if threadIdx_x() < 128 {
                wgmma::decrease_registers::<24>();
                24
            } else {
                wgmma::increase_registers::<256>();
                256
            }
        };
        *out.get_mut_indexed().unwrap().0 = count;
    }
}

#[test]
fn the_grid_waits_for_all_its_blocks() {
    let (stream, mut values) = (stream(), (0..6 * 40).collect::<Vec<u32>>());
    let (buffer, module) = (upload(&stream, &values), kernels::load(stream.context()).unwrap());
    let config = LaunchConfig { grid_dim: (3, 2, 1), block_dim: (20, 2, 1), shared_mem_bytes: 0 };
    // SAFETY: there is a value for each thread.
    unsafe { module.rotate(&stream, config, buffer.cu_deviceptr() as *mut u32, 5).unwrap() };
    values.rotate_left(5 * 40);
    assert_eq!(buffer.to_host_vec(&stream).unwrap(), values);
}

#[test]
fn warpgroups_trade_registers() {
    let stream = stream();
    let (mut out, module) = (upload(&stream, &[0; 256]), kernels::load(stream.context()).unwrap());
    // SAFETY: the block has two warpgroups.
    unsafe { module.trade_registers(&stream, LaunchConfig::for_num_elems(256), &mut out).unwrap() };
    assert_eq!(out.to_host_vec(&stream).unwrap(), [[24; 128], [256; 128]].concat());
}

#[test]
fn tiles_of_a_warp() {
    let found = on_threads(64, |i| {
        let tile = this_thread_block().tiled_partition::<8>();
        let shuffled = [tile.shfl(i, 11), tile.shfl_down(i, 3), tile.shfl_up(i, 3)];
        let votes = [tile.ballot(i % 3 == 0), tile.match_any(i / 2), tile.match_all_i64(7)];
        let folds = [warp_reduce::<_, Sum, _>(&tile, i), warp_scan::<_, BitXor, _>(&tile, i)];
        (shuffled, votes, folds)
    });
    for (i, found) in (0u32..).zip(found) {
        let (first, rank) = (i / 8 * 8, i % 8);
        let shuffled =
            [first + 3, if rank < 5 { i + 3 } else { i }, if rank >= 3 { i - 3 } else { i }];
        let thirds = (0..8).filter(|rank| (first + rank) % 3 == 0).map(|rank| 1 << rank).sum();
        let folds = [(first..first + 8).sum(), (first..=i).fold(0, |a, b| a ^ b)];
        assert_eq!(found, (shuffled, [thirds, 3 << (rank & 6), 0xff], folds));
    }
}

#[test]
fn a_whole_warp_reduces_words() {
    fn word(i: u32) -> u32 {
        (i + 1).wrapping_mul(0x9e37_79b9) | 0x110
    }
    let found = on_threads(64, |i| {
        let (warp, own) = (&this_thread_block().tiled_partition::<32>(), word(i));
        let unsigned = [
            warp_reduce::<_, Min, _>(warp, own),
            warp_reduce::<_, Max, _>(warp, own),
            warp_reduce::<_, BitAnd, _>(warp, own),
            warp_reduce::<_, BitOr, _>(warp, own & !0x1001),
            warp_reduce::<_, BitXor, _>(warp, own),
        ];
        let signed = [
            warp_reduce::<_, Min, _>(warp, own as i32),
            warp_reduce::<_, Max, _>(warp, own as i32),
            warp_reduce::<_, Sum, _>(warp, own as i32),
        ];
        (unsigned, signed)
    });
    for (i, found) in (0u32..).zip(found) {
        let words = (0..32).map(|lane| word(i / 32 * 32 + lane));
        let unsigned: [fn(u32, u32) -> u32; 5] =
            [u32::min, u32::max, |a, b| a & b, |a, b| (a | b) & !0x1001, |a, b| a ^ b];
        let unsigned = unsigned.map(|op| words.clone().reduce(op).unwrap());
        let signed = [i32::min, i32::max, i32::wrapping_add]
            .map(|op| words.clone().map(|word| word as i32).reduce(op).unwrap());
        assert_eq!(found, (unsigned, signed));
    }
}

#[test]
fn coalesced_threads_have_ranks() {
    let found = on_threads(32, |lane| {
        if lane % 3 != 1 {
            return [0; 5];
        }
        let group = coalesced_threads();
        let votes = group.ballot(lane > 20);
        [
            group.raw_mask(),
            group.thread_rank(),
            group.shfl(lane, 2),
            group.shfl_down(lane, 1),
            votes,
        ]
    });
    for lane in (1..32).step_by(3) {
        assert_eq!(found[lane as usize], [0x9249_2492, lane / 3, 7, lane, 0b111_1000_0000]);
    }
}

#[test]
fn a_block_with_a_partial_warp_reduces_and_scans() {
    static mut SCRATCH: SharedArray<i32, 4> = SharedArray::UNINIT;
    let value = |i| scramble(i) as i32 >> 12;
    let found = on_threads(75, move |i| {
        let block = this_thread_block();
        let least = block_reduce::<_, Min, _>(&block, value(i), &raw mut SCRATCH);
        block.sync();
        (least, block_scan::<_, Sum, _>(&block, value(i), &raw mut SCRATCH))
    });
    let least = (0..75).map(value).min().unwrap();
    assert_eq!(found, (0..75).map(|i| (least, (0..=i).map(value).sum())).collect::<Vec<_>>());
}

#[test]
fn barriers_that_count() {
    let found = on_threads(70, |i| {
        let all = [sync_threads_and(i < 70), sync_threads_and(i < 69), sync_threads_or(i == 69)];
        (
            sync_threads_count(i % 7 == 0),
            all.map(u8::from),
            u8::from(warp::uni_sync(1 << (i % 32), true)),
        )
    });
    assert_eq!(found, [(10, [1, 0, 1], 1); 70]);
}

#[test]
fn a_named_barrier_hands_values_to_another_warp() {
    static mut BOX: SharedArray<u32, 32> = SharedArray::UNINIT;
    // SAFETY: the first warp writes before it arrives, and the second reads after it has waited.
    let found = on_threads(96, |i| unsafe {
        match i / 32 {
            0 => {
                BOX[i as usize] = i * i;
                named_barrier_arrive(3, 64);
                0
            }
            1 => {
                named_barrier_sync(3, 64);
                BOX[63 - i as usize]
            }
            _ => 0,
        }
    });
    assert_eq!(found[32..64], (0..32).rev().map(|i| i * i).collect::<Vec<_>>());
}

#[test]
fn managed_barriers_wait_for_copies() {
    static mut WORDS: SharedArray<u32, 64, 16> = SharedArray::UNINIT;
    static mut BARRIERS: [Barrier; 2] = [Barrier::UNINIT; 2];
    let (stream, values) = (stream(), (0..96).map(scramble).collect::<Vec<_>>());
    let buffer = upload(&stream, &values);
    let global = buffer.cu_deviceptr() as *mut u32;
    // SAFETY: each half of the words is read after its barrier's phase, and both are then stored.
    let found = on_threads(32, move |i| unsafe {
        let (words, i) = ((&raw mut WORDS).cast::<u32>(), i as usize);
        let small = ManagedBarrier::<_, GeneralBarrier>::from_static(&raw mut BARRIERS[0]).init(32);
        let bulk = TmaBarrier1::from_static(&raw mut BARRIERS[1]).init_by(32, 5);
        async_copy::cp_async_ca_4(words.add(i), global.add(i));
        async_copy::cp_async_mbarrier_arrive_shared(small.as_ptr().cast_mut());
        small.wait(small.arrive());
        if i == 0 {
            mbarrier_expect_tx(bulk.as_ptr(), 128);
            let (to, from) = (words.add(32).cast(), global.add(32).cast());
            tma::cp_async_bulk_g2s(to, from, 128, bulk.as_ptr().cast_mut());
        }
        let token = bulk.arrive();
        while !bulk.try_wait(token) {}
        let seen = [WORDS[31 - i], WORDS[63 - i]];
        fence_proxy_async();
        small.inval();
        if i == 0 {
            tma::cp_async_bulk_s2g(global.add(64).cast(), words.cast(), 128);
            tma::cp_async_bulk_commit_group();
            tma::cp_async_bulk_wait_group(0);
        }
        seen
    });
    assert_eq!(found, (0..32).map(|i| [values[31 - i], values[63 - i]]).collect::<Vec<_>>());
    assert_eq!(buffer.to_host_vec(&stream).unwrap()[64..], values[..32]);
}

#[test]
fn an_atomic_half_can_be_a_local_variable() {
    use atomic::{AtomicOrdering::Relaxed, DeviceAtomicF16};
    let found = on_threads(4, |i| {
        let sum = DeviceAtomicF16::new(half::f16::ONE);
        std::hint::black_box(&sum).fetch_add(half::f16::from(i as u8), Relaxed);
        sum.load(Relaxed).to_f32()
    });
    assert_eq!(found, [1.0, 2.0, 3.0, 4.0]);
}
