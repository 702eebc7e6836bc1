"""Building for many GPUs, and what the tool does around a build."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import ROOT, Project

HERE = Path(__file__).parent
SUM = "= [11.0, 22.0, 33.0]"
FLEET = "V100, 7.0, 470.42\nA100, 8.0, 535.54\nH100, 9.0, 580.65\n"


def program(project):
    return project.target / "debug" / project.name


def held(project):
    """The images in the program, such as `ptx sm_80 7.0`."""
    report = json.loads(project.rutile("inspect", "--json", program(project)).stdout)
    return [f"{i['kind']} {i['arch']} {i['ptx'] or ''}".strip() for i in report["images"]]


def script(project, name, text):
    project.write(name, f"#!/bin/sh\n{text}\n")
    (project.folder / name).chmod(0o755)
    return project.folder / name


def test_one_program_for_three_generations(project):
    shutil.copy(HERE / "generations.rs", project.folder / "src/main.rs")
    project.rutile("build", "--arch", "sm_70,sm_80,sm_90a")
    assert held(project) == [
        "ptx sm_70 7.0",
        "ptx sm_80 7.0",
        "cubin sm_80",
        "ptx sm_90a 8.0",
        "cubin sm_90a",
    ]

    def on(device):
        lines = project.run(program(project), RUTILE_DEVICE=f"sim:{device}").stdout.splitlines()
        return [re.sub(".*, which (needs \\w+),.*", r"\1", line.split(": ")[1]) for line in lines]

    assert on("sm_70,driver=470") == ["needs sm_90", "needs sm_80", "[496, 70, 0]"]
    assert on("sm_80,driver=535") == ["needs sm_90", "[64, 0, 0]", "[496, 80, 0]"]
    assert on("sm_90") == ["[1, 0, 0]", "[64, 0, 0]", "[496, 90, 1]"]
    assert on("sm_120") == on("sm_80,driver=535")

    project.write("fleet.csv", FLEET)
    report = json.loads(
        project.rutile("inspect", program(project), "--fleet=fleet.csv", "--json").stdout
    )
    assert [(m["loads"]["kind"], m["absent_kernels"]) for m in report["machines"]] == [
        ("ptx", ["ampere", "hopper"]),
        ("ptx", ["hopper"]),
        ("cubin", []),
    ]
    assert all(0 < kernel["registers"] < 32 for kernel in report["resources"])
    assert len({(k["kernel"].split("$")[0], k["arch"]) for k in report["resources"]}) == 5
    assert "REDUX" in project.rutile("inspect", program(project), "--sass", "--arch=80").stdout

    # Without a list, each kernel gets an image; a list that leaves one out is refused.
    project.run("cargo", "build")
    assert held(project) == ["ptx sm_70 7.0", "ptx sm_80 7.0", "ptx sm_90 8.0"]
    errors = project.rutile("build", "--arch", "sm_70,sm_80", check=False).stderr
    assert "`cluster_size` needs sm_90" in errors and "redux" not in errors
    errors = project.rutile("build", "--gpu", "h100", "--driver", "520", check=False).stderr
    assert "could load none of the images: its driver reads PTX up to 7.8" in errors


def test_a_toolkit_newer_than_the_driver(project):
    project.rutile("build", "--arch", "sm_80,sm_90a", "--materialize-cubin")
    old = project.run(program(project), RUTILE_DEVICE="sim:sm_80,driver=470", RUTILE_LOG_IMAGES="1")
    assert SUM in old.stdout and old.stderr == "rutile: loaded PTX 7.0 for sm_80\n"

    project.rutile("build", "--arch", "sm_80", "--ptx", "8.7")
    error = project.run(program(project), check=False, RUTILE_DEVICE="sim:sm_80,driver=470").stderr
    assert "driver has CUDA 11.4 and reads PTX up to 7.4" in error
    assert "holds PTX 8.7 for sm_80, a cubin for sm_80 from CUDA 13.0" in error
    refused = project.rutile("inspect", program(project), "--gpu=a100", "--driver=470", check=False)
    assert "A100 (8.0, driver 470) cannot be served" in refused.stderr


def test_flags_then_the_environment_then_the_manifest(project):
    project.write("machines/all.csv", "T4, 7.5, 535.54\n")
    project.replace(
        "Cargo.toml",
        "[workspace]",
        '[package.metadata.rutile]\nfleet = "machines/all.csv"\ngpus = 1\n'
        '[workspace.metadata.rutile]\narch = ["sm_70"]\nptx = 8.0\n[workspace]',
    )
    assert "`gpus` is not a key" in project.run("cargo", "build").stderr
    assert held(project) == ["ptx sm_75 8.0", "cubin sm_75"]
    project.write("machines/all.csv", "V100, 7.0, 535.54\n")
    project.rutile("build")
    assert held(project) == ["ptx sm_70 8.0"]
    assert "Compiling" not in project.run("cargo", "build").stderr

    project.rutile("build", CUDA_OXIDE_TARGET="sm_86", CUDA_OXIDE_DEVICE_ARCH="sm_89")
    assert held(project) == ["ptx sm_86 8.0", "cubin sm_86"]
    project.run("cargo", "build", CUDA_OXIDE_DEVICE_ARCH="sm_89")
    assert held(project)[0] == "ptx sm_89 8.0"
    project.rutile("build", "--gpu", "a100", "--ptx", "7.1", RUTILE_ARCH="sm_90", RUTILE_PTX="8.1")
    assert held(project) == ["ptx sm_80 7.1", "cubin sm_80"]

    for flags, cause in [
        (["--arch=sm_100"], "sm_100 needs PTX 8.6, but PTX 8.0 was asked for"),
        (["--gpu=p100"], "P100 (6.0) cannot be served: Pascal GPUs have no ordered atomics"),
        (["--materialize-cubin"], "makes no cubins for sm_70"),
    ]:
        assert cause in project.rutile("build", *flags, check=False).stderr


def test_unchecked_indexing_drops_the_checks(project):
    project.replace("src/main.rs", "b[i];", "b[i * 2];")
    assert "trap;" in project.rutile("inspect").stdout
    assert "trap;" not in project.rutile("inspect", "--unchecked-indexing").stdout


def test_pipeline_debug_profile_and_clean(project):
    stages = re.findall(
        "^==== .*: (.*) ====$", project.rutile("pipeline", "--arch=80").stdout, re.MULTILINE
    )
    assert stages[0] == "linked" and "optimised" in stages
    assert stages[-2:] == ["PTX for sm_80", "SASS for sm_80"]

    # Stand-ins for NVIDIA's tools, which show their arguments and start the program.
    for name in "cuda-gdb", "ncu":
        script(
            project, f"cuda/bin/{name}", 'printf "<%s>" "$@"; for last; do :; done; exec "$last"'
        )
    mocks = {"RUTILE_CUDA_HOME": str(project.folder / "cuda")}
    output = project.rutile("debug", "--tui", "--break", "add", **mocks).stdout
    assert output.startswith("<--tui>") and f"<break add><--args><{program(project)}>" in output
    output = project.rutile("profile", "--profile=dev", "--kernel", "a|b c", **mocks).stdout
    assert output.startswith("<--kernel-name><regex:a|b c>") and SUM in output
    assert ".loc\t" in (project.folder / f"{project.name}.ptx").read_text()

    project.write("examples/mine.rs", "")
    project.write("mine.ptx", "// Written by hand.")
    project.write("scratch/CACHEDIR.TAG", (project.target / "CACHEDIR.TAG").read_text())
    project.rutile("clean", CARGO_TARGET_DIR="scratch")
    assert [path.name for path in project.folder.glob("*.ptx")] == ["mine.ptx"]
    assert not (project.folder / "scratch").exists()


def test_doctests_a_staticlib_and_another_wrapper(project):
    source = (project.folder / "src/main.rs").read_text().split("fn main()")[0]
    (project.folder / "src/main.rs").unlink()
    doctests = "".join(
        f"/// ```{kind}\n/// {code}\n/// ```\n"
        for kind, code in [
            ("", f"assert_eq!({project.name}::sum(), 42);"),
            ("standalone_crate", f"assert_eq!({project.name}::sum(), 42);"),
            ("compile_fail", "#![feature(never_type)]"),
        ]
    )
    export = """#[unsafe(no_mangle)]
    pub extern "C" fn sum() -> i32 { add_on_gpu(&[2.0], &[40.0]).unwrap()[0] as i32 }"""
    project.write("src/lib.rs", source + doctests + export)
    project.replace(
        "Cargo.toml", "[dependencies]", '[lib]\ncrate-type = ["staticlib", "rlib"]\n[dependencies]'
    )
    other = script(project, "other wrapper", f'echo "$@" >>\'{project.folder}/log\'; exec "$@"')
    output = project.rutile("test", "--doc", RUSTC_WRAPPER=str(other)).stdout
    assert sum(map(int, re.findall(r"(\d+) passed", output))) == 3
    [line] = [
        line
        for line in (project.folder / "log").read_text().splitlines()
        if project.name in line.split("--edition")[0]
    ]
    assert "llvm-bc" not in line

    project.rutile("build")
    library = project.target / "debug" / f"lib{project.name}.a"
    assert "kernel add(" in project.rutile("inspect", "--summary", library).stdout
    project.write("main.c", "int sum(void); int main(void) { return sum() != 42; }")
    project.run("cc", "main.c", library, "-lm", "-o", "main")
    project.run("./main")

    # A second library would launch the first one's `add`.
    project.replace("Cargo.toml", "[lib]", '[lib]\nname = "second"')
    project.replace("src/lib.rs", "fn sum()", "fn second()")
    project.rutile("build")
    project.write("main.c", "int sum(void), second(void); int main(void) { sum(); second(); }")
    link = ["cc", "main.c", library, library.with_name("libsecond.a"), "-lm"]
    assert "only_one_staticlib_with_kernels" in project.run(*link, check=False).stderr


def test_a_ptxas_that_is_killed_is_not_taken_for_a_refusal(project):
    project.replace("src/main.rs", "a[i] + b[i]", "a[i] - b[i] * 0.5")
    script(project, "cuda/bin/ptxas", '[ "$1" = --version ] && echo release 13.0 || kill -KILL $$')
    error = project.rutile("build", check=False, RUTILE_CUDA_HOME=str(project.folder / "cuda"))
    assert re.search("ptxas was ended by signal 9 .* if memory ran out", error.stderr)


def test_builds_are_reproducible_in_parallel_and_after_an_interruption(project):
    """Three programs of a workspace have the same kernels, and so race for one cached image."""
    project.replace("src/main.rs", "a[i] + b[i]", "b[i] + a[i] * 1.0")
    project.replace("Cargo.toml", "[workspace]", '[workspace]\nmembers = ["a member"]')
    manifest = (project.folder / "Cargo.toml").read_text().split("[workspace]")[0]
    project.write("a member/Cargo.toml", manifest.replace(project.name, "member"))
    for copy in "a member/src/main.rs", "src/bin/twin.rs":
        project.write(copy, (project.folder / "src/main.rs").read_text())

    # This ptxas leaves half a file, and ends the compiler that started it.
    script(
        project,
        "cuda/bin/ptxas",
        '[ "$1" = --version ] && echo release 13.0 && exit\nfor last; do :; done\n'
        'echo half >"$last"; rm -r "$(dirname "$last")"; kill -KILL $PPID',
    )
    broken = {"RUTILE_CUDA_HOME": str(project.folder / "cuda")}
    assert "signal 9" in project.rutile("build", "-p", "member", check=False, **broken).stderr

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: project.rutile("build", "--workspace", "-j3"), range(2)))
    for name in project.name, "member", "twin":
        assert SUM in project.run(project.target / "debug" / name).stdout

    def bundle():
        subprocess.run(
            [
                "objcopy",
                "-Obinary",
                "-j.rutile_bundle",
                program(project),
                project.folder / "bundle",
            ],
            check=True,
        )
        return (project.folder / "bundle").read_bytes()

    first = bundle()
    moved = project.folder.with_name("somewhere else")
    project.folder = project.folder.rename(moved)
    caches = list(project.target.glob("debug/**/rutile/cache"))
    assert caches
    for cache in caches:
        shutil.rmtree(cache)
    (moved / "src/main.rs").touch()
    assert "Compiling" in project.rutile("build", "--bin", project.name).stderr
    assert bundle() == first and b".entry add(" in first


def test_crates_of_another_release(project):
    project.write(
        "old/Cargo.toml", '[package]\nname = "cutile"\nversion = "0.0.7"\nedition = "2024"'
    )
    project.write("old/src/lib.rs", "")
    project.replace("Cargo.toml", "[dependencies]", '[dependencies]\ncutile = { path = "old" }')
    errors = project.rutile("build", check=False).stderr
    assert re.search("`cutile` in .*old` has version 0.0.7, but this `cargo rutile` is", errors)


def test_listed_tile_kernels_need_no_compiler(outside, tmp_path):
    outside.rutile("new", "--tile", "ahead")
    project = Project(outside.folder / "ahead", outside.prefix, outside.target)
    project.name = "ahead"
    shutil.copy(ROOT / "Cargo.lock", project.folder)
    number = "std::env::args().nth({}).unwrap().parse::<usize>().unwrap()"
    project.replace("src/main.rs", "n = 1000", "n = " + number.format(1))
    project.replace("src/main.rs", "[256]", f"[{number.format(2)}]")
    stages = project.rutile("pipeline", "--", "64", "32", RUTILE_RECORD_TILES="tiles.toml").stdout
    assert re.search(r"==== add.*: specialisation ====\n(?s:.*)==== add.*: PTX ====\n", stages)
    assert "generics = [32]" in (project.folder / "tiles.toml").read_text()

    row = '[[package.metadata.rutile.tiles]]\nkernel = "add"\ngenerics = [256]\n'
    table = '[package.metadata.rutile]\narch = "sm_80"\ntiles-file = "tiles.toml"\n'
    project.replace("Cargo.toml", "[workspace]", table + row + "[workspace]")
    project.rutile("build")

    # With the compiler at hand, a listed kernel is still not compiled, and so not cached.
    project.run(
        program(project), "512", "256", RUTILE_DEVICE="sim:sm_80", RUTILE_CACHE_DIR=str(tmp_path)
    )
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]

    compiler = project.prefix / "lib/rutile/librutile_jit.so"
    hidden = compiler.rename(compiler.with_suffix(".hidden"))
    try:
        for device, n, piece in [
            (80, 512, 256),
            (80, 1008, 256),
            (80, 999, 256),
            (90, 512, 256),
            (80, 64, 32),
            (86, 7, 32),
        ]:
            done = project.run(
                program(project),
                str(n),
                str(piece),
                RUTILE_DEVICE=f"sim:sm_{device}",
                RUTILE_SIM_CHECK="all",
                RUTILE_CACHE_DIR=str(tmp_path),
            )
            assert f"the last is {n - 0.5}" in done.stdout
        error = project.run(
            program(project), "512", "128", check=False, RUTILE_CACHE_DIR=str(tmp_path)
        ).stderr
        assert "no precompiled kernel serves this launch" in error and "generics = [128]" in error
    finally:
        hidden.rename(compiler)

    project.replace("Cargo.toml", "[256]", '["f32", 256]')
    errors = project.rutile("build", check=False).stderr
    assert re.search(r"Cargo.toml:\d+: `generics` has 2 values, but needs 1", errors)
