//! Barriers, shared memory and index witnesses.

use crate::{Gpu, blocks};
use cuda_core::LaunchConfig;
use cuda_host::RowWidth;

#[cuda_host::cuda_module]
mod kernels {
    use cuda_device::*;

    static mut SHARED: SharedArray<u32, 64> = SharedArray::UNINIT;

    fn thread() -> usize {
        threadIdx_x() as usize
    }

    #[kernel]
    pub fn reverse_guarded(input: &[u32], mut out: DisjointSlice<u32>) {
        let (i, len) = (thread(), input.len());
        // SAFETY: each thread writes its own slot before the barrier, and its own element after.
        unsafe {
            simt_library::between(
                i < len,
                || SHARED[i] = input[i],
                sync_threads,
                || *out.get_unchecked_mut(i) = SHARED[len - 1 - i],
            );
        }
    }

    #[inline(never)]
    fn by_first_thread(slot: usize, value: u32) {
        if thread() == 0 {
            // SAFETY: one thread writes, before the barrier.
            unsafe { SHARED[slot] = value };
        }
        sync_threads();
    }

    #[kernel]
    pub fn two_sections(mut out: DisjointSlice<(u32, u32)>) {
        by_first_thread(0, 11);
        by_first_thread(1, 22);
        if let Some((out, _)) = out.get_mut_indexed() {
            // SAFETY: both are written by now.
            *out = unsafe { (SHARED[0], SHARED[1]) };
        }
    }

    /// rustc marks `values` as `noalias`, yet the value that it reads twice changes.
    #[inline(never)]
    fn watch_neighbour(values: &mut [u32]) -> (u32, u32) {
        let (own, neighbour) = (thread(), (thread() + 1) % 64);
        values[own] = own as u32;
        sync_threads();
        let before = values[neighbour];
        sync_threads();
        if own == 1 {
            values[1] = 100;
        }
        sync_threads();
        (before, values[neighbour])
    }

    /// The same, where LLVM sees that this thread's own store cannot be the one.
    fn watch_flag(flag: &mut u32, set: impl FnOnce()) -> (u32, u32) {
        let before = *flag;
        sync_threads();
        set();
        sync_threads();
        (before, *flag)
    }

    #[kernel]
    pub fn reloads(global: &mut [u32], mut out: DisjointSlice<[(u32, u32); 3]>) {
        let shared = (&raw mut SHARED).cast::<u32>();
        // SAFETY: barriers keep each write apart from the other threads' reads.
        let seen = unsafe {
            let in_shared = watch_neighbour(core::slice::from_raw_parts_mut(shared, 64));
            let flag = watch_flag(&mut *shared.add(5), || {
                if thread() == 9 {
                    SHARED[5] = 55;
                }
            });
            [in_shared, flag, watch_neighbour(global)]
        };
        if let Some((out, _)) = out.get_mut_indexed() {
            *out = seen;
        }
    }

    #[kernel]
    pub fn placement(mut out: DisjointSlice<[usize; 4]>) {
        static mut ODD: SharedArray<u8, 3> = SharedArray::UNINIT;
        static mut WIDE: SharedArray<u8, 5, 256> = SharedArray::UNINIT;
        static mut STAGES: [SharedArray<u32, 4>; 2] = [SharedArray::UNINIT; 2];
        let (block, dynamic) = (blockIdx_x(), DynamicSharedArray::<u32, 128>::get());
        // SAFETY: one thread in each block, and the launch gives four dynamic bytes.
        let facts = unsafe {
            (ODD[2], WIDE[4], STAGES[0][3], STAGES[1][0], *dynamic) = (1, 2, block, 3, 4);
            sync_threads();
            let sum = u32::from(ODD[2] + WIDE[4]) + STAGES[1][0] + *dynamic;
            let address = |pointer: *mut u8| core::hint::black_box(pointer).addr();
            let (wide, dynamic) = (address((&raw mut WIDE).cast()), address(dynamic.cast()));
            [sum as usize, STAGES[0][3] as usize, wide % 256, dynamic % 128]
        };
        if let Some((out, _)) = out.get_mut_indexed() {
            *out = facts;
        }
    }

    #[kernel]
    pub fn count_flat(mut out: DisjointSlice<u32>, mut warps: DisjointSlice<u32, WarpIndex>) {
        if let Some(out) = out.get_mut(index_1d()) {
            *out += 1;
        }
        if let Some(out) = warp_index().and_then(|index| warps.get_mut(index)) {
            *out += 1;
        }
    }

