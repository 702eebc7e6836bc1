//! Big integers: quotient and remainder of 512 bits by 256, by Knuth's algorithm D.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;
use num_bigint::BigUint;

/// Numbers have their least significant limb first.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Division {
    quotient: [u32; 9],
    remainder: [u32; 8],
}

fn join(high: u32, low: u32) -> u64 {
    (u64::from(high) << 32) | u64::from(low)
}

/// The lowest `N` limbs of a number that is shifted left by less than a limb.
fn shifted_left<const N: usize>(limbs: &[u32], by: u32) -> [u32; N] {
    let mut below = 0;
    std::array::from_fn(|k| {
        let limb = limbs.get(k).copied().unwrap_or(0);
        ((join(limb, std::mem::replace(&mut below, limb)) << by) >> 32) as u32
    })
}

/// The next limb of the quotient, or one more than that.
fn estimate(window: &[u32], divisor: &[u32; 8]) -> u32 {
    let (top, first) = (join(window[8], window[7]), u64::from(divisor[7]));
    let mut guess = (top / first).min(u64::from(u32::MAX));
    while let Ok(rest) = u32::try_from(top - guess * first) {
        if guess * u64::from(divisor[6]) <= join(rest, window[6]) {
            break;
        }
        guess -= 1;
    }
    guess as u32
}

/// Subtracts `factor` times the divisor, and says whether that went below zero.
fn subtract_multiple(window: &mut [u32], divisor: &[u32; 8], factor: u32) -> bool {
    let mut carry = 0;
    for (limb, &part) in window.iter_mut().zip(divisor) {
        let product = u64::from(part) * u64::from(factor) + u64::from(carry);
        let (difference, borrow) = limb.overflowing_sub(product as u32);
        *limb = difference;
        carry = (product >> 32) as u32 + u32::from(borrow);
    }
    window[8] < carry
}

fn add_back(window: &mut [u32], divisor: &[u32; 8]) {
    let mut sum = 0;
    for (limb, &part) in window.iter_mut().zip(divisor) {
        sum = (sum >> 32) + u64::from(*limb) + u64::from(part);
        *limb = sum as u32;
    }
}

/// The divisor's highest limb must not be zero.
fn divide(dividend: &[u32; 16], divisor: &[u32; 8]) -> Division {
    let shift = divisor[7].leading_zeros();
    let divisor: [u32; 8] = shifted_left(divisor, shift);
    let mut rest: [u32; 17] = shifted_left(dividend, shift);
    let mut quotient = [0; 9];
    for (place, digit) in quotient.iter_mut().enumerate().rev() {
        let window = &mut rest[place..place + 9];
        *digit = estimate(window, &divisor);
        if subtract_multiple(window, &divisor, *digit) {
            *digit -= 1;
            add_back(window, &divisor);
        }
        window[8] = 0;
    }
    let remainder = std::array::from_fn(|k| (join(rest[k + 1], rest[k]) >> shift) as u32);
    Division { quotient, remainder }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (dividends.len() == results.len(), divisors.len() == results.len()))]
    pub fn long_division(
        dividends: &[[u32; 16]],
        divisors: &[[u32; 8]],
        mut results: DisjointSlice<Division>,
    ) {
        if let Some((result, index)) = results.get_mut_indexed() {
            *result = divide(&dividends[index.get()], &divisors[index.get()]);
        }
    }
}

fn limbs<const N: usize>(number: BigUint) -> [u32; N] {
    let mut digits = number.iter_u32_digits();
    std::array::from_fn(|_| digits.next().unwrap_or(0))
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(6_000_000, 700);
    let divisors = bench.random(count, |random| {
        let mut divisor: [u32; 8] = std::array::from_fn(|_| random.word());
        divisor[7] = (divisor[7] >> random.below(32)).max(1);
        divisor
    })?;
    let mut places = 0..;
    let dividends = bench.random(count, |random| {
        let words: [u32; 16] = std::array::from_fn(|_| random.word());
        // Just below a multiple of the divisor, the estimate is too great, which is otherwise rare.
        match places.next() {
            Some(i) if i % 100 == 0 => {
                limbs(BigUint::from_slice(&divisors[i]) * BigUint::from_slice(&words[..8]) - 1u32)
            }
            _ => words,
        }
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_long_division(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&dividends, &divisors, &n]), |out| {
        module.long_division(&bench.stream, &launch, &dividends.device, &divisors.device, out)
    })?;
    contest.exactly(|i| {
        let (a, b) = (BigUint::from_slice(&dividends[i]), BigUint::from_slice(&divisors[i]));
        Division { quotient: limbs(&a / &b), remainder: limbs(a % b) }
    })
}
