//! Compression: the least, greatest and sum of a time series that is stored as in Gorilla, each
//! float by the bits in which it differs from the one before.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;

/// Reads from the most significant bit of each word.
struct Bits<'a> {
    words: &'a [u64],
    position: usize,
}

impl Bits<'_> {
    /// Takes 1 to 64 bits.
    fn take(&mut self, count: u32) -> u64 {
        let (word, used) = (self.position / 64, (self.position % 64) as u32);
        self.position += count as usize;
        let mut bits = self.words[word] << used;
        if used + count > 64 {
            bits |= self.words[word + 1] >> (64 - used);
        }
        bits >> (64 - count)
    }

    fn flag(&mut self) -> bool {
        self.take(1) == 1
    }
}

/// The bits of a float that may change.
#[derive(Clone, Copy)]
struct Window {
    leading: u32,
    length: u32,
}

struct Decoder<'a> {
    bits: Bits<'a>,
    window: Window,
    previous: u64,
}

impl<'a> Decoder<'a> {
    fn new(words: &'a [u64]) -> Self {
        Self {
            bits: Bits { words, position: 0 },
            window: Window { leading: 0, length: 64 },
            previous: 0,
        }
    }
}

impl Iterator for Decoder<'_> {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        if self.bits.flag() {
            if self.bits.flag() {
                self.window = Window {
                    leading: self.bits.take(5) as u32,
                    length: self.bits.take(6) as u32 + 1,
                };
            }
            let Window { leading, length } = self.window;
            self.previous ^= self.bits.take(length) << (64 - leading - length);
        }
        Some(f64::from_bits(self.previous))
    }
}

fn summarise(values: impl Iterator<Item = f64>) -> [f64; 3] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY, 0.0], |[least, greatest, sum], value| {
        [least.min(value), greatest.max(value), sum + value]
    })
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == summaries.len() + 1))]
    pub fn gorilla(
        starts: &[u32],
        words: &[u64],
        samples: u32,
        mut summaries: DisjointSlice<[f64; 3]>,
    ) {
        let Some((out, index)) = summaries.get_mut_indexed() else { return };
        let series = &words[starts[index.get()] as usize..starts[index.get() + 1] as usize];
        *out = summarise(Decoder::new(series).take(samples as usize));
    }
}

fn encode(values: &[f64]) -> Vec<u64> {
    let (mut words, mut position) = (Vec::new(), 0);
    let mut put = |bits: u64, count: u32| {
        for bit in (0..count).rev() {
            words.resize(position / 64 + 1, 0);
            words[position / 64] |= (bits >> bit & 1) << (63 - position % 64);
            position += 1;
        }
    };
    let (mut previous, mut leading, mut length) = (0, 0, 64);
    for value in values {
        let change = value.to_bits() ^ std::mem::replace(&mut previous, value.to_bits());
        put(u64::from(change != 0), 1);
        if change == 0 {
            continue;
        }
        let (above, below) = (change.leading_zeros().min(31), change.trailing_zeros());
        let needed = 64 - above - below;
        let keep = above >= leading && below >= 64 - leading - length && length <= needed + 11;
        put(u64::from(!keep), 1);
        if !keep {
            (leading, length) = (above, needed);
            put(u64::from(leading << 6 | (length - 1)), 11);
        }
        put(change >> (64 - leading - length), length);
    }
    words
}

pub fn row(bench: &Bench) -> Result {
    let (count, samples, mut summaries) = (bench.size(1_000_000, 400), 120u32, Vec::new());
    let series = bench.records(count, |random| {
        let (mut level, unit) =
            (f64::from(random.below(5000)), random.pick(&[1.0, 1.0, 0.25, 0.1]));
        let sample = |_| {
            if random.below(2) == 0 {
                level += f64::from(random.below(41)) - 20.0;
            }
            level * unit
        };
        let values: Vec<f64> = (0..samples).map(sample).collect();
        summaries.push(summarise(values.iter().copied()));
        encode(&values)
    })?;
    let (starts, words) = (&series.starts, &series.items);

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_gorilla(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[starts, words, &samples, &n]), |out| {
        module.gorilla(&bench.stream, &launch, &starts.device, &words.device, samples, out)
    })?;
    contest.exactly(|i| summaries[i % summaries.len()])
}
