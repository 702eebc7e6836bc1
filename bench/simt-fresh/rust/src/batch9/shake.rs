//! Molecular dynamics: SHAKE, which restores the shape of rigid water after a free step. With glam.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_host::cuda_module;
use glam::{DVec3, EulerRot, Quat, Vec3};

/// The oxygen and the two hydrogens, in ångströms.
type Water = [[f32; 3]; 3];

struct Constraint {
    atoms: (usize, usize),
    length: f32,
}

const CONSTRAINTS: [Constraint; 3] = [
    Constraint { atoms: (0, 1), length: 0.9572 },
    Constraint { atoms: (0, 2), length: 0.9572 },
    Constraint { atoms: (1, 2), length: 1.5139 },
];
const INVERSE_MASSES: [f32; 3] = [1.0 / 15.999, 1.0 / 1.008, 1.0 / 1.008];
const MAX_SWEEPS: usize = 50;

impl Constraint {
    /// Moves the two atoms along their old bond, unless they are at the right distance already.
    fn correct(&self, old: &[Vec3; 3], new: &mut [Vec3; 3], tolerance: f32) -> bool {
        let (a, b) = self.atoms;
        let (bond, wanted) = (new[a] - new[b], self.length * self.length);
        let error = wanted - bond.length_squared();
        if error.abs() <= tolerance * wanted {
            return false;
        }
        let along = old[a] - old[b];
        let push =
            along * (error / (2.0 * (INVERSE_MASSES[a] + INVERSE_MASSES[b]) * bond.dot(along)));
        new[a] += push * INVERSE_MASSES[a];
        new[b] -= push * INVERSE_MASSES[b];
        true
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel(fmad)]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (positions.len() == next.len(), velocities.len() == next.len()))]
    pub fn shake(
        positions: &[Water],
        velocities: &[Water],
        step: f32,
        tolerance: f32,
        mut next: DisjointSlice<Water>,
    ) {
        let Some((out, index)) = next.get_mut_indexed() else { return };
        let old = positions[index.get()].map(Vec3::from);
        let velocity = velocities[index.get()].map(Vec3::from);
        let mut new = std::array::from_fn(|atom| old[atom] + velocity[atom] * step);
        for _ in 0..MAX_SWEEPS {
            let mut moved = false;
            for constraint in &CONSTRAINTS {
                moved |= constraint.correct(&old, &mut new, tolerance);
            }
            if !moved {
                break;
            }
        }
        *out = new.map(Vec3::into);
    }
}

pub fn row(bench: &Bench) -> Result {
    let (count, step, tolerance) = (bench.size(8_000_000, 700), 0.002f32, 5e-5f32);
    let positions = bench.random(count, |random| {
        let ([a, b, c], centre) =
            (random.floats(-3.1, 3.1), Vec3::from(random.floats(-15.0, 15.0)));
        let turn = Quat::from_euler(EulerRot::XYZ, a, b, c);
        let atoms = [Vec3::ZERO, Vec3::new(0.757, 0.5859, 0.0), Vec3::new(-0.757, 0.5859, 0.0)];
        atoms.map(|atom| (centre + turn * atom).to_array())
    })?;
    let velocities =
        bench.random(count, |random| [7.0, 28.0, 28.0].map(|top| random.floats::<3>(-top, top)))?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_shake(shape)?, count as u32);
    let contest = bench.contest(
        count,
        (shape, &[&positions, &velocities, &step, &tolerance, &n]),
        |out| {
            module.shake(
                &bench.stream,
                &launch,
                &positions.device,
                &velocities.device,
                step,
                tolerance,
                out,
            )
        },
    )?;
    contest.within(2e-5, 20.0, |i| {
        let wide = |water: Water| water.map(|atom| DVec3::from(atom.map(f64::from)));
        let (old, velocity) = (wide(positions[i]), wide(velocities[i]));
        let mut new = [0, 1, 2].map(|atom| old[atom] + velocity[atom] * f64::from(step));
        let weights = INVERSE_MASSES.map(f64::from);
        for &Constraint { atoms: (a, b), length } in CONSTRAINTS.iter().cycle().take(300) {
            let excess = new[a].distance(new[b]) - f64::from(length);
            let pull = (old[a] - old[b]).normalize() * excess / (weights[a] + weights[b]);
            new[a] -= pull * weights[a];
            new[b] += pull * weights[b];
        }
        new.map(|atom| atom.to_array())
    })
}
