//! Kernels and helpers that the SIMT tests use from another crate.

/// Squares of the numbers below 64: a static that only this crate defines.
pub static SQUARES: [u32; 64] = {
    let (mut squares, mut i) = ([0; 64], 0);
    while i < 64 {
        squares[i] = (i * i) as u32;
        i += 1;
    }
    squares
};

/// A function whose body only this crate's bitcode has.
#[inline(never)]
pub fn square(i: usize) -> u32 {
    SQUARES[i]
}

/// Runs `step` between two tests of one condition: what rustc's jump threading would copy.
pub fn between(condition: bool, before: impl FnOnce(), step: impl FnOnce(), after: impl FnOnce()) {
    if condition {
        before();
    }
    step();
    if condition {
        after();
    }
}

#[cuda_host::cuda_module]
pub mod kernels {
    use cuda_device::{DisjointSlice, kernel};
    use std::ops::Add;

    /// Adds `step` to each element, `TIMES` times.
    #[kernel]
    pub fn advance<T: Copy + Add<Output = T>, const TIMES: usize>(
        step: T,
        mut values: DisjointSlice<T>,
    ) {
        if let Some((value, _)) = values.get_mut_indexed() {
            *value = (0..TIMES).fold(*value, |sum, _| sum + step);
        }
    }

    /// Has the name of a kernel in the tests' own crate.
    #[kernel]
    pub fn namesake(mut out: DisjointSlice<u32>) {
        if let Some((value, _)) = out.get_mut_indexed() {
            *value = 1;
        }
    }
}
