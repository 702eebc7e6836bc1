//! Times the host side beside the bare driver API, and prints one line of JSON for each row.
//!
//! Every kernel adds one vector of 256 numbers to another, and both sides launch the same code.

use cuda_async::futures::executor::block_on;
use cuda_async::scheduling_policies::SingleStream;
use cuda_core::{
    CudaStream, DeviceBuffer, Function, IntoResult, LaunchConfig1D, PinnedHostBuffer, sys,
};
use cutile::prelude::*;
use cutile::tile_kernel::compile_from_context;
use std::ptr::null_mut;
use std::time::Instant;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const LEN: usize = 256;
/// Few enough launches that the driver's queue never fills.
const CHAIN: usize = 200;
const ROUNDS: usize = 41;

#[cutile::module]
mod tile {
    use cutile::core::*;

    #[cutile::entry]
    pub fn add<const N: i32>(sum: &mut Tensor<f32, { [N] }>, x: &Tensor<f32, { [-1] }>) {
        let total = sum.load() + x.load_like(sum);
        sum.store(total);
    }
}

#[cuda_host::cuda_module]
mod simt {
    use cuda_device::{DisjointSlice, kernel, launch_contract};

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1), requires = (x.len() == sum.len()))]
    pub fn add(mut sum: DisjointSlice<f32>, x: &[f32]) {
        if let Some((sum, index)) = sum.get_mut_indexed() {
            *sum += x[index.get()];
        }
    }
}

/// Runs the two sides in turns, and prints the median microseconds for one of their `count` steps.
/// Each round starts on an idle stream, and its time includes only the waits that it makes itself.
fn compare(
    stream: &CudaStream,
    [name, peer_name]: [&str; 2],
    count: usize,
    ours: &mut dyn FnMut() -> Result,
    peer: &mut dyn FnMut() -> Result,
) -> Result {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..=ROUNDS {
        for side in [round % 2, 1 - round % 2] {
            stream.synchronize()?;
            let start = Instant::now();
            if side == 0 { ours() } else { peer() }?;
            times[side].push(start.elapsed().as_secs_f64() * 1e6 / count as f64);
        }
    }
    stream.synchronize()?;
    let [ours, peer] = times.map(|mut times| {
        times[1..].sort_by(f64::total_cmp);
        times[1 + ROUNDS / 2]
    });
    let ratio = peer / ours;
    println!(
        r#"{{"suite": "runtime", "name": "{name}", "ours": {ours}, "peer": {peer}, "peer_name": "{peer_name}", "unit": "us", "ratio": {ratio}}}"#
    );
    Ok(())
}

fn repeat(mut step: impl FnMut() -> Result) -> Result {
    (0..CHAIN).try_for_each(|_| step())
}

fn bare_wait(stream: &CudaStream) -> Result {
    // SAFETY: the stream is alive.
    Ok(unsafe { sys::cuStreamSynchronize(stream.cu_stream()) }.result()?)
}

/// Launches one block of `function` through the driver alone.
///
/// # Safety
/// `params` must point at the kernel's parameters.
unsafe fn bare_launch(
    function: &Function,
    threads: u32,
    stream: &CudaStream,
    params: &[*const u64],
) -> Result {
    let (function, raw, params) =
        (function.cu_function(), stream.cu_stream(), params.as_ptr().cast_mut().cast());
    // SAFETY: the driver only reads the parameters.
    Ok(unsafe { sys::cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, raw, params, null_mut()) }
        .result()?)
}

/// What a sum holds after that many launches in each round.
fn after(launches_per_round: usize) -> Vec<f32> {
    vec![((ROUNDS + 1) * launches_per_round) as f32; LEN]
}

fn tile_launches(stream: &Arc<CudaStream>) -> Result {
    let (mut sum, bare_sum, ones) =
        zip!(api::zeros::<f32>(&[LEN]), api::zeros::<f32>(&[LEN]), api::ones(&[LEN]))
            .sync_on(stream)?;
    let layouts = ["sum", "x"].map(|name| (name.to_owned(), ones.spec().clone())).into();
    let (context, generics) = (ExecutionContext::new(stream.clone()), vec![LEN.to_string()]);
    let (strides, hints, grid, options) = Default::default();
    let (function, compiled) = compile_from_context(
        &context,
        tile::__module_ast_self,
        "tile",
        "add",
        "",
        generics,
        strides,
        layouts,
        hints,
        grid,
        options,
        "",
    )?;
    let threads = compiled.launch_config((1, 1, 1)).block_dim.0;
    // A tensor is its address, extents and strides; an output also has its piece.
    let ([to, from], len) =
        ([&bare_sum, &ones].map(|tensor| tensor.device_pointer().dptr), LEN as u64);
    let words = [to, len, 1, len, from, len, 1];
    let params = words.each_ref().map(std::ptr::from_ref);
    // SAFETY: these are the kernel's parameters.
    let mut bare = || repeat(|| unsafe { bare_launch(&function, threads, stream, &params) });
    let mut ours = || {
        repeat(|| {
            // SAFETY: a tile launch declares its tensors.
            unsafe { tile::add((&mut sum).partition([LEN]), &ones).async_on(stream) }?;
            Ok(())
        })
    };

    compare(stream, ["tile launch", "cuLaunchKernel"], CHAIN, &mut ours, &mut bare)?;
    compare(
        stream,
        ["chained tile launches", "cuLaunchKernel"],
        CHAIN,
        &mut || ours().and_then(|()| Ok(stream.synchronize()?)),
        &mut || bare().and_then(|()| bare_wait(stream)),
    )?;
    assert_eq!(
        zip!(sum.to_host_vec(), bare_sum.to_host_vec()).sync()?,
        (after(2 * CHAIN), after(2 * CHAIN))
    );
    Ok(())
}

