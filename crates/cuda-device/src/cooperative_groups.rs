//! Groups of threads as values, and reductions and scans over them.

use crate::atomic::{AtomicOrdering::Relaxed, BlockAtomicU64};
use crate::lanes::{self, ALL_LANES, Words};
use crate::thread::*;
use crate::warp::{self, lane_id};
use crate::{SharedArray, cluster, grid};
use ops::ReduceOp;

/// Threads that can wait for each other.
pub trait ThreadGroup: Copy {
    /// The number of threads.
    fn size(&self) -> u32;
    /// This thread's position among them.
    fn thread_rank(&self) -> u32;
    /// Waits for all of them, and makes what they wrote visible to each other.
    fn sync(&self);
}

/// Declares a group of whole blocks.
macro_rules! blocks {
    ($what:literal, $name:ident, $this:ident, $count:expr, $rank:expr, $sync:path) => {
        #[doc = concat!("All threads of the ", $what, ".")]
        #[derive(Clone, Copy, Debug)]
        pub struct $name(());

        #[doc = concat!("This thread's ", $what, ".")]
        #[inline(always)]
        pub fn $this() -> $name {
            $name(())
        }

        impl $name {
            /// The number of blocks.
            #[inline(always)]
            pub fn num_blocks(&self) -> u32 {
                $count
            }

            /// This block's position among them, with x varying fastest.
            #[inline(always)]
            pub fn block_rank(&self) -> u32 {
                $rank
            }
        }

        impl ThreadGroup for $name {
            #[inline(always)]
            fn size(&self) -> u32 {
                self.num_blocks() * threads_in_block()
            }

            #[inline(always)]
            fn thread_rank(&self) -> u32 {
                self.block_rank() * threads_in_block() + thread_in_block()
            }

            #[inline(always)]
            #[track_caller]
            fn sync(&self) {
                $sync()
            }
        }
    };
}

/// A number of the grid's blocks, in the 32 bits that groups count in.
#[inline(always)]
fn narrow(blocks: usize) -> u32 {
    let threads = blocks_in_grid().saturating_mul(threads_in_block() as usize);
    assert!(
        threads <= u32::MAX as usize,
        "`Grid` counts in 32 bits; use `index_1d` in this launch"
    );
    blocks as u32
}

blocks!("grid", Grid, this_grid, narrow(blocks_in_grid()), narrow(block_in_grid()), grid::sync);
blocks!("block", ThreadBlock, this_thread_block, 1, 0, sync_threads);
#[rustfmt::skip]
blocks!("cluster (sm_90)", Cluster, this_cluster, cluster::cluster_size(), cluster::block_rank(), cluster::cluster_sync);

impl ThreadBlock {
    /// This thread's group of `N` neighbouring lanes. `N` is a power of two up to 32. Lanes beyond
    /// the block's end count as having ended.
    #[inline(always)]
    pub fn tiled_partition<const N: u32>(&self) -> WarpTile<N> {
        const { assert!(N.is_power_of_two() && N <= 32, "a tile has 1, 2, 4, 8, 16 or 32 lanes") };
        WarpTile(())
    }
}

/// `N` neighbouring lanes.
#[derive(Clone, Copy, Debug)]
pub struct WarpTile<const N: u32>(());

/// The lanes that were executing together when it was made.
#[derive(Clone, Copy, Debug)]
pub struct CoalescedThreads(u32);

/// The lanes that are executing together now.
#[inline(always)]
pub fn coalesced_threads() -> CoalescedThreads {
    CoalescedThreads(warp::active_mask())
}

impl CoalescedThreads {
    /// A bit for each of its lanes.
    #[inline(always)]
    pub fn raw_mask(&self) -> u32 {
        self.0
    }
}

mod sealed {
    pub trait Lanes: Copy {
        /// A bit for each lane of the group.
        fn mask(&self) -> u32;
        /// The lane with this rank; 32 or more if there is none.
        fn lane_of(&self, rank: u32) -> u32;
        /// Turns a bit for each lane into a bit for each rank.
        fn by_rank(&self, lanes: u32) -> u32;
    }
}
use sealed::Lanes;

impl<const N: u32> Lanes for WarpTile<N> {
    #[inline(always)]
    fn mask(&self) -> u32 {
        u32::MAX >> (32 - N) << self.lane_of(0)
    }

    #[inline(always)]
    fn lane_of(&self, rank: u32) -> u32 {
        lane_id() & !(N - 1) & 31 | (rank % N)
    }

    #[inline(always)]
    fn by_rank(&self, lanes: u32) -> u32 {
        (lanes & self.mask()) >> self.lane_of(0)
    }
}

impl Lanes for CoalescedThreads {
    #[inline(always)]
    fn mask(&self) -> u32 {
        self.0
    }

    #[inline]
    fn lane_of(&self, rank: u32) -> u32 {
        (0..rank.min(32)).fold(self.0, |lanes, _| lanes & lanes.wrapping_sub(1)).trailing_zeros()
    }

