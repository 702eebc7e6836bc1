//! Control flow and data structures around tiles have Rust's meaning.

use crate::{download, output, upload, zeros};
use cutile::prelude::*;

enum Step {
    Add(i32),
    Scale { by: i32 },
    Stop,
}

fn decode(word: i32) -> Step {
    match word % 5 {
        0 | 1 => Step::Add(word),
        2 | 3 => Step::Scale { by: word % 3 - 2 },
        _ => Step::Stop,
    }
}

fn collatz(mut n: u64) -> i32 {
    let mut steps = 0;
    while n > 1 {
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

fn fibonacci(n: i32) -> i32 {
    if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
}

static PRIMES: [i32; 6] = [2, 3, 5, 7, 11, 13];

fn scalar_work(id: i32) -> i32 {
    let mut local = [id, 9 - id, id * id % 7, 4];
    local.sort_unstable();
    let wide = (id as u128 + 3).pow(20) % 1009;
    let checked = id.checked_mul(1 << 29).map_or(-1, |x| x >> 29);
    collatz(id as u64 + 5)
        + fibonacci(id)
        + PRIMES[id as usize % 6]
        + local[id as usize % 4]
        + wide as i32
        + checked
}

/// Each kind of loop, written once for the host and for tiles.
macro_rules! loops {
    ($n:expr, $visit:expr) => {{
        let (n, mut visit) = ($n, $visit);
        for i in (-3..n).rev() {
            visit(i);
        }
        for i in 2..=n {
            visit(i);
        }
        for i in 0..n as usize {
            visit(i as i32);
        }
        for (i, j) in (0..n).filter(|i| i % 2 == 1).zip(10..) {
            visit(i * j);
        }
        'outer: for i in 0..n {
            for j in 0..i {
                if j == 2 {
                    continue;
                }
                if i + j > 8 {
                    break 'outer;
                }
                visit(i - j);
            }
        }
        let mut k = n;
        let last = loop {
            k += 3;
            if k % 4 == 0 {
                break k;
            }
            visit(k);
        };
        visit(last);
    }};
}

#[cutile::module]
mod kernels {
    use super::{Step, decode, scalar_work};
    use cutile::core::*;

    type Four = Tile<i32, { [4] }>;

    fn splat(x: i32) -> Four {
        x.broadcast(shape![4])
    }

    #[cutile::entry]
    fn interpret(z: &mut Tensor<i32, { [4] }>) {
        let mut tile: Four = iota(shape![4]);
        for word in program_id(0)..20 {
            match decode(word) {
                Step::Add(x) => tile += splat(x),
                Step::Scale { by } => tile *= splat(by),
                Step::Stop => break,
            }
        }
        z.store(tile);
    }

    #[cutile::entry]
    fn every_loop(z: &mut Tensor<i32, { [4] }>) {
        let mut hash = splat(1);
        loops!(program_id(0), |i| hash = hash * splat(31) + splat(i));
        z.store(hash);
    }

    #[cutile::entry]
    fn stepped(z: &mut Tensor<i32, { [4] }>, start: i32, end: i32, step: i32) {
        let mut hash = splat(1);
        for i in (start..end).step_by(step as usize) {
            hash = hash * splat(31) + splat(i);
        }
        z.store(hash);
    }

    #[cutile::entry]
    fn nested_return(z: &mut Tensor<i32, { [4] }>) {
        z.store(splat(-1));
        for i in 0..5 {
            if i > 1 {
                z.store(splat(i));
                if i == program_id(0) {
                    return;
                }
            }
        }
        z.store(splat(9));
    }

    #[cutile::entry]
    fn scalars(z: &mut Tensor<i32, { [4] }>) {
        z.store(splat(scalar_work(program_id(0))));
    }

    #[cutile::entry]
    fn rust_arithmetic(z: &mut Tensor<i32, { [4] }>, a: i32, b: i32, big: u8, small: u8) {
        let bytes = gt_tile(big.broadcast(shape![4]), small.broadcast(shape![4]));
        let parts =
            [splat(a / b), splat(a) / splat(b), splat(i32::from(big > small)), convert_tile(bytes)];
        z.store(parts[..].iter().fold(splat(0), |all, part| all * splat(10) + *part));
    }

    #[cutile::entry]
    fn run_starts(z: &mut Tensor<bool, { [1] }>, x: &Tensor<i32, { [-1] }>) {
        let at = |i| -> i32 { tile_to_scalar(x.load_tile(shape![1], [i]).reshape(shape![])) };
        let i = program_id(0);
        z.store((i == 0 || at(i - 1) != at(i)).broadcast(shape![1]));
    }

    trait Layer {
        fn forward(&self, x: Four) -> Four;
    }
    struct Bias(Four);
    struct Square;
    impl Layer for Bias {
        fn forward(&self, x: Four) -> Four {
            x + self.0
        }
    }
    impl Layer for Square {
        fn forward(&self, x: Four) -> Four {
            x * x
        }
    }

    #[cutile::entry]
    fn structures<const N: i32>(z: &mut Tensor<i32, { [4] }>) {
        let mut sums = [splat(0); 3];
        for i in 0..N {
            sums[i as usize % 3] += splat(i);
        }
        let mut best: Option<Four> = None;
        for i in 0..program_id(0) {
            best = Some(best.map_or(splat(100), |tile| tile + splat(i)));
        }
        let known: &dyn Layer = &Square;
        let bias = Bias(sums.into_iter().reduce(|a, b| a * splat(10) + b).unwrap());
        z.store(bias.forward(known.forward(iota(shape![4]))) + best.unwrap_or(splat(-7)));
    }
}

fn blocks(count: usize) -> Partition<Tensor<i32>> {
    zeros(&[4 * count]).partition([4])
}

/// `element(block, lane)` for each element of `blocks(count)`.
fn expected(count: i32, element: impl Fn(i32, i32) -> i32) -> Vec<i32> {
    (0..4 * count).map(|i| element(i / 4, i % 4)).collect()
}

fn mix(hash: i32, i: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(i)
}

#[test]
fn match_on_an_enum_from_an_ordinary_module() {
    let run = |block, mut x| {
        for word in block..20 {
            match decode(word) {
                Step::Add(y) => x += y,
                Step::Scale { by } => x *= by,
                Step::Stop => break,
            }
        }
        x
    };
    assert_eq!(output!(kernels::interpret(blocks(22))), expected(22, run));
}

#[test]
fn every_kind_of_loop() {
    let run = |block: i32, _| {
        let mut hash = 1;
        loops!(block, |i| hash = mix(hash, i));
        hash
    };
    assert_eq!(output!(kernels::every_loop(blocks(9))), expected(9, run));
}

#[test]
fn step_by_matches_the_standard_iterator() {
    let far = (i32::MIN, i32::MAX, 1 << 30);
    for (start, end, step) in [(0, 10, 3), (-5, 4, 1), (7, 7, 2), (9, 2, 2), (1, 2, -1), far] {
        let hash = (start..end).step_by(step as usize).fold(1, mix);
        assert_eq!(output!(kernels::stepped(blocks(1), start, end, step)), [hash; 4]);
    }
}

#[test]
fn return_from_a_nested_block() {
    let run = |block, _| if (2..5).contains(&block) { block } else { 9 };
    assert_eq!(output!(kernels::nested_return(blocks(6))), expected(6, run));
}

#[test]
fn scalar_rust_between_tiles() {
    assert_eq!(output!(kernels::scalars(blocks(8))), expected(8, |block, _| scalar_work(block)));
}

#[test]
fn division_truncates_and_bytes_are_unsigned() {
    assert_eq!(
        output!(kernels::rust_arithmetic(blocks(1), -7, 2, 200, 100)),
        [-3000 - 300 + 11; 4]
    );
}

#[test]
fn a_short_circuit_guards_a_load() {
    let (z, x) = (zeros::<bool>(&[5]).partition([1]), upload([3, 3, 4, 4, 3], &[5]));
    let starts = download(kernels::run_starts(z, x).sync().unwrap().0.unpartition());
    assert_eq!(starts, [true, false, true, false, true]);
}

#[test]
fn tiles_in_arrays_options_and_traits() {
    let run = |block: i32, lane| {
        let best = if block == 0 { -7 } else { 100 + (1..block).sum::<i32>() };
        lane * lane + (3 * 100 + 5 * 10 + 2) + best
    };
    let launch = kernels::structures(blocks(4)).generics(crate::generics(["5"]));
    assert_eq!(output!(launch), expected(4, run));
}
