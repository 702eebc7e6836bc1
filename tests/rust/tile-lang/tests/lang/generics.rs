//! Generic parameters that a launch fixes.

use crate::{failure, generics, output, upload, zeros};
use cutile::half::bf16;
use cutile::prelude::*;

/// A helper outside any `#[cutile::module]`, generic over the whole shape.
fn twice<E: cutile::core::ElementType, S: cutile::core::Dims>(
    x: cutile::core::Tile<E, S>,
) -> cutile::core::Tile<E, S> {
    x + x
}

#[cutile::module]
mod library {
    use cutile::core::*;

    pub fn column_numbers<const S: [i32; 2]>(shape: Shape<S>) -> Tile<i32, S> {
        iota(shape![S[1]]).reshape(shape![1, S[1]]).broadcast(shape)
    }
}

#[cutile::module]
mod kernels {
    use super::library::column_numbers;
    use cutile::core::*;

    const SIDE: i32 = 4;
    type Line<E> = Tensor<E, { [SIDE] }>;

    struct Running<E: ElementType, const S: [i32; 1]> {
        sum: Tile<E, S>,
    }

    impl<E: ElementType, const N: i32> Running<E, { [N] }> {
        fn add<const TIMES: i32>(&mut self, x: Tile<E, { [N] }>) {
            for _ in 0..TIMES {
                self.sum += x;
            }
        }
    }

    fn elements<const S: [i32; 2]>() -> i32 {
        S.iter().product()
    }

    fn number<const N: i32>() -> i32 {
        N
    }

    /// Sums `0..N` in `N / RUN` runs.
    #[cutile::entry]
    fn runs<const N: i32, const RUN: i32>(z: &mut Tensor<i32, { [4] }>) {
        let numbers: Tile<i32, { [N] }> = iota(shape![N]);
        let sums: Tile<i32, { [N / RUN] }> = reduce_sum(numbers.reshape(shape![N / RUN, RUN]), 1);
        let offset = number::<{ (RUN - N) * 100 + N % 3 }>();
        z.store(sums.reshape(z.shape()) + offset.broadcast(z.shape()));
    }

    #[cutile::entry]
    fn shapes<const S: [i32; 2]>(z: &mut Tensor<i32, S>) {
        let offset = elements::<S>() + 100 * elements::<{ [3, S[0]] }>();
        z.store(column_numbers(z.shape()) + offset.broadcast(shape!(S)));
    }

    #[cutile::entry]
    fn typed<T: ElementType, const DOUBLE: bool, const N: i32>(z: &mut Line<T>, x: T) {
        let mut running = Running { sum: constant(T::ZERO, z.shape()) };
        running.add::<N>(x.broadcast(z.shape()));
        running.add::<1>(convert_scalar::<T>(size_of::<T>() as i32).broadcast(z.shape()));
        z.store(if DOUBLE { super::twice(running.sum) } else { running.sum });
    }

    #[cutile::entry]
    fn by_size<const N: i32>(z: &mut Tensor<i32, { [4] }>) {
        let numbers: Tile<i32, { [N] }> = iota(shape![N]);
        if N == 8 {
            z.store(reduce_sum(numbers.reshape(shape![4, 2]), 1));
        } else {
            z.store(numbers.reshape(shape![4]));
        }
    }

    #[cutile::entry]
    fn roots<T: ElementType>(z: &mut Line<T>) {
        let roots = sqrt(z.load(), rounding::NearestEven, ftz::Disabled);
        z.store(roots);
    }

    #[cutile::entry]
    fn extents<const K: i32>(z: &mut Tensor<i32, { [4] }>, x: &Tensor<f32, { [-1, K] }>) {
        let made = Shape::<{ [K, -1] }> { dims: &[x.shape()[0] + 1] };
        let tiles = num_tiles(&x.partition(shape![2, 4]), 1);
        let numbers = [made[0], made.dims[0], tiles, ceil_div(-K, 4)];
        z.store(iota(z.shape()).map(|i: i32| numbers[i as usize]));
    }
}

#[test]
fn a_shape_parameter_as_a_type_and_as_values() {
    let z = output!(kernels::shapes(zeros(&[2, 8]).partition([2, 4])));
    assert_eq!(z, (0..16).map(|i| i % 4 + 8 + 600).collect::<Vec<_>>());
}

#[test]
fn one_entry_serves_each_type_and_value() {
    let launch = kernels::typed(zeros::<i64>(&[4]).partition([4]), -5i64);
    assert_eq!(output!(launch.generics(generics(["i64", "true", "3"]))), [2 * (-15 + 8); 4]);
    let launch = kernels::typed(zeros::<bf16>(&[4]).partition([4]), bf16::from_f32(1.5));
    assert_eq!(
        output!(launch.generics(generics(["bf16", "false", "2"]))),
        [bf16::from_f32(5.0); 4]
    );
}

#[test]
fn the_dead_side_of_a_branch_is_not_compiled() {
    let launch = |n| kernels::by_size(zeros(&[4]).partition([4])).generics(generics([n]));
    assert_eq!(output!(launch("8")), [1, 5, 9, 13]);
    assert_eq!(output!(launch("4")), [0, 1, 2, 3]);

    let error = failure!(launch("16"));
    assert!(error.contains("cannot reshape `Tile<i32, [16]>` to [4]"), "{error}");
    assert!(error.contains("generics.rs:"), "{error}");
    assert!(failure!(launch("6")).contains("not a power of two"));
}

#[test]
fn arithmetic_on_parameters() {
    let launch = |both| kernels::runs(zeros(&[4]).partition([4])).generics(generics(both));
    assert_eq!(output!(launch(["8", "2"])), [1, 5, 9, 13].map(|sum| sum - 598));
    assert_eq!(output!(launch(["16", "4"])), [6, 22, 38, 54].map(|sum| sum - 1199));
    assert!(failure!(launch(["8", "16"])).contains("not a power of two"));
}

#[test]
fn an_element_type_is_judged_at_launch() {
    assert_eq!(output!(kernels::roots(upload([9.0f32; 4], &[4]).partition([4]))), [3.0; 4]);
    let error = failure!(kernels::roots(upload([9i32; 4], &[4]).partition([4])));
    assert!(
        error.contains("needs f16, bf16, f32 or f64 elements, not `Tile<i32, [4]>`"),
        "{error}"
    );
}

#[test]
fn fixed_and_run_time_extents() {
    let launch = kernels::extents(zeros(&[4]).partition([4]), zeros::<f32>(&[5, 9]));
    assert_eq!(output!(launch), [9, 6, 3, -2]);
}
