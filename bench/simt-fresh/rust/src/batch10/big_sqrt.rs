//! Big integers: the square root and remainder of a 256-bit number, a bit at a time.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;
use num_bigint::BigUint;
use std::ops::{BitOr, Shr};

/// The least significant limb is first.
#[derive(Clone, Copy, PartialEq)]
struct U256([u64; 4]);

impl BitOr for U256 {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] | other.0[i]))
    }
}

/// A shift by 1 to 63 bits.
impl Shr<u32> for U256 {
    type Output = Self;

    fn shr(self, by: u32) -> Self {
        Self(std::array::from_fn(|i| {
            self.0[i] >> by | self.0.get(i + 1).map_or(0, |above| above << (64 - by))
        }))
    }
}

impl U256 {
    const ZERO: Self = Self([0; 4]);

    fn checked_sub(mut self, other: Self) -> Option<Self> {
        let mut borrow = false;
        for (limb, other) in self.0.iter_mut().zip(other.0) {
            let (difference, first) = limb.overflowing_sub(other);
            let (difference, second) = difference.overflowing_sub(u64::from(borrow));
            (*limb, borrow) = (difference, first || second);
        }
        (!borrow).then_some(self)
    }

    fn sqrt_rem(self) -> (Self, Self) {
        let (mut root, mut rest, mut bit) = (Self::ZERO, self, Self([0, 0, 0, 1 << 62]));
        while bit != Self::ZERO {
            let trial = root | bit;
            root = root >> 1;
            if let Some(smaller) = rest.checked_sub(trial) {
                (root, rest) = (root | bit, smaller);
            }
            bit = bit >> 2;
        }
        (root, rest)
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1), requires = (numbers.len() == roots.len()))]
    pub fn big_sqrt(numbers: &[[u64; 4]], mut roots: DisjointSlice<[[u64; 4]; 2]>) {
        if let Some((out, index)) = roots.get_mut_indexed() {
            let (root, rest) = U256(numbers[index.get()]).sqrt_rem();
            *out = [root.0, rest.0];
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(2_000_000, 600);
    let numbers = bench.random(count, |random| {
        [random.long(), random.long(), random.long(), random.long() >> random.below(64)]
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_big_sqrt(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&numbers, &n]), |out| {
        module.big_sqrt(&bench.stream, &launch, &numbers.device, out)
    })?;
    contest.exactly(|i| {
        let number = BigUint::from_bytes_le(numbers[i].map(u64::to_le_bytes).as_flattened());
        let root = number.sqrt();
        let rest = number - &root * &root;
        [root, rest].map(|big| std::array::from_fn(|at| big.iter_u64_digits().nth(at).unwrap_or(0)))
    })
}
