//! Finds `librutile_runtime.a`. Nothing here fails, so `cargo check` works without it.

use std::env;
use std::path::{Path, PathBuf};

const ARCHIVE: &str = "librutile_runtime.a";

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn is_named(path: &Path, prefix: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

/// The `lib/rutile` folder that belongs to Rutile's rustc wrapper, if that is in use.
fn beside_wrapper() -> Option<PathBuf> {
    let wrapper = variable("RUSTC_WRAPPER").filter(|path| is_named(path, "rutile-rustc"))?;
    let wrapper = if wrapper.components().count() > 1 {
        wrapper
    } else {
        let path = env::var_os("PATH")?;
        env::split_paths(&path).map(|folder| folder.join(&wrapper)).find(|file| file.is_file())?
    };
    Some(wrapper.canonicalize().ok()?.parent()?.parent()?.join("lib/rutile"))
}

fn candidates() -> Vec<PathBuf> {
    let this_crate = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let above = |levels, path| this_crate.ancestors().nth(levels).map(|root| root.join(path));
    let installation = above(4, "lib/rutile");
    let checkout = above(2, "build/release/lib/rutile");
    [variable("RUTILE_LIB_DIR"), beside_wrapper(), installation, checkout]
        .into_iter()
        .flatten()
        .collect()
}

pub fn link() {
    let candidates = candidates();
    let Some(folder) = candidates.iter().find(|folder| folder.join(ARCHIVE).is_file()) else {
        println!(
            "cargo::warning={ARCHIVE} is in none of {candidates:?}, so linking will fail. Build with \
             `cargo rutile build`, or set RUTILE_LIB_DIR to an installation's lib/rutile."
        );
        // A missing file makes cargo look again at the next build.
        println!("cargo::rerun-if-changed={ARCHIVE}");
        println!("cargo::rustc-link-lib=static:-bundle=rutile_runtime");
        println!("cargo::rustc-env=RUTILE_RECORDED_LIB_DIR=");
        return;
    };
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.clone());
    println!("cargo::rerun-if-changed={}", folder.join(ARCHIVE).display());
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static=rutile_runtime");
    println!("cargo::rustc-env=RUTILE_RECORDED_LIB_DIR={}", folder.display());
}

pub fn warn_without_wrapper() {
    let wrapper = variable("RUSTC_WRAPPER").unwrap_or_default();
    let only_checks = is_named(&wrapper, "rust-analyzer") || env::var_os("CLIPPY_ARGS").is_some();
    if !is_named(&wrapper, "rutile-rustc") && !only_checks {
        println!(
            "cargo::warning=kernels will not be compiled, because this build does not go through \
             Rutile's rustc wrapper. Use `cargo rutile build`, or set `build.rustc-wrapper = \
             \"rutile-rustc\"` in .cargo/config.toml."
        );
    }
}
