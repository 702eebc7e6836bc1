//! Signal processing: a synthetic-aperture sonar image, by back-projection. With num-complex.

use bench_simt_fresh::{Bench, Result, one_each_2d};
use cuda_core::DeviceCopy;
use cuda_host::{RowWidth, cuda_module};
use num_complex::{Complex32, Complex64};

/// The samples of one ping's echo.
const BINS: usize = 1024;

/// Lengths are in metres, and the seabed is at height zero.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Survey {
    corner: [f32; 2],
    pixel_size: f32,
    nearest_range: f32,
    bins_per_metre: f32,
    radians_per_metre: f32,
}

impl Survey {
    /// What an echo holds from this range, turned back by the phase of the way there and back.
    fn focus(&self, echo: &[[f32; 2]; BINS], range: f32) -> Option<Complex32> {
        let place = (range - self.nearest_range) * self.bins_per_metre;
        if !(0.0..(BINS - 1) as f32).contains(&place) {
            return None;
        }
        let bin = place as usize;
        let [near, far] = [echo[bin], echo[bin + 1]].map(|[re, im]| Complex32::new(re, im));
        Some((near + (far - near) * place.fract()) * Complex32::cis(range * self.radians_per_metre))
    }
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel(fmad)]
    #[launch_contract(domain = 2, block = (32, 8, 1))]
    pub fn sonar(
        survey: Survey,
        track: &[[f32; 3]],
        echoes: &[[f32; 2]],
        mut image: DisjointSlice<[f32; 2], Runtime2DIndex>,
    ) {
        let Some(index) = index_2d_runtime(&image) else { return };
        let x = survey.corner[0] + index.col() as f32 * survey.pixel_size;
        let y = survey.corner[1] + index.row() as f32 * survey.pixel_size;
        let Some(pixel) = image.get_mut(index) else { return };
        let sum: Complex32 = track
            .iter()
            .zip(echoes.as_chunks().0)
            .filter_map(|([east, north, height], echo)| {
                let range = ((east - x).powi(2) + (north - y).powi(2) + height.powi(2)).sqrt();
                survey.focus(echo, range)
            })
            .sum();
        *pixel = [sum.re, sum.im];
    }
}

pub fn row(bench: &Bench) -> Result {
    let (width, height, pings) = (bench.size(1200, 45), bench.size(1000, 30), bench.size(256, 24));
    let (w, h, p) = (width as u32, height as u32, pings as u32);
    let survey = Survey {
        corner: [-25.0, 30.0],
        pixel_size: 50.0 / w as f32,
        nearest_range: 20.0,
        bins_per_metre: 12.0,
        radians_per_metre: 25.0,
    };
    let mut east = -20.0;
    let track = bench.whole(bench.generate(pings, |random| {
        east += 40.0 / p as f32;
        [east, random.float(-0.3, 0.3), random.float(9.8, 10.2)]
    }))?;
    let echoes = bench.random(pings * BINS, |random| random.floats::<2>(-1.0, 1.0))?;

    let (module, shape) = (gpu::load(bench.context())?, one_each_2d(width, height));
    let launch = module.prepare_sonar(shape)?;
    let contest =
        bench.contest(width * height, (shape, &[&survey, &track, &echoes, &p, &w, &h]), |out| {
            let image = RowWidth::new(out, w);
            module.sonar(&bench.stream, &launch, survey, &track.device, &echoes.device, image)
        })?;
    contest.within(2e-3, (pings as f64).sqrt(), |i| {
        let x = f64::from(survey.corner[0]) + (i % width) as f64 * f64::from(survey.pixel_size);
        let y = f64::from(survey.corner[1]) + (i / width) as f64 * f64::from(survey.pixel_size);
        let mut sum = Complex64::ZERO;
        for ping in 0..pings {
            let [east, north, height] = track[ping].map(f64::from);
            let range = (east - x).hypot(north - y).hypot(height);
            let place =
                (range - f64::from(survey.nearest_range)) * f64::from(survey.bins_per_metre);
            let turn = Complex64::cis(range * f64::from(survey.radians_per_metre));
            for bin in [place.floor(), place.floor() + 1.0] {
                let [re, im] = echoes[ping * BINS + bin as usize].map(f64::from);
                sum += Complex64::new(re, im) * turn * (1.0 - (place - bin).abs());
            }
        }
        [sum.re, sum.im]
    })
}
