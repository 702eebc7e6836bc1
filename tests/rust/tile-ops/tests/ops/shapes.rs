//! Operations that move and combine the elements of a tile.

use crate::{Random, for_each, output, upload};
use cutile::cuda_core::{f4e2m1fnx2, f8e4m3fn, f8e5m2, f8e8m0fnu, tf32};
use cutile::half::{bf16, f16};
use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    #[cutile::entry]
    pub fn moves<T: ElementType>(
        z: &mut Tensor<T, { [128, 32] }>,
        x: &Tensor<T, { [-1, -1] }>,
        index: i32,
    ) {
        let x = x.load_tile(shape![32, 32], [0, 0]);
        let (zero, index) = (scalar_to_tile(0), scalar_to_tile(index));
        let row: Tile<T, { [1, 32] }> = extract(x, [index, zero]);
        let left: Tile<T, { [32, 16] }> = extract(x, [zero, zero]);
        let corner: Tile<T, { [4, 4] }> = extract(x, [zero, zero]);
        let mut parts = z.partition_mut(shape![32, 32]);
        parts.store(x.transpose(), [0, 0]);
        parts.store(row.broadcast(x.shape()), [1, 0]);
        parts.store(cat(left, left, 1), [2, 0]);
        parts.store(insert(corner, x, [index, index]), [3, 0]);
    }

    /// Works in `T` on small whole numbers, which every type holds.
    #[cutile::entry]
    pub fn combines<T: ElementType>(
        z: &mut Tensor<i32, { [32, 256] }>,
        x: &Tensor<i32, { [4, 256] }>,
        _type: T,
    ) {
        let x: Tile<T, { [4, 256] }> = convert_tile(x.load_tile(shape![4, 256], [0, 0]));
        let sums: Tile<T, { [4, 1] }> = reduce_sum(x, 1);
        let largest: Tile<T, { [4, 1] }> = reduce_max(x, 1);
        let smallest: Tile<T, { [1, 256] }> = reduce_min(x, 0);
        let products: Tile<T, { [1, 256] }> = reduce_prod(x, 0);
        let mut parts = z.partition_mut(shape![4, 256]);
        parts.store(convert_tile(sums.broadcast(x.shape())), [0, 0]);
        parts.store(convert_tile(largest.broadcast(x.shape())), [1, 0]);
        parts.store(convert_tile(smallest.broadcast(x.shape())), [2, 0]);
        parts.store(convert_tile(products.broadcast(x.shape())), [3, 0]);
        parts.store(convert_tile(scan_sum(x, 1, reverse::Forward, T::ZERO)), [4, 0]);
        parts.store(convert_tile(scan_sum(x, 0, reverse::Reverse, T::ZERO)), [5, 0]);
    }

    #[cutile::entry]
    pub fn transpose<const M: i32, const N: i32>(
        z: &mut Tensor<f64, { [M, N] }>,
        x: &Tensor<f64, { [-1, -1] }>,
    ) {
        z.store(x.load_tile(shape![N, M], [program_id(1), program_id(0)]).transpose());
    }
}

fn bytes<T: DType>(value: &T) -> &[u8] {
    // SAFETY: element types have no padding.
    unsafe { std::slice::from_raw_parts((&raw const *value).cast(), size_of::<T>()) }
}

fn moves<T: DType>() {
    let (rows, columns, index) = (29, 31, 5);
    let mut random = Random(4);
    let mask = if T::DTYPE == bool::DTYPE { 1 } else { u64::MAX };
    // SAFETY: any bits are a value of an element type, but for `bool`, which gets one.
    let values: Vec<T> = (0..rows * columns)
        .map(|_| unsafe { std::mem::transmute_copy(&(random.next() & mask)) })
        .collect();
    let x = upload(&values, &[rows, columns]);
    let z = output::<T>(&[128, 32], |z| {
        drop(kernels::moves(z.partition([128, 32]), &x, index as i32).sync().unwrap())
    });
    for (i, actual) in z.iter().enumerate() {
        let (r, c) = (i / 32 % 32, i % 32);
        let (r, c) = match i / 1024 {
            0 => (c, r),
            1 => (index, c),
            2 => (r, c % 16),
            _ if r / 4 == index && c / 4 == index => (r % 4, c % 4),
            _ => (r, c),
        };
        let wanted = if r < rows && c < columns {
            bytes(&values[r * columns + c])
        } else {
            &[0; 8][..size_of::<T>()]
        };
        assert_eq!(bytes(actual), wanted, "element {i} of {}", T::DTYPE);
    }
}

#[test]
fn every_type_moves_bit_for_bit() {
    for_each!(moves: bool, i8, u16, i32, u64, f16, bf16, f32, f64, tf32, f8e4m3fn, f8e5m2, f8e8m0fnu, f4e2m1fnx2);
}

fn combines<T: DType>() {
    let mut random = Random(5);
    let values: Vec<i32> = (0..1024)
        .map(|i| if i % 256 < 40 || i % 16 == 0 { (random.next() % 3) as i32 + i / 768 } else { 0 })
        .collect();
    let x = upload(&values, &[4, 256]);
    let z = output::<i32>(&[32, 256], |z| {
        drop(kernels::combines(z.partition([32, 256]), &x, value(T::zero())).sync().unwrap())
    });
    for (i, &actual) in z[..6 * 1024].iter().enumerate() {
        let (r, c) = (i / 256 % 4, i % 256);
        let row = values[r * 256..][..256].iter();
        let column = values[c..].iter().step_by(256);
        let wanted = match i / 1024 {
            0 => row.sum(),
            1 => *row.max().unwrap(),
            2 => *column.min().unwrap(),
            3 => column.product(),
            4 => row.take(c + 1).sum(),
            _ => column.skip(r).sum(),
        };
        assert_eq!(actual, wanted, "element {i} of {}", T::DTYPE);
    }
}

#[test]
fn every_number_reduces_and_scans() {
    for_each!(combines: i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64);
}

#[test]
fn a_tile_larger_than_shared_memory_is_transposed() {
    let (rows, columns) = (130, 200);
    let values: Vec<f64> = (0..rows * columns).map(|i| i as f64).collect();
    let x = upload(&values, &[rows, columns]);
    let z = output::<f64>(&[columns, rows], |z| {
        drop(kernels::transpose(z.partition([256, 128]), &x).sync().unwrap())
    });
    assert!(
        z.iter().enumerate().all(|(i, &actual)| actual == values[i % rows * columns + i / rows])
    );
}
