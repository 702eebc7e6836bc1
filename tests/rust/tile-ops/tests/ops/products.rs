//! Matrix products over ragged shapes, on tensor cores where the GPU has them.

use crate::formats::{Float, Integer};
use crate::{Random, output, upload};
use cutile::cuda_core::{f8e4m3fn, f8e5m2, tf32};
use cutile::half::{bf16, f16};
use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    #[cutile::entry]
    pub fn product<A: ElementType, T: ElementType, const M: i32, const N: i32>(
        c: &mut Tensor<A, { [M, N] }>,
        a: &Tensor<T, { [-1, -1] }>,
        b: &Tensor<T, { [-1, -1] }>,
    ) {
        let (a, b) = (a.partition(shape![M, 32]), b.partition(shape![32, N]));
        let mut sum = constant(A::ZERO, c.shape());
        for k in 0..num_tiles(&a, 1) {
            sum = mma(a.load([program_id(0), k]), b.load([k, program_id(1)]), sum);
        }
        c.store(sum);
    }

    /// `softmax(q * k') * v`, a block of keys at a time.
    #[cutile::entry]
    pub fn attention(
        o: &mut Tensor<f32, { [64, 32] }>,
        q: &Tensor<f16, { [-1, 32] }>,
        k: &Tensor<f16, { [-1, 32] }>,
        v: &Tensor<f16, { [-1, 32] }>,
    ) {
        let q = q.load_like(o);
        let (k, v) = (k.partition(shape![32, 32]), v.partition(shape![32, 32]));
        let mut top = constant(f32::NEG_INFINITY, shape![64, 1]);
        let mut total = constant(0.0f32, shape![64, 1]);
        let mut sum = constant(0.0f32, o.shape());
        for block in 0..num_tiles(&k, 0) {
            let scores = mma(q, k.load([block, 0]).transpose(), constant(0.0f32, shape![64, 32]));
            let next = max_tile(top, reduce_max(scores, 1));
            let (weights, decay) = (exp(scores - next.broadcast(scores.shape())), exp(top - next));
            total = total * decay + reduce_sum(weights, 1);
            sum = mma(convert_tile(weights), v.load([block, 0]), sum * decay.broadcast(o.shape()));
            top = next;
        }
        o.store(sum / total.broadcast(o.shape()));
    }
}

/// Multiplies whole numbers from `low` to `high`, whose sums the accumulator holds exactly.
fn check<A: DType, T: DType>((low, high): (i64, i64), new: fn(i64) -> T, get: fn(A) -> f64) {
    // Aligned rows take the pipeline, and the others plain loads.
    for ([m, n, k], tile) in [([40, 48, 176], [32, 32]), ([5, 19, 45], [8, 16])] {
        let mut random = Random(6);
        let mut matrix = |len| {
            (0..len)
                .map(|_| low + (random.next() % (high - low + 1) as u64) as i64)
                .collect::<Vec<_>>()
        };
        let (a, b) = (matrix(m * k), matrix(k * n));
        let send = |values: &[i64], shape: &[usize]| {
            upload(&values.iter().copied().map(new).collect::<Vec<_>>(), shape)
        };
        let (left, right) = (send(&a, &[m, k]), send(&b, &[k, n]));
        let c = output::<A>(&[m, n], |c| {
            drop(kernels::product(c.partition(tile), &left, &right).sync().unwrap())
        });
        for (i, actual) in c.into_iter().enumerate() {
            let wanted: i64 = (0..k).map(|j| a[i / n * k + j] * b[j * n + i % n]).sum();
            assert_eq!(get(actual), wanted as f64, "element {i} of {} in {}", T::DTYPE, A::DTYPE);
        }
    }
}

fn floats<A: Float, T: Float>() {
    check::<A, T>((-2, 2), |x| T::new(x as f64), A::get);
}

fn integers<A: Integer, T: Integer>(range: (i64, i64)) {
    check::<A, T>(range, |x| T::new(x.into()), |x| x.get() as f64);
}

#[test]
fn float_products() {
    floats::<f32, f16>();
    floats::<f16, f16>();
    floats::<f32, bf16>();
    floats::<bf16, bf16>();
    floats::<f32, tf32>();
    floats::<f32, f8e4m3fn>();
    floats::<f16, f8e5m2>();
    floats::<f32, f32>();
    floats::<f64, f64>();
}

#[test]
fn integer_products() {
    integers::<i32, i8>((-128, 127));
    integers::<i32, u8>((0, 255));
    integers::<i64, i32>((-100_000, 100_000));
}

#[test]
fn chained_products() {
    let (queries, keys) = (70, 160);
    let mut random = Random(7);
    let mut matrix = |rows: usize| {
        (0..rows * 32).map(|_| f16::from_f64(random.between(-1.0, 1.0))).collect::<Vec<_>>()
    };
    let (q, k, v) = (matrix(queries), matrix(keys), matrix(keys));
    let [left, middle, right] = [&q, &k, &v].map(|x| upload(x, &[x.len() / 32, 32]));
    let o = output::<f32>(&[queries, 32], |o| {
        drop(kernels::attention(o.partition([64, 32]), &left, &middle, &right).sync().unwrap())
    });
    for (query, row) in q.chunks(32).zip(o.chunks(32)) {
        let score = |key: &[f16]| {
            query.iter().zip(key).map(|(x, y)| x.to_f64() * y.to_f64()).sum::<f64>().exp()
        };
        let weights: Vec<f64> = k.chunks(32).map(score).collect();
        for (column, &actual) in row.iter().enumerate() {
            let sum: f64 =
                weights.iter().zip(v.chunks(32)).map(|(w, value)| w * value[column].to_f64()).sum();
            let wanted = sum / weights.iter().sum::<f64>();
            assert!((f64::from(actual) - wanted).abs() < 1e-3, "{actual} is not {wanted}");
        }
    }
}
