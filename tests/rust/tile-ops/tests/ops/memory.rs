//! Pointer tiles, atomics, very large tensors and printing.

use crate::formats::{Float, Integer};
use crate::{download, for_each, output, rerun, upload};
use cutile::half::{bf16, f16};
use cutile::prelude::*;

#[cutile::module]
mod kernels {
    use cutile::core::*;

    fn spread<T: ElementType, const N: i32>(
        base: *mut T,
        offsets: Tile<i32, { [N] }>,
    ) -> PointerTile<*mut T, { [N] }> {
        pointer_to_tile(base).reshape(shape![1]).broadcast(offsets.shape()).offset_tile(offsets)
    }

    /// Reverses the first `count` elements in place, and puts `fill` in the others.
    #[cutile::entry]
    pub unsafe fn reverse_some<T: ElementType>(data: *mut T, count: i32, fill: T) {
        let i: Tile<i32, { [1024] }> = iota(shape![1024]);
        let (from, inside) =
            ((count - 1).broadcast(i.shape()) - i, lt_tile(i, count.broadcast(i.shape())));
        let scope = None::<scope::Device>;
        // SAFETY: the caller gives 1024 elements.
        unsafe {
            let (values, token) = load_ptr_tko(
                spread(data, from),
                ordering::Weak,
                scope,
                Some(inside),
                Some(fill),
                None,
                Latency::<0>,
            );
            store_ptr_tko(
                spread(data, i),
                values,
                ordering::Weak,
                scope,
                None,
                Some(token),
                Latency::<0>,
            );
        }
    }

    /// Updates eight cells of each row of `cells` with all of `x`.
    #[cutile::entry]
    pub unsafe fn update<T: ElementType>(cells: *mut T, x: &Tensor<T, { [16] }>) {
        let x = x.load_tile(shape![16], [0]);
        let i: Tile<i32, { [16] }> = iota(shape![16]) % constant(8, x.shape());
        let row = |row: i32| spread(cells, i).offset(8 * row);
        let (order, scope) = (ordering::Relaxed, scope::Device);
        // SAFETY: the caller gives eight rows.
        unsafe {
            atomic_rmw_tko(row(0), x, atomic::Add, order, scope, None, None);
            atomic_rmw_tko(row(1), x, atomic::And, order, scope, None, None);
            atomic_rmw_tko(row(2), x, atomic::Or, order, scope, None, None);
            atomic_rmw_tko(row(3), x, atomic::Xor, order, scope, None, None);
            atomic_rmw_tko(row(4), x, atomic::Max, order, scope, None, None);
            atomic_rmw_tko(row(5), x, atomic::Min, order, scope, None, None);
            atomic_rmw_tko(row(6), x, atomic::Umax, order, scope, None, None);
            atomic_rmw_tko(row(7), x, atomic::Umin, order, scope, None, None);
        }
    }

    /// Each block takes a ticket, which all its threads must learn.
    #[cutile::entry]
    pub unsafe fn tickets<T: ElementType>(z: &mut Tensor<T, { [1024] }>, counter: *mut T, one: T) {
        let (order, scope) = (ordering::AcqRel, scope::Device);
        // SAFETY: the caller gives one element.
        let (ticket, _) = unsafe {
            atomic_rmw_tko(
                pointer_to_tile(counter),
                scalar_to_tile(one),
                atomic::AddF,
                order,
                scope,
                None,
                None,
            )
        };
        z.store(ticket.reshape(shape![1]).broadcast(z.shape()));
    }

    /// Replaces even indices that hold their own index, and then exchanges the first two.
    #[cutile::entry]
    pub unsafe fn swap<T: ElementType>(z: &mut Tensor<T, { [16] }>, cells: *mut T) {
        let i: Tile<i32, { [8] }> = iota(shape![8]);
        let number = |n: i32| convert_tile::<T, i32, _>(n.broadcast(i.shape()));
        let even = eq_tile(i % constant(2, i.shape()), constant(0, i.shape()));
        let (order, scope) = (ordering::Relaxed, scope::System);
        // SAFETY: the caller gives eight elements.
        unsafe {
            let (first, _) = atomic_cas_tko(
                spread(cells, i),
                convert_tile(i),
                number(50),
                order,
                scope,
                Some(even),
                None,
            );
            let two = lt_tile(i, constant(2, i.shape()));
            let (second, _) = atomic_rmw_tko(
                spread(cells, i),
                number(60),
                atomic::Xchg,
                order,
                scope,
                Some(two),
                None,
            );
            z.store(cat(select(even, first, number(0)), select(two, second, number(0)), 0));
        }
    }

    #[cutile::entry]
    pub fn number_rows(z: &mut Tensor<u8, { [1, 16] }>) {
        z.store((program_id(0) as u8 + 1).broadcast(z.shape()));
    }

    #[cutile::entry]
    pub fn copy(z: &mut Tensor<u8, { [4, 16] }>, x: &Tensor<u8, { [-1, 16] }>) {
        z.store(x.load_like(z));
    }

    #[cutile::entry]
    pub fn prints(x: &Tensor<f32, { [4] }>, n: u8) {
        let x = x.load_tile(shape![4], [0]);
        let long: Tile<i32, { [64] }> = iota(shape![64]);
        cuda_tile_print!(
            "<{} is 100% {}: {}>\n",
            x.reshape(shape![2, 2]),
            n,
            gt_tile(x, constant(0.0, x.shape()))
        );
        cuda_tile_print!("<{}>\n", long);
    }
}

