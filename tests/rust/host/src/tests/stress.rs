//! Many threads on shared streams, with cancellation and failing allocations.

use crate::*;
use cuda_async::futures::FutureExt;
use cuda_async::prelude::*;
use cuda_async::scheduling_policies::{SchedulingPolicy, StreamPoolRoundRobin};
use cuda_core::{Allocation, Device, DeviceBuffer, MemPool};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;

const THREADS: u64 = 16;
const LEN: usize = 32;

/// Does `steps` random things to four buffers, and the same to four numbers.
fn wander(seed: u64, steps: u64, streams: &StreamPoolRoundRobin, pool: &Arc<MemPool>) {
    let mut state = seed;
    let mut below = |bound: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        ((state >> 33) % bound) as usize
    };
    let stream = || streams.next_stream().unwrap();
    let fresh = || {
        let memory = Allocation::pooled(&stream(), 4 * LEN, Some(pool)).unwrap();
        // SAFETY: the memory is new, has that size, and is written at once.
        let mut buffer = unsafe { DeviceBuffer::<u32>::from_allocation(memory, LEN) };
        buffer.zero_async(&stream()).unwrap();
        (buffer, 0u32)
    };
    let function = kernel("add");
    let mut slots = [(); 4].map(|()| fresh());
    for step in 0..steps {
        let first = below(4);
        let [to, from] = slots.get_disjoint_mut([first, (first + 1 + below(3)) % 4]).unwrap();
        match below(16) {
            0 | 1 => *to = fresh(),
            2 => assert_eq!(
                to.0.to_host_vec(&stream()).unwrap(),
                [to.1; LEN],
                "seed {seed}, step {step}"
            ),
            3 => assert!(Allocation::pooled(&stream(), 1 << 46, Some(pool)).is_err()),
            4 | 5 => {
                to.0.copy_from_device_async(&from.0, &stream()).unwrap();
                to.1 = from.1;
            }
            6 => drop(add_with(function.clone(), &mut to.0, &from.0, 1).schedule(streams)),
            how => {
                let launch = add_with(function.clone(), &mut to.0, &from.0, step as u32);
                to.1 = to.1.wrapping_add(from.1).wrapping_add(step as u32);
                match how {
                    7 => launch.sync_on(&stream()).unwrap(),
                    8 => cuda_async::futures::executor::block_on(launch.schedule(streams).unwrap())
                        .unwrap(),
                    9 | 10 => {
                        launch.schedule(streams).unwrap().now_or_never().unwrap_or(Ok(())).unwrap()
                    }
                    _ => enqueue(&stream(), launch),
                }
            }
        }
    }
    for (buffer, expected) in slots {
        assert_eq!(buffer.to_host_vec(&stream()).unwrap(), [expected; LEN], "seed {seed}");
    }
}

#[test]
fn a_hundred_thousand_mixed_operations_give_right_values_in_flat_memory() {
    isolated(&[], || {
        let Turn { context, .. } = &turn();
        let device = Device::from_context(context);
        let streams = &StreamPoolRoundRobin::new(&device, 5).unwrap();
        let pool = &device.new_mem_pool().unwrap();
        let mut seeds = 0..;
        let [warm, done] = [10_000, 90_000].map(|operations| {
            std::thread::scope(|threads| {
                let start =
                    |seed| threads.spawn(move || wander(seed, operations / THREADS, streams, pool));
                let started: Vec<_> = seeds.by_ref().take(THREADS as usize).map(start).collect();
                // Unlike the scope's end, this also waits for the threads' own destructors.
                started.into_iter().for_each(|thread| thread.join().unwrap());
            });
            context.synchronize().unwrap();
            assert_eq!((pool.mem_stats().unwrap().used_current, Arc::strong_count(pool)), (0, 1));
            LIVE_BYTES.load(Ordering::SeqCst)
        });
        assert!(done < warm + 8192, "the heap grew from {warm} to {done} bytes");
    });
}

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}
