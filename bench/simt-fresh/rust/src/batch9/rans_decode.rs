//! Compression: decoding short messages from range asymmetric numeral systems, with a shared table.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;

const SCALE_BITS: u32 = 10;
const SLOTS: usize = 1 << SCALE_BITS;
const LOWEST_STATE: u32 = 1 << 16;
const MESSAGE: usize = 128;

/// A symbol has as many slots as its frequency; `offset` says which of them this is.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Slot {
    symbol: u8,
    frequency: u8,
    offset: u16,
}

struct Decoder<'a> {
    state: u32,
    words: std::slice::Iter<'a, u16>,
}

impl<'a> Decoder<'a> {
    fn new(words: &'a [u16]) -> Self {
        let mut decoder = Self { state: 0, words: words.iter() };
        decoder.refill();
        decoder.refill();
        decoder
    }

    fn refill(&mut self) {
        let word = self.words.next().expect("the message is cut short");
        self.state = (self.state << 16) | u32::from(*word);
    }

    fn symbol(&mut self, table: &[Slot; SLOTS]) -> u8 {
        let slot = table[self.state as usize % SLOTS];
        self.state =
            u32::from(slot.frequency) * (self.state >> SCALE_BITS) + u32::from(slot.offset);
        if self.state < LOWEST_STATE {
            self.refill();
        }
        slot.symbol
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (slots.len() == 1024, starts.len() == messages.len() + 1))]
    pub fn rans_decode(
        slots: &[Slot],
        starts: &[u32],
        words: &[u16],
        mut messages: DisjointSlice<[u8; MESSAGE]>,
        #[shared] mut table: Shared<PerThread<Slot, SLOTS>>,
    ) {
        let table = table.write(|own| own.fill(|at| slots[at]));
        let Some((message, index)) = messages.get_mut_indexed() else { return };
        let i = index.get();
        let mut decoder = Decoder::new(&words[starts[i] as usize..starts[i + 1] as usize]);
        message.fill_with(|| decoder.symbol(table));
    }
}

/// Encodes the symbols that own these slots.
fn encode(table: &[Slot], picks: &[usize]) -> Vec<u16> {
    let (mut state, mut words) = (LOWEST_STATE, Vec::new());
    for &pick in picks.iter().rev() {
        let frequency = u32::from(table[pick].frequency);
        if state >= frequency << (32 - SCALE_BITS) {
            words.push(state as u16);
            state >>= 16;
        }
        let first = pick as u32 - u32::from(table[pick].offset);
        state = ((state / frequency) << SCALE_BITS) + state % frequency + first;
    }
    words.extend([state as u16, (state >> 16) as u16]);
    words.reverse();
    words
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(2_000_000, 600);
    // Each symbol takes an eighth of the slots that are left.
    let mut table = Vec::new();
    for symbol in b'0'..=b'z' {
        let frequency = (SLOTS - table.len()).div_ceil(8) as u8;
        table.extend((0..frequency.into()).map(|offset| Slot { symbol, frequency, offset }));
    }
    let mut messages = Vec::new();
    let coded = bench.records(count, |random| {
        let picks: [usize; MESSAGE] = std::array::from_fn(|_| random.below(SLOTS) as usize);
        messages.push(picks.map(|pick| table[pick].symbol));
        encode(&table, &picks)
    })?;
    let slots = bench.whole(table)?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_rans_decode(shape)?, count as u32);
    let contest =
        bench.contest(count, (shape, &[&slots, &coded.starts, &coded.items, &n]), |out| {
            let (starts, words) = (&coded.starts.device, &coded.items.device);
            module.rans_decode(&bench.stream, &launch, &slots.device, starts, words, out)
        })?;
    contest.exactly(|i| messages[i % messages.len()])
}
