//! Clocks, and ending a launch.

intrinsics! {
    /// The multiprocessor's cycle counter, which wraps.
    pub fn clock() -> u32 = asm "mov.u32 $0, %clock;";
    /// The multiprocessor's cycle counter.
    pub fn clock64() -> u64 = asm "mov.u64 $0, %clock64;";
    /// A coarse time in nanoseconds, the same on all multiprocessors.
    pub fn globaltimer() -> u64 = asm "mov.u64 $0, %globaltimer;";
    /// Stops in the debugger.
    pub fn breakpoint() = asm "brkpt;";
}

/// Ends the launch with an error, as a panic does.
#[inline(always)]
#[track_caller]
pub fn trap() -> ! {
    panic!("trap")
}
