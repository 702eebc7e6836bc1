//! Random functions that index slices give the host's results, or else the host's panic.
//! `generator/accesses.rs` writes them.
//!
//! The host finds arguments with which a function just fits its slice, and one element less, with
//! which it does not. A panic ends the context, so each of those runs in a process of its own.

#[allow(dead_code)]
#[path = "../../simt/src/harness.rs"]
mod harness;

#[allow(warnings, clippy::all, unconditional_panic)]
mod generated {
    use crate::{Numbers, Strided, Thread, mix};
    use cuda_device::sync_threads;
    include!(concat!(env!("OUT_DIR"), "/accesses.rs"));
}

use harness::{Gpu, blocks, words};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

const BLOCK: usize = 4;
const THREADS: usize = 2 * BLOCK;
/// The most elements of a slice.
const LONGEST: usize = 256;
/// How many arguments are tried for each function.
const TRIES: u64 = 24;

/// `n` is small and `s` is a stride; the others may be anything.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    a: usize,
    b: u32,
    c: i32,
    n: usize,
    s: usize,
}

/// What a function is given. `z` is the thread's own.
pub struct Thread<'a> {
    i: usize,
    x: &'a [u32],
    y: &'a [u8],
    z: &'a mut [u32],
    on_device: bool,
    numbers: Numbers,
}

/// An iterator of a user's own: the next number, the step and the end.
pub struct Strided(usize, usize, usize);

impl Iterator for Strided {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let next = self.0;
        (next < self.2).then(|| (self.0 += self.1, next).1)
    }
}

pub fn mix(hash: u32, value: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(value)
}

#[cuda_host::cuda_module]
mod kernels {
    use super::{LONGEST, Numbers, Thread};
    use cuda_device::{index_1d, kernel};

    /// Each thread has a row of `rows`, which ends in its result.
    #[kernel]
    pub fn run<F: Fn(Thread) -> u32>(
        f: F,
        x: &[u32],
        y: &[u8],
        rows: &mut [u32],
        numbers: Numbers,
    ) {
        let i = index_1d().get();
        let (z, result) = rows[i * (LONGEST + 1)..][..=LONGEST].split_at_mut(LONGEST);
        result[0] = f(Thread { i, x, y, z: &mut z[..y.len()], on_device: true, numbers });
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    numbers: Numbers,
    /// Of `x`, and of `y` and `z`.
    lengths: [usize; 2],
}

impl Case {
    fn new(seed: u64) -> Self {
        const EDGES: [u64; 6] = [u64::MAX, !1, 1 << 31, u32::MAX as u64, 1 << 32, 1 << 63];
        let words = words(seed, 15);
        let [a, b, c, n, s] = std::array::from_fn(|i| words[3 * i + 1] >> 16);
        let any = |word: u64| *EDGES.get(word as usize % 48).unwrap_or(&((word >> 8) % 7));
        let (a, b, c, s) = (any(a) as usize, any(b) as u32, any(c) as i32, any(s) as usize);
        Self { numbers: Numbers { a, b, c, n: n as usize % 11, s }, lengths: [LONGEST; 2] }
    }

    fn slices(&self) -> (Vec<u32>, Vec<u8>) {
        let word = |i: usize| (i as u32 + 1).wrapping_mul(0x9e37_79b9);
        let [x, y] = self.lengths;
        ((0..x).map(word).collect(), (0..y).map(|i| (word(i) >> 28) as u8).collect())
    }

    /// Each thread's row, or the text of its panic.
    fn on_host(&self, f: &dyn Fn(Thread) -> u32) -> Vec<Result<Vec<u32>, String>> {
        let ((x, y), numbers) = (self.slices(), self.numbers);
        let run = |i| {
            let mut row = vec![0; LONGEST + 1];
            row[LONGEST] =
                f(Thread { i, x: &x, y: &y, z: &mut row[..y.len()], on_device: false, numbers });
            row
        };
        let caught = |i| {
            PANIC.set(Some(String::new()));
            (catch_unwind(AssertUnwindSafe(|| run(i))), PANIC.take().unwrap())
        };
        (0..THREADS).map(caught).map(|(result, text)| result.map_err(|_| text)).collect()
    }

    fn fits(&self, f: &dyn Fn(Thread) -> u32) -> bool {
        self.on_host(f).iter().all(Result::is_ok)
    }

