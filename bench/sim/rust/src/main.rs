//! Workloads for the simulator: `bench-sim sgemm N` and `bench-sim grid BLOCKS`. Each checks its
//! result; suite.py does the measuring.

use cuda_core::{CudaContext, DeviceBuffer, LaunchConfig1D, LaunchConfig2D};
use cuda_host::{RowWidth, cuda_module};

const TILE: usize = 32;
const BLOCK: usize = 256;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;

#[cuda_module]
mod kernels {
    use super::{BLOCK, TILE};
    use cuda_device::atomic::{AtomicOrdering, DeviceAtomicU32};
    use cuda_device::thread::*;
    use cuda_device::{DisjointSlice, SharedArray, kernel, launch_contract};

    #[kernel]
    #[launch_contract(domain = 2, block = (TILE, TILE, 1))]
    pub fn sgemm(a: &[f32], b: &[f32], mut c: DisjointSlice<f32, Runtime2DIndex>) {
        static mut ROWS: SharedArray<[f32; TILE], TILE> = SharedArray::UNINIT;
        static mut COLUMNS: SharedArray<[f32; TILE], TILE> = SharedArray::UNINIT;
        let (x, y, n) = (threadIdx_x() as usize, threadIdx_y() as usize, c.row_width() as usize);
        let mut sum = 0.0;
        for start in (0..n).step_by(TILE) {
            // SAFETY: a thread writes only its own slots, and barriers stand between the phases.
            unsafe {
                ROWS[y][x] = a[index_2d_row() * n + start + x];
                COLUMNS[y][x] = b[(start + y) * n + index_2d_col()];
                sync_threads();
                sum = (0..TILE).fold(sum, |sum, k| sum + ROWS[y][k] * COLUMNS[k][x]);
                sync_threads();
            }
        }
        if let Some(out) = index_2d_runtime(&c).and_then(|index| c.get_mut(index)) {
            *out = sum;
        }
    }

    /// Each block passes a value through shared memory, and adds it to one counter.
    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1), requires = (total.len() == 1))]
    pub fn count_blocks(mut total: DisjointSlice<u32>) {
        static mut ONES: SharedArray<u32, BLOCK> = SharedArray::UNINIT;
        // SAFETY: as above; and the counter is only accessed atomically.
        unsafe {
            ONES[threadIdx_x() as usize] = 1;
            sync_threads();
            if threadIdx_x() == 0 {
                DeviceAtomicU32::from_ptr(total.as_mut_ptr())
                    .fetch_add(ONES[BLOCK - 1], AtomicOrdering::Relaxed);
            }
        }
    }
}

fn main() -> Result {
    run()?;
    // A parent cannot measure this: a child's `ru_maxrss` starts at the parent's own.
    let status = std::fs::read_to_string("/proc/self/status")?;
    eprintln!("{}", status.lines().find(|line| line.starts_with("VmHWM")).ok_or("no VmHWM")?);
    Ok(())
}

fn run() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [workload, size] = &arguments[..] else {
        return Err("usage: bench-sim sgemm N | bench-sim grid BLOCKS".into());
    };
    let size: u32 = size.parse()?;
    let context = CudaContext::new(0)?;
    let (stream, module) = (context.default_stream(), kernels::load(&context)?);

    if workload == "grid" {
        let mut total = DeviceBuffer::zeroed(&stream, 1)?;
        let launch = module.prepare_count_blocks(LaunchConfig1D::new(size, BLOCK as u32, 0))?;
        module.count_blocks(&stream, &launch, &mut total)?;
        assert_eq!(total.to_host_vec(&stream)?, [size]);
        return Ok(());
    }

    // Small whole numbers, so that every sum is exact.
    let n = size as usize;
    let matrix = |period: usize| (0..n * n).map(|i| (i % period) as f32).collect::<Vec<_>>();
    let (a, b) = (matrix(7), matrix(11));
    let (on_a, on_b) =
        (DeviceBuffer::from_host(&stream, &a)?, DeviceBuffer::from_host(&stream, &b)?);
    let mut c = DeviceBuffer::zeroed(&stream, n * n)?;
    let (tile, tiles) = (TILE as u32, size / TILE as u32);
    let launch = module.prepare_sgemm(LaunchConfig2D::new((tiles, tiles), (tile, tile), 0))?;
    module.sgemm(&stream, &launch, &on_a, &on_b, RowWidth::new(&mut c, size))?;
    let c = c.to_host_vec(&stream)?;
    for i in (0..n * n).step_by(n + 1) {
        assert_eq!(c[i], (0..n).map(|k| a[i / n * n + k] * b[k * n + i % n]).sum::<f32>());
    }
    Ok(())
}
