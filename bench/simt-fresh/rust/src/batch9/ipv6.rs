//! Parsing: IPv6 addresses in hexadecimal groups, in which `::` stands for a run of zeros.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;
use std::net::Ipv6Addr;

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Address {
    groups: [u16; 8],
    valid: u32,
}

impl From<Option<[u16; 8]>> for Address {
    fn from(parsed: Option<[u16; 8]>) -> Self {
        parsed.map_or_else(Self::default, |groups| Self { groups, valid: 1 })
    }
}

fn parse_group(digits: &[u8]) -> Option<u16> {
    if !(1..=4).contains(&digits.len()) {
        return None;
    }
    digits.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)? as u16))
}

/// Fills the start of `groups` from a list with colons between, and says how many there were.
fn parse_list(text: &[u8], groups: &mut [u16]) -> Option<usize> {
    if text.is_empty() {
        return Some(0);
    }
    let mut count = 0;
    for digits in text.split(|&byte| byte == b':') {
        *groups.get_mut(count)? = parse_group(digits)?;
        count += 1;
    }
    Some(count)
}

fn parse_address(text: &[u8]) -> Option<[u16; 8]> {
    let mut groups = [0; 8];
    let Some(gap) = text.windows(2).position(|pair| pair == b"::") else {
        return (parse_list(text, &mut groups)? == 8).then_some(groups);
    };
    let mut tail = [0; 7];
    let before = parse_list(&text[..gap], &mut groups[..7])?;
    let after = parse_list(&text[gap + 2..], &mut tail[..7 - before])?;
    groups[8 - after..].copy_from_slice(&tail[..after]);
    Some(groups)
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (starts.len() == addresses.len() + 1))]
    pub fn ipv6(starts: &[u32], text: &[u8], mut addresses: DisjointSlice<Address>) {
        if let Some((address, index)) = addresses.get_mut_indexed() {
            let i = index.get();
            *address = parse_address(&text[starts[i] as usize..starts[i + 1] as usize]).into();
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(6_000_000, 700);
    let lines = bench.records(count, |random| {
        let mut groups: [u16; 8] = std::array::from_fn(|_| random.word() as u16 >> random.below(9));
        let first = random.below(8);
        groups.iter_mut().skip(first as usize).take(random.below(6) as usize).for_each(|g| *g = 0);
        let mut line = Ipv6Addr::from(groups).to_string().into_bytes();
        match random.below(10) {
            0 => line.make_ascii_uppercase(),
            1 => {
                let at = random.below(line.len()) as usize;
                line[at] = random.pick(b"::0g ");
            }
            _ => {}
        }
        // The form that ends in an IPv4 address is not part of the grammar here.
        line.retain(|&byte| byte != b'.');
        line
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_ipv6(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&lines.starts, &lines.items, &n]), |out| {
        module.ipv6(&bench.stream, &launch, &lines.starts.device, &lines.items.device, out)
    })?;
    contest.exactly(|i| {
        let parsed = String::from_utf8_lossy(&lines.get(i)).parse::<Ipv6Addr>();
        parsed.ok().map(|address| address.segments()).into()
    })
}
