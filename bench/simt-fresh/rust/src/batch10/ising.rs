//! Monte Carlo: Metropolis sweeps of the Ising model, with a small lattice for each thread. With
//! rand.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

const SIDE: u32 = 8;

/// A torus of 8 by 8 spins, with a bit for each.
#[derive(Clone, Copy)]
struct Lattice(u64);

impl Lattice {
    fn is_up(self, x: u32, y: u32) -> bool {
        self.0 >> (y % SIDE * SIDE + x % SIDE) & 1 == 1
    }

    fn flip(&mut self, x: u32, y: u32) {
        self.0 ^= 1 << (y * SIDE + x);
    }

    fn aligned_neighbours(self, x: u32, y: u32) -> usize {
        [(x + 1, y), (x + SIDE - 1, y), (x, y + 1), (x, y + SIDE - 1)]
            .into_iter()
            .filter(|&(u, v)| self.is_up(u, v) == self.is_up(x, y))
            .count()
    }

    fn magnetisation(self) -> u32 {
        self.0.count_ones().abs_diff(self.0.count_zeros())
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    /// Gives the sums of the magnetisation and of its square over the sweeps, and the number of
    /// flips.
    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (temperatures.len() == totals.len()))]
    pub fn ising(
        temperatures: &[f32],
        seed: u64,
        sweeps: u32,
        mut totals: DisjointSlice<[u32; 3]>,
    ) {
        let Some((out, index)) = totals.get_mut_indexed() else { return };
        let mut rng = SmallRng::seed_from_u64(seed + index.get() as u64);
        let [small_step, large_step] =
            [4.0, 8.0].map(|cost: f32| (-cost / temperatures[index.get()]).exp());
        let mut lattice = Lattice(rng.random());
        let (mut sum, mut squares, mut flips) = (0, 0, 0);
        for _ in 0..sweeps {
            for y in 0..SIDE {
                for x in 0..SIDE {
                    let chance = match lattice.aligned_neighbours(x, y) {
                        4 => large_step,
                        3 => small_step,
                        _ => 1.0,
                    };
                    if rng.random::<f32>() < chance {
                        lattice.flip(x, y);
                        flips += 1;
                    }
                }
            }
            let magnetisation = lattice.magnetisation();
            sum += magnetisation;
            squares += magnetisation.pow(2);
        }
        *out = [sum, squares, flips];
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, sweeps, seed) =
        (bench.size(400_000, 300), bench.size(16, 4) as u32, 0x5eed_0000_0000u64);
    let temperatures = bench.random(count, |random| random.float(1.5, 3.5))?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_ising(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&temperatures, &seed, &sweeps, &n]), |out| {
        module.ising(&bench.stream, &launch, &temperatures.device, seed, sweeps, out)
    })?;
    contest.with_outliers(0.002).exactly(|i| {
        let mut rng = SmallRng::seed_from_u64(seed + i as u64);
        let (bits, mut totals) = (rng.random::<u64>(), [0; 3]);
        let mut spins: [i32; 64] = std::array::from_fn(|at| 2 * (bits >> at & 1) as i32 - 1);
        for _ in 0..sweeps {
            for at in 0..64 {
                let around =
                    [at + 8, at + 56, at / 8 * 8 + (at + 1) % 8, at / 8 * 8 + (at + 7) % 8];
                let cost = 2 * spins[at] * around.iter().map(|at| spins[at % 64]).sum::<i32>();
                if rng.random::<f32>() < (-cost as f32 / temperatures[i]).exp() {
                    spins[at] *= -1;
                    totals[2] += 1;
                }
            }
            let magnetisation = spins.iter().sum::<i32>().unsigned_abs();
            totals[0] += magnetisation;
            totals[1] += magnetisation * magnetisation;
        }
        totals
    })
}
