//! A launch that breaks its contract is refused with the reason, and nothing runs.

#![forbid(unsafe_code)]

use crate::Gpu;
use cuda_core::LaunchContractError::{self, *};
use cuda_core::{LaunchAxis, LaunchConfig1D, LaunchConfig2D, LaunchDimension};

#[cuda_host::cuda_module]
mod kernels {
    use cuda_device::{DisjointSlice, kernel, launch_bounds, launch_contract};

    #[launch_contract(
        domain = 1,
        block = (64, 1, 1),
        coordinates = u32,
        requires = (input.len() >= (n - 1) * stride + 1, out.len() == n),
    )]
    #[kernel]
    pub fn strided(n: u32, stride: usize, input: &[u32], mut out: DisjointSlice<u32>) {
        if let Some((out, i)) = out.get_mut_indexed() {
            *out = input[i.get() * stride] + n;
        }
    }

    #[kernel]
    #[launch_bounds(THREADS, 2)]
    #[launch_contract(domain = 2, dynamic_shared_range = (16, 1 << 20))]
    pub fn bounded<const THREADS: u32>() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), min_compute_capability = (99, 1))]
    pub fn futuristic() {}
}

#[test]
fn relations_are_checked_at_every_launch() {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    let launch = module.prepare_strided(LaunchConfig1D::new(1, 64, 0)).unwrap();
    let (input, mut out) = (gpu.upload(&[1, 2, 3, 4, 5]), gpu.zeros(3));
    let mut run = |n, stride| module.strided(&gpu.stream, &launch, n, stride, &input, &mut out);

    run(3, 2).unwrap();
    let error = run(3, 3).unwrap_err();
    assert!(matches!(error, SizeRequirementViolated { lhs: 5, rhs: 7, .. }));
    assert_eq!(
        error.to_string(),
        "cannot launch kernel `strided`: its size requirement `input.len() >= (n - 1) * stride + 1` does \
         not hold: the left side is 5 and the right 7; pass buffers and sizes that fit each other"
    );
    assert!(matches!(run(2, 1), Err(SizeRequirementViolated { relation: "out.len() == n", .. })));
    assert!(matches!(run(3, usize::MAX), Err(SizeRequirementOverflow { .. })));
    assert!(matches!(run(0, 0), Err(SizeRequirementOverflow { .. })));
    assert_eq!(gpu.download(&out), [4, 6, 8]);
}

#[test]
fn shapes_are_checked_once() {
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    let exact = |grid, block, shared| -> Option<LaunchContractError> {
        module.prepare_strided(LaunchConfig1D::new(grid, block, shared)).err()
    };
    assert!(exact(1 << 26, 64, 0).is_none());
    assert!(matches!(
        exact(1, 32, 0),
        Some(BlockShapeMismatch { required: (64, 1, 1), actual: (32, 1, 1), .. })
    ));
    assert!(matches!(
        exact(0, 64, 0),
        Some(ZeroDimension { dimension: LaunchDimension::Grid, .. })
    ));
    assert!(matches!(exact((1 << 26) + 1, 64, 0), Some(CoordinateRangeExceedsU32 { .. })));
    assert!(matches!(
        exact(1, 64, 4),
        Some(DynamicSharedMemoryExactMismatch { required: 0, actual: 4, .. })
    ));

    let bounded = |grid, block, shared| {
        module.prepare_bounded::<128>(LaunchConfig2D::new(grid, block, shared))
    };
    // More than the 48 KiB that a kernel gets without asking.
    module.bounded(&gpu.stream, &bounded((2, 2), (16, 8), 60_000).unwrap()).unwrap();
    gpu.stream.synchronize().unwrap();
    assert!(matches!(
        bounded((1, 1), (16, 9), 16),
        Err(BlockThreadsExceedContract { actual: 144, max: 128, .. })
    ));
    assert!(matches!(
        bounded((1, 1), (1, 1), 15),
        Err(DynamicSharedMemoryOutsideRange { min: 16, .. })
    ));
    assert!(matches!(bounded((1, 1), (1, 1), 1 << 20), Err(DeviceSharedMemoryExceeded { .. })));
    assert!(matches!(
        bounded((1, 65_536), (1, 1), 16),
        Err(DeviceDimensionExceeded { axis: LaunchAxis::Y, max: 65_535, .. })
    ));

    let error = module.prepare_futuristic(LaunchConfig1D::new(1, 1, 0)).unwrap_err();
    assert!(matches!(error, ComputeCapabilityTooLow { required: (99, 1), .. }));
}
