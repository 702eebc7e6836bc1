//! Litmus tests of the memory model: outcomes that an ordering forbids never show.
//!
//! Each role is a block, so the roles run on different multiprocessors, and each of its threads
//! plays many instances. Other blocks crowd the memory system meanwhile: on an idle H100, even
//! relaxed accesses keep their order. The same programs under `Relaxed` show that this device gives
//! the outcome when it may; `--nocapture` says how often.

use crate::{Gpu, blocks};
use cuda_device::atomic::{AtomicOrdering, DeviceAtomicU32, DeviceAtomicU64};
use std::sync::atomic::Ordering::{self, *};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

/// A flag, at some width and scope.
trait Flag: 'static {
    fn get(&self, order: Ordering) -> u8;
    fn set(&self, order: Ordering);
    /// A read-modify-write that gives the old value.
    fn or(&self, bits: u8, order: Ordering) -> u8;
}

fn scoped(order: Ordering) -> AtomicOrdering {
    match order {
        Relaxed => AtomicOrdering::Relaxed,
        Acquire => AtomicOrdering::Acquire,
        Release => AtomicOrdering::Release,
        _ => AtomicOrdering::SeqCst,
    }
}

macro_rules! flags {
    ($convert:path: $($type:ty),*) => {$(
        #[allow(clippy::unnecessary_cast, clippy::useless_conversion)]
        impl Flag for $type {
            fn get(&self, order: Ordering) -> u8 {
                self.load($convert(order)) as u8
            }
            fn set(&self, order: Ordering) {
                self.store(1, $convert(order));
            }
            fn or(&self, bits: u8, order: Ordering) -> u8 {
                self.fetch_or(bits.into(), $convert(order)) as u8
            }
        }
    )*};
}

flags!(std::convert::identity: AtomicU8, AtomicU16, AtomicU32, AtomicU64);
flags!(scoped: DeviceAtomicU32, DeviceAtomicU64);

const PROGRAMS: [&str; 6] = [
    "message passing",
    "message passing by read-modify-writes",
    "message passing with fences",
    "store buffering",
    "load buffering",
    "independent reads of independent writes",
];
const ROLES: u32 = 4;
/// How many words lie between the cells that are crowded.
const NOISE_STEP: usize = 1031 * 32;

/// Plays one role, and says whether it saw its part of the forbidden outcome.
#[inline(always)]
fn play<F: Flag>(program: u32, role: u32, x: &F, y: &F, ordered: bool) -> bool {
    let [acquire, release, total] = if ordered { [Acquire, Release, SeqCst] } else { [Relaxed; 3] };
    let maybe_fence = |order| ordered.then(|| fence(order));
    let (own, other) = if role & 1 == 0 { (x, y) } else { (y, x) };
    match (program, role) {
        (0, 0) => (x.set(Relaxed), y.set(release), true).2,
        (0, 1) => (y.get(acquire), x.get(Relaxed)) == (1, 0),
        (1, 0) => (x.set(Relaxed), y.or(1, release), true).2,
        (1, 1) => (y.or(2, acquire), x.get(Relaxed)) == (1, 0),
        (2, 0) => (x.set(Relaxed), maybe_fence(Release), y.set(Relaxed), true).3,
        (2, 1) => matches!((y.get(Relaxed), maybe_fence(Acquire), x.get(Relaxed)), (1, _, 0)),
        (3, 0 | 1) => (own.set(total), other.get(total)).1 == 0,
        (4, 0 | 1) => (other.get(acquire), own.set(release)).0 == 1,
        (5, 0 | 1) => (own.set(total), true).1,
        (5, _) => (own.get(total), other.get(total)) == (1, 0),
        _ => true,
    }
}

#[cuda_host::cuda_module]
mod kernels {
    use super::{Flag, NOISE_STEP, ROLES, play};
    use cuda_device::atomic::{AtomicOrdering::Relaxed, DeviceAtomicU32, DeviceAtomicU64};
    use cuda_device::*;