fn simt_launches(stream: &Arc<CudaStream>) -> Result {
    let module = simt::load(stream.context())?;
    let prepared = module.prepare_add(LaunchConfig1D::new(1, LEN as u32, 0))?;
    let ones = DeviceBuffer::from_host(stream, &[1f32; LEN])?;
    let (mut sum, bare_sum) =
        (DeviceBuffer::zeroed(stream, LEN)?, DeviceBuffer::<f32>::zeroed(stream, LEN)?);

    let raw = stream.cu_stream();
    let words = [bare_sum.cu_deviceptr(), LEN as u64, ones.cu_deviceptr(), LEN as u64];
    let params = words.each_ref().map(std::ptr::from_ref);
    // SAFETY: these are the kernel's parameters.
    let bare = || unsafe { bare_launch(prepared.function(), LEN as u32, stream, &params) };
    let bare_chain = &mut || repeat(bare).and_then(|()| bare_wait(stream));
    let mut simt_chain = || {
        repeat(|| {
            // SAFETY: a typed launch declares its buffers.
            Ok(unsafe { module.add_async(&prepared, &mut sum, &ones)?.async_on(stream) }?)
        })
    };
    let waited = &mut || simt_chain().and_then(|()| Ok(stream.synchronize()?));
    compare(stream, ["chained lazy SIMT launches", "cuLaunchKernel"], CHAIN, waited, bare_chain)?;

    let (graph, ()) = stream.capture(simt_chain)?;
    let mut bare_graph = null_mut();
    // SAFETY: the graph's buffers outlive it.
    unsafe {
        stream.begin_capture(sys::CUstreamCaptureMode_enum_CU_STREAM_CAPTURE_MODE_RELAXED)?;
        repeat(bare)?;
        sys::cuGraphInstantiateWithFlags(&mut bare_graph, stream.end_capture()?, 0).result()?;
    }
    compare(
        stream,
        ["graph replay", "cuGraphLaunch"],
        1,
        &mut || Ok(graph.launch(stream).and_then(|()| stream.synchronize())?),
        // SAFETY: the graph is alive.
        &mut || {
            unsafe { sys::cuGraphLaunch(bare_graph, raw) }.result().map(|()| bare_wait(stream))?
        },
    )?;

    let policy = SingleStream::from(stream.clone());
    compare(
        stream,
        ["launch and await", "cuLaunchKernel and a spinning wait"],
        1,
        &mut || Ok(block_on(module.add_async(&prepared, &mut sum, &ones)?.schedule(&policy)?)?),
        &mut || bare().and_then(|()| bare_wait(stream)),
    )?;

    assert_eq!(sum.to_host_vec(stream)?, after(2 * CHAIN + 1));
    assert_eq!(bare_sum.to_host_vec(stream)?, after(2 * CHAIN + 1));
    Ok(())
}

fn memory(stream: &Arc<CudaStream>) -> Result {
    const BYTES: usize = 16 << 20;
    let data: Vec<u8> = (0..BYTES).map(|i| (i % 251) as u8).collect();
    let source = PinnedHostBuffer::from_slice(stream.context(), &data)?;
    let mut target = PinnedHostBuffer::<u8>::zeroed(stream.context(), BYTES)?;
    let mut buffer = DeviceBuffer::zeroed(stream, BYTES)?;
    let (address, raw) = (buffer.cu_deviceptr(), stream.cu_stream());
    let (from, to) = (source.as_ptr().cast(), target.as_mut_ptr().cast());

    compare(
        stream,
        ["pinned upload, 16 MiB", "cuMemcpyHtoDAsync"],
        1,
        &mut || {
            Ok(buffer
                .copy_from_pinned_host_async(stream, &source)
                .and_then(|()| stream.synchronize())?)
        },
        // SAFETY: both buffers have that size, and nothing else uses them until the wait has ended.
        &mut || {
            unsafe { sys::cuMemcpyHtoDAsync_v2(address, from, BYTES, raw) }
                .result()
                .map(|()| bare_wait(stream))?
        },
    )?;
    compare(
        stream,
        ["pinned download, 16 MiB", "cuMemcpyDtoHAsync"],
        1,
        &mut || Ok(buffer.copy_to_pinned_host(stream, &mut target)?),
        // SAFETY: as above.
        &mut || {
            unsafe { sys::cuMemcpyDtoHAsync_v2(to, address, BYTES, raw) }
                .result()
                .map(|()| bare_wait(stream))?
        },
    )?;
    assert!(*target == *data, "the copies changed the data");
    Ok(())
}

/// Prints the milliseconds of the process's first tile launch, until its result is there.
fn first_launch(stream: &Arc<CudaStream>) -> Result {
    let (sum, ones) = zip!(api::ones(&[LEN]), api::ones(&[LEN])).sync_on(stream)?;
    let start = Instant::now();
    let sum = tile::add(sum.partition([LEN]), ones).first().unpartition().sync_on(stream)?;
    println!("{}", start.elapsed().as_secs_f64() * 1e3);
    assert_eq!(sum.to_host_vec().sync_on(stream)?, [2.0; LEN]);
    Ok(())
}

fn main() -> Result {
    let stream = Device::new(0)?.new_stream()?;
    match std::env::args().nth(1).as_deref() {
        None => [tile_launches, simt_launches, memory].iter().try_for_each(|rows| rows(&stream)),
        Some("first") => first_launch(&stream),
        Some(_) => Err("usage: bench-runtime [first]".into()),
    }
}
