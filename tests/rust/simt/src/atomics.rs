//! Atomics of every scope, and those of `core`.

use crate::{Gpu, blocks};

const THREADS: u32 = 4 * 64;

#[cuda_host::cuda_module]
mod kernels {
    use core::sync::atomic::{AtomicU8, AtomicU16, Ordering};
    use cuda_device::atomic::AtomicOrdering::*;
    use cuda_device::atomic::*;
    use cuda_device::*;

    #[kernel]
    pub fn contend(words: &mut [u32], longs: &mut [i64], floats: &mut [f64], bytes: &mut [u8]) {
        static mut LOCAL: SharedArray<BlockAtomicF32, 1> = SharedArray::UNINIT;
        let i = index_1d().get() as u32;
        // SAFETY: the buffers are long enough, and used only atomically.
        unsafe {
            let mut word = |at| DeviceAtomicU32::from_ptr(words.as_mut_ptr().add(at));
            let mut long = |at| SystemAtomicI64::from_ptr(longs.as_mut_ptr().add(at));
            word(0).fetch_add(i, Relaxed);
            word(1).fetch_sub(1, Release);
            word(2).fetch_max(i << 24, AcqRel);
            word(3).fetch_or(1 << (i % 20), SeqCst);
            word(4).fetch_xor(i * i, Acquire);
            let mut seen = word(5).load(Relaxed);
            while let Err(now) = word(5).compare_exchange(seen, seen + 3, AcqRel, Acquire) {
                seen = now;
            }
            long(0).fetch_min(-i64::from(i) << 32, Relaxed);
            long(1).fetch_and(!(1 << (i % 40)), Relaxed);
            AtomicU8::from_ptr(bytes.as_mut_ptr().add(1)).fetch_add(i as u8 | 1, Ordering::AcqRel);
            AtomicU16::from_ptr(bytes.as_mut_ptr().add(2).cast())
                .fetch_max(i as u16, Ordering::Relaxed);

            if threadIdx_x() == 0 {
                LOCAL[0].store(100.0, Relaxed);
            }
            sync_threads();
            LOCAL[0].fetch_sub(0.5, Relaxed);
            sync_threads();
            DeviceAtomicF64::from_ptr(floats.as_mut_ptr())
                .fetch_add(LOCAL[0].load(Relaxed).into(), Relaxed);
        }
    }

    /// Writes through a `&[u32]`, as programs for cuda-oxide do.
    #[kernel]
    pub fn through_shared_slice(counter: &[u32], mut out: DisjointSlice<u32>) {
        // SAFETY: not by Rust's rules; the compiler has to see the write all the same.
        let atomic = unsafe { &*counter.as_ptr().cast::<DeviceAtomicU32>() };
        atomic.fetch_add(1, Relaxed);
        sync_threads();
        if let Some((out, _)) = out.get_mut_indexed() {
            *out = counter[0];
        }
    }

    /// Block 0 passes a message to block 1.
    #[kernel]
    pub fn pass_message(cells: *mut u32) {
        // SAFETY: the flag orders the accesses to the message.
        unsafe {
            let (flag, message) = (DeviceAtomicU32::from_ptr(cells), cells.add(1));
            if blockIdx_x() == 0 {
                *message = 42;
                flag.swap(1, Release);
            } else {
                while flag.swap(0, Acquire) == 0 {}
                *cells.add(2) = *message;
            }
        }
    }
}

#[test]
fn no_update_is_lost() {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    let (mut words, mut longs) = (gpu.zeros(6), gpu.upload(&[0, -1]));
    let (mut floats, mut bytes) = (gpu.zeros(1), gpu.upload(&[9, 1, 0, 0]));
    // SAFETY: as the kernel asks.
    unsafe {
        module.contend(&gpu.stream, blocks(4, 64), &mut words, &mut longs, &mut floats, &mut bytes)
    }
    .unwrap();
    let squares = (0..THREADS).fold(0, |all, i| all ^ (i * i));
    let odd_sum = (0..THREADS).fold(1u8, |sum, i| sum.wrapping_add(i as u8 | 1));
    assert_eq!(
        gpu.download(&words),
        [(0..THREADS).sum(), THREADS.wrapping_neg(), 255 << 24, 0xf_ffff, squares, 3 * THREADS]
    );
    assert_eq!(gpu.download(&longs), [-255 << 32, -1 << 40]);
    assert_eq!(gpu.download(&floats), [68.0 * f64::from(THREADS)]);
    assert_eq!(gpu.download(&bytes), [9, odd_sum, 255, 0]);
}

#[test]
fn a_slice_that_is_written_is_not_taken_for_read_only() {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    let (counter, mut out) = (gpu.zeros(1), gpu.zeros(64));
    // SAFETY: one block.
    unsafe { module.through_shared_slice(&gpu.stream, blocks(1, 64), &counter, &mut out) }.unwrap();
    assert_eq!(gpu.download(&out), [64; 64]);
}

#[test]
fn release_and_acquire_pass_a_message() {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    for _ in 0..20 {
        let cells = gpu.zeros::<u32>(3);
        // SAFETY: two blocks of one thread, and three cells.
        unsafe { module.pass_message(&gpu.stream, blocks(2, 1), cells.cu_deviceptr() as *mut u32) }
            .unwrap();
        assert_eq!(gpu.download(&cells), [0, 42, 42]);
    }
}
