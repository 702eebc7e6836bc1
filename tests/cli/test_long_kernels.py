"""A kernel with very many checks is compiled in parts, and still does what the host does."""

import re

STEPS = [
    "x = x * 0.5 + a[i + {k}];",
    "if x > 9.0 {{ y ^= a[i + {k}] as u32; }} else {{ x += at({k}); }}",
    "seen[y as usize % 8] += a[{k} - i / 2];",
    "for j in 0..y as usize % 3 {{ x -= a[j + {k}] / 4.0; }}",
    "if y == {k} {{ return x; }} y = y.wrapping_mul(31).wrapping_add(a[i + {k}] as u32) % 4096;",
]
PROGRAM = """
use cuda_core::*;

fn long(a: &[f32], i: usize) -> f32 {
    let at = |k: usize| a[i + k];
    let (mut x, mut y, mut seen) = (0.0, i as u32, [0.0; 8]);
    BODY
    x + y as f32 + seen.iter().sum::<f32>()
}

#[cuda_host::cuda_module]
mod kernels {
    use cuda_device::*;

    #[kernel]
    #[launch_contract(domain = 1, block = (32, 1, 1))]
    pub fn run(a: &[f32], mut out: DisjointSlice<f32>) {
        if let Some((out, index)) = out.get_mut_indexed() {
            *out = super::long(a, index.get());
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let (stream, module) = (context.default_stream(), kernels::load(&context)?);
    let launch = module.prepare_run(LaunchConfig1D::new(1, 32, 0))?;
    for (length, threads) in [(700, 32), (301, 1)] {
        let a: Vec<f32> = (0..length).map(|i| (i * i % 11) as f32).collect();
        let mut out = DeviceBuffer::zeroed(&stream, threads)?;
        module.run(&stream, &launch, &DeviceBuffer::from_host(&stream, &a)?, &mut out)?;
        let device = out.to_host_vec(&stream).inspect_err(|error| println!("{error}"));
        assert_eq!((0..threads).map(|i| long(&a, i)).collect::<Vec<_>>(), device?);
        println!("{length} agree");
    }
    Ok(())
}
"""


def test_a_long_kernel_has_the_hosts_results_and_panic(project):
    body = "\n".join(STEPS[k % len(STEPS)].format(k=k) for k in range(16, 616))
    project.write("src/main.rs", PROGRAM.replace("BODY", body))
    result = project.rutile("run", "--arch", "sm_90", check=False, RUTILE_SIM_CHECK="all")
    assert "700 agree" in result.stdout, result.stderr
    place, message = re.search(r"panicked at (\S+):\n(index out of .*)", result.stderr).groups()
    assert place in result.stdout
    assert message in result.stdout
    parts = re.findall(
        r"^\.func .*long.*\($", project.rutile("inspect", "--arch", "sm_90").stdout, re.M
    )
    assert len(parts) >= 4
