//! Mistakes that Rutile finds when it builds. Each `//~` gives part of the error on its line.

#[cutile::module]
mod kernels {
    use cutile::core::*;
    use std::sync::atomic::{AtomicI32, Ordering};

    type Eight = Tile<f32, { [8] }>;

    #[cutile::entry]
    fn bad_reshape<T: ElementType>(z: &mut Tensor<T, { [8] }>) {
        let tile = constant(T::ZERO, shape![4, 4]);
        z.store(tile.reshape(shape![8])); //~ cannot reshape `Tile<_, [4, 4]>` to [8]
    }

    #[cutile::entry]
    fn bad_broadcast(z: &mut Tensor<f32, { [8] }>) {
        z.store(constant(1.0, shape![2]).broadcast(shape![8])); //~ only extents of 1 can grow
    }

    #[cutile::entry]
    fn bad_extent<const N: i32>(z: &mut Tensor<f32, { [N, 6] }>) {
        z.store(constant(1.0, z.shape())); //~ not a power of two
    }

    #[cutile::entry]
    fn too_large(z: &mut Tensor<f32, { [1024, 1024] }>) {
        z.store(constant(1.0, z.shape())); //~ more than 262144 elements
    }

    #[cutile::entry]
    fn bad_axis(z: &mut Tensor<f32, { [8] }>) {
        z.store(reduce_sum(constant(1.0, shape![8, 8]), 2)); //~ below the rank
    }

    #[cutile::entry]
    fn bad_reduction(z: &mut Tensor<f32, { [8] }>) {
        z.store(reduce_sum(constant(1.0, shape![4, 8]), 1)); //~ gives `Tile<f32, [4]>`
    }

    #[cutile::entry]
    fn bad_order(z: &mut Tensor<f32, { [8, 8] }>) {
        let tile = z.load();
        z.store(permute(tile, const_array![1, 1])); //~ name each axis once
    }

    #[cutile::entry]
    fn bad_elements(z: &mut Tensor<i32, { [8] }>) {
        z.store(floor(iota(shape![8]))); //~ needs f16, bf16, f32 or f64
    }

    #[cutile::entry]
    fn bad_bitcast(z: &mut Tensor<f32, { [8] }>) {
        z.store(bitcast(constant(1u8, shape![8]))); //~ the widths differ
    }

    #[cutile::entry]
    fn bad_print() {
        cuda_tile_print!("{} and {}\n", 1); //~ places for 2 values
    }

    fn power(x: Eight, n: i32) -> Eight {
        if n == 0 { x } else { power(x, n / 2) * power(x, n / 3) } //~ recursive function
    }

    #[cutile::entry]
    fn recursion(z: &mut Tensor<f32, { [8] }>, n: i32) {
        let tile = power(z.load(), n);
        z.store(tile);
    }

    #[cutile::entry]
    fn behind_dyn(z: &mut Tensor<f32, { [8] }>, choice: i32) {
        let steps: [&dyn Fn(Eight) -> Eight; 2] = [&|x| x, &|x| x * x]; //~ behind `dyn`
        let tile = steps[choice as usize](z.load());
        z.store(tile);
    }

    #[cutile::entry]
    fn in_memory(z: &mut Tensor<f32, { [8] }>, choice: i32) {
        let tiles = [z.load(), iota(shape![8]), constant(1.0, shape![8])]; //~ kept in memory
        z.store(tiles[choice as usize]);
    }

    #[cutile::entry]
    fn tile_in_a_closure(z: &mut Tensor<f32, { [8] }>) {
        let tile = z.load().map(|x| tile_to_scalar(exp(scalar_to_tile::<f32>(x)))); //~ cannot use tiles
        z.store(tile);
    }

    #[cutile::entry]
    fn closure_keeps_state(z: &mut Tensor<f32, { [8] }>) {
        let last = std::cell::Cell::new(0.0);
        let tile = z.load().map(|x| last.replace(x)); //~ changes a variable that it captures
        z.store(tile + last.get().broadcast(shape![8]));
    }

    #[cutile::entry]
    fn closure_writes_an_array(z: &mut Tensor<f32, { [8] }>, i: i32) {
        let cells = [const { std::cell::Cell::new(0.0) }; 4];
        let note = |x: f32| cells[x as usize % 4].replace(x);
        let tile = z.load().map(note); //~ changes a variable that it captures
        z.store(tile + cells[i as usize].get().broadcast(shape![8]));
    }

    #[cutile::entry]
    fn counts_bad_tiles(z: &mut Tensor<i32, { [8] }>) {
        let count = num_tiles(&z.partition(shape![6]), 0); //~ not a power of two
        z.store(count.broadcast(shape![8]));
    }

    static COUNT: AtomicI32 = AtomicI32::new(0);

    #[cutile::entry]
    fn scalar_atomic() {
        COUNT.fetch_add(1, Ordering::Relaxed); //~ cannot update shared data
    }

    #[cutile::entry]
    unsafe fn steps_a_generic_pointer<T: ElementType>(p: *mut T, n: i32) {
        let next = pointer_to_tile(unsafe { p.add(n as usize) }); //~ not known until launch
        let zero = constant(T::ZERO, shape![]);
        unsafe {
            store_ptr_tko(next, zero, ordering::Weak, Some(scope::Device), None, None, Latency::<0>)
        };
    }
}

fn main() {}
