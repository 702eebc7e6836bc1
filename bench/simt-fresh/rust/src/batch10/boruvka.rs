//! Graphs: a round of Borůvka's algorithm for the heaviest spanning forest, in which each component
//! finds the heaviest edge that leaves it.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(8))]
pub struct Edge {
    target: u32,
    weight: u32,
}

/// Orders edges by their weights, and then by their numbers.
fn rank(edge: &Edge, number: u32) -> u64 {
    u64::from(edge.weight) << 32 | u64::from(number)
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::atomic::AtomicOrdering::Relaxed;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == components.len() + 1))]
    pub fn boruvka(
        starts: &[u32],
        edges: &[Edge],
        components: &[u32],
        heaviest: DisjointSlice<u64, Scatter>,
    ) {
        let vertex = index_1d().get();
        let Some(&own) = components.get(vertex) else { return };
        let (start, end) = (starts[vertex], starts[vertex + 1]);
        let best = edges[start as usize..end as usize]
            .iter()
            .zip(start..)
            .filter(|(edge, _)| components[edge.target as usize] != own)
            .map(|(edge, number)| rank(edge, number))
            .max();
        if let Some(best) = best {
            heaviest.atomics()[own as usize].fetch_max(best, Relaxed);
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(3_000_000, 1500);
    let (mut starts, mut edges) = (vec![0], Vec::with_capacity(12 * count));
    // A component has about 16 vertices, out of a run of 47. Most edges are short.
    let components = bench.generate(count, |random| {
        let vertex = starts.len() as u32 - 1;
        for _ in 0..2 + random.below(17) {
            let target = match random.below(4) {
                0 => random.below(count),
                _ => (vertex + random.below(49)).saturating_sub(24).min(count as u32 - 1),
            };
            edges.push(Edge { target, weight: 1 + random.below(10_000) });
        }
        starts.push(edges.len() as u32);
        (vertex + random.below(32)) / 16
    });
    let (starts, edges, components) =
        (bench.whole(starts)?, bench.whole(edges)?, bench.whole(components)?);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_boruvka(shape)?, count as u32);
    let contest =
        bench.contest(count / 16 + 3, (shape, &[&starts, &edges, &components, &n]), |out| {
            module.boruvka(
                &bench.stream,
                &launch,
                &starts.device,
                &edges.device,
                &components.device,
                out,
            )
        })?;
    contest.exactly(|component| {
        let inside = |vertex: usize| components[vertex] as usize == component;
        let run = (16 * component).saturating_sub(31)..count.min(16 * component + 16);
        let mut best = 0;
        for vertex in run.filter(|&vertex| inside(vertex)) {
            for number in starts[vertex]..starts[vertex + 1] {
                let edge = &edges[number as usize];
                if !inside(edge.target as usize) {
                    best = rank(edge, number).max(best);
                }
            }
        }
        best
    })
}
