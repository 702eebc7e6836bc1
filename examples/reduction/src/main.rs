//! Sums a vector: each block reduces its part in shared memory, and the last warp by shuffles.

use cuda_core::{CudaContext, DeviceBuffer, LaunchConfig1D};
use cuda_host::cuda_module;

const BLOCK: usize = 256;

#[cuda_module]
mod kernels {
    use super::BLOCK;
    use cuda_device::{DisjointSlice, SharedArray, kernel, launch_contract, thread, warp};

    /// Writes the sum of each block's elements to that block's element of `sums`.
    #[kernel]
    #[launch_contract(domain = 1, block = (BLOCK, 1, 1))]
    pub fn block_sums(input: &[u64], mut sums: DisjointSlice<u64>) {
        static mut PARTS: SharedArray<u64, BLOCK> = SharedArray::UNINIT;
        let (thread, block) = (thread::threadIdx_x() as usize, thread::blockIdx_x() as usize);

        let mut sum = input.get(thread::index_1d().get()).copied().unwrap_or(0);
        let mut width = BLOCK / 2;
        while width >= 32 {
            // SAFETY: in each round the upper half writes slots of its own, which no earlier round
            // has used, and the lower half reads them after the barrier.
            unsafe {
                if (width..2 * width).contains(&thread) {
                    PARTS[thread] = sum;
                }
                thread::sync_threads();
                if thread < width {
                    sum += PARTS[thread + width];
                }
            }
            width /= 2;
        }
        if thread < 32 {
            for delta in [16, 8, 4, 2, 1] {
                sum += warp::shuffle_down_u64(sum, delta);
            }
            if thread == 0 && block < sums.len() {
                // SAFETY: one thread of each block writes that block's element.
                unsafe { *sums.get_unchecked_mut(block) = sum };
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let values: Vec<u64> = (0..100_003).map(|i| i * i % 65_521).collect();

    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = kernels::load(&context)?;
    let mut level = DeviceBuffer::from_host(&stream, &values)?;
    while level.len() > 1 {
        let blocks = level.len().div_ceil(BLOCK);
        let mut sums = DeviceBuffer::zeroed(&stream, blocks)?;
        let launch =
            module.prepare_block_sums(LaunchConfig1D::new(blocks as u32, BLOCK as u32, 0))?;
        module.block_sums(&stream, &launch, &level, &mut sums)?;
        level = sums;
    }

    let sum = level.to_host_vec(&stream)?[0];
    assert_eq!(sum, values.iter().sum());
    println!("reduction: the sum {sum} on {} equals the host's", context.device_name()?);
    Ok(())
}
