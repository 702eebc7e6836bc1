//! Mapped partitions deal each tile to exactly one block.

use crate::{download, failure, output, zeros};
use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    /// Writes each tile's place in the order.
    #[cutile::entry]
    fn order<const MAP: [i32; 3]>(mut z: MappedPartitionMut<i32, { [1, 1, 1] }, MAP>) {
        for (trip, index) in z.iter_indices().enumerate() {
            let item = program_id(0) + trip as i32 * num_programs(0);
            z.store(item.broadcast(shape![1, 1, 1]), index);
        }
    }

    #[cutile::entry]
    fn part<const MAP: [i32; 2]>(
        mut z: MappedPartitionMut<i32, { [1, 2] }, MAP>,
        start: i32,
        len: i32,
    ) {
        for index in z.iter_indices_within([(start, len), (1, -1)]) {
            z.store(constant(1, shape![1, 2]), index);
        }
    }

    #[cutile::entry]
    fn rows<const MAP: [i32; 2]>(mut z: MappedPartitionMut<i32, { [1, 2] }, MAP>) {
        for index in z.iter_indices() {
            let (row, _) = index.components();
            for column in 0..num_tiles(&z, 1) {
                z.store((10 * row + column).broadcast(shape![1, 2]), coord((row, column)));
            }
        }
    }

    #[cutile::entry]
    fn pair<const MAP: [i32; 1]>(
        mut a: MappedPartitionMut<i32, { [2] }, MAP>,
        mut b: MappedPartitionMut<i32, { [2] }, MAP>,
    ) {
        for index in a.iter_indices() {
            a.store(constant(1, shape![2]), index);
            b.store(constant(2, shape![2]), index);
        }
    }
}

#[test]
fn groups_are_finished_one_after_another() {
    for map in [[1, 1, 1], [2, 3, 2], [4, 1, 9]] {
        for (shape, blocks) in [([3, 5, 3], 4), ([5, 1, 3], 15)] {
            let at = |i: usize| [i / (shape[1] * shape[2]), i / shape[2] % shape[1], i % shape[2]];
            let mut tiles: Vec<usize> = (0..shape.iter().product()).collect();
            tiles.sort_by_key(|&i| ([0, 1, 2].map(|axis| at(i)[axis] / map[axis]), i));
            let z = output!(kernels::order(zeros(&shape).partition([1, 1, 1]).map(map, blocks)));
            let items: Vec<_> = tiles.iter().map(|&tile| z[tile] as usize).collect();
            assert_eq!(items, (0..tiles.len()).collect::<Vec<_>>(), "{shape:?} by {map:?}");
        }
    }
}

#[test]
fn a_part_of_the_grid() {
    let launch =
        |start, len| kernels::part(zeros(&[4, 5]).partition([1, 2]).map([2, 1], 3), start, len);
    for (start, len, rows) in [(1, 2, 1..3), (2, -1, 2..4), (4, 0, 0..0)] {
        let expected: Vec<_> =
            (0..20).map(|i| i32::from(rows.contains(&(i / 5)) && i % 5 >= 2)).collect();
        assert_eq!(output!(launch(start, len)), expected);
    }
    for (start, len) in [(3, 2), (-1, 1), (5, -1), (0, -2)] {
        assert!(failure!(launch(start, len)).contains("out of bounds"));
    }
}

#[test]
fn only_an_owned_axis_can_be_indexed_freely() {
    let launch = |map| kernels::rows(zeros(&[3, 4]).partition([1, 2]).map(map, 2));
    assert_eq!(output!(launch([1, OWNED])), [0, 0, 1, 1, 10, 10, 11, 11, 20, 20, 21, 21]);
    assert!(failure!(launch([1, 1])).contains("may not own the tile"));
}

#[test]
fn an_index_serves_only_an_equal_grid() {
    let mapped = |len| zeros::<i32>(&[len]).partition([2]).map([1], 2);
    let (_, b) = kernels::pair(mapped(6), mapped(5)).sync().unwrap();
    assert_eq!(download(b.unpartition()), [2; 5]);
    assert!(kernels::pair(mapped(6), mapped(8)).sync().is_err());
}