    /// Reads and writes a few cells from all threads, until the `players` have finished.
    fn crowd(noise: &[DeviceAtomicU32], players: u32) {
        let mut state = index_1d().get() as u32;
        while noise[0].load(Relaxed) < players {
            for _ in 0..32 {
                let mut next = || {
                    state = state.wrapping_mul(1664525).wrapping_add(1013904223);
                    &noise[(1 + (state >> 29) as usize) * NOISE_STEP]
                };
                let seen = next().load(Relaxed);
                next().store(seen, Relaxed);
            }
        }
    }

    /// The first `players` blocks play. `cells` has three words for each instance, `seen` a byte
    /// for each role of each, and `noise` starts with a count of the blocks that have finished.
    #[kernel]
    #[allow(private_bounds)]
    pub fn litmus<F: Flag, const ORDERED: bool>(
        program: u32,
        players: u32,
        cells: &mut [u64],
        seen: &mut [u8],
        noise: &mut [u32],
    ) {
        // SAFETY: all blocks use it only atomically.
        let noise = unsafe { &*(&raw mut *noise as *const [DeviceAtomicU32]) };
        if blockIdx_x() >= players {
            return crowd(noise, players);
        }
        let (role, count) = (blockIdx_x() % ROLES, cells.len() / 3);
        let first = (blockIdx_x() / ROLES * blockDim_x() + threadIdx_x()) as usize;
        for i in (first..count).step_by((players / ROLES * blockDim_x()) as usize) {
            // SAFETY: each cell is aligned for any flag, and only used as one.
            let [x, y] = [i, count + i].map(|at| unsafe { &*cells.as_mut_ptr().add(at).cast() });
            // The roles start together, or they would hardly ever overlap.
            // SAFETY: as above.
            let arrived =
                unsafe { DeviceAtomicU64::from_ptr(cells.as_mut_ptr().add(2 * count + i)) };
            arrived.fetch_add(1, Relaxed);
            while arrived.load(Relaxed) < ROLES.into() {}
            seen[i * ROLES as usize + role as usize] =
                play::<F>(program, role, x, y, ORDERED).into();
        }
        sync_threads();
        if threadIdx_x() == 0 {
            noise[0].fetch_add(1, Relaxed);
        }
    }
}

fn is_simulated(gpu: &Gpu) -> bool {
    gpu.context.device_name().unwrap().to_lowercase().contains("simulat")
}

/// How many instances of a program gave the forbidden outcome, and how many there were.
fn count<F: Flag, const ORDERED: bool>(
    gpu: &Gpu,
    module: &kernels::LoadedModule,
    program: u32,
) -> (usize, usize) {
    let (instances, players, threads) = match gpu.context.multiprocessor_count().unwrap() {
        _ if is_simulated(gpu) => (1 << 7, ROLES, 64),
        all => (1 << 20, all.next_multiple_of(ROLES), 256),
    };
    let (mut cells, mut seen) = (gpu.zeros(3 * instances), gpu.zeros(ROLES as usize * instances));
    let (mut noise, config) = (gpu.zeros(9 * NOISE_STEP), blocks(2 * players, threads));
    // SAFETY: the buffers have the sizes that the kernel asks for.
    unsafe {
        let stream = &gpu.stream;
        module.litmus::<F, ORDERED>(
            stream, config, program, players, &mut cells, &mut seen, &mut noise,
        )
    }
    .unwrap();
    let seen = gpu.download(&seen);
    assert!(seen.contains(&1), "the roles did not run");
    (seen.chunks(ROLES as usize).filter(|roles| *roles == [1; 4]).count(), instances)
}

#[test]
fn forbidden_outcomes_never_show() {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    for (program, name) in (0..).zip(PROGRAMS) {
        let (weak, instances) = count::<DeviceAtomicU32, false>(&gpu, &module, program);
        println!("{name}: {weak} of {instances} when relaxed");
        // The simulator has the host's orderings, which are stronger.
        assert!(weak > 0 || program > 0 || is_simulated(&gpu), "nothing provokes this device");
        macro_rules! ordered {
            ($($type:ty),*) => {$(
                assert_eq!(count::<$type, true>(&gpu, &module, program).0, 0, "{name}, {}", stringify!($type));
            )*};
        }
        ordered!(AtomicU8, AtomicU16, AtomicU32, AtomicU64, DeviceAtomicU32, DeviceAtomicU64);
    }
}
