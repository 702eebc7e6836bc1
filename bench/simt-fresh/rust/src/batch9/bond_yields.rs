//! Finance: each bond's yield to maturity, by Newton's method, and its modified duration.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;

/// The face value is 1, and there are two payments a year.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Bond {
    price: f64,
    coupon: f64,
    /// The part of a period that is left before the next payment.
    stub: f64,
    payments: u32,
    kind: u32,
}

#[derive(Clone, Copy)]
enum Schedule {
    /// The face value is repaid at the end.
    Bullet,
    /// It is repaid in equal parts.
    Sinking { part: f64 },
    /// It is repaid at the end, and the coupon rises by half at this payment.
    StepUp { from: u32 },
}

const MAX_STEPS: usize = 20;

impl Bond {
    fn cash_flows(&self) -> impl Iterator<Item = f64> {
        let schedule = match self.kind {
            0 => Schedule::Bullet,
            1 => Schedule::Sinking { part: 1.0 / f64::from(self.payments) },
            _ => Schedule::StepUp { from: self.payments / 2 },
        };
        (0..self.payments).map(move |k| {
            let redemption = if k + 1 == self.payments { 1.0 } else { 0.0 };
            match schedule {
                Schedule::Sinking { part } => part + self.coupon * (1.0 - part * f64::from(k)),
                Schedule::StepUp { from } if k >= from => 1.5 * self.coupon + redemption,
                Schedule::Bullet | Schedule::StepUp { .. } => self.coupon + redemption,
            }
        })
    }

    /// The present value at a rate for each period, and how fast it falls as that rises.
    fn value(&self, rate: f64) -> (f64, f64) {
        let factor = 1.0 / (1.0 + rate);
        let (mut discount, mut time) = (factor.powf(self.stub), self.stub);
        let (mut value, mut weighted) = (0.0, 0.0);
        for cash in self.cash_flows() {
            let present = cash * discount;
            value += present;
            weighted += time * present;
            discount *= factor;
            time += 1.0;
        }
        (value, weighted * factor)
    }

    /// The yield for a year and the duration in years, if the search settles.
    fn solve(&self) -> Option<[f64; 2]> {
        let mut rate = self.coupon;
        for _ in 0..MAX_STEPS {
            let (value, fall) = self.value(rate);
            let step = (value - self.price) / fall;
            rate += step;
            if step.abs() < 1e-10 {
                return Some([2.0 * rate, 0.5 * fall / value]);
            }
        }
        None
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel(fmad)]
    #[launch_contract(domain = 1, block = (256, 1, 1), requires = (bonds.len() == results.len()))]
    pub fn bond_yields(bonds: &[Bond], mut results: DisjointSlice<[f64; 2]>) {
        if let Some((result, index)) = results.get_mut_indexed() {
            *result = bonds[index.get()].solve().unwrap_or([f64::NAN; 2]);
        }
    }
}

fn price_at(bond: &Bond, annual: f64) -> f64 {
    let present = |(cash, k)| cash * (1.0 + 0.5 * annual).powf(-bond.stub - f64::from(k));
    bond.cash_flows().zip(0u32..).map(present).sum()
}

pub fn row(bench: &Bench) -> Result {
    let count = bench.size(2_000_000, 700);
    // Each bond is priced from a yield, which the kernels must find again.
    let mut yields = Vec::new();
    let bonds = bench.random(count, |random| {
        let (coupon, stub) = (random.float(0.005, 0.04).into(), random.float(0.01, 1.0).into());
        let (payments, kind) = (2 + random.below(59), random.pick(&[0, 0, 0, 1, 2]));
        let bond = Bond { price: 0.0, coupon, stub, payments, kind };
        let annual = f64::from(random.float(0.01, 0.09));
        yields.push(annual);
        Bond { price: price_at(&bond, annual), ..bond }
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_bond_yields(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&bonds, &n]), |out| {
        module.bond_yields(&bench.stream, &launch, &bonds.device, out)
    })?;
    contest.within(1e-6, 0.01, |i| {
        let (bond, annual) = (&bonds[i], yields[i % yields.len()]);
        let fall = (price_at(bond, annual - 1e-6) - price_at(bond, annual + 1e-6)) / 2e-6;
        [annual, fall / bond.price]
    })
}
