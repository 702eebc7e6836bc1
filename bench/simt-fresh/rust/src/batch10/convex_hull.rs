//! Geometry: the convex hulls of small sets of points, by the monotone chain.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;

const MAX_POINTS: usize = 20;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
#[repr(C, align(8))]
pub struct Point {
    x: i32,
    y: i32,
}

/// Twice the area of a triangle, which is positive if it turns left.
fn turn(a: Point, b: Point, c: Point) -> i32 {
    (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
}

/// Half of a hull, which only turns left.
#[derive(Default)]
struct Chain {
    points: [Point; MAX_POINTS],
    len: usize,
}

impl Chain {
    fn corners(&self) -> &[Point] {
        &self.points[..self.len]
    }

    fn twice_area(&self) -> i32 {
        self.corners().windows(2).map(|edge| turn(Point::default(), edge[0], edge[1])).sum()
    }
}

impl FromIterator<Point> for Chain {
    fn from_iter<I: IntoIterator<Item = Point>>(sorted: I) -> Self {
        let mut chain = Self::default();
        for point in sorted {
            while matches!(chain.corners(), &[.., a, b] if turn(a, b, point) <= 0) {
                chain.len -= 1;
            }
            chain.points[chain.len] = point;
            chain.len += 1;
        }
        chain
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    /// Gives the number of each hull's corners, and twice its area.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == hulls.len() + 1))]
    pub fn convex_hull(starts: &[u32], points: &[Point], mut hulls: DisjointSlice<[i32; 2]>) {
        let Some((out, index)) = hulls.get_mut_indexed() else { return };
        let set = &points[starts[index.get()] as usize..starts[index.get() + 1] as usize];
        let mut buffer = [Point::default(); MAX_POINTS];
        let sorted = &mut buffer[..set.len()];
        sorted.copy_from_slice(set);
        sorted.sort_unstable();
        let lower: Chain = sorted.iter().copied().collect();
        let upper: Chain = sorted.iter().rev().copied().collect();
        *out = [(lower.len + upper.len) as i32 - 2, lower.twice_area() + upper.twice_area()];
    }
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(1_500_000, 700);
    let sets = bench.records(count, |random| {
        let (len, side) = (6 + random.below(MAX_POINTS - 5), random.pick(&[16, 300, 4000]));
        (0..len)
            .map(|_| Point { x: random.below(side) as i32, y: random.below(side) as i32 })
            .collect()
    })?;
    let (starts, points) = (&sets.starts, &sets.items);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_convex_hull(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[starts, points, &n]), |out| {
        module.convex_hull(&bench.stream, &launch, &starts.device, &points.device, out)
    })?;
    contest.exactly(|i| {
        let set = std::collections::BTreeSet::from_iter(sets.get(i));
        // A pair is an edge if every point is to its left or between its ends.
        let is_edge = |&(a, b): &(Point, Point)| {
            let between = |c| (a.min(b)..=a.max(b)).contains(&c);
            set.iter().all(|&c| turn(a, b, c) > 0 || turn(a, b, c) == 0 && between(c))
        };
        let edges = set.iter().flat_map(|&a| set.iter().map(move |&b| (a, b))).filter(is_edge);
        edges.fold([0, 0], |[corners, area], (a, b)| [corners + 1, area + a.x * b.y - a.y * b.x])
    })
}
