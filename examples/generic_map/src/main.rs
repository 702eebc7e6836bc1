//! One generic kernel, launched with three types and three closures. Each use is compiled on its
//! own, with the closure inlined; what a closure captures travels as a parameter.

use cuda_core::{CudaContext, CudaStream, DeviceBuffer, DeviceCopy, LaunchConfig1D};
use cuda_host::cuda_module;
use std::error::Error;

#[cuda_module]
mod kernels {
    use cuda_device::{DisjointSlice, kernel, launch_bounds, launch_contract};

    #[kernel]
    #[launch_bounds(256)]
    #[launch_contract(domain = 1, requires = (input.len() == output.len()))]
    pub fn map<T: Copy, U, F: Fn(T) -> U>(f: F, input: &[T], mut output: DisjointSlice<U>) {
        if let Some((out, index)) = output.get_mut_indexed() {
            *out = f(input[index.get()]);
        }
    }
}

/// Applies `f` to each element on the GPU, and compares with the same closure on the host.
fn check_map<T: DeviceCopy, U: DeviceCopy + PartialEq>(
    module: &kernels::LoadedModule,
    stream: &CudaStream,
    values: &[T],
    f: impl Fn(T) -> U + Copy,
) -> Result<(), Box<dyn Error>> {
    let input = DeviceBuffer::from_host(stream, values)?;
    let mut output = DeviceBuffer::zeroed(stream, values.len())?;
    let blocks = u32::try_from(values.len())?.div_ceil(256);
    let launch = module.prepare_map(LaunchConfig1D::new(blocks, 256, 0))?;
    module.map(stream, &launch, f, &input, &mut output)?;

    let expected: Vec<U> = values.iter().copied().map(f).collect();
    assert!(output.to_host_vec(stream)? == expected, "the results differ from the host's");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = kernels::load(&context)?;

    let integers: Vec<u32> = (1..=10_000).collect();
    let floats: Vec<f64> = integers.iter().map(|&i| f64::from(i) / 7.0).collect();
    let (scale, table) = (2.5, [3u8, 1, 4, 1, 5, 9, 2, 6]);
    check_map(&module, &stream, &floats, move |x| (x * scale).sqrt())?;
    check_map(&module, &stream, &integers, move |i| table[i as usize % table.len()])?;
    check_map(&module, &stream, &integers, |i| {
        (1..=i % 50).filter(|d| i.is_multiple_of(*d)).count()
    })?;
    println!("generic_map: three closures on {} equal the host's", context.device_name()?);
    Ok(())
}
