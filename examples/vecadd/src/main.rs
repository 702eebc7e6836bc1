//! Adds two vectors, one element for each thread. There is no `unsafe`: the kernel's contract is
//! checked at the launch.

use cuda_core::{CudaContext, DeviceBuffer, LaunchConfig1D};
use cuda_host::cuda_module;

const BLOCK: u32 = 256;

#[cuda_module]
mod kernels {
    use cuda_device::{DisjointSlice, kernel, launch_contract};

    #[kernel]
    #[launch_contract(
        domain = 1,
        block = (super::BLOCK, 1, 1),
        requires = (a.len() == sum.len(), b.len() == sum.len()),
    )]
    pub fn vecadd(a: &[f32], b: &[f32], mut sum: DisjointSlice<f32>) {
        if let Some((out, index)) = sum.get_mut_indexed() {
            *out = a[index.get()] + b[index.get()];
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const N: u32 = 100_000;
    let a: Vec<f32> = (0..N).map(|i| i as f32 / 3.0).collect();
    let b: Vec<f32> = (0..N).map(|i| (i as f32).sqrt()).collect();

    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = kernels::load(&context)?;
    let a_device = DeviceBuffer::from_host(&stream, &a)?;
    let b_device = DeviceBuffer::from_host(&stream, &b)?;
    let mut sum_device = DeviceBuffer::zeroed(&stream, a.len())?;

    let launch = module.prepare_vecadd(LaunchConfig1D::new(N.div_ceil(BLOCK), BLOCK, 0))?;
    module.vecadd(&stream, &launch, &a_device, &b_device, &mut sum_device)?;

    let expected: Vec<f32> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
    assert!(sum_device.to_host_vec(&stream)? == expected, "the sums differ from the host's");
    println!("vecadd: all {N} sums on {} equal the host's", context.device_name()?);
    Ok(())
}
