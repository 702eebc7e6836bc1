//! Ray tracing: walking through a grid of voxels, one bit each, to the first solid one.

use bench_simt_fresh::{Bench, Result, one_each_2d};
use cuda_core::DeviceCopy;
use cuda_host::{RowWidth, cuda_module};

const SIDE: usize = 256;

/// The eye is inside the grid. A pixel's ray is `corner + column * right + row * down`.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Camera {
    eye: [f32; 3],
    corner: [f32; 3],
    right: [f32; 3],
    down: [f32; 3],
}

impl Camera {
    fn ray(&self, column: f32, row: f32) -> Walk {
        let direction =
            |axis: usize| self.corner[axis] + column * self.right[axis] + row * self.down[axis];
        Walk(std::array::from_fn(|axis| Axis::new(self.eye[axis], direction(axis))))
    }
}

/// A ray's progress along one axis.
struct Axis {
    cell: i32,
    step: i32,
    next_crossing: f32,
    period: f32,
}

impl Axis {
    fn new(origin: f32, direction: f32) -> Self {
        let (cell, period) = (origin.floor(), 1.0 / direction.abs());
        let (step, gap) =
            if direction < 0.0 { (-1, origin - cell) } else { (1, cell + 1.0 - origin) };
        Self { cell: cell as i32, step, next_crossing: gap * period, period }
    }
}

/// The voxels that a ray enters, each with the axis of the face that it enters by.
struct Walk([Axis; 3]);

impl Iterator for Walk {
    type Item = (usize, usize);

    fn next(&mut self) -> Option<Self::Item> {
        let [x, y, z] = self.0.each_ref().map(|axis| axis.next_crossing);
        let face = if x <= y && x <= z {
            0
        } else if y <= z {
            1
        } else {
            2
        };
        let axis = &mut self.0[face];
        axis.cell += axis.step;
        axis.next_crossing += axis.period;
        if !(0..SIDE as i32).contains(&axis.cell) {
            return None;
        }
        Some((self.0.iter().fold(0, |voxel, axis| voxel * SIDE + axis.cell as usize), face))
    }
}

/// Four times the voxel, plus 1, 2 or 3 for the face; or zero for the sky.
fn first_hit(mut walk: Walk, word: impl Fn(usize) -> u32) -> u32 {
    let hit = walk.find(|(voxel, _)| (word(voxel / 32) >> (voxel % 32)) & 1 != 0);
    hit.map_or(0, |(voxel, face)| (4 * voxel + face + 1) as u32)
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel(fmad)]
    #[launch_contract(domain = 2, block = (32, 8, 1))]
    pub fn voxel_rays(camera: Camera, solid: &[u32], mut hits: DisjointSlice<u32, Runtime2DIndex>) {
        let Some(index) = index_2d_runtime(&hits) else { return };
        let ray = camera.ray(index.col() as f32, index.row() as f32);
        if let Some(hit) = hits.get_mut(index) {
            *hit = first_hit(ray, |at| solid[at]);
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let (width, height) = (bench.size(2560, 45), bench.size(1440, 26));
    let (w, h) = (width as u32, height as u32);
    let pixel = 1.0 / w as f32;
    let camera = Camera {
        eye: [20.37, 31.71, 120.43],
        corner: [0.213, 1.187, -0.041],
        right: [0.953 * pixel, -1.021 * pixel, 0.0],
        down: [-0.203 * pixel, -0.191 * pixel, -1.369 * pixel],
    };
    // Hills, with a pole here and there. The third axis points up.
    let poles =
        bench.generate(SIDE * SIDE, |random| if random.below(400) == 0 { 25.0 } else { 0.0 });
    let columns = poles.iter().enumerate().flat_map(|(at, pole)| {
        let (x, y) = ((at / SIDE) as f32, (at % SIDE) as f32);
        let ground =
            55.0 + 25.0 * (0.043 * x).sin() * (0.057 * y).cos() + 6.0 * (0.17 * (x + y)).sin();
        let top = (ground + pole) as usize;
        (0..SIDE).step_by(32).map(move |z| ((1u64 << top.saturating_sub(z).min(32)) - 1) as u32)
    });
    let solid = bench.whole(columns.collect())?;

    let (module, shape) = (gpu::load(bench.context())?, one_each_2d(width, height));
    let launch = module.prepare_voxel_rays(shape)?;
    let contest = bench.contest(width * height, (shape, &[&camera, &solid, &w, &h]), |out| {
        module.voxel_rays(&bench.stream, &launch, camera, &solid.device, RowWidth::new(out, w))
    })?;
    contest
        .with_outliers(0.005)
        .exactly(|i| first_hit(camera.ray((i % width) as f32, (i / width) as f32), |at| solid[at]))
}
