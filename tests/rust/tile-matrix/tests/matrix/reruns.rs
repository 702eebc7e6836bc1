//! The other tests again in new processes: on other simulated GPUs, and through ptxas.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Runs some tests on the simulator with all its checkers, and gives the PTX that they compiled.
fn rerun(device: &str, filter: &[&str]) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(device.replace([':', '='], "_"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--skip", "reruns"])
        .args(filter)
        .envs([("RUTILE_DEVICE", device), ("RUTILE_SIM_CHECK", "all"), ("RUTILE_SIM_SEED", "1")])
        .envs([("RUTILE_JIT_TRACE", &folder), ("RUTILE_CACHE_DIR", &folder.join("cache"))])
        .output()
        .unwrap();
    let (out, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && !out.contains(" 0 passed"), "{out}\n{errors}");
    let keep_ptx = |path: PathBuf| {
        let trace = fs::read_to_string(&path).ok()?;
        fs::write(&path, trace.split_once("// After PTX\n")?.1).ok()?;
        Some(path)
    };
    fs::read_dir(folder).unwrap().filter_map(|entry| keep_ptx(entry.unwrap().path())).collect()
}

/// What ptxas says of a file. It is the one that `./dev` installs, or else the one on the path.
fn assemble(ptx: &Path, arch: &str) -> String {
    let dev = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../dev");
    let folder = Command::new(dev).args(["where", "cuda"]).output().unwrap().stdout;
    let ours = Path::new(str::from_utf8(&folder).unwrap().trim_end()).join("bin/ptxas");
    let mut ptxas = Command::new(if ours.exists() { ours } else { "ptxas".into() });
    ptxas.args(["-v", "-arch", arch, "-o"]).arg(ptx.with_extension("cubin")).arg(ptx);
    let output = ptxas.output().expect("ptxas is missing; run `./dev setup`");
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{report}");
    report
}

#[test]
fn as_sm_70() {
    rerun("sim:sm_70", &["everywhere"]);
}

#[test]
fn as_sm_80() {
    rerun("sim:sm_80", &["everywhere"]);
}

#[test]
fn as_blackwell_and_through_ptxas() {
    for arch in ["sm_100", "sm_120"] {
        let kernels = rerun(&format!("sim:{arch}"), &["ragged_everywhere", "decode_ignores"]);
        assert_eq!(kernels.len(), 4);
        for kernel in kernels {
            assert!(assemble(&kernel, arch).contains(&format!("for '{arch}'")));
        }
    }
}

/// With few multiprocessors, blocks take several positions, and pair up.
#[test]
fn as_a_small_hopper_and_at_full_speed_through_ptxas() {
    let mut large = 0;
    for kernel in rerun("sim:multiprocessors=2", &[]) {
        let ptx = fs::read_to_string(&kernel).unwrap();
        let starts_early = ptx.contains("griddepcontrol.wait");
        assert!(!(starts_early && ptx.contains("ld.global.nc")), "{kernel:?}");
        if ptx.contains("setmaxnreg") && (ptx.contains("m64n256") || ptx.contains("attention")) {
            let report = assemble(&kernel, "sm_90a");
            let before = report.split_once(" bytes spill stores").unwrap().0;
            let spilled: u32 = before.rsplit(' ').next().unwrap().parse().unwrap();
            // Attention keeps a few scalars in memory, outside its loop.
            let allowed = if ptx.contains("attention") { 160 } else { 0 };
            assert!(spilled <= allowed, "{kernel:?}: {report}");
            assert!(!report.contains("Performance Loss"), "{kernel:?}: {report}");
            large += 1;
        }
    }
    assert!(large >= 6, "only {large} kernels have large warpgroup products");
}
