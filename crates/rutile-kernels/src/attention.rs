//! Attention: over whole sequences, and for one new token over a cache of keys and values.

use crate::plan::{Gpu, expect_shape, extents, generics, planned, require};
use cutile::error::Result;
use cutile::prelude::*;

/// The kernels. A block takes `M` queries through the keys, `N` at a time; `D` is a head's size.
#[cutile::module]
pub mod kernels {
    use cutile::core::*;

    /// A softmax over keys that come a tile at a time, and the values that it weights.
    struct Running<const M: i32, const D: i32> {
        /// The largest score so far, before it is scaled.
        best: Tile<f32, { [M, 1] }>,
        /// The sum of the weights, in the four parts of [`quarter_sums`].
        totals: Tile<f32, { [M, 4] }>,
        sum: Tile<f32, { [M, D] }>,
    }

    fn start<const M: i32, const D: i32>(shape: Shape<{ [M, D] }>) -> Running<M, D> {
        let (best, totals) = (constant(f32::MIN, shape![M, 1]), constant(0.0, shape![M, 4]));
        Running { best, totals, sum: constant(0.0, shape) }
    }

    /// The factor that makes a score a power of two's exponent. Its limit is for [`factor_for`].
    fn to_base_2(scale: f32) -> f32 {
        assert!(scale > 0.0, "the scale must be positive");
        (scale * std::f32::consts::LOG2_E).min(2e37)
    }

    /// What to multiply the scores of each row by, given the best of them.
    ///
    /// A weight costs one `fma(score, factor, -best * factor)`. The second product is rounded, which
    /// changes all weights of a row alike, but by up to half of its last place: beyond 2^27 they could
    /// all overflow, or all vanish. There only the best scores count, and the last place of a score is
    /// worth a factor of 256. So `scale` gives way to the power of two that keeps the product there.
    fn factor_for<const M: i32>(best: Tile<f32, { [M, 1] }>, scale: f32) -> Tile<f32, { [M, 1] }> {
        let shape = best.shape();
        let inverse = !bitcast::<_, u32, _>(best) & constant(0xff << 23, shape);
        let most = inverse + constant(25 << 23, shape);
        // Positive floats are ordered as their bits are, and `most` may be too large for a float.
        bitcast(min_tile(most, constant(scale.to_bits(), shape)))
    }

    /// `a * b + c`, rounded once.
    fn mul_add<const M: i32, const N: i32>(
        a: Tile<f32, { [M, N] }>,
        b: Tile<f32, { [M, 1] }>,
        c: Tile<f32, { [M, 1] }>,
    ) -> Tile<f32, { [M, N] }> {
        let (b, c) = (b.broadcast(a.shape()), c.broadcast(a.shape()));
        fma(a, b, c, rounding::NearestEven, ftz::Disabled)
    }

    /// A tensor core gives each of four threads every fourth pair of a row. So these sums, unlike
    /// that of the whole row, take no shuffle.
    fn quarter_sums<const M: i32, const N: i32>(x: Tile<f32, { [M, N] }>) -> Tile<f32, { [M, 4] }> {
        let pairs: Tile<f32, { [M, N / 8, 4] }> = reduce_sum(x.reshape(shape![M, N / 8, 4, 2]), 3);
        reduce_sum(pairs, 1)
    }

    /// Takes in more keys. Query `i` sees those up to number `last[i]` in this tile. `scale` is from
    /// [`to_base_2`].
    fn step<T: ElementType, const M: i32, const N: i32, const D: i32>(
        so_far: Running<M, D>,
        queries: Tile<T, { [M, D] }>,
        keys: Tile<T, { [N, D] }>,
        values: Tile<T, { [N, D] }>,
        last: Tile<i32, { [M, 1] }>,
        scale: f32,
    ) -> Running<M, D> {
        let shape = shape![M, N];
        let scores = mma(queries, keys.transpose(), constant(0.0f32, shape));
        let key = iota(shape![N]).reshape(shape![1, N]).broadcast(shape);
        let seen = le_tile(key, last.broadcast(shape));
        let scores = select(seen, scores, constant(f32::NEG_INFINITY, shape));

        let best = max_tile(so_far.best, reduce_max(scores, 1));
        let factor = factor_for(best, scale);
        let shift = -(best * factor);
        let weights = exp2(mul_add(scores, factor, shift), ftz::Enabled);
        // Rounded as the last step's `shift` was, so that this is 1 if the best stays the same.
        let decay = exp2(so_far.best * factor + shift, ftz::Enabled);
        let (decays, added) = (decay.broadcast(shape![M, 4]), quarter_sums(weights));
        let totals = fma(so_far.totals, decays, added, rounding::NearestEven, ftz::Disabled);
        let sum = so_far.sum * decay.broadcast(shape![M, D]);
        Running { best, totals, sum: mma(convert_tile(weights), values, sum) }
    }

