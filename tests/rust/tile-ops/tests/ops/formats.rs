//! The element types as numbers. Rounding searches a format's values, and shares no idea with the
//! compiler's bit arithmetic.

use cutile::DType;
use cutile::cuda_core::{f8e4m3fn, f8e5m2, f8e8m0fnu, tf32};
use cutile::half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

pub const ROUNDINGS: [Rounding; 4] =
    [Rounding::Nearest, Rounding::Zero, Rounding::Down, Rounding::Up];

pub trait Integer: DType {
    const BITS: u32;
    const MIN: i128;
    const MAX: i128;
    /// Wraps.
    fn new(value: i128) -> Self;
    fn get(self) -> i128;

    /// The edges of the type and some values between.
    fn samples() -> Vec<Self> {
        let (min, max) = (Self::MIN, Self::MAX);
        [
            0,
            1,
            -1,
            2,
            -7,
            7,
            100,
            min,
            min + 1,
            max,
            max - 1,
            max / 3,
            -(max / 5),
            max / 2 + 2,
            0x1001_0001,
            0x0101_0000_0000_0001,
        ]
        .map(Self::new)
        .to_vec()
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            const BITS: u32 = <$type>::BITS;
            const MIN: i128 = <$type>::MIN as i128;
            const MAX: i128 = <$type>::MAX as i128;
            fn new(value: i128) -> Self {
                value as Self
            }
            fn get(self) -> i128 {
                self.into()
            }
        }
    )*};
}
integers!(i8, u8, i16, u16, i32, u32, i64, u64);

/// A float type. Codes count its non-negative values upwards.
pub trait Float: DType {
    const MANTISSA: i32;
    const BIAS: i32;
    /// The code of the largest finite value.
    const LARGEST: u64;
    const SIGN: u64;
    /// Whether conversions stop at the largest value.
    const SATURATES: bool;
    fn from_code(code: u64) -> Self;
    fn code(self) -> u64;

    fn magnitude(code: u64) -> f64 {
        let (exponent, fraction) = ((code >> Self::MANTISSA) as i32, code % (1 << Self::MANTISSA));
        let significand = fraction + (u64::from(exponent > 0) << Self::MANTISSA);
        significand as f64 * 2f64.powi(-Self::MANTISSA) * 2f64.powi(exponent.max(1) - Self::BIAS)
    }

    fn get(self) -> f64 {
        let code = self.code() & !Self::SIGN;
        let infinite = code == Self::LARGEST + 1 && code.is_multiple_of(1 << Self::MANTISSA);
        let size = match code {
            _ if code <= Self::LARGEST => Self::magnitude(code),
            _ if infinite => f64::INFINITY,
            _ => f64::NAN,
        };
        if self.code() & Self::SIGN == 0 { size } else { -size }
    }

    /// Rounds `value` plus an amount of the sign of `excess` that is too small for an `f64`.
    fn round_with(value: f64, excess: f64, rounding: Rounding) -> Self {
        if value.is_nan() {
            return Self::from_code(Self::SIGN - 1);
        }
        let negative = value.is_sign_negative();
        let size = (value.abs(), if negative { -excess } else { excess });
        let (mut below, mut above) = (0, Self::LARGEST + 1);
        while above - below > 1 {
            let middle = below + (above - below) / 2;
            *(if (Self::magnitude(middle), 0.0) <= size { &mut below } else { &mut above }) =
                middle;
        }
        let (low, high) = (Self::magnitude(below), Self::magnitude(above));
        let half = ((high - low) / 2.0, 0.0);
        let past = (size.0 - low, size.1);
        let grows = match rounding {
            _ if value.is_infinite() => true,
            _ if size == (low, 0.0) => false,
            // An `f64` was rounded to nearest already.
            Rounding::Nearest if Self::MANTISSA == 52 => size.0 == high,
            Rounding::Nearest => past > half || (past == half && below % 2 == 1),
            Rounding::Zero => false,
            Rounding::Down => negative,
            Rounding::Up => !negative,
        };
        let code = if grows && !(Self::SATURATES && above > Self::LARGEST) { above } else { below };
        Self::from_code(code | if negative { Self::SIGN } else { 0 })
    }

    fn round(value: f64, rounding: Rounding) -> Self {
        Self::round_with(value, 0.0, rounding)
    }

    fn new(value: f64) -> Self {
        Self::round(value, Rounding::Nearest)
    }

    /// Equal to the bit, except that any NaN will do for another.
    fn is(self, other: Self) -> bool {
        self.code() == other.code() || (self.get().is_nan() && other.get().is_nan())
    }
}

macro_rules! floats {
    ($($type:ty: $exponent:literal, $mantissa:literal, $largest:literal, $saturates:literal, $from:expr, $to:expr;)*) => {$(
        impl Float for $type {
            const MANTISSA: i32 = $mantissa;
            const BIAS: i32 = (1 << ($exponent - 1)) - 1;
            const LARGEST: u64 = $largest;
            const SIGN: u64 = 1 << ($exponent + $mantissa);
            const SATURATES: bool = $saturates;
            fn from_code(code: u64) -> Self {
                $from(code as _)
            }
            fn code(self) -> u64 {
                $to(self).into()
            }
        }
    )*};
}
floats! {
    f64: 11, 52, 0x7fef_ffff_ffff_ffff, false, f64::from_bits, f64::to_bits;
    f32: 8, 23, 0x7f7f_ffff, false, f32::from_bits, f32::to_bits;
    tf32: 8, 10, 0x3_fbff, false, |code: u32| tf32(code << 13), |x: tf32| x.0.rotate_right(13);
    f16: 5, 10, 0x7bff, false, f16::from_bits, f16::to_bits;
    bf16: 8, 7, 0x7f7f, false, bf16::from_bits, bf16::to_bits;
    f8e5m2: 5, 2, 0x7b, true, f8e5m2, |x: f8e5m2| x.0;
    f8e4m3fn: 4, 3, 0x7e, true, f8e4m3fn, |x: f8e4m3fn| x.0;
}

/// The value of a block's scale.
pub fn scale(code: f8e8m0fnu) -> f64 {
    if code.0 == 255 { f64::NAN } else { 2f64.powi(i32::from(code.0) - 127) }
}

/// The values of `f4e2m1fn` by their codes.
pub const NIBBLES: [f32; 16] =
    [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, -0.0, -0.5, -1.0, -1.5, -2.0, -3.0, -4.0, -6.0];

#[test]
fn the_reference_rounds_as_rust_does() {
    let mut random = crate::Random(1);
    for _ in 0..2000 {
        let x = random.between(-1.0, 1.0) * 2f64.powi(random.between(-155.0, 135.0) as i32);
        assert_eq!(<f32 as Float>::new(x).to_bits(), (x as f32).to_bits(), "{x:e}");
        assert_eq!(<f64 as Float>::new(x), x);
        let single = x as f32;
        assert_eq!(<bf16 as Float>::new(single.into()), bf16::from_f32(single), "{x:e}");
        assert_eq!(<f16 as Float>::new(single.into()), f16::from_f32(single), "{x:e}");
    }
}