    #[inline]
    fn by_rank(&self, lanes: u32) -> u32 {
        let (mut members, mut ranks) = (self.0, 0);
        for rank in 0..self.size() {
            ranks |= (lanes >> members.trailing_zeros() & 1) << rank;
            members &= members - 1;
        }
        ranks
    }
}

macro_rules! lane_groups {
    ($([$($generics:tt)*] $group:ty),*) => {$(
        impl<$($generics)*> WarpCollective for $group {}
        impl<$($generics)*> ThreadGroup for $group {
            #[inline(always)]
            fn size(&self) -> u32 {
                self.mask().count_ones()
            }

            #[inline(always)]
            fn thread_rank(&self) -> u32 {
                (self.mask() & warp::lanemask_lt()).count_ones()
            }

            #[inline(always)]
            fn sync(&self) {
                warp::sync_mask(self.mask())
            }
        }
    )*};
}
lane_groups!([const N: u32] WarpTile<N>, [] CoalescedThreads);

/// The `value` of `lane`, or this lane's own if that is not in `mask`.
#[inline(always)]
fn from_member<T: Words>(mask: u32, value: T, lane: u32) -> T {
    lanes::check_member(mask);
    let source = if lane < 32 && mask >> lane & 1 != 0 { lane } else { lane_id() };
    lanes::read_lane(mask, value, source, |word| lanes::from_lane(mask, word, source, 31))
}

/// A group within one warp. A call waits until all its threads have made the same or have ended, and
/// leaves out those that have ended.
///
/// Masks have a bit for each rank. Distances count lanes. A thread whose source is not in the group
/// gets its own value, and one whose source has ended gets zero.
pub trait WarpCollective: ThreadGroup + Lanes {
    /// The threads in which `predicate` holds.
    #[inline(always)]
    fn ballot(&self, predicate: bool) -> u32 {
        self.by_rank(warp::ballot_sync(self.mask(), predicate))
    }

    /// Whether `predicate` holds in all threads.
    #[inline(always)]
    fn all(&self, predicate: bool) -> bool {
        warp::all_sync(self.mask(), predicate)
    }

    /// Whether `predicate` holds in any thread.
    #[inline(always)]
    fn any(&self, predicate: bool) -> bool {
        warp::any_sync(self.mask(), predicate)
    }

    cuda_macros::each! { for (suffix, t) in [(_, u32), (f32, f32)] {
        /// The `value` of the thread with this rank, which wraps in a tile.
        #[inline(always)]
        fn @"shfl<_suffix>"(&self, value: #t, rank: u32) -> #t {
            from_member(self.mask(), value, self.lane_of(rank))
        }

        /// The `value` of lane `lane_id() ^ flip`.
        #[inline(always)]
        fn @"shfl_xor<_suffix>"(&self, value: #t, flip: u32) -> #t {
            from_member(self.mask(), value, lane_id() ^ flip)
        }

        /// The `value` of the lane `delta` above.
        #[inline(always)]
        fn @"shfl_down<_suffix>"(&self, value: #t, delta: u32) -> #t {
            from_member(self.mask(), value, lane_id().saturating_add(delta))
        }

        /// The `value` of the lane `delta` below.
        #[inline(always)]
        fn @"shfl_up<_suffix>"(&self, value: #t, delta: u32) -> #t {
            from_member(self.mask(), value, lane_id().checked_sub(delta).unwrap_or(32))
        }
    }}

    cuda_macros::each! { for (suffix, t) in [(_, u32), (i64, u64)] {
        /// The threads that have this thread's `value`.
        #[inline(always)]
        fn @"match_any<_suffix>"(&self, value: #t) -> u32 {
            self.by_rank(warp::@"match_any<_suffix>_sync"(self.mask(), value))
        }

        /// All threads if they have the same `value`, else 0.
        #[inline(always)]
        fn @"match_all<_suffix>"(&self, value: #t) -> u32 {
            self.by_rank(warp::@"match_all<_suffix>_sync"(self.mask(), value))
        }
    }}
}

/// A value that can cross lanes.
#[allow(private_bounds)]
pub trait WarpShuffle: Words {}
impl<T: Words> WarpShuffle for T {}

/// Ways to combine two values.
pub mod ops {
    use crate::warp::*;

    /// An associative and commutative operation.
    pub trait ReduceOp<T> {
        /// The value that changes nothing.
        fn identity() -> T;
        /// Both as one.
        fn combine(a: T, b: T) -> T;
        /// The `redux.sync` that reduces a warp by this operation, if there is one.
        #[doc(hidden)]
        const REDUX: Option<fn(u32, T) -> T> = None;
    }

