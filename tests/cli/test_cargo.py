"""What users have besides Rutile: their own files and runners, and tools that prune `target`."""

import json
import os
import shutil

SUM = "= [11.0, 22.0, 33.0]"


def test_own_files_are_kept(project):
    ptx = project.folder / f"{project.name}.ptx"
    project.rutile("build")
    ours = ptx.read_text()
    project.write("scratch/CACHEDIR.TAG", (project.target / "CACHEDIR.TAG").read_text())
    # Written by hand, tuned from ours, and made by another compiler that is built on LLVM.
    for theirs in "// mine", ours + "// tuned\n", ours.split("\n", 1)[1]:
        ptx.write_text(theirs)
        assert f"kept `{ptx}`" in project.rutile("run").stderr
        project.rutile("clean", CARGO_TARGET_DIR="scratch")
        assert ptx.read_text() == theirs
    ptx.write_text(ours)
    project.replace("src/main.rs", "a[i] + b[i]", "a[i] - b[i]")
    assert "warning" not in project.rutile("build").stderr and "sub." in ptx.read_text()

    export = ["export", project.target / "debug" / project.name, "--name=k", "--out-dir=out"]
    project.write("out/k.hpp", "// mine")
    assert "would replace `out/k.hpp`" in project.rutile(*export, check=False).stderr
    assert [path.read_text() for path in (project.folder / "out").iterdir()] == ["// mine"]
    project.rutile(*export, "--force")
    before = (project.folder / "out/k.rutile").read_bytes()
    project.replace("src/main.rs", "a[i] - b[i]", "a[i] + b[i]")
    project.rutile("pipeline", "--out=out", "--stage=ptx")
    project.rutile(*export)
    assert (project.folder / "out/k.rutile").read_bytes() != before
    [stage] = (project.folder / "out" / project.name).iterdir()
    stage.write_text("// my notes")
    errors = project.rutile("pipeline", "--out=out", "--stage=ptx", check=False).stderr
    assert "would replace" in errors and stage.read_text() == "// my notes"

    for name in "Cargo.toml", "src/main.rs":
        errors = project.rutile("run", "--record-tiles", name, check=False).stderr
        assert f"`{name}` holds something other than `[[tiles]]` rows" in errors


def test_own_runners_are_used(project):
    triple = project.run("rustc", "--print", "host-tuple").stdout.strip()
    variable = f"CARGO_TARGET_{triple.upper().replace('-', '_')}_RUNNER"
    for name in "bin/say", "cuda/bin/ncu":
        project.write(name, '#!/bin/sh\necho "<$1>"; shift; exec "$@"\n')
        (project.folder / name).chmod(0o755)
    config = (project.folder / ".cargo/config.toml").read_text()
    ptx = project.folder / f"{project.name}.ptx"

    def runner(key, value):
        return f"target.{json.dumps(key)}.runner = {json.dumps(value)}\n"

    unix, windows = runner("cfg(unix)", "bin/say unix"), runner("cfg(windows)", "bin/say no")
    listed = runner(triple, ["bin/say", "a 100% list"])
    project.write(".cargo/more.toml", runner(triple, "bin/say more"))
    for text, flags, variables, said in [
        (windows, [], {}, ""),
        (unix + windows, [], {}, "<unix>\n"),
        (unix + listed, [], {}, "<a 100% list>\n"),
        (listed, [], {variable: "./bin/say variable"}, "<variable>\n"),
        (unix, ["--config", runner("cfg(unix)", "bin/say flag").strip()], {}, "<flag>\n"),
        (unix, ["--config", listed.strip()], {}, "<a 100% list>\n"),
        (runner("cfg(all(unix, mine))", ["bin/say", "cfg"]), [], {}, ""),
        (unix, ["--config", ".cargo/more.toml"], {}, "<more>\n"),
    ]:
        project.write(".cargo/config.toml", text + config)
        ptx.unlink(missing_ok=True)
        output = project.rutile("run", *flags, **variables).stdout
        assert output.startswith(said + "[1, 2, 3]") and SUM in output and ptx.exists()

    # A tool goes between the runner and the program.
    profile = ["profile", "--profile=dev", "--tool-arg=a b"]
    output = project.rutile(*profile, RUTILE_CUDA_HOME=str(project.folder / "cuda")).stdout
    assert output.startswith("<unix>\n<a b>\n") and SUM in output


def test_a_pruned_target_folder_is_mended(project):
    project.replace("Cargo.toml", "[dependencies]", '[dependencies]\npruned.path = "pruned"')
    project.write("pruned/Cargo.toml", '[package]\nname = "pruned"\nedition = "2024"\n')
    project.write("pruned/src/lib.rs", "pub fn add(a: f32, b: f32) -> f32 { a + b }")
    project.replace("src/main.rs", "a[i] + b[i]", "pruned::add(a[i], b[i])")
    project.rutile("build")
    folders = project.target.glob("debug/**/*.rutile")
    # Swatinem/rust-cache keeps what is named after a package, up to its last hyphen.
    [folder] = [path for path in folders if path.name.rsplit("-", 1)[0] == "pruned"]
    for lost in "*.bc", "*.rmeta", "*.inputs", None:
        next(folder.glob(lost)).unlink() if lost else shutil.rmtree(folder)
        result = project.rutile("run")
        assert SUM in result.stdout and "Compiling pruned" in result.stderr
    assert "Compiling" not in project.rutile("build").stderr

    # Cargo cannot see this kind of damage.
    inputs = next(folder.glob("*.inputs"))
    dates = inputs.stat()
    inputs.write_text("")
    os.utime(inputs, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    (project.folder / "src/main.rs").touch()
    errors = project.rutile("build", check=False).stderr
    shutil.rmtree(folder)
    assert "missing or damaged; run `cargo clean`" in errors
