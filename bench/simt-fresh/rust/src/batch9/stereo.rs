//! Images: the disparity between two views, by matching windows of their census transforms.

use bench_simt_fresh::{Bench, Result, one_each_2d};
use cuda_host::{RowWidth, cuda_module};

const RADIUS: usize = 2;
const WINDOW: usize = 2 * RADIUS + 1;
const DISPARITIES: usize = 32;
const UNKNOWN: u8 = u8::MAX;

struct Image<'a> {
    pixels: &'a [u32],
    width: usize,
}

impl Image<'_> {
    /// The rows of the window around a pixel.
    fn window(&self, x: usize, y: usize) -> impl Iterator<Item = &[u32]> {
        (0..WINDOW)
            .map(move |k| &self.pixels[(y + k - RADIUS) * self.width + x - RADIUS..][..WINDOW])
    }
}

fn hamming(a: &[u32], b: &[u32]) -> u32 {
    a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum()
}

/// The place of the least cost, if that is clearly less than all others.
fn clear_winner(costs: impl Iterator<Item = u32>) -> Option<usize> {
    let (mut winner, mut least, mut second) = (0, u32::MAX, u32::MAX);
    for (place, cost) in costs.enumerate() {
        if cost < least {
            (winner, least, second) = (place, cost, least);
        } else {
            second = second.min(cost);
        }
    }
    (10 * least < 9 * second).then_some(winner)
}

fn has_room(x: usize, y: usize, width: usize, height: usize) -> bool {
    x >= RADIUS + DISPARITIES - 1 && x + RADIUS < width && y >= RADIUS && y + RADIUS < height
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 2, block = (32, 8, 1),
        requires = (left.len() == width * height, right.len() == width * height))]
    pub fn stereo(
        left: &[u32],
        right: &[u32],
        width: u32,
        height: u32,
        mut disparities: DisjointSlice<u8, Runtime2DIndex>,
    ) {
        let Some(index) = index_2d_runtime(&disparities) else { return };
        let (x, y, width) = (index.col(), index.row(), width as usize);
        let Some(out) = disparities.get_mut(index) else { return };
        if !has_room(x, y, width, height as usize) {
            *out = UNKNOWN;
            return;
        }
        let [left, right] = [left, right].map(|pixels| Image { pixels, width });
        let costs = (0..DISPARITIES).map(|shift| {
            left.window(x, y).zip(right.window(x - shift, y)).map(|(a, b)| hamming(a, b)).sum()
        });
        *out = clear_winner(costs).map_or(UNKNOWN, |shift| shift as u8);
    }
}

pub fn row(bench: &Bench) -> Result {
    let (width, height) = (bench.size(1920, 75), bench.size(1080, 21));
    let (w, h) = (width as u32, height as u32);
    let right = bench.whole(bench.generate(width * height, |random| random.word()))?;
    // The left view is the right one, shifted by patches, with noise and some hidden parts.
    let mut i = 0;
    let left = bench.whole(bench.generate(width * height, |random| {
        let patch = i % width / 12 + 5 * (i / width / 8);
        let seen = right[i.saturating_sub(7 * patch % DISPARITIES)];
        i += 1;
        if patch % 9 == 0 { random.word() } else { seen ^ (random.word() & random.word()) }
    }))?;

    let (module, shape) = (gpu::load(bench.context())?, one_each_2d(width, height));
    let launch = module.prepare_stereo(shape)?;
    let contest = bench.contest(width * height, (shape, &[&left, &right, &w, &h]), |out| {
        module.stereo(
            &bench.stream,
            &launch,
            &left.device,
            &right.device,
            w,
            h,
            RowWidth::new(out, w),
        )
    })?;
    contest.exactly(|i| {
        if !has_room(i % width, i / width, width, height) {
            return UNKNOWN;
        }
        let mut costs: [(u32, u8); DISPARITIES] = std::array::from_fn(|shift| {
            let taps = (0..WINDOW * WINDOW)
                .map(|k| i - RADIUS * (width + 1) + k / WINDOW * width + k % WINDOW);
            (taps.map(|at| (left[at] ^ right[at - shift]).count_ones()).sum(), shift as u8)
        });
        costs.sort_unstable();
        if 10 * costs[0].0 < 9 * costs[1].0 { costs[0].1 } else { UNKNOWN }
    })
}