    #[kernel]
    pub fn count_rows(
        mut fixed: DisjointSlice<u32, Index2D<5>>,
        wide: DisjointSlice<u32, Runtime2DIndex>,
        mut narrow: DisjointSlice<u32, Runtime2DIndex>,
    ) {
        if let Some((out, index)) = fixed.get_mut_indexed() {
            *out += 1 + index.get() as u32;
        }
        // An index for a wider slice must not reach into the next row.
        if let Some(out) = index_2d_runtime(&wide).and_then(|index| narrow.get_mut(index)) {
            *out += 1;
        }
    }
}

fn load() -> (Gpu, kernels::LoadedModule) {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    (gpu, module)
}

#[test]
fn a_barrier_between_two_guards_is_one_barrier() {
    let (gpu, module) = load();
    let (input, mut out) = (gpu.upload(&Vec::from_iter(0..45)), gpu.zeros(45));
    // SAFETY: one block, whose count of elements ends in the middle of a warp.
    unsafe { module.reverse_guarded(&gpu.stream, blocks(1, 64), &input, &mut out) }.unwrap();
    assert_eq!(gpu.download(&out), Vec::from_iter((0..45).rev()));
}

#[test]
fn sections_of_one_thread_are_seen_by_all() {
    let (gpu, module) = load();
    let mut out = gpu.zeros(128);
    // SAFETY: any launch along x will do.
    unsafe { module.two_sections(&gpu.stream, blocks(2, 64), &mut out) }.unwrap();
    assert_eq!(gpu.download(&out), [(11, 22); 128]);
}

#[test]
fn a_mutable_reference_does_not_hide_other_threads_writes() {
    let (gpu, module) = load();
    let (mut global, mut out) = (gpu.zeros(64), gpu.zeros(64));
    // SAFETY: one block of 64, with 64 elements.
    unsafe { module.reloads(&gpu.stream, blocks(1, 64), &mut global, &mut out) }.unwrap();
    for (thread, seen) in (0..).zip(gpu.download(&out)) {
        let neighbour = (thread + 1) % 64;
        let watched = (neighbour, if neighbour == 1 { 100 } else { neighbour });
        assert_eq!(seen, [watched, (5, 55), watched], "in thread {thread}");
    }
}

#[test]
fn shared_statics_are_apart_aligned_and_one_for_each_block() {
    let (gpu, module) = load();
    let mut out = gpu.zeros(3);
    let config = LaunchConfig { shared_mem_bytes: 4, ..blocks(3, 1) };
    // SAFETY: as the kernel asks.
    unsafe { module.placement(&gpu.stream, config, &mut out) }.unwrap();
    assert_eq!(gpu.download(&out), [0, 1, 2].map(|block| [10, block, 0, 0]));
}

#[test]
fn flat_indices_are_unique_or_refused() {
    let (gpu, module) = load();
    let (mut out, mut warps) = (gpu.zeros(100), gpu.zeros(5));
    let tall = LaunchConfig { block_dim: (4, 2, 1), ..blocks(2, 0) };
    let deep = LaunchConfig { grid_dim: (2, 1, 2), ..blocks(0, 4) };
    for config in [tall, deep, blocks(2, 40)] {
        // SAFETY: the witnesses make every shape sound.
        unsafe { module.count_flat(&gpu.stream, config, &mut out, &mut warps) }.unwrap();
    }
    assert_eq!(gpu.download(&out), [[1; 80].as_slice(), &[0; 20]].concat());
    assert_eq!(gpu.download(&warps), [1, 1, 1, 1, 0]);
}

#[test]
fn each_element_of_a_row_has_one_thread() {
    let (gpu, module) = load();
    let (mut fixed, mut wide, mut narrow) = (gpu.zeros(18), gpu.zeros(32), gpu.zeros(12));
    let config = LaunchConfig { grid_dim: (2, 2, 1), block_dim: (4, 2, 1), shared_mem_bytes: 0 };
    let rows = (RowWidth::new(&mut wide, 8), RowWidth::new(&mut narrow, 3));
    // SAFETY: the witnesses make every shape sound.
    unsafe { module.count_rows(&gpu.stream, config, &mut fixed, rows.0, rows.1) }.unwrap();
    assert_eq!(gpu.download(&fixed), Vec::from_iter(1..=18));
    assert_eq!(gpu.download(&narrow), [1; 12]);
}

#[test]
#[should_panic = "`threadIdx_x` was called on the host"]
fn the_host_cannot_use_intrinsics() {
    cuda_device::threadIdx_x();
}