    fn mean<const M: i32, const D: i32>(
        sum: Tile<f32, { [M, D] }>,
        total: Tile<f32, { [M, 1] }>,
    ) -> Tile<f32, { [M, D] }> {
        let total = max_tile(total, constant(f32::MIN_POSITIVE, total.shape()));
        sum * true_div(constant(1.0, total.shape()), total).broadcast(sum.shape())
    }

    /// See [`attention`](super::attention).
    #[cutile::entry]
    pub fn attention<
        T: ElementType,
        const M: i32,
        const N: i32,
        const D: i32,
        const CAUSAL: bool,
    >(
        out: &mut Tensor<T, { [1, M, D] }>,
        q: &Tensor<T, { [-1, -1, -1, D] }>,
        k: &Tensor<T, { [-1, -1, -1, D] }>,
        v: &Tensor<T, { [-1, -1, -1, D] }>,
        scale: f32,
    ) {
        let (batch, row, head) = (program_id(0), program_id(1), program_id(2));
        let (shared, length) = (head / (q.shape()[1] / k.shape()[1]), k.shape()[2]);
        // The last query stands at the last key.
        let first = row * M + length - q.shape()[2];
        let end = if CAUSAL { length.min(first + M) } else { length };

        let queries = q.load_tile(shape![1, 1, M, D], [batch, head, row, 0]).reshape(shape![M, D]);
        let (mut all, scale) = (start(shape![M, D]), to_base_2(scale));
        for tile in 0..(end + N - 1) / N {
            let at = [batch, shared, tile, 0];
            let keys = k.load_tile(shape![1, 1, N, D], at).reshape(shape![N, D]);
            let values = v.load_tile(shape![1, 1, N, D], at).reshape(shape![N, D]);
            let last = match CAUSAL {
                true => iota(shape![M]) + constant(first - tile * N, shape![M]),
                false => constant(length - 1 - tile * N, shape![M]),
            };
            all = step(all, queries, keys, values, last.reshape(shape![M, 1]), scale);
        }
        out.store(convert_tile(mean(all.sum, reduce_sum(all.totals, 1)).reshape(out.shape())));
    }

    /// The attention of the heads that share a cache, over one of the grid's `z` parts of it. `q`
    /// is `[batch, cache heads, group, D]`. `weights` gets two numbers for each part: its best score,
    /// and its weight if that score's is 1.
    #[cutile::entry]
    pub fn decode_part<T: ElementType, const M: i32, const N: i32, const D: i32>(
        parts: &mut Tensor<f32, { [1, M, D] }>,
        weights: &mut Tensor<f32, { [1, M, 2] }>,
        q: &Tensor<T, { [-1, -1, -1, D] }>,
        k: &Tensor<T, { [-1, -1, -1, D] }>,
        v: &Tensor<T, { [-1, -1, -1, D] }>,
        lengths: &Tensor<i32, { [-1] }>,
        scale: f32,
    ) {
        let (batch, head) = (program_id(0) / q.shape()[1], program_id(0) % q.shape()[1]);
        let length: i32 = tile_to_scalar(lengths.load_tile(shape![1], [batch]).reshape(shape![]));
        assert!(0 <= length && length <= k.shape()[2], "a length of {length} is beyond the cache");
        let (whole, part, count) = (length / N, program_id(2), num_programs(2));
        let share = (whole + count - 1) / count;

        let queries = q.load_tile(shape![1, 1, M, D], [batch, head, program_id(1), 0]);
        let queries = queries.reshape(shape![M, D]);
        let fetch = |cache: &Tensor<T, { [-1, -1, -1, D] }>, tile: i32| {
            cache.load_tile(shape![1, 1, N, D], [batch, head, tile, 0]).reshape(shape![N, D])
        };
        let (mut all, scale) = (start(shape![M, D]), to_base_2(scale));
        for tile in part * share..whole.min((part + 1) * share) {
            let last = constant(N - 1, shape![M, 1]);
            all = step(all, queries, fetch(k, tile), fetch(v, tile), last, scale);
        }
        if part == count - 1 && length % N != 0 {
            // The rest of the cache may hold anything, and zero times NaN is NaN.
            let row = iota(shape![N]).reshape(shape![N, 1]).broadcast(shape![N, D]);
            let filled = lt_tile(row, constant(length % N, row.shape()));
            let values = select(filled, fetch(v, whole), constant(T::ZERO, row.shape()));
            let last = constant(length % N - 1, shape![M, 1]);
            all = step(all, queries, fetch(k, whole), values, last, scale);
        }
        let factor = factor_for(all.best, scale);
        let rounding = mul_add(-all.best, factor, all.best * factor);
        let total: Tile<f32, { [M, 1] }> = reduce_sum(all.totals, 1);
        let weight = total * exp2(rounding, ftz::Enabled);
        let pairs: Tile<f32, { [M, 2] }> = cat(all.best, weight, 1);
        weights.store(pairs.reshape(weights.shape()));
        parts.store(mean(all.sum, total).reshape(parts.shape()));
    }

