use cuda_core::*;

#[cuda_host::cuda_module]
mod kernels {
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (32, 1, 1))]
    pub fn first(input: &[u32], out: DisjointSlice<u32>) {}

    #[kernel]
    #[launch_contract(domain = 1, block = (64, 1, 1))]
    pub fn second<F: Fn()>(f: F) {}
}

type Module = kernels::LoadedModule;

fn wrong_types(module: &Module, stream: &CudaStream, floats: &mut DeviceBuffer<f32>) {
    let launch = module.prepare_first(LaunchConfig2D::new((1, 1), (32, 1), 0)).unwrap(); //~ expected `LaunchConfig1D`
    module.first(stream, &launch, todo!(), floats); //~ mismatched types
    module.second(stream, &launch, || {}); //~ mismatched types
}

fn owns_memory(module: &Module, stream: &CudaStream, text: String) {
    module.second(stream, todo!(), move || _ = text.len()); //~ Copy
}

fn main() {}
