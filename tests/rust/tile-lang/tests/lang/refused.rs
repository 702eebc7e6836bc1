//! The programs in `refused/` fail to build, with exactly the errors that their comments give.

use std::process::Command;

fn assert_refused(name: &str, source: &str) {
    let build = Command::new(env!("CARGO"))
        .args(["build", "--color=never", "--features=refused", "--bin", name])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let text = format!("\n{}", String::from_utf8_lossy(&build.stderr));
    let mut errors: Vec<&str> = text.split("\nerror").skip(1).collect();
    errors.retain(|error| !error.starts_with(": could not compile"));

    for (line, number) in source.lines().zip(1..).skip(1) {
        let Some((_, expected)) = line.split_once("//~ ") else { continue };
        let place = format!("refused/{name}.rs:{number}:");
        let found = errors.iter().position(|error| {
            let mut lines = error.lines();
            lines.next().unwrap().contains(expected) && lines.next().unwrap().contains(&place)
        });
        errors.remove(found.unwrap_or_else(|| panic!("no `{expected}` at {place} in {text}")));
    }
    assert!(errors.is_empty() && !build.status.success(), "unexpected: {errors:#?}");
}

#[test]
fn by_rustc() {
    assert_refused("by_rustc", include_str!("../../refused/by_rustc.rs"));
}

#[test]
fn by_rutile() {
    assert_refused("by_rutile", include_str!("../../refused/by_rutile.rs"));
}