    /// Joins the `P` parts of each head.
    #[cutile::entry]
    pub fn decode_join<T: ElementType, const P: i32, const D: i32>(
        out: &mut Tensor<T, { [1, 1, D] }>,
        parts: &Tensor<f32, { [-1, -1, P, D] }>,
        weights: &Tensor<f32, { [-1, -1, P, 2] }>,
        scale: f32,
    ) {
        let (batch, head, shape) = (program_id(0), program_id(1), shape![P, 1]);
        let column = |i| weights.load_tile(shape![1, 1, P, 1], [batch, head, 0, i]).reshape(shape);
        let best: Tile<f32, { [1, 1] }> = reduce_max(column(0), 0);
        let behind = (column(0) - best.broadcast(shape)) * constant(to_base_2(scale), shape);
        let weights = column(1) * exp2(behind, ftz::Enabled);
        let parts = parts.load_tile(shape![1, 1, P, D], [batch, head, 0, 0]).reshape(shape![P, D]);
        let sum: Tile<f32, { [1, D] }> = reduce_sum(parts * weights.broadcast(parts.shape()), 0);
        out.store(convert_tile(mean(sum, reduce_sum(weights, 0)).reshape(out.shape())));
    }
}

/// The settings of [`attention`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attention {
    /// Whether a query sees only the keys up to its own position. The last query stands at the
    /// last key.
    pub causal: bool,
    /// The positive factor of the scores; without one, `1 / sqrt(size)`.
    pub scale: Option<f32>,
}

/// The heads of `k` and `v`, their length, and the scale.
fn check_keys<T: DType>(
    k: &Tensor<T>,
    v: &Tensor<T>,
    [batch, heads, size]: [usize; 3],
    scale: Option<f32>,
) -> Result<(usize, usize, f32)> {
    let [_, shared, length, _] = extents("k", k, ["batch", "heads", "keys", "size"])?;
    expect_shape("k", k, &[batch, shared, length, size])?;
    expect_shape("v", v, &[batch, shared, length, size])?;
    require(shared > 0 && heads % shared == 0, || {
        format!("the {heads} heads of `q` cannot share the {shared} heads of `k` evenly")
    })?;
    require(size.is_power_of_two() && (16..=256).contains(&size), || {
        format!(
            "a head's size must be a power of two from 16 to 256, not {size}; pad it with zeros"
        )
    })?;
    let scale = scale.unwrap_or(1.0 / (size as f32).sqrt());
    require(scale > 0.0 && scale.is_finite(), || {
        format!("the scale must be positive, not {scale}")
    })?;
    Ok((shared, length, scale))
}

/// The keys of one step: as many as fit in `most`, and in `bytes` for their heads.
fn keys_per_step<T>(gpu: &Gpu, size: usize, most: usize) -> usize {
    let bytes = if gpu.hopper { 32 << 10 } else { 16 << 10 };
    (bytes / (size * size_of::<T>())).clamp(16, most)
}

