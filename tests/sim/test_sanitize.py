"""`cargo rutile sanitize` on the Rust kernels in tests/rust/sanitize."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness.cuda import simulator_path

PACKAGE = Path(__file__).resolve().parent.parent / "rust/sanitize"
KINDS = {
    "overrun": "out-of-bounds access",
    "misaligned": "misaligned access",
    "after_free": "use after free",
    "uninitialised": "read of uninitialised memory",
    "shared_race": "data race on shared memory",
    "global_race": "data race on global memory",
    "relaxed_flag": "data race on global memory",
    "divergent_barrier": "divergent barrier",
    "deadlock": "deadlock",
}


def sanitize(name):
    tool = simulator_path().resolve().parent.parent.parent / "bin/cargo-rutile"
    environment = os.environ | {"RUTILE_DEVICE": "sim"}
    # The other users of the target folder build without it, and a change rebuilds Rutile's crates.
    environment.pop("RUTILE_LIB_DIR", None)
    command = [tool, "sanitize", "-q", "--", name]
    return subprocess.run(command, cwd=PACKAGE, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("name", KINDS)
def test_a_report_names_the_rust_lines(name):
    done = sanitize(name)
    assert done.returncode == 1, done.stderr
    assert f"error: {KINDS[name]} in kernel '{name}" in done.stderr
    assert "RUTILE_SIM_SEED=" in done.stderr
    lines = enumerate((PACKAGE / "src/main.rs").read_text().splitlines(), 1)
    marked = [number for number, line in lines if line.endswith(f"// {name}")]
    assert marked
    for number in marked:
        assert re.search(rf"at \S*src/main.rs:{number}:", done.stderr), done.stderr


def test_a_report_names_a_static_as_the_source_does():
    assert "shared variable 'TILE'" in sanitize("shared_race").stderr


def test_a_correct_program_passes():
    done = sanitize("correct")
    assert (done.returncode, done.stdout) == (0, "Ok(42)\n"), done.stderr
    assert "error" not in done.stderr
