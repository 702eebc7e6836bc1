//! Integer arithmetic, on every pair of some telling values.

use crate::formats::Integer;
use crate::{for_each, output, upload};
use cutile::prelude::*;

/// Each row is a tile expression, and the same on `i128` where it is defined.
macro_rules! operations {
    (|$a:ident, $b:ident, $count:ident| $($tile:expr => $host:expr;)*) => {
        #[cutile::module]
        mod kernels {
            use cutile::core::*;

            #[cutile::entry]
            pub fn all<T: ElementType>(z: &mut Tensor<T, { [64, 256] }>, x: &Tensor<T, { [3, 256] }>) {
                let [$a, $b, $count] = [0, 1, 2].map(|row| x.load_tile(shape![1, 256], [row, 0]));
                let mut rows = z.partition_mut(shape![1, 256]);
                let mut row = -1;
                $(row += 1; rows.store($tile, [row, 0]);)*
            }
        }

        fn expected<T: Integer>($a: i128, $b: i128, $count: i128) -> Vec<(&'static str, Option<i128>)> {
            vec![$((stringify!($tile), $host.into())),*]
        }
    };
}

operations! { |a, b, count|
    a + b => a + b;
    a - b => a - b;
    a * b => a.wrapping_mul(b);
    a / b => a.checked_div(b);
    a % b => a.checked_rem(b);
    divi(a, b, rounding::NegativeInf) => a.checked_div(b).map(|q| q - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    divi(a, b, rounding::PositiveInf) => a.checked_div(b).map(|q| q + i128::from(a % b != 0 && (a < 0) == (b < 0)));
    mulhii(a, b) => a.wrapping_mul(b) >> T::BITS;
    a & b => a & b;
    a | b => a | b;
    a ^ b => a ^ b;
    !a => !a;
    -a => -a;
    absi(a) => a.abs();
    a << count => a << count;
    a >> count => a >> count;
    maxi(a, b) => a.max(b);
    mini(a, b) => a.min(b);
    select(lt_tile(a, b), a, count) => if a < b { a } else { count };
    select(le_tile(a, b), a, count) => if a <= b { a } else { count };
    select(gt_tile(a, b), a, count) => if a > b { a } else { count };
    select(ge_tile(a, b), a, count) => if a >= b { a } else { count };
    select(eq_tile(a, b), a, count) => if a == b { a } else { count };
    select(ne_tile(a, b), a, count) => if a != b { a } else { count };
}

fn check<T: Integer>() {
    let samples = T::samples();
    let a: Vec<T> = (0..256).map(|i| samples[i / 16]).collect();
    let b: Vec<T> = (0..256).map(|i| samples[i % 16]).collect();
    let counts: Vec<T> = (0..256).map(|i| T::new((i * 7 % T::BITS).into())).collect();
    let x = upload(&[&a[..], &b, &counts].concat(), &[3, 256]);
    let z =
        output::<T>(&[64, 256], |z| drop(kernels::all(z.partition([64, 256]), &x).sync().unwrap()));
    for i in 0..256 {
        let (a, b, count) = (a[i].get(), b[i].get(), counts[i].get());
        for (row, (name, value)) in expected::<T>(a, b, count).into_iter().enumerate() {
            if let Some(value) = value {
                let (actual, wanted) = (z[row * 256 + i].get(), T::new(value).get());
                assert_eq!(actual, wanted, "{name} in {} of {a}, {b}, {count}", T::DTYPE);
            }
        }
    }
}

#[test]
fn arithmetic_wraps_and_follows_the_sign() {
    for_each!(check: i8, u8, i16, u16, i32, u32, i64, u64);
}
