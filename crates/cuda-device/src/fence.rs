//! Fences: what a thread wrote before one is seen, within its scope, before what it writes after.

use crate::atomic::AtomicOrdering;

macro_rules! fences {
    ($($name:ident, $scope:literal, $who:literal;)*) => {$(
        #[doc = concat!("A sequentially consistent fence among ", $who, ".")]
        #[inline(always)]
        pub fn $name() {
            let order = AtomicOrdering::SeqCst;
            // SAFETY: a fence only orders other accesses.
            unsafe { lower!($name(order: AtomicOrdering) = atomic concat!("fence ", $scope)) }
        }
    )*};
}

fences! {
    threadfence_block, "block", "the threads of the block";
    threadfence, "device", "the threads of the GPU";
    threadfence_system, "system", "all GPUs and the host";
}
