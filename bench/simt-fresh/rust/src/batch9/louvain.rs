//! Graphs: a round of the Louvain method, in which each vertex picks the community that would
//! raise the modularity most.

use bench_simt_fresh::{Argument, Bench, Random, Result, one_each};
use cuda_host::cuda_module;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MAX_DEGREE: usize = 32;

#[derive(Clone, Copy, Default)]
struct Candidate {
    community: u32,
    links: u32,
}

/// The vertex's own community and those of its neighbours.
struct Tally {
    candidates: [Candidate; MAX_DEGREE + 1],
    len: usize,
}

impl Tally {
    fn new(own: u32) -> Self {
        let mut tally = Self { candidates: [Candidate::default(); MAX_DEGREE + 1], len: 1 };
        tally.candidates[0].community = own;
        tally
    }

    fn link(&mut self, community: u32) {
        match self.candidates[..self.len].iter_mut().find(|known| known.community == community) {
            Some(known) => known.links += 1,
            None => {
                self.candidates[self.len] = Candidate { community, links: 1 };
                self.len += 1;
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates[..self.len].iter()
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    /// A community's volume is the sum of its members' degrees.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == choices.len() + 1, communities.len() == choices.len()))]
    pub fn louvain(
        starts: &[u32],
        edges: &[u32],
        communities: &[u32],
        volumes: &[u32],
        mut choices: DisjointSlice<u32>,
    ) {
        let Some((choice, index)) = choices.get_mut_indexed() else { return };
        let vertex = index.get();
        let neighbours = &edges[starts[vertex] as usize..starts[vertex + 1] as usize];
        let (own, degree) = (communities[vertex], neighbours.len() as u32);
        let mut tally = Tally::new(own);
        for &neighbour in neighbours {
            tally.link(communities[neighbour as usize]);
        }
        let gain = |&Candidate { community, links }: &Candidate| {
            let others = volumes[community as usize] - if community == own { degree } else { 0 };
            i64::from(links) * edges.len() as i64 - i64::from(degree) * i64::from(others)
        };
        let best = tally.iter().max_by_key(|&one| (gain(one), Reverse(one.community)));
        *choice = best.map_or(own, |best| best.community);
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, mut random) = (bench.size(1 << 21, 1 << 10), Random::new(9));
    let (mut starts, mut edges) = (vec![0], Vec::with_capacity(21 * count));
    let (mut communities, mut volumes) = (Vec::new(), vec![0u32; count / 16]);
    for vertex in 0..count as u32 {
        let degree = 8 + random.below(MAX_DEGREE - 7);
        // Seven neighbours in eight are near.
        edges.extend((0..degree).map(|_| {
            let word = random.word();
            let step = if word >> 29 == 0 { word } else { (word % 128).wrapping_sub(64) };
            vertex.wrapping_add(step) & (count as u32 - 1)
        }));
        starts.push(edges.len() as u32);
        let community = (vertex + random.below(24)) % count as u32 / 16;
        communities.push(community);
        volumes[community as usize] += degree;
    }
    let (n, ends) = (count as u32, edges.len() as u32);
    let (starts, edges) = (bench.whole(starts)?, bench.whole(edges)?);
    let (communities, volumes) = (bench.whole(communities)?, bench.whole(volumes)?);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let launch = module.prepare_louvain(shape)?;
    let arguments: [&dyn Argument; 6] = [&starts, &edges, &communities, &volumes, &ends, &n];
    let contest = bench.contest(count, (shape, &arguments), |out| {
        let (starts, edges) = (&starts.device, &edges.device);
        module.louvain(
            &bench.stream,
            &launch,
            starts,
            edges,
            &communities.device,
            &volumes.device,
            out,
        )
    })?;
    contest.exactly(|i| {
        let degree = i64::from(starts[i + 1] - starts[i]);
        let mut gains = BTreeMap::from([(communities[i], degree * degree)]);
        for edge in starts[i]..starts[i + 1] {
            *gains.entry(communities[edges[edge as usize] as usize]).or_default() +=
                i64::from(ends);
        }
        let loss = |(&c, gain): (&u32, &i64)| (degree * i64::from(volumes[c as usize]) - gain, c);
        gains.iter().map(loss).min().unwrap().1
    })
}
