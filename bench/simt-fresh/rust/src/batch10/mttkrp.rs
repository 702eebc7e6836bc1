//! Sparse algebra: a sparse tensor times the Khatri-Rao product of two factors, which is the main
//! step of a CP decomposition. A warp takes a slice of the tensor, and each lane a column.

use bench_simt_fresh::{Bench, Result, one_each};
use cuda_core::DeviceCopy;
use cuda_host::cuda_module;

const RANK: usize = 32;

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Entry {
    j: u32,
    k: u32,
    value: f32,
}

#[cuda_module]
mod gpu {
    use super::*;
    use cuda_device::*;

    #[kernel(fmad)]
    #[launch_contract(domain = 1, block = (256, 1, 1))]
    pub fn mttkrp(
        starts: &[u32],
        entries: &[Entry],
        b: &[[f32; RANK]],
        c: &[[f32; RANK]],
        mut a: DisjointSlice<f32>,
    ) {
        let Some((out, index)) = a.get_mut_indexed() else { return };
        let (slice, column) = (index.get() / RANK, index.get() % RANK);
        *out = entries[starts[slice] as usize..starts[slice + 1] as usize]
            .iter()
            .map(|entry| entry.value * b[entry.j as usize][column] * c[entry.k as usize][column])
            .sum();
    }
}

pub fn row(bench: &Bench) -> Result {
    let (slices, side) = (bench.size(400_000, 250), bench.size(50_000, 90));
    let tensor = bench.records(slices, |random| {
        let len = random.below(64);
        let entry = |_| Entry {
            j: random.below(side),
            k: random.below(side),
            value: random.float(0.5, 5.0),
        };
        (0..len).map(entry).collect()
    })?;
    let factor = || bench.random(side, |random| random.floats::<RANK>(-1.0, 1.0));
    let (starts, entries, b, c) = (&tensor.starts, &tensor.items, factor()?, factor()?);

    let count = slices * RANK;
    let (module, shape) = (gpu::load(bench.context())?, one_each(count));
    let (launch, n) = (module.prepare_mttkrp(shape)?, count as u32);
    let contest = bench.contest(count, (shape, &[starts, entries, &b, &c, &n]), |out| {
        module.mttkrp(
            &bench.stream,
            &launch,
            &starts.device,
            &entries.device,
            &b.device,
            &c.device,
            out,
        )
    })?;
    contest.within(1e-5, 10.0, |i| {
        let term = |Entry { j, k, value }| {
            [value, b[j as usize][i % RANK], c[k as usize][i % RANK]]
                .map(f64::from)
                .iter()
                .product::<f64>()
        };
        tensor.get(i / RANK).into_iter().map(term).sum::<f64>()
    })
}
