//! Molecular dynamics: forces and energies from the reciprocal part of an Ewald sum. A block stages
//! the waves in shared memory. With num-complex.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;
use num_complex::Complex32;

const TILE: usize = 256;

#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C, align(16))]
pub struct Atom {
    position: [f32; 3],
    charge: f32,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Wave {
    vector: [f32; 3],
    weight: f32,
    /// The real and imaginary parts of the structure factor.
    structure: [f32; 2],
}

impl Wave {
    fn at(&self, position: [f32; 3]) -> Complex32 {
        let phase = self.vector.iter().zip(position).map(|(k, x)| k * x).sum();
        let [re, im] = self.structure;
        Complex32::cis(phase) * Complex32::new(re, im).conj() * self.weight
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    /// The waves are a whole number of tiles. A result is a force and an energy.
    #[kernel(fmad)]
    #[launch_contract(domain = 1, block = (256, 1, 1), requires = (atoms.len() == results.len()))]
    pub fn ewald(
        atoms: &[Atom],
        waves: &[Wave],
        mut results: DisjointSlice<[f32; 4]>,
        #[shared] mut tile: Shared<PerThread<Wave, TILE>>,
    ) {
        let atom = atoms.get(index_1d().get()).copied().unwrap_or_default();
        let (mut field, mut potential) = ([0.0; 3], 0.0);
        for chunk in waves.chunks_exact(TILE) {
            for wave in tile.write(|own| own.set(chunk[threadIdx_x() as usize])) {
                let term = wave.at(atom.position);
                potential += term.re;
                for (sum, k) in field.iter_mut().zip(wave.vector) {
                    *sum += k * term.im;
                }
            }
        }
        if let Some((out, _)) = results.get_mut_indexed() {
            let [x, y, z] = field;
            *out = [x, y, z, 0.5 * potential].map(|sum| sum * atom.charge);
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, wave_count, side) = (bench.size(500_000, 300), bench.size(3, 2) * TILE, 40.0);
    let atoms = bench.random(count, |random| Atom {
        position: random.floats(0.0, side),
        charge: random.float(-1.0, 1.0),
    })?;
    let waves = bench.random(wave_count, |random| {
        let steps =
            [1 + random.below(7) as i32, random.below(15) as i32 - 7, random.below(15) as i32 - 7];
        let vector = steps.map(|step| step as f32 * std::f32::consts::TAU / side);
        let square: f32 = vector.iter().map(|k| k * k).sum();
        Wave { vector, weight: (-square).exp() / square, structure: random.floats(-1.0, 1.0) }
    })?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, m, n) = (module.prepare_ewald(shape)?, wave_count as u32, count as u32);
    let contest = bench.contest(count, (shape, &[&atoms, &waves, &m, &n]), |out| {
        module.ewald(&bench.stream, &launch, &atoms.device, &waves.device, out)
    })?;
    contest.within(1e-4, 10.0, |i| {
        let (position, mut sums) = (atoms[i].position.map(f64::from), [0.0; 4]);
        for wave in (0..wave_count).map(|at| waves[at]) {
            let (k, [re, im]) = (wave.vector.map(f64::from), wave.structure.map(f64::from));
            let (sin, cos) = (0..3).map(|axis| k[axis] * position[axis]).sum::<f64>().sin_cos();
            let scale = f64::from(wave.weight) * f64::from(atoms[i].charge);
            (0..3).for_each(|axis| sums[axis] += scale * k[axis] * (sin * re - cos * im));
            sums[3] += 0.5 * scale * (cos * re + sin * im);
        }
        sums
    })
}
