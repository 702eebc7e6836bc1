//! Images: the FAST corner detector, which looks for nine neighbouring pixels on a ring that are
//! all brighter, or all darker, than its centre.

use bench_simt_fresh::{Bench, Result, one_each_2d};
use cuda_host::{RowWidth, cuda_module};

const RADIUS: usize = 3;
const ARC: u32 = 9;
const RING: [(isize, isize); 16] = [
    (0, -3),
    (1, -3),
    (2, -2),
    (3, -1),
    (3, 0),
    (3, 1),
    (2, 2),
    (1, 3),
    (0, 3),
    (-1, 3),
    (-2, 2),
    (-3, 1),
    (-3, 0),
    (-3, -1),
    (-2, -2),
    (-1, -3),
];

struct Image<'a> {
    pixels: &'a [u8],
    width: usize,
    height: usize,
}

fn has_arc(contrasts: &[i32; 16], test: impl Fn(i32) -> bool) -> bool {
    let ring = contrasts.iter().fold(0u16, |bits, &contrast| bits << 1 | u16::from(test(contrast)));
    (1..ARC).fold(ring, |run, by| run & ring.rotate_left(by)) != 0
}

impl Image<'_> {
    fn at(&self, x: usize, y: usize) -> i32 {
        self.pixels[y * self.width + x].into()
    }

    /// For a corner, the ring's total contrast beyond the threshold.
    fn score(&self, x: usize, y: usize, threshold: i32) -> Option<u16> {
        if x < RADIUS || y < RADIUS || x + RADIUS >= self.width || y + RADIUS >= self.height {
            return None;
        }
        let centre = self.at(x, y);
        let contrast =
            |(dx, dy)| self.at(x.wrapping_add_signed(dx), y.wrapping_add_signed(dy)) - centre;
        // Any arc covers two of the four points of the compass.
        if RING.into_iter().step_by(4).filter(|&offset| contrast(offset).abs() > threshold).count()
            < 2
        {
            return None;
        }
        let contrasts = RING.map(contrast);
        let corner =
            has_arc(&contrasts, |c| c > threshold) || has_arc(&contrasts, |c| c < -threshold);
        corner.then(|| contrasts.iter().map(|c| (c.abs() - threshold).max(0)).sum::<i32>() as u16)
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 2, block = (32, 8, 1), requires = (pixels.len() == width * height))]
    pub fn fast_corners(
        pixels: &[u8],
        width: u32,
        height: u32,
        threshold: i32,
        mut scores: DisjointSlice<u16, Runtime2DIndex>,
    ) {
        let Some(index) = index_2d_runtime(&scores) else { return };
        let (x, y) = (index.col(), index.row());
        let image = Image { pixels, width: width as usize, height: height as usize };
        if let Some(out) = scores.get_mut(index) {
            *out = image.score(x, y, threshold).unwrap_or(0);
        }
    }
}

pub fn row(bench: &Bench) -> Result {
    let (width, height, threshold) = (bench.size(8000, 75), bench.size(6000, 45), 20);
    // Patches of 11 by 7 pixels, with noise.
    let (count, shades) = (width * height, bench.generate(1009, |random| random.below(232)));
    let noise = bench.generate(width * height.min(203), |random| random.below(24));
    let pixel =
        |(at, noise)| (shades[(at % width / 11 + at / width / 7 * 97) % 1009] + noise) as u8;
    let pixels = bench.repeat(count, (0usize..).zip(noise).map(pixel).collect())?;

    let (module, shape) = (gpu::load(bench.context())?, one_each_2d(width, height));
    let (launch, w, h) = (module.prepare_fast_corners(shape)?, width as u32, height as u32);
    let contest = bench.contest(count, (shape, &[&pixels, &w, &h, &threshold]), |out| {
        module.fast_corners(
            &bench.stream,
            &launch,
            &pixels.device,
            w,
            h,
            threshold,
            RowWidth::new(out, w),
        )
    })?;
    contest.exactly(|i| {
        let inside = |at, len| (RADIUS..len - RADIUS).contains(&at);
        if !inside(i % width, width) || !inside(i / width, height) {
            return 0;
        }
        let ring = RING.map(|(dx, dy)| {
            i32::from(pixels[i.wrapping_add_signed(dy * width as isize + dx)])
                - i32::from(pixels[i])
        });
        let arc = |sign: i32| {
            (0..16).any(|first| {
                (first..first + ARC as usize).all(|at| sign * ring[at % 16] > threshold)
            })
        };
        let excess = ring.iter().map(|c| c.abs() - threshold).filter(|&excess| excess > 0);
        if arc(1) || arc(-1) { excess.sum::<i32>() as u16 } else { 0 }
    })
}