#[test]
fn pointers_gather_before_they_scatter() {
    let data = upload(&(0..1024).collect::<Vec<i16>>(), &[1024]);
    // SAFETY: the tensor has 1024 elements.
    unsafe { kernels::reverse_some(data.device_pointer(), 1000, -1i16) }
        .grid((1, 1, 1))
        .sync()
        .unwrap();
    assert_eq!(download(data), (0..1024).map(|i| (999 - i).max(-1)).collect::<Vec<i16>>());
}

fn updates<T: Integer>() {
    let (samples, start) = (T::samples(), 0x55);
    let (cells, x) = (upload(&[T::new(start); 64], &[64]), upload(&samples, &[16]));
    // SAFETY: the tensor has eight rows of eight.
    unsafe { kernels::update(cells.device_pointer(), &x) }.grid((3, 1, 1)).sync().unwrap();
    let signed = |x: &i128| x << (128 - T::BITS);
    let unsigned = |x: &i128| signed(x) as u128;
    for (i, actual) in download(cells).into_iter().enumerate() {
        let [a, b] = [samples[i % 8].get(), samples[i % 8 + 8].get()];
        let all = [start, a, b].into_iter();
        let wanted = match i / 8 {
            0 => start + 3 * (a + b),
            1 => start & a & b,
            2 => start | a | b,
            3 => start ^ a ^ b,
            4 => all.max_by_key(signed).unwrap(),
            5 => all.min_by_key(signed).unwrap(),
            6 => all.max_by_key(unsigned).unwrap(),
            _ => all.min_by_key(unsigned).unwrap(),
        };
        assert_eq!(actual.get(), T::new(wanted).get(), "cell {i} of {}", T::DTYPE);
    }
}

fn swaps<T: Integer>() {
    let cells = upload(&[0, 1, 9, 3, 4, 5, 6, 7].map(T::new), &[8]);
    // SAFETY: the tensor has eight elements.
    let z = output::<T>(&[16], |z| {
        drop(unsafe { kernels::swap(z.partition([16]), cells.device_pointer()) }.sync().unwrap())
    });
    let numbers = |values: Vec<T>| values.into_iter().map(T::get).collect::<Vec<_>>();
    assert_eq!(numbers(z), [0, 0, 9, 0, 4, 0, 6, 0, 50, 1, 0, 0, 0, 0, 0, 0]);
    assert_eq!(numbers(download(cells)), [60, 60, 9, 3, 50, 5, 50, 7]);
}

#[test]
fn integer_atomics() {
    for_each!(updates: i32, i64);
    for_each!(swaps: u32, i64);
}

fn tickets<T: Float>() {
    let counter = upload(&[T::zero()], &[1]);
    // SAFETY: the counter has one element.
    let z = output::<T>(&[5 * 1024], |z| {
        drop(
            unsafe {
                kernels::tickets(z.partition([1024]), counter.device_pointer(), value(T::one()))
            }
            .sync()
            .unwrap(),
        )
    });
    assert!(z.chunks(1024).all(|block| block.iter().all(|x| x.is(block[0]))));
    let mut taken: Vec<f64> = z.chunks(1024).map(|block| block[0].get()).collect();
    taken.sort_by(f64::total_cmp);
    assert_eq!(taken, [0.0, 1.0, 2.0, 3.0, 4.0]);
    assert_eq!(download(counter)[0].get(), 5.0);
}

#[test]
fn a_block_performs_an_atomic_once() {
    for_each!(tickets: f16, bf16, f32, f64);
}

#[test]
fn rows_lie_beyond_32_bits_of_offset() {
    const STRIDE: usize = 0x6000_0000;
    let device = Device::new(0).unwrap();
    let stream = device.new_stream().unwrap();
    // SAFETY: the view lies within the allocation, which is freed after the last use, and only the
    // rows that were written are read.
    let z = unsafe {
        let mut address = 0;
        assert_eq!(cutile::cuda_core::sys::cuMemAlloc_v2(&mut address, 3 * STRIDE + 16), 0);
        let mut far =
            Tensor::<u8>::borrow_raw_parts(address, 0, vec![4, 16], vec![STRIDE as i32, 1]);
        kernels::number_rows((&mut far).partition([1, 16])).sync_on(&stream).unwrap();
        let last =
            Tensor::<u8>::borrow_raw_parts(address + 3 * STRIDE as u64, 0, vec![16], vec![1]);
        assert_eq!(download(last), [4; 16]);
        let z = output::<u8>(&[4, 16], |z| {
            drop(kernels::copy(z.partition([4, 16]), &far).sync().unwrap())
        });
        assert_eq!(cutile::cuda_core::sys::cuMemFree_v2(address), 0);
        z
    };
    assert_eq!(z, (0..64).map(|i| i / 16 + 1).collect::<Vec<u8>>());
}

#[test]
#[ignore = "only prints; the next test runs it and reads that"]
fn prints() {
    let x = upload(&[1.5, -2.0, 0.0, 1e10], &[4]);
    kernels::prints(&x, 200).grid((1, 1, 1)).sync().unwrap();
}

#[test]
fn rerun_to_read_what_is_printed() {
    let text = String::from_utf8(rerun("sim", &["--ignored", "memory::prints"]).stdout).unwrap();
    let long = format!("{:?}", (0..64).collect::<Vec<_>>());
    let wanted =
        format!("<[[1.5, -2], [0, 1e+10]] is 100% 200: [true, false, false, true]>\n<{long}>\n");
    assert_eq!(text.matches(&wanted).count(), 1, "{text}");
}