/// `softmax(scale * q k') v` for each head. `q` is `[batch, heads, queries, size]`. `k` and `v`
/// are `[batch, shared heads, keys, size]`, and neighbouring heads of `q` share one of theirs. `out`
/// is `[batch, queries, heads * size]`, as the next projection takes it.
///
/// The weights are finite for any scale, as long as `q k'` is finite in `f32`.
pub fn attention<T: DType>(
    out: &mut Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    settings: Attention,
) -> impl DeviceOp<Output = ()> {
    planned(move |gpu| {
        let [batch, heads, queries, size] = extents("q", q, ["batch", "heads", "queries", "size"])?;
        let (_, keys, scale) = check_keys(k, v, [batch, heads, size], settings.scale)?;
        expect_shape("out", out, &[batch, queries, heads * size])?;
        require(!settings.causal || queries <= keys, || {
            format!("causal attention of {queries} queries needs as many keys, not {keys}")
        })?;
        let wide = gpu.hopper && size_of::<T>() <= 2;
        // Small heads leave the registers for more queries, but a mask then wastes more of a tile.
        let plenty = queries >= if settings.causal { 4096 } else { 512 }
            && batch * heads * queries >= 512 * gpu.multiprocessors;
        let (m, most) = match wide {
            true if size <= 64 && plenty => (256, 64),
            true if queries > 64 => (128, 128),
            true => (64, 128),
            false => (64, 64),
        };
        let n = keys_per_step::<T>(gpu, size, most);
        let launch = kernels::attention(out.partition([1, m, size]), q, k, v, scale);
        gpu.run(launch.generics(generics!(T; m, n, size, settings.causal)).map(drop))
    })
}

/// The attention of one new token of each sequence. `q` and `out` are `[batch, heads, size]`, and
/// the caches `k` and `v` are as for [`attention`]. Sequence `i` has `lengths[i]` keys; the caches
/// may hold anything beyond them. A sequence without keys gives zeros.
pub fn decode<T: DType>(
    out: &mut Tensor<T>,
    q: &Tensor<T>,
    k: &Tensor<T>,
    v: &Tensor<T>,
    lengths: &Tensor<i32>,
    scale: Option<f32>,
) -> impl DeviceOp<Output = ()> {
    planned(move |gpu| {
        let [batch, heads, size] = extents("q", q, ["batch", "heads", "size"])?;
        let (shared, capacity, scale) = check_keys(k, v, [batch, heads, size], scale)?;
        expect_shape("out", out, &[batch, heads, size])?;
        expect_shape("lengths", lengths, &[batch])?;
        let (group, caches) = (heads / shared, batch * shared);
        let m = if gpu.hopper { 64 } else { 16 };
        let n = keys_per_step::<T>(gpu, size, 64);
        // Cut the caches into parts until the last wave of blocks is nearly full.
        let steps = |count: &usize| {
            let waves = (caches * count).div_ceil(gpu.multiprocessors);
            waves * (capacity.div_ceil(n * count) + 4)
        };
        let count = (0..7).map(|bits| 1 << bits).min_by_key(steps).expect("the range is not empty");

        let scratch = |width: usize| {
            let memory = gpu.run(Tensor::<f32>::uninitialized(caches * group * count * width))?;
            // SAFETY: the first kernel writes every element, and only the second reads any.
            unsafe { memory.assume_init() }.reshape(&[caches, group, count * width])
        };
        let (mut parts, mut weights) = (scratch(size)?, scratch(2)?);
        let q = q.view(&[batch, shared, group, size])?;
        let pieces = ((&mut parts).partition([1, m, size]), (&mut weights).partition([1, m, 2]));
        let launch = kernels::decode_part(pieces.0, pieces.1, &q, k, v, lengths, scale);
        gpu.run(launch.generics(generics!(T; m, n, size)))?;

        let parts = parts.view(&[batch, heads, count, size])?;
        let weights = weights.view(&[batch, heads, count, 2])?;
        let out = out.partition([1, 1, size]);
        gpu.run(kernels::decode_join(out, &parts, &weights, scale).map(drop))
    })
}
