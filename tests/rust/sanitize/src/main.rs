//! Kernels with planted bugs: `cargo rutile sanitize -p planted-bugs -- NAME` runs one.
//!
//! A comment that names a kernel marks each line that its report must give; the test that holds
//! them to it is tests/sim/test_sanitize.py.

use cuda_core::{CudaContext, DeviceBuffer, LaunchConfig};
use cuda_host::cuda_module;

const BLOCK: usize = 64;

// SAFETY: none. These kernels are wrong on purpose, bar the last, and only run on the simulator.
#[cuda_module]
mod kernels {
    use super::BLOCK;
    use cuda_device::atomic::AtomicOrdering::{self, Acquire, Relaxed, Release};
    use cuda_device::atomic::DeviceAtomicU32;
    use cuda_device::thread::{blockIdx_x, sync_threads, threadIdx_x};
    use cuda_device::{SharedArray, kernel};

    fn thread() -> usize {
        threadIdx_x() as usize
    }

    fn own() -> usize {
        blockIdx_x() as usize * BLOCK + thread()
    }

    #[kernel]
    pub unsafe fn overrun(data: *mut u32) {
        unsafe { data.add(own() + 1).write(1) } // overrun
    }

    #[kernel]
    pub unsafe fn misaligned(data: *mut u32) {
        unsafe { data.byte_add(2).write_volatile(1) } // misaligned
    }

    #[kernel]
    pub unsafe fn after_free(data: *mut u32) {
        unsafe { *data.add(own()) = 1 } // after_free
    }

    #[kernel]
    pub unsafe fn uninitialised(data: *mut u32) {
        static mut TILE: SharedArray<u32, BLOCK> = SharedArray::UNINIT;
        unsafe {
            TILE[thread() & !1] = 1;
            sync_threads();
            *data.add(own()) = TILE[thread()]; // uninitialised
        }
    }

    #[kernel]
    pub unsafe fn shared_race(data: *mut u32) {
        static mut TILE: SharedArray<u32, BLOCK> = SharedArray::UNINIT;
        unsafe {
            TILE[thread()] = threadIdx_x(); // shared_race
            *data.add(own()) = TILE[BLOCK - 1 - thread()]; // shared_race
        }
    }

    #[kernel]
    pub unsafe fn global_race(data: *mut u32) {
        unsafe { *data.add(thread()) += 1 } // global_race
    }

    /// The second block hands a value to the first.
    #[inline(always)]
    unsafe fn hand_over(data: *mut u32, store: AtomicOrdering, load: AtomicOrdering) {
        unsafe {
            let flag = DeviceAtomicU32::from_ptr(data.add(1));
            if own() == BLOCK {
                *data = 41; // relaxed_flag
                flag.store(1, store);
            } else if own() == 0 {
                while flag.load(load) == 0 {}
                *data += 1; // relaxed_flag
            }
        }
    }

    #[kernel]
    pub unsafe fn relaxed_flag(data: *mut u32) {
        unsafe { hand_over(data, Relaxed, Relaxed) }
    }

    #[kernel]
    pub unsafe fn divergent_barrier(data: *mut u32) {
        if thread() < 16 {
            sync_threads(); // divergent_barrier
        }
        unsafe { *data.add(own()) = 1 }
    }

    #[kernel]
    pub unsafe fn deadlock(data: *mut u32) {
        let flag = unsafe { DeviceAtomicU32::from_ptr(data) };
        while flag.load(Acquire) == 0 {} // deadlock
    }

    #[kernel]
    pub unsafe fn correct(data: *mut u32) {
        unsafe { hand_over(data, Release, Acquire) }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::args().nth(1).ok_or("name a kernel")?;
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = kernels::load(&context)?;
    let (kept, freed) = (
        DeviceBuffer::<u32>::zeroed(&stream, 2 * BLOCK)?,
        DeviceBuffer::<u32>::zeroed(&stream, 2 * BLOCK)?,
    );
    let data = if name == "after_free" { &freed } else { &kept }.cu_deviceptr() as *mut u32;
    drop(freed);
    let config =
        LaunchConfig { grid_dim: (2, 1, 1), block_dim: (BLOCK as u32, 1, 1), shared_mem_bytes: 0 };

    macro_rules! launch {
        ($($kernel:ident)*) => {
            match name.as_str() {
                // SAFETY: none, as above.
                $(stringify!($kernel) => unsafe { module.$kernel(&stream, config, data)? },)*
                _ => return Err(format!("there is no kernel `{name}`").into()),
            }
        };
    }
    launch!(
        overrun misaligned after_free uninitialised shared_race global_race relaxed_flag
        divergent_barrier deadlock correct
    );
    // The program itself succeeds, so that only a checker can make it fail.
    println!("{:?}", kept.to_host_vec(&stream).map(|values| values[0]));
    Ok(())
}
