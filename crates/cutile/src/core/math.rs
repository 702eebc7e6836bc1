//! Transcendental functions, and remainders.
//!
//! The compiler has fast forms of the commonest ones for `f32` and narrower types. The rest are
//! Rust's own functions mapped over the tile, whose code goes into the bundle when it is built.

use super::abi::op;
use super::element::{ElementType, code};
use super::elementwise::{apply, convert_tile, float, integer, remi};
use super::modes::ftz;
use super::shapes::Dims;
use super::tile::Tile;

/// Applies `double` to `f64` elements, and `single` to the narrower floats.
#[inline(always)]
fn by_width<E: ElementType, S: Dims>(
    a: Tile<E, S>,
    b: Tile<E, S>,
    single: impl Fn(f32, f32) -> f32,
    double: impl Fn(f64, f64) -> f64,
) -> Tile<E, S> {
    float(Tile::<E, S>::ty());
    if E::type_code() == code::F64 {
        convert_tile(convert_tile::<f64, E, S>(a).zip_map(convert_tile(b), double))
    } else {
        convert_tile(convert_tile::<f32, E, S>(a).zip_map(convert_tile(b), single))
    }
}

#[inline(always)]
fn built_in<E: ElementType, S: Dims>(
    x: Tile<E, S>,
    op: u64,
    mode: u64,
    double: impl Fn(f64) -> f64,
) -> Tile<E, S> {
    float(Tile::<E, S>::ty());
    if E::type_code() == code::F64 {
        convert_tile(convert_tile::<f64, E, S>(x).map(double))
    } else {
        apply(op, mode, [x])
    }
}

macro_rules! built_in {
    ($($(#[$doc:meta])* $name:ident = $method:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name<E: ElementType, S: Dims>(x: Tile<E, S>) -> Tile<E, S> {
            built_in(x, const { op(stringify!($name)) }, 0, f64::$method)
        }
    )*};
}

built_in! {
    /// e to the power `x`.
    exp = exp;
    /// The natural logarithm.
    log = ln;
    /// The logarithm to base 2.
    log2 = log2;
    /// The hyperbolic tangent.
    tanh = tanh;
}

/// 2 to the power `x`.
#[inline]
pub fn exp2<E: ElementType, S: Dims, F: ftz::Mode>(x: Tile<E, S>, _ftz: F) -> Tile<E, S> {
    built_in(x, const { op("exp2") }, F::BITS, f64::exp2)
}

macro_rules! mapped {
    ($($(#[$doc:meta])* $name:ident($a:ident $(, $b:ident)?) = $body:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        #[allow(unused_variables)]
        pub fn $name<E: ElementType, S: Dims>($a: Tile<E, S> $(, $b: Tile<E, S>)?) -> Tile<E, S> {
            let second = $a;
            $(let second = $b;)?
            by_width(
                $a,
                second,
                |$a, second| { $(let $b = second;)? $body },
                |$a, second| { $(let $b = second;)? $body },
            )
        }
    )*};
}

mapped! {
    /// The sine.
    sin(x) = x.sin();
    /// The cosine.
    cos(x) = x.cos();
    /// The tangent.
    tan(x) = x.tan();
    /// The hyperbolic sine.
    sinh(x) = x.sinh();
    /// The hyperbolic cosine.
    cosh(x) = x.cosh();
    /// `a` to the power `b`.
    pow(a, b) = a.powf(b);
    /// `a` to the power `b`.
    fpowf(a, b) = a.powf(b);
    /// The angle of the point `(x, y)`.
    atan2(y, x) = y.atan2(x);
    /// The remainder of `a / b`, with the sign of `a`.
    remf(a, b) = a % b;
}

/// `x` to a whole power.
#[inline]
pub fn fpowi<E: ElementType, I: ElementType, S: Dims>(x: Tile<E, S>, n: Tile<I, S>) -> Tile<E, S> {
    integer(Tile::<I, S>::ty());
    float(Tile::<E, S>::ty());
    // In a narrower type a large exponent would lose its parity.
    convert_tile(pow::<f64, S>(convert_tile(x), convert_tile(n)))
}

impl<E: ElementType, S: Dims> std::ops::Rem for Tile<E, S> {
    type Output = Self;
    #[inline]
    fn rem(self, other: Self) -> Self {
        if code::is_float(E::type_code()) { remf(self, other) } else { remi(self, other) }
    }
}

impl<E: ElementType, S: Dims> std::ops::RemAssign for Tile<E, S> {
    #[inline]
    fn rem_assign(&mut self, other: Self) {
        *self = *self % other;
    }
}
