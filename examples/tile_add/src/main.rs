//! Adds two vectors, one tile in each block.

use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    /// `z` is this block's piece of the output, and `B` its length.
    #[cutile::entry]
    fn add<const B: i32>(
        z: &mut Tensor<f32, { [B] }>,
        x: &Tensor<f32, { [-1] }>,
        y: &Tensor<f32, { [-1] }>,
    ) {
        z.store(x.load_like(z) + y.load_like(z));
    }
}

fn main() -> Result<(), Error> {
    let n = 1000;
    let x = api::arange::<f32>(n).sync()?;
    let y = api::full(0.5f32, &[n]).sync()?;
    let z = api::zeros::<f32>(&[n]).partition([256]);

    // The partition gives the grid and `B`. The launch hands its arguments back.
    let (z, _x, _y) = kernels::add(z, x, y).sync()?;

    let z = z.unpartition().to_host_vec().sync()?;
    assert_eq!(z, (0..n).map(|i| i as f32 + 0.5).collect::<Vec<_>>());
    println!("added {n} elements; the last is {}", z[n - 1]);
    Ok(())
}
