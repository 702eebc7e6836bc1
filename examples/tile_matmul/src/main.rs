//! A persistent matrix product on tensor cores: a few blocks share out all the output's tiles.

use cutile::half::f16;
use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    /// Every bounds check here is proved, or made once at the launch.
    #[cutile::entry(deny_in_kernel_checks = true)]
    fn matmul<const BM: i32, const BN: i32, const GROUP: [i32; 2]>(
        mut c: MappedPartitionMut<f32, { [BM, BN] }, GROUP>,
        a: &Tensor<f16, { [-1, -1] }>,
        b: &Tensor<f16, { [-1, -1] }>,
    ) {
        let (a, b) = (a.partition(shape![BM, 32]), b.partition(shape![32, BN]));
        for index in c.iter_indices() {
            let (row, column) = index.components();
            let mut sum = constant(0.0, shape![BM, BN]);
            for k in 0..num_tiles(&a, 1) {
                sum = mma(a.load([row, k]), b.load([k, column]), sum);
            }
            c.store(sum, index);
        }
    }
}

fn main() -> Result<(), Error> {
    let (m, n, k) = (100, 72, 88);
    // Small whole numbers, so that every sum is exact.
    let values = |len: usize, period: usize| (0..len).map(move |i| (i % period) as f32 - 2.0);
    let (a, b): (Vec<_>, Vec<_>) = (values(m * k, 5).collect(), values(k * n, 7).collect());
    let upload = |x: &[f32], shape: &[usize]| {
        let halves = Arc::new(x.iter().copied().map(f16::from_f32).collect());
        api::copy_host_vec_to_device(&halves).reshape(shape).sync()
    };

    let c = api::zeros::<f32>(&[m, n]).sync()?.partition([32, 32]).map([2, 1], 5);
    let (c, _, _) = kernels::matmul(c, upload(&a, &[m, k])?, upload(&b, &[k, n])?).sync()?;

    for (i, actual) in c.unpartition().to_host_vec().sync()?.into_iter().enumerate() {
        let expected: f32 = (0..k).map(|j| a[i / n * k + j] * b[j * n + i % n]).sum();
        assert_eq!(actual, expected, "at element {i}");
    }
    println!("{m} x {k} by {k} x {n} matches the host");
    Ok(())
}
