//! The stack and the heap grow to what kernels need, and say so when they run out.

use crate::panics::{failure, in_processes};
use crate::{Gpu, on_device, same_as_host, words};
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::hint::black_box;

/// Takes more than 256 bytes of stack at each level.
fn descend(depth: usize) -> u32 {
    let mut notes = [depth as u32; 64];
    if depth > 0 {
        let below = descend(black_box(&mut notes)[0] as usize - 1);
        notes[depth % 64] += below;
    }
    black_box(&notes)[depth % 64]
}

/// LLVM 22's straight-line strength reduction breaks the stable sort behind this `collect`. The
/// sort also needs several times the driver's stack.
#[test]
fn a_map_is_collected() {
    same_as_host(&words(11, 64), |seed| {
        let pairs = (0..40).map(|i| (seed.wrapping_mul(2 * i as u64 + 1) >> 20, i));
        let map: BTreeMap<u64, usize> = pairs.collect();
        map.iter().fold(0u64, |sum, (key, &i)| sum.wrapping_mul(31).wrapping_add(key ^ i as u64))
    });
}

#[test]
fn collections_work() {
    same_as_host(&words(13, 16), |seed| {
        let values = (1..30).map(|i| (seed.wrapping_mul(i) >> 9) as u8 % 16);
        let mut counts = HashMap::new();
        values.clone().for_each(|value| *counts.entry(value).or_insert(0u32) += 1);
        let mut queue: VecDeque<u8> = values.clone().collect();
        queue.rotate_left(5);
        let shared = std::rc::Rc::new(BinaryHeap::from_iter(values));
        (counts.len(), counts.get(&3).map_or(0, |&n| n), queue[2], *shared.clone().peek().unwrap())
    });
}

#[test]
fn a_stack_overflow_is_reported_and_can_be_cured() {
    in_processes(2, |case| {
        let deep = |i| descend(i * 20);
        assert_eq!(on_device(1, &[0], deep), [0]);
        if case == 0 {
            let error = failure(deep);
            assert!(error.starts_with("kernel 'map' panicked: stack overflow"), "{error}");
            assert!(error.contains("set_stack_size"), "{error}");
        } else {
            // After the module is loaded.
            Gpu::new().context.set_stack_size(96 << 10).unwrap();
            same_as_host(&[9], deep);
        }
    });
}

#[test]
fn a_full_heap_is_reported_and_can_be_cured() {
    const BYTES: usize = 9 << 20;
    in_processes(2, |case| {
        let context = Gpu::new().context;
        context.set_heap_size([8 << 20, 32 << 20][case]).unwrap();
        let large = |i: usize| black_box(Vec::<u8>::with_capacity(i << 20)).capacity() as u32;
        if case == 0 {
            let error = failure(large);
            let wanted = format!("memory allocation of {BYTES} bytes failed: the device's heap");
            assert!(error.contains(&wanted) && error.contains("set_heap_size"), "{error}");
        } else {
            assert_eq!(on_device(1, &[9], large), [BYTES as u32]);
            assert_eq!(context.heap_size().unwrap(), 32 << 20);
        }
    });
}

/// The driver's own heap has 8 MiB.
#[test]
fn the_heap_is_sized_for_a_full_device() {
    let large = |size| black_box(Vec::<u8>::with_capacity(size)).capacity();
    assert_eq!(on_device(1, &[20 << 20], large), [20 << 20]);
}

/// A frame does not grow with the number of calls that a function makes.
#[test]
fn a_recursion_may_make_many_calls() {
    #[inline(never)]
    fn step(a: u128, b: u128, c: u128) -> u128 {
        black_box(a ^ b.rotate_left(3) ^ c)
    }
    fn turn(left: u32, mut all: u128) -> u128 {
        macro_rules! calls {
            ($($row:literal)*) => { $(for column in 0..8 { all = step(all, all >> $row, column) })* };
        }
        calls!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
        if left == 0 { all } else { black_box(turn(left - 1, all)) + 1 }
    }
    in_processes(1, |_| same_as_host(&[12], |turns| turn(turns, 7)));
}

/// The stack must hold all four at once, although each level's check sees only one.
#[test]
fn recursions_may_be_nested() {
    #[inline(never)]
    fn level<const LEVEL: u32>(turns: u32, inner: impl Fn() -> u32 + Copy) -> u32 {
        let mut notes = [LEVEL; 500];
        let below = if turns == 0 { inner() } else { level::<LEVEL>(turns - 1, inner) };
        black_box(&mut notes)[turns as usize] + below
    }
    in_processes(1, |_| {
        same_as_host(&[0], |turns| {
            level::<1>(turns, || {
                level::<2>(turns, || level::<3>(turns, || level::<4>(turns, || 0)))
            })
        });
    });
}