    macro_rules! operations {
        ($($what:literal $name:ident: $($($type:ident $(= $redux:expr)?),* => $identity:expr, $combine:path;)*.)*) => {$(
            #[doc = $what]
            #[derive(Clone, Copy, Debug)]
            pub struct $name;
            $($(const _: () = {
                type T = $type;
                impl ReduceOp<T> for $name {
                    $(const REDUX: Option<fn(u32, T) -> T> = Some($redux);)?

                    #[inline(always)]
                    fn identity() -> T {
                        $identity
                    }

                    #[inline(always)]
                    fn combine(a: T, b: T) -> T {
                        $combine(a, b)
                    }
                }
            };)*)*
        )*};
    }

    operations! {
        "The sum, which wraps." Sum:
            u32 = redux_sync_add, i32 = |mask, x| redux_sync_add(mask, x as u32) as i32, u64, i64
                => 0, T::wrapping_add;
            f32, f64 => 0.0, core::ops::Add::add;.
        "The least." Min:
            u32 = redux_sync_min_u32, i32 = redux_sync_min_i32, u64, i64 => T::MAX, T::min;
            f32, f64 => T::INFINITY, T::min;.
        "The greatest." Max:
            u32 = redux_sync_max_u32, i32 = redux_sync_max_i32, u64, i64 => T::MIN, T::max;
            f32, f64 => T::NEG_INFINITY, T::max;.
        "The bits that all have." BitAnd:
            u32 = redux_sync_and, u64 => T::MAX, core::ops::BitAnd::bitand;.
        "The bits that any has." BitOr: u32 = redux_sync_or, u64 => 0, core::ops::BitOr::bitor;.
        "The bits that an odd number have." BitXor:
            u32 = redux_sync_xor, u64 => 0, core::ops::BitXor::bitxor;.
    }
}

/// The values of the tile's threads that have not ended as one, for each of them.
#[inline(always)]
pub fn warp_reduce<T: WarpShuffle, Op: ReduceOp<T>, const N: u32>(
    tile: &WarpTile<N>,
    value: T,
) -> T {
    match Op::REDUX {
        // Smaller tiles would take turns at it.
        Some(redux) if N == 32 && crate::target::sm() >= 80 => redux(ALL_LANES, value),
        _ => lanes::reduce(tile.mask(), (0..N.ilog2()).map(|step| 1 << step), value, Op::combine),
    }
}

/// The values of the tile's threads up to and including this one as one, bar those that have ended.
#[inline(always)]
pub fn warp_scan<T: WarpShuffle, Op: ReduceOp<T>, const N: u32>(tile: &WarpTile<N>, value: T) -> T {
    lanes::scan(tile.mask(), N, value, Op::combine)
}

/// This thread's part of its warp's scan, and the totals of the first `warps` warps as one.
#[inline(always)]
fn across_warps<T: Words, Op: ReduceOp<T>>(value: T, warps: u32) -> (T, T) {
    // Atomics, so that threads which meet at different barriers get wrong totals and cannot race.
    static mut TOTALS: SharedArray<BlockAtomicU64, 32> = SharedArray::UNINIT;
    // SAFETY: any bytes are such atomics, and nothing else names them.
    let totals = unsafe { &*(&raw const TOTALS).cast::<[BlockAtomicU64; 32]>() };
    let total = |warp: u32| &totals[warp as usize % 32];

    let is_last = lanes::live_lanes(ALL_LANES) & warp::lanemask_gt() == 0;
    let running = lanes::scan(ALL_LANES, 32, value, Op::combine);
    // This also waits for the readers of the call before.
    if sync_threads_count(true) != threads_in_block() {
        // A warp that has ended writes no total.
        if is_last {
            for warp in 0..32 {
                crate::__private::unroll(1);
                total(warp).store(Op::identity().into_words(), Relaxed);
            }
        }
        sync_threads();
    }
    if is_last {
        total(thread_in_block() / 32).store(running.into_words(), Relaxed);
    }
    sync_threads();
    let written = (0..warps).map(|warp| T::from_words(total(warp).load(Relaxed)));
    (running, written.fold(Op::identity(), Op::combine))
}

/// The values of the block's threads that have not ended as one, for each of them. It waits for the
/// block as [`sync_threads`] does, and needs no barrier before or after.
///
/// It has 256 bytes of shared memory of its own, and does not use `_scratch`.
#[inline(always)]
pub fn block_reduce<T: WarpShuffle, Op: ReduceOp<T>, const NUM_WARPS: usize>(
    block: &ThreadBlock,
    value: T,
    _scratch: *mut SharedArray<T, NUM_WARPS>,
) -> T {
    across_warps::<T, Op>(value, block.size().div_ceil(32)).1
}

/// The values of the block's threads up to and including this one, as one. All else is as for
/// [`block_reduce`].
#[inline(always)]
pub fn block_scan<T: WarpShuffle, Op: ReduceOp<T>, const NUM_WARPS: usize>(
    block: &ThreadBlock,
    value: T,
    _scratch: *mut SharedArray<T, NUM_WARPS>,
) -> T {
    let (own, before) = across_warps::<T, Op>(value, block.thread_rank() / 32);
    Op::combine(before, own)
}
