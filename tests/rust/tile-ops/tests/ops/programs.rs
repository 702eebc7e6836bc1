//! Seeded random programs on slices of tensors. The steps are constants that the launch gives, so
//! each program is compiled by itself, with what the launch knows about alignment.

use crate::formats::Integer;
use crate::{Random, for_each, output, upload};
use cutile::prelude::*;

const KINDS: u64 = 8;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    fn step<T: ElementType, const M: i32, const N: i32>(
        kind: i32,
        t: Tile<T, { [M, N] }>,
        z: &Tensor<T, { [M, N] }>,
        y: &Tensor<T, { [-1, -1] }>,
    ) -> Tile<T, { [M, N] }> {
        let (row, column) = (program_id(0), program_id(1));
        match kind {
            0 => t * y.load_like(z),
            1 => t + y.load_tile(shape![N, M], [0, 0]).transpose(),
            2 => t - y.load_tile(shape![1, N], [row, column]).broadcast(t.shape()),
            3 => t + reduce_sum::<T, _, { [M, 1] }>(t, 1).broadcast(t.shape()),
            4 => t ^ reduce_max::<T, _, { [1, N] }>(t, 0).broadcast(t.shape()),
            5 => scan_sum(t, 1, reverse::Forward, T::ZERO),
            6 => scan_sum(t, 0, reverse::Reverse, T::ZERO),
            _ => t.transpose().reshape(t.shape()),
        }
    }

    #[cutile::entry]
    pub fn program<T: ElementType, const M: i32, const N: i32, const STEPS: [i32; 3]>(
        z: &mut Tensor<T, { [M, N] }>,
        x: &Tensor<T, { [-1, -1] }>,
        y: &Tensor<T, { [-1, -1] }>,
        rounds: i32,
    ) {
        let mut t = step(STEPS[0], x.load_like(z), z, y);
        for _ in 0..rounds {
            t = step(STEPS[2], step(STEPS[1], t, z, y), z, y);
        }
        z.store(t);
    }
}

/// A slice of a larger matrix of random values.
struct Slice<T: Integer> {
    values: Vec<T>,
    tensor: Tensor<T>,
    ranges: [std::ops::Range<usize>; 2],
}

impl<T: Integer> Slice<T> {
    fn new(random: &mut Random, [rows, columns]: [usize; 2]) -> Self {
        let [top, left] = [0, 0].map(|_| [0, 0, 1, 16][random.next() as usize % 4]);
        let width = (left + columns).next_multiple_of([1, 4, 16, 16][random.next() as usize % 4]);
        let values: Vec<T> =
            (0..(top + rows) * width).map(|_| T::new(random.next().into())).collect();
        let tensor = upload(&values, &[top + rows, width]);
        Self { values, tensor, ranges: [top..top + rows, left..left + columns] }
    }

    /// Zero beyond the edge.
    fn at(&self, row: usize, column: usize) -> i128 {
        let width = self.tensor.shape()[1] as usize;
        let place = self.ranges[0].clone().nth(row).zip(self.ranges[1].clone().nth(column));
        place.map_or(0, |(row, column)| self.values[row * width + column].get())
    }
}

/// One step on the tile `t` of block `[i, j]`.
fn step<T: Integer>(
    kind: u64,
    t: &[i128],
    [m, n]: [usize; 2],
    [i, j]: [usize; 2],
    y: &Slice<T>,
) -> Vec<i128> {
    let element = |index: usize| {
        let (r, c) = (index / n, index % n);
        let (row, column) = (t[r * n..][..n].iter(), t[c..].iter().step_by(n));
        match kind {
            0 => t[index].wrapping_mul(y.at(i * m + r, j * n + c)),
            1 => t[index] + y.at(c, r),
            2 => t[index] - y.at(i, j * n + c),
            3 => t[index] + row.sum::<i128>(),
            4 => t[index] ^ column.max().unwrap(),
            5 => row.take(c + 1).sum(),
            6 => column.skip(r).sum(),
            _ => t[index % m * n + index / m],
        }
    };
    (0..m * n).map(|index| T::new(element(index)).get()).collect()
}

fn check<T: Integer>() {
    let mut random = Random(T::BITS.into());
    for _ in 0..6 {
        let tile @ [m, n] = [1 << (random.next() % 5), 1 << (random.next() % 7)];
        let shape = tile.map(|extent: usize| match random.next() % 3 {
            0 => 2 * extent,
            _ => 1 + random.next() as usize % (2 * extent),
        });
        let steps = [0; 3].map(|_| random.next() % KINDS);
        let rounds = random.next() % 3;
        let (x, y) = (Slice::<T>::new(&mut random, shape), Slice::<T>::new(&mut random, shape));

        let numbers =
            [m as u64, n as u64].into_iter().chain(steps).map(|number| number.to_string());
        let generics: Vec<_> = [T::DTYPE.to_string()].into_iter().chain(numbers).collect();
        let z = output::<T>(&shape, |z| {
            let [x, y] = [&x, &y].map(|slice| slice.tensor.slice(&slice.ranges).unwrap());
            let launch = kernels::program(z.partition(tile), &x, &y, rounds as i32);
            launch.generics(generics.clone()).sync().unwrap();
        });

        for block @ [i, j] in [[0, 0], [0, 1], [1, 0], [1, 1]] {
            let place = |index: usize| (i * m + index / n, j * n + index % n);
            let start = (0..m * n).map(place).map(|(row, column)| x.at(row, column)).collect();
            let kinds = [&steps[..1], &steps[1..].repeat(rounds as usize)].concat();
            let t: Vec<i128> =
                kinds.into_iter().fold(start, |t, kind| step(kind, &t, tile, block, &y));
            for (index, wanted) in t.into_iter().enumerate() {
                let (row, column) = place(index);
                if row < shape[0] && column < shape[1] {
                    let actual = z[row * shape[1] + column].get();
                    assert_eq!(actual, wanted, "{generics:?} on {shape:?} at {row}, {column}");
                }
            }
        }
    }
}

#[test]
fn random_programs_match() {
    for_each!(check: u8, i16, i32, u64);
}
