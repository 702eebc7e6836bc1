//! A product and a sum fuse only where the source asks.

use crate::harness::{Gpu, blocks};
use num_complex::Complex;
use std::ops::{Mul, Sub};

/// Zero with two roundings, and the first product's error with one.
fn difference<T: Copy + Mul<Output = T> + Sub<Output = T>>(a: T, b: T, product: T) -> T {
    a * b - product
}

/// The first three are the workspace's code, and the others that of crates from the registry.
fn results([a, b, product]: [f64; 3]) -> [f64; 6] {
    // Equal products would become one, which could then not fuse.
    let [c, d, e] = std::hint::black_box([a, b, a]);
    [
        difference(a, b, product),
        [(-product, 1.0), (a, b)].iter().map(|(x, y)| x * y).sum(),
        // The closure is called by the other crate.
        [e].iter().map(|e| Complex::new(e * b - product, 0.0)).sum::<Complex<f64>>().re,
        (Complex::new(c, product) * Complex::new(d, 1.0)).re,
        glam::DVec2::new(c, product).perp_dot(glam::DVec2::new(1.0, d)),
        libm::hypot(a, 0.3) + libm::log(b),
    ]
}

#[cuda_host::cuda_module]
mod kernels {
    use cuda_device::{DisjointSlice, kernel};

    #[kernel]
    pub fn rounded(input: &[[f64; 3]], mut output: DisjointSlice<[f64; 6]>) {
        let (out, i) = output.get_mut_indexed().unwrap();
        *out = super::results(input[i.get()]);
    }

    #[kernel(fmad)]
    pub fn fused(input: &[[f64; 3]], mut output: DisjointSlice<[f64; 6]>) {
        let (out, i) = output.get_mut_indexed().unwrap();
        *out = super::results(input[i.get()]);
    }
}

#[test]
fn only_the_workspaces_code_fuses_and_only_in_the_kernel_that_asks() {
    let inputs: Vec<_> = (1..=256)
        .map(|i| (0.0731 * f64::from(i), 1.0 / (f64::from(i) + 0.7)))
        .map(|(a, b)| [a, b, a * b])
        .collect();
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    let (input, mut rounded, mut fused) = (gpu.upload(&inputs), gpu.zeros(256), gpu.zeros(256));
    // SAFETY: the buffers have one element for each thread.
    unsafe {
        module.rounded(&gpu.stream, blocks(2, 128), &input, &mut rounded).unwrap();
        module.fused(&gpu.stream, blocks(2, 128), &input, &mut fused).unwrap();
    }
    let (rounded, fused) = (gpu.download(&rounded), gpu.download(&fused));
    for (i, &[a, b, product]) in inputs.iter().enumerate() {
        let mut wanted = results([a, b, product]);
        assert_eq!(rounded[i], wanted);
        wanted[..3].fill(a.mul_add(b, -product));
        assert_eq!(fused[i], wanted);
    }
    assert!(fused.iter().any(|results| results[0] != 0.0));
}

#[test]
fn a_difference_of_equal_squares_has_a_root() {
    let inputs: Vec<_> = (1..=200).map(|i| [0.1 * i as f32; 2]).collect();
    crate::harness::same_as_host(&inputs, |[a, c]| (a * a - c * c).sqrt());
}
