//! The host side of the tile model, by value.

mod caches;
mod creation;
mod launches;
mod tensors;
mod tuning;

use cutile::prelude::*;
use std::path::PathBuf;

fn upload<T: DType>(values: &[T]) -> Tensor<T> {
    api::copy_host_vec_to_device(&Arc::new(values.to_vec())).sync().unwrap()
}

fn download<T: DType>(op: impl DeviceOp<Output = Tensor<T>>) -> Vec<T> {
    op.to_host_vec().sync().unwrap()
}

/// An empty folder for one test.
fn scratch(name: &str) -> PathBuf {
    let folder = std::env::current_exe().unwrap().with_file_name("tile-host-scratch").join(name);
    _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

#[cutile::module]
mod kernels {
    use cutile::core::*;

    #[cutile::entry]
    pub fn scale<T: ElementType, const S: [i32; 2]>(
        y: &mut Tensor<T, S>,
        x: &Tensor<T, { [-1, -1] }>,
        by: T,
    ) {
        y.store(x.load_like(y) * by.broadcast(y.shape()));
    }

    /// Gives each piece of `y` tile number `first + block` of `x`, times `FACTOR`.
    #[cutile::entry(preconditions = (dim(x, 0) % 4 == 0,))]
    pub fn pick<const FACTOR: i32>(
        y: &mut Tensor<i32, { [4] }>,
        x: &Tensor<i32, { [-1] }>,
        first: i32,
    ) {
        let tile = x.partition(shape![4]).load([first + program_id(0)]);
        y.store(tile * FACTOR.broadcast(y.shape()));
    }

    #[cutile::entry]
    pub fn count(a: &mut Tensor<i32, { [4] }>, b: &mut Tensor<i32, { [2] }>) {
        a.store(program_id(0).broadcast(a.shape()));
        b.store(num_programs(0).broadcast(b.shape()));
    }

    #[cutile::entry]
    pub fn visit<const MAP: [i32; 2]>(mut z: MappedPartitionMut<i32, { [2, 2] }, MAP>) {
        for index in z.iter_indices() {
            z.store(constant(1, shape![2, 2]), index);
        }
    }

    #[cutile::entry]
    pub fn idle(_flag: bool) {}
}
