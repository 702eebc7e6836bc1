//! Databases: the count and the sum of the rows in a range of keys, by a B+ tree. A warp takes a
//! query, and each of its lanes one entry of a node.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;

const FANOUT: usize = 32;
const DEPTH: usize = 4;

/// The rows are sorted by key, and end with one whose key is `u32::MAX`, which no query reaches.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Entry {
    key: u32,
    amount: u32,
}

/// The greatest key under each child.
type Node = [u32; FANOUT];
type Leaf = [Entry; FANOUT];

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::cooperative_groups::{ops::Sum, this_thread_block, warp_reduce};
    use cuda_device::*;

    /// `levels` has the first node of each level, from the root down.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1), requires = (queries.len() == answers.len()))]
    pub fn range_sums(
        levels: [u32; DEPTH],
        nodes: &[Node],
        leaves: &[Leaf],
        queries: &[[u32; 2]],
        mut answers: DisjointSlice<[u32; 2], WarpIndex>,
    ) {
        let Some(&[low, high]) = queries.get(index_1d().get() / FANOUT) else { return };
        let lane = threadIdx_x() as usize % FANOUT;
        let first = levels.iter().fold(0, |at, &level| {
            let smaller = warp::ballot(nodes[level as usize + at][lane] < low);
            at * FANOUT + smaller.count_ones() as usize
        });
        let (mut count, mut sum) = (0u32, 0u32);
        for leaf in &leaves[first..] {
            let Entry { key, amount } = leaf[lane];
            if (low..=high).contains(&key) {
                count += 1;
                sum += amount;
            }
            if warp::any(key > high) {
                break;
            }
        }
        let warp = this_thread_block().tiled_partition::<32>();
        let totals = [count, sum].map(|part| warp_reduce::<_, Sum, _>(&warp, part));
        if let Some(answer) = warp_index().and_then(|index| answers.get_mut(index)) {
            *answer = totals;
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, size) = (bench.size(2_000_000, 300), bench.size(8_000_000, 40_000));
    let mut key = 0;
    let mut rows = bench.generate(size, |random| {
        key += random.below(20);
        Entry { key, amount: random.below(10_000) }
    });
    rows.resize((size + 1).next_multiple_of(FANOUT), Entry { key: u32::MAX, amount: 0 });
    let leaves: Vec<Leaf> = rows.as_chunks().0.to_vec();
    let mut greatest: Vec<u32> = leaves.iter().map(|leaf| leaf[FANOUT - 1].key).collect();
    let (mut levels, mut nodes) = ([0u32; DEPTH], Vec::<Node>::new());
    for level in levels.iter_mut().rev() {
        *level = nodes.len() as u32;
        greatest.resize(greatest.len().next_multiple_of(FANOUT), u32::MAX);
        nodes.extend(greatest.as_chunks().0);
        greatest = nodes[*level as usize..].iter().map(|node| node[FANOUT - 1]).collect();
    }
    let (nodes, leaves) = (bench.whole(nodes)?, bench.whole(leaves)?);
    let queries = bench.random(count, |random| {
        let low = random.below(key as usize);
        [low, low + random.below(2000)]
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count * FANOUT));
    let (launch, n) = (module.prepare_range_sums(shape)?, count as u32);
    let contest =
        bench.contest(count, (shape, &[&levels, &nodes, &leaves, &queries, &n]), |out| {
            let (nodes, leaves) = (&nodes.device, &leaves.device);
            module.range_sums(&bench.stream, &launch, levels, nodes, leaves, &queries.device, out)
        })?;
    contest.exactly(|i| {
        let [low, high] = queries[i];
        let found = &rows[rows.partition_point(|row| row.key < low)
            ..rows.partition_point(|row| row.key <= high)];
        [found.len() as u32, found.iter().map(|row| row.amount).sum()]
    })
}
