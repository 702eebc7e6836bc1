//! The logic of `bench` and `tune`. No test here depends on which work is faster.

use crate::*;
use cutile::bench::{BenchOptions, do_bench_paired};
use cutile::error::tensor_error_result;
use cutile::tune::*;
use host_tests::{Turn, assert_refused, turn};
use std::cell::RefCell;
use std::time::Duration;

const THRICE: BenchOptions = BenchOptions {
    warmup: Duration::ZERO,
    rep: Duration::ZERO,
    min_reps: 3,
    max_reps: 9,
    clear_l2: false,
};

fn config(n: i64) -> Config {
    Config::new([("N", ParamValue::Int(n)), ("mode", ParamValue::Str("a,\"b".into()))])
}

#[test]
fn paired_work_takes_turns() {
    let Turn { a, .. } = &turn();
    let order = &RefCell::new(String::new());
    let arm = |name| {
        move |_: &_| {
            order.borrow_mut().push(name);
            Ok(())
        }
    };
    let (x, y) = do_bench_paired(a, &THRICE, arm('x'), arm('y')).unwrap();
    assert_eq!((x.reps(), y.reps(), order.take()), (3, 3, "xy".repeat(4)));
    let mut sorted = x.times_ms().to_vec();
    sorted.sort_by(f32::total_cmp);
    assert_eq!([x.min_ms(), x.median_ms(), x.quantile_ms(1.0)], sorted[..]);
}

#[test]
fn a_search_is_taken_up_from_its_log() {
    let Turn { a, .. } = &turn();
    let log = scratch("search").join("log");
    let search = || {
        let mut set_up = Vec::new();
        let tuner =
            Autotuner::new("test").configs((0..5).map(config).collect()).bench(THRICE).log(&log);
        let output = tuner.prune(|config| config.int("N") != Some(4)).run(a, |_, config| {
            set_up.extend(config.int("N"));
            if config.int("N") == Some(0) {
                tensor_error_result("too small")
            } else {
                Ok(|_: &_| Ok(()))
            }
        });
        (output.unwrap(), set_up)
    };
    let (output, set_up) = search();
    assert_eq!((&set_up[..4], set_up.len()), (&[0, 1, 2, 3][..], 6));
    assert_eq!(output.trials[0].state, TrialState::Invalid { reason: "too small".into() });
    assert!(set_up[4..].contains(&output.best.unwrap().int("N").unwrap()));

    let cut_short = std::fs::read_to_string(&log).unwrap();
    std::fs::write(&log, &cut_short[..cut_short.len() - 5]).unwrap();
    assert_eq!(search().1[..2], [0, 3]);
    assert_eq!(search().1.len(), 3);
}

#[test]
fn a_record_is_refused_for_other_code() {
    let path = scratch("record").join("record.json");
    let [kernel, source_hash, arch, tileiras_fingerprint] =
        ["k", "source", "sm_80", "one"].map(String::from);
    let space_hash = Some(space_hash(&[config(1)]));
    let here = Workspace { kernel, source_hash, arch, tileiras_fingerprint, space_hash };
    let mut record = Record::new(&here);
    let l2_key = Some("key".to_owned());
    record.insert(RecordEntry {
        bucket: "small".into(),
        config: config(1),
        median_ms: 0.1,
        samples: 3,
        l2_key,
    });
    record.save(&path).unwrap();

    let load =
        |workspace, key: &str| Record::load_verified(&path, &workspace, |_| Ok(Some(key.into())));
    assert_eq!(load(here.clone(), "key").unwrap(), (record, vec![]));
    assert_refused(load(here.clone(), "other"), &["small", "re-tune"]);
    assert_refused(
        load(Workspace { arch: "sm_90".into(), ..here.clone() }, "key"),
        &["sm_80", "sm_90"],
    );
    assert_eq!(
        load(Workspace { tileiras_fingerprint: "two".into(), ..here }, "other").unwrap().1.len(),
        1
    );
    std::fs::write(&path, "[]").unwrap();
    assert_refused(Record::load(&path), &["record.json", "schema"]);
}
