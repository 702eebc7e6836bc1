"""Projects made by `cargo rutile new`, outside the checkout."""

import json
import re
import shutil
import sys

SUM = "= [11.0, 22.0, 33.0]"


def images(project):
    """An image that is made again is a new file."""
    return {
        path.name: path.stat().st_ino for path in project.target.glob("debug/**/rutile/cache/*/*")
    }


def test_new_works_with_both_tools(project):
    assert SUM in project.rutile("run").stdout
    assert "1 passed" in project.rutile("test").stdout
    assert SUM in project.run("cargo", "run").stdout
    assert "1 passed" in project.run("cargo", "test").stdout
    assert "warning" not in project.run("cargo", "clippy", "--all-targets").stderr


def test_a_program_needs_no_cxx_library(project):
    project.rutile("build")
    libraries = project.run("ldd", project.target / "debug" / project.name).stdout
    assert not re.search("stdc|cuda|LLVM|rutile", libraries)


def test_only_kernel_edits_build_kernels(project):
    project.rutile("run")
    before = images(project)
    project.replace("src/main.rs", "const BLOCK", "// A new line moves every kernel.\nconst BLOCK")
    project.replace("src/main.rs", '"[1, 2, 3] +', '"The sum of [1, 2, 3] +')
    assert "The sum of" in project.rutile("run").stdout
    assert images(project) == before
    project.replace("src/main.rs", "a[i] + b[i]", "a[i] * b[i]")
    assert "[10.0, 40.0, 90.0]" in project.rutile("run").stdout
    assert len(images(project)) == len(before) + 1
    assert "Compiling" not in project.rutile("run").stderr


def test_a_panic_names_the_line_where_it_is_now(project):
    project.replace("src/main.rs", "b[i];", "b[i + 1];")
    for _ in range(2):
        line = (project.folder / "src/main.rs").read_text().split("b[i + 1]")[0].count("\n") + 1
        message = "index out of bounds: the len is 3 but the index is 3"
        report = f"kernel 'add' panicked at src/main.rs:{line}:27: {message}"
        assert report in project.rutile("run", check=False).stderr
        project.replace("src/main.rs", "const BLOCK", "\nconst BLOCK")


def test_settings_rebuild_the_kernels(project):
    project.replace("src/main.rs", "a[i] + b[i]", "a[i] * a[i] + b[i]")
    fused = project.rutile("inspect", "--arch", "sm_80", "--fmad").stdout
    assert ".target sm_80" in fused and "fma.rn.f32" in fused and ".loc\t" not in fused
    assert "kernel add(a, b, sum)" in fused
    exact = project.rutile("inspect", "--arch=75", "--lineinfo").stdout
    assert ".version 7.0\n.target sm_75\n" in exact and "mul.rn.f32" in exact
    assert "fma." not in exact
    assert ".loc\t" in exact and "main.rs" in exact
    assert project.rutile("inspect", project.target / "debug" / project.name).stdout == exact


def test_ptx_is_loaded_by_name(project):
    load = (
        f'unsafe {{ kernels::from_module(context.load_module_from_file("{project.name}.ptx")?)? }}'
    )
    project.replace("src/main.rs", "kernels::load(&context)?", load)
    assert SUM in project.rutile("run").stdout
    (project.folder / f"{project.name}.ptx").unlink()
    manifest, project.folder = project.folder / "Cargo.toml", project.folder.parent
    assert SUM in project.rutile("run", "--manifest-path", manifest).stdout


def test_release_with_lto_and_a_registry_crate(project):
    project.replace(
        "Cargo.toml",
        "[dependencies]",
        '[profile.dev.package.half]\nopt-level = 1\n[dependencies]\nhalf = "2"',
    )
    project.replace(
        "Cargo.toml",
        "[workspace]",
        '[workspace]\n[profile.release]\nlto = "fat"\npanic = "abort"\nopt-level = 1',
    )
    project.replace(
        "src/main.rs", "a[i] + b[i]", "half::bf16::from_f32(a[i] + 0.001).to_f32() + b[i]"
    )
    assert SUM in project.rutile("run", "--release").stdout


def test_python_loads_a_cdylib_from_anywhere(project, tmp_path):
    source = (project.folder / "src/main.rs").read_text().split("fn main()")[0]
    (project.folder / "src/main.rs").unlink()
    export = """#[unsafe(no_mangle)]
    extern "C" fn sum() -> i32 { add_on_gpu(&[2.0], &[40.0]).unwrap()[0] as i32 }"""
    project.write("src/lib.rs", source + export)
    project.replace(
        "Cargo.toml", "[dependencies]", '[lib]\ncrate-type = ["cdylib", "rlib"]\n[dependencies]'
    )
    project.rutile("build")
    library = shutil.copy(project.target / "debug" / f"lib{project.name}.so", tmp_path)
    project.folder = tmp_path.parent
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).sum())"
    assert project.run(sys.executable, "-c", script, library).stdout == "42\n"


def test_a_build_without_the_wrapper_says_so(project):
    shutil.rmtree(project.folder / ".cargo")
    errors = project.run("cargo", "run", check=False).stderr
    assert re.search("warning: .*cargo rutile build", errors)
    assert "built without Rutile's rustc wrapper; build it with `cargo rutile build`" in errors
    # Nothing of that build is taken for one with the wrapper.
    assert SUM in project.rutile("run").stdout


def test_each_installation_keeps_its_own_artifacts(project, checkout):
    project.write("Cargo.toml", '[package]\nname = "bare"\nedition = "2024"\n')
    project.write("src/main.rs", 'fn main() { print!(env!("BUILT_BY")) }')
    project.write(
        "build.rs",
        """fn main() {
            println!("cargo::rerun-if-changed=build.rs");
            println!("cargo::rustc-env=BUILT_BY={}", std::env::var("RUSTC_WRAPPER").unwrap());
        }""",
    )
    for fresh in (False, True):
        for prefix in (project.prefix, checkout.prefix):
            tools = (prefix / "bin").resolve()
            done = project.run(tools / "cargo-rutile", "run", CARGO_TARGET_DIR="target")
            assert done.stdout == str(tools / "rutile-rustc")
            assert ("Compiling" not in done.stderr) == fresh


def test_errors_reach_editors(project):
    project.replace("src/main.rs", "a[i] + b[i]", "std::process::id() as f32 + a[i] + b[i]")
    lines = project.rutile("build", "--message-format=json", check=False).stdout.splitlines()
    [error] = [m["message"] for m in map(json.loads, lines) if m["reason"] == "compiler-message"]
    assert error["message"] == "`std::process::id` cannot run on a GPU"
    assert "needs the operating system, through `getpid`" in error["rendered"]
    assert (error["spans"][0]["file_name"], error["spans"][0]["line_start"]) == ("src/main.rs", 22)
    assert "reached from kernel `add`" in error["rendered"]
