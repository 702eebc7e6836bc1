//! Conversions between element types, in each rounding mode.

use crate::formats::{Float, Integer, NIBBLES, ROUNDINGS, scale};
use crate::{Random, for_each, output, upload};
use cutile::cuda_core::{f4e2m1fnx2, f8e4m3fn, f8e5m2, f8e8m0fnu, tf32};
use cutile::half::{bf16, f16};
use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    #[cutile::entry]
    pub fn plain<T: ElementType, F: ElementType>(
        z: &mut Tensor<T, { [128] }>,
        x: &Tensor<F, { [-1] }>,
    ) {
        z.store(convert_tile(x.load_like(z)));
    }

    #[cutile::entry]
    pub fn floats<T: ElementType, F: ElementType>(
        z: &mut Tensor<T, { [4, 64] }>,
        x: &Tensor<F, { [1, -1] }>,
    ) {
        let x = x.load_tile(shape![1, 64], [0, program_id(1)]);
        let mut rows = z.partition_mut(shape![1, 64]);
        rows.store(ftof(x, rounding::NearestEven), [0, 0]);
        rows.store(ftof(x, rounding::Zero), [1, 0]);
        rows.store(ftof(x, rounding::NegativeInf), [2, 0]);
        rows.store(ftof(x, rounding::PositiveInf), [3, 0]);
    }

    #[cutile::entry]
    pub fn integers<T: ElementType, F: ElementType>(
        z: &mut Tensor<T, { [4, 16] }>,
        x: &Tensor<F, { [1, 16] }>,
    ) {
        let x = x.load_tile(shape![1, 16], [0, 0]);
        let mut rows = z.partition_mut(shape![1, 16]);
        rows.store(itof(x, rounding::NearestEven), [0, 0]);
        rows.store(itof(x, rounding::Zero), [1, 0]);
        rows.store(itof(x, rounding::NegativeInf), [2, 0]);
        rows.store(itof(x, rounding::PositiveInf), [3, 0]);
    }

    #[cutile::entry]
    pub fn unpack_nibbles(z: &mut Tensor<f32, { [512] }>, x: &Tensor<f4e2m1fnx2, { [256] }>) {
        z.store(convert_tile(x.load_tile(shape![256], [0]).unpack(shape![512])));
    }

    #[cutile::entry]
    pub fn pack_nibbles(z: &mut Tensor<f4e2m1fnx2, { [8] }>, x: &Tensor<f32, { [16] }>) {
        let nibbles: Tile<f4e2m1fn, { [16] }> = convert_tile(x.load_tile(shape![16], [0]));
        z.store(nibbles.pack(shape![8]));
    }
}

fn convert<T: DType, F: DType>(values: &[F]) -> Vec<T> {
    let x = upload(values, &[values.len()]);
    output(&[values.len()], |z| drop(kernels::plain(z.partition([128]), &x).sync().unwrap()))
}

/// Values of `T` at both ends of its range and between, the midpoints to their neighbours, and the
/// closest that `F` comes to those from each side.
fn around<T: Float, F: Float>() -> Vec<F> {
    let mut random = Random(3);
    let normal = 1 << T::MANTISSA;
    let mut codes = vec![0, 1, 2, normal - 1, normal, T::LARGEST - 1, T::LARGEST];
    codes.extend((0..24).map(|_| random.next() % T::LARGEST));
    let mut values =
        [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e300, -1e-300].map(F::new).to_vec();
    for code in codes {
        let (low, high) = (T::magnitude(code), T::magnitude(code + 1));
        for centre in [low, (low + high) / 2.0].map(|x| F::new(x).code()) {
            for near in [centre.saturating_sub(1), centre, (centre + 1).min(F::LARGEST)] {
                values.extend([near, near | F::SIGN].map(F::from_code));
            }
        }
    }
    values
}

fn between_floats<T: Float, F: Float>() {
    let values = around::<T, F>();
    let x = upload(&values, &[1, values.len()]);
    let z = output::<T>(&[4, values.len()], |z| {
        drop(kernels::floats(z.partition([4, 64]), &x).sync().unwrap())
    });
    for (row, rounding) in z.chunks(values.len()).zip(ROUNDINGS) {
        for (actual, value) in row.iter().zip(&values) {
            let wanted = T::round(value.get(), rounding);
            assert!(actual.is(wanted), "{value:?} {rounding:?} is {actual:?}, not {wanted:?}");
        }
    }
}

fn narrows<T: Float>() {
    between_floats::<T, f64>();
    if T::MANTISSA < 23 {
        between_floats::<T, f32>();
    }
}

