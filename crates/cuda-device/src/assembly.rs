//! Inline PTX with arrays, several results or computed text (`src/frontend/intrinsics/Assembly.cpp`), for the
//! table's rows and for `ptx_asm!`. Not an interface.

#![allow(missing_docs, clippy::missing_safety_doc)]

use crate::CuSimd;
use core::marker::PhantomData;

/// A value that is `COUNT` registers of the kind `LETTER`.
pub trait Operand {
    const LETTER: u8;
    const COUNT: usize = 1;
}

cuda_macros::each! {
    for (ty, letter) in [
        (bool, b'b'), (u16, b'h'), (u32, b'r'), (i32, b'r'), (core::num::Saturating<i32>, b'r'),
        (u64, b'l'), (i64, b'l'), (u128, b'q'), (f32, b'f'), (f64, b'd'),
    ] {
        impl Operand for #ty {
            const LETTER: u8 = #letter;
        }
    }
}

impl<T> Operand for *const T {
    const LETTER: u8 = b'p';
}

impl<T> Operand for *mut T {
    const LETTER: u8 = b'p';
}

impl<T: Operand, const N: usize> Operand for [T; N] {
    const LETTER: u8 = T::LETTER;
    const COUNT: usize = N * T::COUNT;
}

impl<T: Operand, const N: usize> Operand for CuSimd<T, N> {
    const LETTER: u8 = T::LETTER;
    const COUNT: usize = N * T::COUNT;
}

/// The operands so far. It must stay in the function that runs it, so all of this is inlined.
pub struct Assembly<'a>(usize, PhantomData<&'a ()>);

impl<'a> Assembly<'a> {
    #[inline(always)]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Self(0, PhantomData)
    }

    #[inline(always)]
    fn add(self, role: u8, letter: u8, count: usize, address: *const ()) -> Self {
        let (last, role, letter) = (self.0, u32::from(role), u32::from(letter));
        #[cfg(not(rutile_device))]
        let link = (last, role, letter, count, address).0;
        // SAFETY: it only describes an operand.
        #[cfg(rutile_device)]
        let link = unsafe {
            call_compiler! {
                "__rutile_operand",
                operand(last: usize, role: u32, letter: u32, count: usize, address: *const ()) -> usize
            }
        };
        Self(link, PhantomData)
    }

    #[inline(always)]
    pub fn input<T: Operand>(self, value: &'a T) -> Self {
        self.add(b'<', T::LETTER, T::COUNT, core::ptr::from_ref(value).cast())
    }

    #[inline(always)]
    pub fn output<T: Operand>(self, place: *mut T) -> Self {
        self.add(b'=', T::LETTER, T::COUNT, place.cast())
    }

    #[inline(always)]
    pub fn update<T: Operand>(self, place: &'a mut T) -> Self {
        self.add(b'+', T::LETTER, T::COUNT, core::ptr::from_mut(place).cast())
    }

    /// Like `update`, for registers that are written until a `wgmma_wait` row.
    #[inline(always)]
    pub(crate) fn accumulator<T: Operand>(self, place: &'a mut T) -> Self {
        self.add(b'~', T::LETTER, T::COUNT, core::ptr::from_mut(place).cast())
    }

    /// `text` must be a constant.
    #[inline(always)]
    pub fn text(self, text: &'static str) -> Self {
        self.add(b'"', 0, text.len(), text.as_ptr().cast())
    }

    /// `row` must be a constant, in the form of `row!`.
    #[inline(always)]
    pub unsafe fn run(self, row: &'static str) {
        #[cfg(not(rutile_device))]
        crate::intrinsic::called_on_host(row.split('|').next().unwrap_or(row));
        // SAFETY: the caller vouches for the instruction.
        #[cfg(rutile_device)]
        unsafe {
            let (last, text, length) = (self.0, row.as_ptr(), row.len());
            call_compiler!("__rutile_assembly", run(last: usize, text: *const u8, length: usize))
        }
    }
}

/// One of `ptx_asm!`'s constraints.
pub struct Constraint<const LETTER: char>;

/// The type of a constraint's register.
pub trait Bits {
    type Type;
}

/// A type that fits a constraint's register.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit the constraint {LETTER}",
    note = "`h`, `r`, `l` and `q` take integers of 16, 32, 64 and 128 bits, `f` takes `f32`, `d` \
            takes `f64`, and `b` takes `bool`; cast the value"
)]
pub trait Register<const LETTER: char>
where
    Constraint<LETTER>: Bits,
{
    fn into_register(self) -> <Constraint<LETTER> as Bits>::Type;
    fn from_register(bits: <Constraint<LETTER> as Bits>::Type) -> Self;
}

macro_rules! registers {
    ($($letter:literal = $bits:ty: $($type:ty $([$generic:ident])?),*;)*) => {$(
        impl Bits for Constraint<$letter> {
            type Type = $bits;
        }
        $(#[allow(clippy::unnecessary_cast)]
        impl<$($generic)?> Register<$letter> for $type {
            #[inline(always)]
            fn into_register(self) -> $bits {
                self as $bits
            }

            #[inline(always)]
            fn from_register(bits: $bits) -> Self {
                bits as Self
            }
        })*
    )*};
}

registers! {
    'b' = bool: bool;
    'h' = u16: u16, i16;
    'r' = u32: u32, i32;
    'l' = u64: u64, i64, usize, isize, *const T [T], *mut T [T];
    'q' = u128: u128, i128;
    'f' = f32: f32;
    'd' = f64: f64;
    'n' = i64: u8, i8, u16, i16, u32, i32, u64, i64, usize, isize;
}

/// The text of a `C` operand, up to its first zero.
pub const fn c_string(bytes: &'static [u8]) -> &'static str {
    let mut length = 0;
    while length < bytes.len() && bytes[length] != 0 {
        length += 1;
    }
    match core::str::from_utf8(bytes.split_at(length).0) {
        Ok(text) => text,
        Err(_) => panic!("a `C` operand must be text"),
    }
}
