//! The types that can live in device memory.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::num::*;

/// A type whose bytes can be copied to and from the device. It can be derived.
///
/// # Safety
/// All zero bytes, and whatever kernels store, must be valid values. The type must not refer to
/// host memory through a reference. `bool` and `char` are left out because casts between buffers
/// could give them any bytes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in device memory",
    note = "put `#[derive(Clone, Copy, DeviceCopy)]` on a struct of numbers; store a `bool` as `u8`"
)]
pub unsafe trait DeviceCopy: Copy {
    /// Where the derive macro has the compiler check each field.
    #[doc(hidden)]
    fn __check_fields() {}
}

macro_rules! plain {
    ($($type:ty),*) => {$(
        // SAFETY: every bit pattern is a value.
        unsafe impl DeviceCopy for $type {}
    )*};
}

plain!((), u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
plain!(half::f16, half::bf16);
plain!(Option<NonZeroU8>, Option<NonZeroU16>, Option<NonZeroU32>, Option<NonZeroU64>);
plain!(Option<NonZeroI8>, Option<NonZeroI16>, Option<NonZeroI32>, Option<NonZeroI64>);
plain!(Option<NonZeroUsize>, Option<NonZeroIsize>, crate::sys::CUtensorMap);

// SAFETY: a raw pointer promises nothing about what it points at.
unsafe impl<T> DeviceCopy for *const T {}
// SAFETY: as above.
unsafe impl<T> DeviceCopy for *mut T {}
// SAFETY: it has no bytes.
unsafe impl<T: ?Sized> DeviceCopy for PhantomData<T> {}
// SAFETY: it holds only `T`s.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {}
// SAFETY: as above.
unsafe impl<T: DeviceCopy> DeviceCopy for MaybeUninit<T> {}
// SAFETY: as above.
unsafe impl<T: DeviceCopy> DeviceCopy for Wrapping<T> {}
// SAFETY: as above.
unsafe impl<T: DeviceCopy> DeviceCopy for Saturating<T> {}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        // SAFETY: it holds only its fields.
        unsafe impl<$first: DeviceCopy, $($rest: DeviceCopy),*> DeviceCopy for ($first, $($rest),*) {}
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H);
