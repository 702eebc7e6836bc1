//! Every tile operation by value, for each element type, against a reference on the host.

mod conversions;
mod floats;
mod formats;
mod integers;
mod memory;
mod products;
mod programs;
mod shapes;

use cutile::prelude::*;
use std::process::{Command, Output};

/// Calls a generic function for each of some types.
macro_rules! for_each {
    ($function:ident: $($type:ty),*) => { $($function::<$type>();)* };
}
use for_each;

/// Seeded random bits (SplitMix64).
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }
}

fn upload<T: DType>(values: &[T], shape: &[usize]) -> Tensor<T> {
    api::copy_host_vec_to_device(&Arc::new(values.to_vec())).reshape(shape).sync().unwrap()
}

fn download<T: DType>(tensor: Tensor<T>) -> Vec<T> {
    tensor.to_host_vec().sync().unwrap()
}

/// Lets `launch` fill a new tensor, and returns its elements.
fn output<T: DType>(shape: &[usize], launch: impl FnOnce(&mut Tensor<T>)) -> Vec<T> {
    let mut tensor = api::ones::<T>(shape).sync().unwrap();
    launch(&mut tensor);
    download(tensor)
}

/// Runs some of these tests in a new process on the simulator, with all its checkers.
fn rerun(device: &str, filter: &[&str]) -> Output {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(filter)
        .envs([("RUTILE_DEVICE", device), ("RUTILE_SIM_CHECK", "all"), ("RUTILE_SIM_SEED", "1")])
        .output()
        .unwrap();
    let (out, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && !out.contains(" 0 passed"), "{out}\n{errors}");
    output
}

#[test]
fn rerun_as_sm_70() {
    rerun("sim:sm_70", &["--skip", "rerun"]);
}

#[test]
fn rerun_as_sm_80() {
    rerun("sim:sm_80", &["--skip", "rerun"]);
}
