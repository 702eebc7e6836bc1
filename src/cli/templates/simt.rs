use cuda_core::{CudaContext, DeviceBuffer, LaunchConfig1D};
use cuda_host::cuda_module;
use std::error::Error;

const BLOCK: u32 = 256;

#[cuda_module]
mod kernels {
    use cuda_device::{DisjointSlice, kernel, launch_contract, thread};

    /// Each thread adds one pair of elements.
    #[kernel]
    #[launch_contract(
        domain = 1,
        block = (super::BLOCK, 1, 1),
        requires = (a.len() == sum.len(), b.len() == sum.len()),
    )]
    pub fn add(a: &[f32], b: &[f32], mut sum: DisjointSlice<f32>) {
        let index = thread::index_1d();
        let i = index.get();
        if let Some(out) = sum.get_mut(index) {
            *out = a[i] + b[i];
        }
    }
}

fn add_on_gpu(a: &[f32], b: &[f32]) -> Result<Vec<f32>, Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = kernels::load(&context)?;

    let a = DeviceBuffer::from_host(&stream, a)?;
    let b = DeviceBuffer::from_host(&stream, b)?;
    let mut sum = DeviceBuffer::zeroed(&stream, a.len())?;

    let blocks = u32::try_from(a.len())?.div_ceil(BLOCK);
    let launch = module.prepare_add(LaunchConfig1D::new(blocks, BLOCK, 0))?;
    module.add(&stream, &launch, &a, &b, &mut sum)?;
    Ok(sum.to_host_vec(&stream)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let sum = add_on_gpu(&[1.0, 2.0, 3.0], &[10.0, 20.0, 30.0])?;
    println!("[1, 2, 3] + [10, 20, 30] = {sum:?}");
    Ok(())
}

#[test]
fn adds_more_than_one_block() {
    let a: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    let doubled: Vec<f32> = a.iter().map(|x| 2.0 * x).collect();
    assert_eq!(add_on_gpu(&a, &a).unwrap(), doubled);
}
