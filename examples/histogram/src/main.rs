//! Counts bytes with atomics, in a kernel that has no contract: its launch is then `unsafe`.

use cuda_core::{CudaContext, DeviceBuffer, LaunchConfig};
use cuda_host::cuda_module;

#[cuda_module]
mod kernels {
    use cuda_device::atomic::{AtomicOrdering, DeviceAtomicU32};
    use cuda_device::{DisjointSlice, kernel, thread};

    #[kernel]
    pub fn histogram(text: &[u8], mut counts: DisjointSlice<u32>) {
        let Some(&byte) = text.get(thread::index_1d().get()) else { return };
        assert!(usize::from(byte) < counts.len(), "there is no bin for byte {byte}");
        // SAFETY: the bin exists, and all threads use the bins atomically.
        let bin = unsafe { DeviceAtomicU32::from_ptr(counts.as_mut_ptr().add(byte.into())) };
        bin.fetch_add(1, AtomicOrdering::Relaxed);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = include_str!("main.rs").repeat(20).into_bytes();

    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let module = kernels::load(&context)?;
    let text_device = DeviceBuffer::from_host(&stream, &text)?;
    let mut counts = DeviceBuffer::zeroed(&stream, 256)?;
    let config = LaunchConfig::for_num_elems(text.len().try_into()?);
    // SAFETY: the kernel suits any launch along x.
    unsafe { module.histogram(&stream, config, &text_device, &mut counts)? };

    let mut expected = [0u32; 256];
    text.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    assert_eq!(counts.to_host_vec(&stream)?, expected);
    println!(
        "histogram: the counts of {} bytes on {} equal the host's",
        text.len(),
        context.device_name()?
    );
    Ok(())
}