#[test]
fn floats_round_once() {
    for_each!(narrows: f32, tf32, f16, bf16, f8e5m2, f8e4m3fn);
    between_floats::<f16, bf16>();
    between_floats::<bf16, f16>();
    between_floats::<f8e4m3fn, f8e5m2>();
}

fn widens<F: Float>() {
    let values: Vec<F> =
        if F::SIGN == 128 { (0..256).map(F::from_code).collect() } else { around::<F, F>() };
    for (actual, value) in convert::<f64, F>(&values).into_iter().zip(values) {
        assert!(actual.is(value.get()), "{value:?} is {actual}");
    }
}

#[test]
fn floats_widen_exactly() {
    for_each!(widens: f32, tf32, f16, bf16, f8e5m2, f8e4m3fn);
}

fn to_float<T: Float, F: Integer>() {
    let x = upload(&F::samples(), &[1, 16]);
    let z = output::<T>(&[4, 16], |z| {
        drop(kernels::integers(z.partition([4, 16]), &x).sync().unwrap())
    });
    for (row, rounding) in z.chunks(16).zip(ROUNDINGS) {
        for (actual, value) in row.iter().zip(F::samples()) {
            let near = value.get() as f64;
            let wanted = T::round_with(near, (value.get() - near as i128) as f64, rounding);
            assert!(actual.is(wanted), "{value:?} {rounding:?} is {actual:?}, not {wanted:?}");
        }
    }
}

fn from_float<T: Integer, F: Float>() {
    let values = [
        0.0,
        0.9,
        -0.9,
        2.5,
        -3.5,
        127.5,
        200.0,
        -129.0,
        6e4,
        3e9,
        -3e9,
        1e19,
        -1e30,
        f64::INFINITY,
        f64::NAN,
    ]
    .map(F::new);
    for (actual, value) in convert::<T, F>(&values).into_iter().zip(values) {
        assert_eq!(
            actual.get(),
            (value.get() as i128).clamp(T::MIN, T::MAX),
            "{value:?} as {}",
            T::DTYPE
        );
    }
}

fn to_integer<T: Integer, F: Integer>() {
    for (actual, value) in convert::<T, F>(&F::samples()).into_iter().zip(F::samples()) {
        assert_eq!(actual.get(), T::new(value.get()).get(), "{value:?} as {}", T::DTYPE);
    }
}

fn converts<I: Integer>() {
    to_float::<bf16, I>();
    to_float::<f32, I>();
    to_float::<f64, I>();
    from_float::<I, f16>();
    from_float::<I, f32>();
    from_float::<I, f64>();
    to_integer::<u8, I>();
    to_integer::<i64, I>();
}

#[test]
fn integers_convert_as_rust_does() {
    for_each!(converts: i8, u8, i16, u16, i32, u32, i64, u64);
    assert_eq!(convert::<i32, bool>(&[true, false]), [1, 0]);
}

#[test]
fn scales_are_powers_of_two() {
    let codes: Vec<_> = (0..=255).map(f8e8m0fnu).collect();
    let values = convert::<f32, _>(&codes);
    assert!(values.iter().zip(&codes).all(|(x, &code)| x.is(scale(code) as f32)), "{values:?}");
    assert_eq!(convert::<f8e8m0fnu, _>(&values), codes);
    assert_eq!(
        convert::<f8e8m0fnu, f32>(&[1.4, 1.6, 0.0, f32::MAX]),
        [127, 128, 0, 254].map(f8e8m0fnu)
    );
}

#[test]
fn nibbles_pack_low_first() {
    let bytes: Vec<_> = (0..=255).map(f4e2m1fnx2).collect();
    let x = upload(&bytes, &[256]);
    let z = output::<f32>(&[512], |z| {
        drop(kernels::unpack_nibbles(z.partition([512]), &x).sync().unwrap())
    });
    for (byte, pair) in z.chunks(2).enumerate() {
        assert!(
            pair[0].is(NIBBLES[byte % 16]) && pair[1].is(NIBBLES[byte / 16]),
            "{byte}: {pair:?}"
        );
    }

    let values =
        [0.2, 0.25, 0.3, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0, 5.1, 100.0, -0.1, -0.8, -2.4, -7.0, 1.5];
    let codes = [0, 0, 1, 2, 2, 4, 4, 6, 6, 7, 7, 8, 10, 12, 15, 3];
    let x = upload::<f32>(&values, &[16]);
    let z = output(&[8], |z| drop(kernels::pack_nibbles(z.partition([8]), &x).sync().unwrap()));
    assert_eq!(
        z,
        codes.chunks(2).map(|pair| f4e2m1fnx2::from_nibbles(pair[0], pair[1])).collect::<Vec<_>>()
    );
}
