//! Text that a kernel formats is the host's: in panics, in `println!` and in strings.

use crate::panics::{in_process, in_processes, panics_as_on_host};
use crate::{on_device, same_as_host, words};
use std::error::Error;
use std::fmt::{self, Write};
use std::hint::black_box;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    x: f32,
    y: i16,
}

#[derive(Debug)]
#[allow(dead_code)]
enum Fault<'a> {
    Outside { at: Point, limits: [u8; 2] },
    Named(&'a str, Option<char>),
}

/// Formats with floats, signed division and a string of its own.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (percent, third) = ((self.x * 100.0).round() as i32, self.y / 3);
        f.pad(&format!("{percent}% at {third:+}, {}", (-self.x.sqrt()).floor()))
    }
}

#[inline(never)]
fn checked(point: &Point) {
    assert!(point.y > 0, "{point:#?} is below");
}

#[allow(clippy::unnecessary_literal_unwrap)]
fn failing(which: usize, i: usize) -> u32 {
    let (point, word) = (Point { x: i as f32 / 7.0, y: -(i as i16) }, ["zéro", "a\t\"b\""][i % 2]);
    match which {
        0 => panic!("{word} {word:?} {:é^9} {:?}", 'ß', ('\n', i > 3)),
        1 => panic!("{i:>5}|{i:<#06x}|{i:b}|{:w$.p$}|{:?}", 1.0 / i as f64, i as f32, w = i, p = 3),
        2 => return word.parse().unwrap(),
        3 => Err(Fault::Outside { at: point, limits: [1, i as u8] }).expect("inside"),
        4 => black_box(Err(Fault::Named(word, None))).unwrap(),
        5 => assert_eq!(point, Point { x: 1e-9, y: 0 }, "in round {i}"),
        6 => assert_ne!([i; 3][..], vec![9; 3]),
        7 => panic!("{point:>30} {} {:e}", -(i as i128) << 100, i as f64 * 1e300),
        8 => checked(&point),
        9 => return "héllo"[..i - 7].len() as u32,
        10 => black_box(Err::<(), Box<dyn Error>>(word.parse::<u8>().unwrap_err().into())).unwrap(),
        11 => panic!("{0} {1} {0} {1} {0} {1} {0} {1} {0} {2:.40}", i, i + 1, 0.1 * i as f64),
        12 => std::panic::panic_any(i as u32),
        13 => std::panic::panic_any(&b"not a text at all"[..i]),
        14 => std::panic::panic_any(&"a text that is cut"[..i]),
        _ => {
            let cell = std::cell::RefCell::new(i);
            let _held = black_box(&cell).borrow();
            *cell.borrow_mut() = 1;
        }
    }
    0
}

#[test]
fn formatted_panics_read_like_the_hosts() {
    in_processes(16, |which| panics_as_on_host(move |i| failing(which, i)));
}

#[test]
fn a_message_calls_through_the_kernels_pointers() {
    struct Later<'a>(&'a dyn Fn(i16) -> Point, fn(f32) -> f32, &'a dyn Error);
    impl fmt::Display for Later<'_> {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
            write!(f, "{} {:?}", self.1(self.0(4).x), self.2.source())
        }
    }
    in_processes(1, |_| {
        panics_as_on_host(|i| {
            let later = Later(&|y| Point { x: i as f32, y }, |x| x / 4.0, &fmt::Error);
            panic!("{}", black_box(later))
        })
    });
}

/// The optimiser moves stores behind checks, unless the message could show it.
#[test]
fn a_message_sees_the_stores_before_it() {
    in_processes(1, |_| {
        panics_as_on_host(|i| {
            let mut storage = [0u32; 80];
            let values = black_box(&mut storage[..]);
            values[i] = 1;
            values[i + 1] = 2;
            assert!(i < 9, "{values:?}");
            values[i + 2]
        })
    });
}

#[test]
fn a_message_that_cannot_be_finished_breaks_off() {
    struct Endless(usize);
    #[allow(clippy::recursive_format_impl)]
    impl fmt::Display for Endless {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
            match self.0 {
                0 => (0..).try_for_each(|_| f.write_str("0123456789")),
                1 => write!(f, "{self}"),
                _ => write!(f, "{}", std::process::id()),
            }
        }
    }
    in_processes(3, |which| {
        let error = crate::panics::failure(move |i| panic!("so {} far", Endless(which + i - 9)));
        let message = error.split_once(": ").unwrap().1.lines().next().unwrap();
        let whole = format!("so {}", "0123456789".repeat(400));
        assert_eq!(message, format!("{}...", &whole[..if which == 0 { 3069 } else { 3 }]));
    });
}

#[test]
fn a_message_goes_on_after_a_zero_byte() {
    in_processes(2, |which| {
        let error = match which {
            0 => crate::panics::failure(|i| panic!("a\0b {i}")),
            _ => crate::panics::failure(|i| panic!("a{}b {i}", char::from(i as u8 - 9))),
        };
        assert!(error.contains(": ab 9\nin block"), "{error}");
    });
}

fn line(i: u32) -> String {
    format!("<{i:3} {:#x} {:?} 100%s é{}>", i * 9, Some(i), "-".repeat(i as usize))
}

#[test]
fn each_thread_prints_whole_lines() {
    let Some(output) = in_process(0, |_| {
        on_device(32, &Vec::from_iter(0..40u32), |i| (println!("{}", line(i)), i).1);
        on_device(1, &[1200], |i| (eprintln!("{}", line(i)), i).1);
    }) else {
        return;
    };
    let mut lines = Vec::from_iter(output.lines().filter_map(|l| Some(&l[l.find('<')?..])));
    lines.sort_by_key(|line| line.len());
    assert_eq!(lines, Vec::from_iter((0..40).chain([1200]).map(line)));
}

#[test]
fn strings_are_formatted_and_parsed() {
    same_as_host(&words(1, 8), |word| {
        let mut text = (word as i64).to_string();
        let parsed: i64 = text.parse().unwrap();
        write!(text, " {word:é>#20x}").unwrap();
        let mut bytes = [0; 64];
        bytes[..text.len()].copy_from_slice(text.to_ascii_uppercase().as_bytes());
        (parsed, bytes)
    });
}
