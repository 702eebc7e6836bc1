//! Fluids: the eddy viscosity of the WALE model, for a large-eddy simulation in a periodic box.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;
use nalgebra::Matrix3;
use std::array::from_fn;

const WALE: f32 = 0.325;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Grid {
    size: [u32; 3],
    spacing: f32,
}

impl Grid {
    fn cell(&self, index: u32) -> [u32; 3] {
        let [nx, ny, _] = self.size;
        [index % nx, index / nx % ny, index / nx / ny]
    }

    fn index(&self, [x, y, z]: [u32; 3]) -> usize {
        ((z * self.size[1] + y) * self.size[0] + x) as usize
    }

    /// The indices of the cells before and after `cell` along `axis`.
    fn neighbours(&self, cell: [u32; 3], axis: usize) -> [usize; 2] {
        let (mut before, mut after, last) = (cell, cell, self.size[axis] - 1);
        before[axis] = cell[axis].checked_sub(1).unwrap_or(last);
        after[axis] = if cell[axis] == last { 0 } else { cell[axis] + 1 };
        [self.index(before), self.index(after)]
    }
}

#[derive(Clone, Copy)]
struct Tensor([[f32; 3]; 3]);

impl Tensor {
    fn new(element: impl Fn(usize, usize) -> f32) -> Self {
        Self(from_fn(|i| from_fn(|j| element(i, j))))
    }

    fn squared(self) -> Self {
        Self::new(|i, j| (0..3).map(|k| self.0[i][k] * self.0[k][j]).sum())
    }

    fn symmetric(self) -> Self {
        Self::new(|i, j| 0.5 * (self.0[i][j] + self.0[j][i]))
    }

    fn deviatoric(self) -> Self {
        let mean = (0..3).map(|i| self.0[i][i]).sum::<f32>() / 3.0;
        Self::new(|i, j| if i == j { self.0[i][j] - mean } else { self.0[i][j] })
    }

    fn norm_squared(self) -> f32 {
        self.0.iter().flatten().map(|x| x * x).sum()
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel(fmad)]
    #[launch_contract(domain = 1, block = (256, 1, 1),
        requires = (velocity.len() == viscosity.len()))]
    pub fn eddy_viscosity(velocity: &[[f32; 3]], grid: Grid, mut viscosity: DisjointSlice<f32>) {
        let Some((out, index)) = viscosity.get_mut_indexed() else { return };
        let (cell, scale) = (grid.cell(index.get() as u32), 0.5 / grid.spacing);
        let gradient = Tensor(from_fn(|axis| {
            let [before, after] = grid.neighbours(cell, axis).map(|at| velocity[at]);
            from_fn(|part| (after[part] - before[part]) * scale)
        }));
        let strain = gradient.symmetric().norm_squared();
        let twist = gradient.squared().symmetric().deviatoric().norm_squared();
        let root = twist.sqrt();
        let below = strain * strain * strain.sqrt() + twist * root.sqrt();
        *out = if below > 0.0 { (WALE * grid.spacing).powi(2) * twist * root / below } else { 0.0 };
    }
}

pub fn row(bench: &Bench) -> Result {
    let size = [bench.size(400, 13), bench.size(320, 11), bench.size(320, 9)];
    let (count, grid) =
        (size.iter().product(), Grid { size: size.map(|n| n as u32), spacing: 0.05 });
    let velocity = bench.random(count, |random| random.floats::<3>(-1.0, 1.0))?;

    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_eddy_viscosity(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[&velocity, &grid, &n]), |out| {
        module.eddy_viscosity(&bench.stream, &launch, &velocity.device, grid, out)
    })?;
    contest.within(1e-4, 1e-3, |i| {
        let (strides, spacing) = ([1, size[0], size[0] * size[1]], f64::from(grid.spacing));
        let gradient = Matrix3::from_fn(|part, axis| {
            let (stride, len) = (strides[axis], size[axis]);
            let own = i / stride % len;
            let at =
                |step| f64::from(velocity[i - own * stride + (own + step) % len * stride][part]);
            (at(1) - at(len - 1)) / (2.0 * spacing)
        });
        let square = gradient * gradient;
        let strain = gradient.symmetric_part().norm();
        let twist = (square.symmetric_part() - Matrix3::identity() * (square.trace() / 3.0)).norm();
        (f64::from(WALE) * spacing).powi(2) * twist.powi(3) / (strain.powi(5) + twist.powf(2.5))
    })
}
