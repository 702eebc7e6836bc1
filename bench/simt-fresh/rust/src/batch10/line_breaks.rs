//! Dynamic programming: breaking paragraphs into lines with the least ragged margin.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;

const MAX_WORDS: usize = 96;

/// The better of two layouts is the lesser.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Layout {
    /// The sum of the squares of the room left on each line but the last.
    badness: u32,
    lines: u32,
}

fn best_layout(words: &[u8], width: u32) -> Layout {
    // The best layout of the words from each one on.
    let mut best = [Layout::default(); MAX_WORDS + 1];
    for first in (0..words.len()).rev() {
        best[first] = words[first..]
            .iter()
            .scan(width + 1, |room, &word| {
                *room = room.checked_sub(u32::from(word) + 1)?;
                Some(*room)
            })
            .zip(first + 1..)
            .map(|(room, next)| Layout {
                badness: if next == words.len() { 0 } else { best[next].badness + room * room },
                lines: best[next].lines + 1,
            })
            .min()
            .expect("a word is wider than a line");
    }
    best[0]
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    /// A word is given by its width.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == layouts.len() + 1))]
    pub fn line_breaks(
        starts: &[u32],
        words: &[u8],
        width: u32,
        mut layouts: DisjointSlice<[u32; 2]>,
    ) {
        let Some((out, index)) = layouts.get_mut_indexed() else { return };
        let paragraph = &words[starts[index.get()] as usize..starts[index.get() + 1] as usize];
        let Layout { badness, lines } = best_layout(paragraph, width);
        *out = [badness, lines];
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, width) = (bench.size(500_000, 400), 60u32);
    let paragraphs = bench.records(count, |random| {
        let len = 20 + random.below(MAX_WORDS - 19);
        (0..len).map(|_| random.pick(&[1u8, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 10, 13])).collect()
    })?;
    let (starts, words) = (&paragraphs.starts, &paragraphs.items);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_line_breaks(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[starts, words, &width, &n]), |out| {
        module.line_breaks(&bench.stream, &launch, &starts.device, &words.device, width, out)
    })?;
    contest.exactly(|i| {
        // The other way round: the best layout of the words before each one.
        let (words, mut best) = (paragraphs.get(i), vec![[0, 0]]);
        for end in 1..=words.len() {
            let layouts = (0..end).rev().map_while(|start| {
                let used =
                    words[start..end].iter().map(|&word| u32::from(word) + 1).sum::<u32>() - 1;
                let cost = width.checked_sub(used)?.pow(2) * u32::from(end < words.len());
                Some([best[start][0] + cost, best[start][1] + 1])
            });
            best.push(layouts.min().unwrap());
        }
        best[words.len()]
    })
}