    /// This case, or if it fits, two whose slice number `which` is just long enough and too short.
    fn narrowed(self, which: usize, f: &dyn Fn(Thread) -> u32) -> Vec<Self> {
        let (mut short, mut long) = (self, self);
        short.lengths[which] = 0;
        if !long.fits(f) || short.fits(f) {
            return vec![self];
        }
        while short.lengths[which] + 1 < long.lengths[which] {
            let mut middle = self;
            middle.lengths[which] = short.lengths[which].midpoint(long.lengths[which]);
            *if middle.fits(f) { &mut long } else { &mut short } = middle;
        }
        vec![long, short]
    }
}

thread_local! {
    /// While this is `Some`, a panic is expected, and leaves its text here.
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// In a child process: the seed of the function, and the number of its case that panics.
const CHILD: &str = "RANDOM_ACCESSES_CASE";

pub struct Report {
    gpu: Gpu,
    module: kernels::LoadedModule,
    /// How many cases that panic are run for each function.
    panics: usize,
    compared: [usize; 2],
    differences: Vec<String>,
}

impl Report {
    fn compare(&mut self, seed: u64, f: impl Fn(Thread) -> u32 + Copy) {
        self.compare_cases(seed, &f, &|report, case| {
            let (gpu, (x, y)) = (&report.gpu, case.slices());
            let (x, y, mut rows) =
                (gpu.upload(&x), gpu.upload(&y), gpu.zeros(THREADS * (LONGEST + 1)));
            let config = blocks((THREADS / BLOCK) as u32, BLOCK as u32);
            // SAFETY: each thread has its own row.
            unsafe { report.module.run(&gpu.stream, config, f, &x, &y, &mut rows, case.numbers) }
                .and_then(|()| rows.to_host_vec(&gpu.stream))
                .map_err(|error| error.to_string())
        });
    }

    fn compare_cases(&mut self, seed: u64, f: &dyn Fn(Thread) -> u32, launch: &Launch) {
        let child = std::env::var(CHILD).ok();
        if child.as_ref().is_some_and(|child| !child.starts_with(&format!("{seed},"))) {
            return;
        }
        let cases =
            (0..TRIES).flat_map(|i| Case::new(seed * TRIES + i).narrowed(i as usize % 4 / 3, f));
        let (fitting, mut failing): (Vec<_>, Vec<_>) = cases.partition(|case| case.fits(f));
        // The first as it comes, and then those that only just fail.
        failing.get_mut(1..).unwrap_or_default().sort_by_key(|case| case.lengths == [LONGEST; 2]);
        failing.truncate(self.panics);
        if let Some(child) = child {
            let case = failing[child.split_once(',').unwrap().1.parse::<usize>().unwrap()];
            return check_panic(&launch(self, case).unwrap_err(), &case.on_host(f));
        }
        for case in fitting {
            self.compared[0] += 1;
            let wanted: Vec<_> = case.on_host(f).into_iter().flat_map(Result::unwrap).collect();
            match launch(self, case) {
                Ok(got) if got == wanted => {}
                Ok(_) => self.differences.push(format!("f{seed}: {case:?}")),
                Err(error) => panic!("f{seed}: {case:?}: {error}"),
            }
        }
        for (number, case) in failing.iter().enumerate() {
            self.compared[1] += 1;
            let mut command = std::process::Command::new(std::env::current_exe().unwrap());
            let output = command.env(CHILD, format!("{seed},{number}")).output().unwrap();
            if !output.status.success() {
                let text = String::from_utf8_lossy(&output.stdout);
                self.differences.push(format!("f{seed}: {case:?}: {text}"));
            }
        }
    }
}

type Launch<'a> = dyn Fn(&Report, Case) -> Result<Vec<u32>, String> + 'a;

/// Any thread that panics may be the one that reports.
fn check_panic(error: &str, on_host: &[Result<Vec<u32>, String>]) {
    let is_of = |(i, result): (usize, &Result<_, String>)| {
        let place = format!("in block ({}, 0, 0), thread ({}, 0, 0)", i / BLOCK, i % BLOCK);
        result
            .as_ref()
            .is_err_and(|text| error.starts_with(&format!("kernel 'run' {text}\n{place}")))
    };
    let texts = Vec::from_iter(on_host.iter().map(|result| result.as_ref().err()));
    assert!(on_host.iter().enumerate().any(is_of), "{error}\nis none of {texts:#?}");
}

#[test]
fn random_accesses_agree_with_the_host() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| match PANIC.take() {
        Some(_) => PANIC.set(Some(info.to_string().replacen(":\n", ": ", 1))),
        None => usual(info),
    }));
    let gpu = Gpu::new();
    let module = kernels::load(&gpu.context).unwrap();
    let panics = std::env::var("RANDOM_PANICS").map_or(4, |count| count.parse().unwrap());
    let mut report = Report { gpu, module, panics, compared: [0; 2], differences: vec![] };
    generated::compare_all(&mut report);
    let [fitting, failing] = report.compared;
    println!("compared {fitting} launches that end, and {failing} that panic");
    assert!(fitting > 0 || std::env::var(CHILD).is_ok());
    assert!(report.differences.is_empty(), "these differ:\n{}", report.differences.join("\n"));
}
