//! Float arithmetic, which is exact to the bit, and functions, which come close.

use crate::formats::{Float, Rounding};
use crate::{Random, for_each, output, upload};
use cutile::half::{bf16, f16};
use cutile::prelude::*;

/// How a result relates to the value in `f64`.
#[derive(Clone, Copy)]
enum Within {
    Rounded(Rounding),
    /// Units in the last place, for `f32` and `f64`. Narrower types get one.
    Ulps(u64),
}
use Rounding::{Down, Nearest, Up, Zero};
use Within::{Rounded, Ulps};

macro_rules! operations {
    (|$a:ident, $b:ident, $c:ident| $($tile:expr => $host:expr, $within:expr;)*) => {
        #[cutile::module]
        mod kernels {
            use cutile::core::*;

            #[cutile::entry]
            pub fn all<T: ElementType>(z: &mut Tensor<T, { [64, 32] }>, x: &Tensor<T, { [3, -1] }>) {
                let [$a, $b, $c] = [0, 1, 2].map(|row| x.load_tile(shape![1, 32], [row, program_id(1)]));
                let mut rows = z.partition_mut(shape![1, 32]);
                let mut row = -1;
                $(row += 1; rows.store($tile, [row, 0]);)*
            }
        }

        fn expected($a: f64, $b: f64, $c: f64) -> Vec<(&'static str, f64, Within)> {
            vec![$((stringify!($tile), $host, $within)),*]
        }
    };
}

operations! { |a, b, c|
    a + b => a + b, Rounded(Nearest);
    a - b => a - b, Rounded(Nearest);
    a * c => a * c, Rounded(Nearest);
    a / b => a / b, Rounded(Nearest);
    a % b => a % b, Rounded(Nearest);
    -a => -a, Rounded(Nearest);
    absf(a) => a.abs(), Rounded(Nearest);
    floor(a) => a.floor(), Rounded(Nearest);
    ceil(a) => a.ceil(), Rounded(Nearest);
    sqrt(a, rounding::NearestEven, ftz::Disabled) => a.sqrt(), Rounded(Nearest);
    fma(a, b, c, rounding::NearestEven, ftz::Disabled) => a.mul_add(b, c), Rounded(Nearest);
    mulf(a, b, rounding::PositiveInf, ftz::Disabled) => a * b, Rounded(Up);
    mulf(a, b, rounding::NegativeInf, ftz::Disabled) => a * b, Rounded(Down);
    divf(a, b, rounding::Zero, ftz::Disabled) => a / b, Rounded(Zero);
    sqrt(a, rounding::PositiveInf, ftz::Disabled) => a.sqrt(), Rounded(Up);
    maxf(a, c, nan::Disabled, ftz::Disabled) => a.max(c), Rounded(Nearest);
    minf(a, c, nan::Disabled, ftz::Disabled) => a.min(c), Rounded(Nearest);
    maxf(a, c, nan::Enabled, ftz::Disabled) => if a.is_nan() { a } else { a.max(c) }, Rounded(Nearest);
    select(lt_tile(a, b), a, c) => if a < b { a } else { c }, Rounded(Nearest);
    select(ge_tile(a, b), a, c) => if a >= b { a } else { c }, Rounded(Nearest);
    select(eq_tile(a, b), a, c) => if a == b { a } else { c }, Rounded(Nearest);
    select(ne_tile(a, b), a, c) => if a != b { a } else { c }, Rounded(Nearest);
    true_div(floor(a), c) => a.floor() / c, Ulps(2);
    rsqrt(a, ftz::Disabled) => 1.0 / a.sqrt(), Ulps(2);
    exp(a) => a.exp(), Ulps(3);
    exp2(a, ftz::Disabled) => a.exp2(), Ulps(2);
    log(a) => a.ln(), Ulps(4);
    log2(a) => a.log2(), Ulps(4);
    tanh(a) => a.tanh(), Ulps(6);
    sin(a) => a.sin(), Ulps(2);
    cos(a) => a.cos(), Ulps(2);
    tan(a) => a.tan(), Ulps(4);
    sinh(a) => a.sinh(), Ulps(3);
    cosh(a) => a.cosh(), Ulps(3);
    pow(a, c) => a.powf(c), Ulps(4);
    atan2(a, b) => a.atan2(b), Ulps(3);
}

fn check<T: Float>() {
    const COUNT: usize = 512;
    let tiny = T::magnitude(3);
    let edges =
        [0.0, -0.0, 1.0, -2.5, tiny, 88.5, -100.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let mut random = Random(2);
    let mut any = |i: usize| match i % 3 {
        0 => random.between(0.9, 1.1),
        1 => random.between(-1.0, 1.0),
        _ => random.between(-40.0, 40.0),
    };
    let mut x = vec![T::zero(); 3 * COUNT];
    for i in 0..COUNT {
        x[i] = T::new(if i < 100 { edges[i / 10] } else { any(i) });
        x[COUNT + i] = T::new(if i < 100 { edges[i % 10] } else { any(i / 3) });
        x[2 * COUNT + i] = T::new(any(i / 9));
    }
    let input = upload(&x, &[3, COUNT]);
    let z = output::<T>(&[64, COUNT], |z| {
        drop(kernels::all(z.partition([64, 32]), &input).sync().unwrap())
    });

    for i in 0..COUNT {
        let [a, b, c] = [0, 1, 2].map(|row| x[row * COUNT + i].get());
        for (row, (name, value, within)) in expected(a, b, c).into_iter().enumerate() {
            let actual = z[row * COUNT + i];
            let near = |ulps: u64| {
                actual.is(T::new(value)) || actual.code().abs_diff(T::new(value).code()) <= ulps
            };
            let right = match within {
                // The reference is no wider than an `f64`, so it cannot tell which way that rounds.
                Rounded(rounding) if T::MANTISSA == 52 && rounding != Nearest => near(1),
                Rounded(rounding) => actual.is(T::round(value, rounding)),
                Ulps(ulps) => near(if T::MANTISSA < 23 { 1 } else { ulps }),
            };
            assert!(
                right,
                "{name} in {} of {a:e}, {b:e}, {c:e} is {actual:?}, not {value:e}",
                T::DTYPE
            );
        }
    }
}

#[test]
fn arithmetic_and_functions() {
    for_each!(check: f16, bf16, f32, f64);
}
