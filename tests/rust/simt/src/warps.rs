//! Warp operations, against what each lane should get.

use crate::{on_device, words};
use cuda_device::warp;
use std::fmt::Debug;

/// Checks lane `i`'s result of `f` against `expected(all lanes' values, i)`, in two warps.
#[track_caller]
fn check<U: cuda_core::DeviceCopy + Debug + PartialEq>(
    f: impl Fn(u64) -> U + Copy,
    expected: impl Fn(&[u64], usize) -> U,
) {
    let values = words(9, 64);
    for (i, got) in on_device(64, &values, f).into_iter().enumerate() {
        assert_eq!(got, expected(&values[i / 32 * 32..][..32], i % 32), "in thread {i}");
    }
}

fn lanes(values: &[u64], holds: impl Fn(u64) -> bool) -> u32 {
    values.iter().rev().fold(0, |mask, &value| mask << 1 | u32::from(holds(value)))
}

#[test]
fn shuffles_move_whole_values() {
    check(
        |x| {
            [
                warp::shuffle_u64(x, 37),
                warp::shuffle_xor_u64(x, 5),
                warp::shuffle_down_u64(x, 3),
                warp::shuffle_up_u64(x, 7),
            ]
        },
        |all, i| {
            [
                all[5],
                all[i ^ 5],
                *all.get(i + 3).unwrap_or(&all[i]),
                all[if i < 7 { i } else { i - 7 }],
            ]
        },
    );
    check(
        |x| {
            (
                warp::shuffle_xor(x as u32, 1),
                warp::shuffle_f32(x as f32, 2),
                warp::shuffle_xor_f64(x as f64, 16),
            )
        },
        |all, i| (all[i ^ 1] as u32, all[2] as f32, all[i ^ 16] as f64),
    );
}

#[test]
fn half_a_warp_can_shuffle() {
    check(
        |x| if warp::lane_id() < 16 { warp::shuffle_xor_u64_sync(0xffff, x, 8) } else { 0 },
        |all, i| if i < 16 { all[i ^ 8] } else { 0 },
    );
}

#[test]
fn votes_and_matches_see_every_lane() {
    check(
        |x| {
            let (odd, all) = (x % 2 == 1, u32::MAX);
            let (any, every) = (warp::any(odd).into(), warp::all(odd).into());
            let matches =
                (warp::match_any_sync(all, x as u32 % 4), warp::match_all_i64_sync(all, x));
            [
                warp::ballot(odd),
                warp::popc(odd),
                any,
                every,
                matches.0,
                matches.1,
                warp::match_all_sync(all, 7),
                warp::lanemask_lt(),
            ]
        },
        |all, i| {
            let odd = lanes(all, |x| x % 2 == 1);
            [
                odd,
                odd.count_ones(),
                1,
                0,
                lanes(all, |x| x % 4 == all[i] % 4),
                0,
                u32::MAX,
                (1 << i) - 1,
            ]
        },
    );
}

#[test]
fn reductions_give_every_lane_the_result() {
    let small = |x: u64| (x % 1000) as f32;
    check(
        move |x| {
            let partial =
                if warp::lane_id() < 21 { warp::reduce_sum_f32_partial(small(x), 21) } else { 0.0 };
            (warp::reduce_sum_f32(small(x)), warp::reduce_max_f64(x as f64), partial)
        },
        |all, i| {
            let sum = |count| all[..count].iter().copied().map(small).sum();
            (sum(32), *all.iter().max().unwrap() as f64, if i < 21 { sum(21) } else { 0.0 })
        },
    );
    check(
        |x| {
            (warp::redux_sync_add(u32::MAX, x as u32), warp::redux_sync_min_i32(u32::MAX, x as i32))
        },
        |all, _| {
            (
                all.iter().fold(0u32, |sum, &x| sum.wrapping_add(x as u32)),
                all.iter().map(|&x| x as i32).min().unwrap(),
            )
        },
    );
}
