//! A two-layer perceptron whose products are tile kernels and whose activation is a SIMT kernel,
//! over the same memory. One description of the work runs blocking, awaited, and as a graph.

use cuda_async::futures::executor::block_on;
use cuda_core::{DeviceBuffer, LaunchConfig1D, PreparedLaunch};
use cutile::prelude::*;
use std::error::Error;

const BATCH: usize = 32;
const WIDTH: usize = 32;
const SHAPE: [usize; 2] = [BATCH, WIDTH];

#[cutile::module]
mod tile {
    use cutile::core::*;

    /// Each block multiplies 16 rows of `x` by all of `w`.
    #[cutile::entry]
    pub fn linear(
        y: &mut Tensor<f32, { [16, 32] }>,
        x: &Tensor<f32, { [-1, 32] }>,
        w: &Tensor<f32, { [32, 32] }>,
    ) {
        let weights = w.load_tile(shape![32, 32], [0, 0]);
        y.store(mma(x.load_like(y), weights, constant(0.0, y.shape())));
    }
}

#[cuda_host::cuda_module]
mod simt {
    use cuda_device::{DisjointSlice, kernel, launch_contract};

    #[kernel]
    #[launch_contract(domain = 1, block = (256, 1, 1))]
    pub fn relu(mut data: DisjointSlice<f32>) {
        if let Some((x, _)) = data.get_mut_indexed() {
            *x = x.max(0.0);
        }
    }
}

struct Model {
    weights: [Arc<Tensor<f32>>; 2],
    module: simt::LoadedModule,
    relu: PreparedLaunch<simt::__relu_CudaKernel>,
}

impl Model {
    /// Describes one pass. Nothing runs yet.
    fn forward(&self, input: &Tensor<f32>) -> impl DeviceOp<Output = Tensor<f32>> {
        let output = || api::zeros(&SHAPE).partition([16, WIDTH]);
        let as_buffer = |tensor: Tensor<f32>| tensor.into_buffer().expect("it is not shared");
        let as_tensor =
            |buffer: DeviceBuffer<f32>| Tensor::from_buffer(buffer, &SHAPE).expect("it fits");
        tile::linear(output(), input, &self.weights[0])
            .first()
            .unpartition()
            .then(move |hidden| self.module.relu_async_owned(&self.relu, as_buffer(hidden)))
            .then(move |hidden| tile::linear(output(), as_tensor(hidden), &self.weights[1]))
            .first()
            .unpartition()
    }
}

/// Small whole numbers, whose products and sums are exact in any order.
fn numbers(seed: usize) -> Arc<Vec<f32>> {
    Arc::new((0..BATCH * WIDTH).map(|i| ((i * i + seed * i) % 7) as f32 - 3.0).collect())
}

fn on_host(input: &[f32]) -> Vec<f32> {
    let linear = |x: &[f32], w: &[f32]| -> Vec<f32> {
        let dot =
            |row: &[f32], column| row.iter().zip(w.chunks(WIDTH)).map(|(x, w)| x * w[column]).sum();
        x.chunks(WIDTH)
            .flat_map(|row| (0..WIDTH).map(move |column: usize| dot(row, column)))
            .collect()
    };
    let hidden: Vec<f32> = linear(input, &numbers(1)).iter().map(|x| x.max(0.0)).collect();
    linear(&hidden, &numbers(2))
}

fn main() -> Result<(), Box<dyn Error>> {
    let upload = |seed| api::copy_host_vec_to_device(&numbers(seed)).reshape(&SHAPE).sync();
    let module = simt::load_async(0)?;
    let relu = module.prepare_relu(LaunchConfig1D::new((BATCH * WIDTH / 256) as u32, 256, 0))?;
    let model = Model { weights: [upload(1)?.into(), upload(2)?.into()], module, relu };

    // A graph's addresses are fixed, so each input is copied into the tensor that it captured.
    let mut slot = api::zeros(&SHAPE).sync()?;
    let mut graph = model.forward(&slot).graph()?;
    let replayed = graph.take_output().expect("it is taken once");

    for seed in 3..6 {
        let (input, expected) = (upload(seed)?, on_host(&numbers(seed)));

        let blocking = model.forward(&input).to_host_vec().sync()?;
        assert!(blocking == expected, "the blocking pass differs from the host's");

        let awaited = block_on(async { model.forward(&input).await?.to_host_vec().await })?;
        assert!(awaited == expected, "the awaited pass differs from the host's");

        graph.update(api::memcpy(&mut slot, &input))?;
        graph.launch().sync()?;
        assert!((&replayed).to_host_vec().sync()? == expected, "the graph differs from the host's");
    }
    println!("mlp_three_ways: blocking, awaited and replayed passes all equal the host's");
    Ok(())
}
