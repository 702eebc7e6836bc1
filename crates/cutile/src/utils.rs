//! Comparisons of floats, for checking results.

use half::{bf16, f16};

/// A float that can be compared within a tolerance.
pub trait Float {
    /// Whether the two are equal, or differ by no more than `tolerance`.
    fn close(&self, other: Self, tolerance: Self) -> bool;

    /// [`Self::close`], within the type's epsilon.
    fn epsilon_close(&self, other: Self) -> bool;
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Float for $type {
            fn close(&self, other: Self, tolerance: Self) -> bool {
                *self == other || (f64::from(*self) - f64::from(other)).abs() <= f64::from(tolerance)
            }

            fn epsilon_close(&self, other: Self) -> bool {
                self.close(other, Self::EPSILON)
            }
        }
    )*};
}

floats!(f16, bf16, f32, f64);
