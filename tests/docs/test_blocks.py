"""Builds the code blocks of README.md and docs/*.md, and runs those that the simulator can.

workspace.py says which file each block becomes. Python and shell blocks have tests of their own.
"""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest
from pages import MANUAL, ROOT, each, has_bare_code
from workspace import (
    BLOCKS,
    BUILD,
    PROGRAMS,
    SNIPPETS,
    SOURCES,
    WORK,
    module_of,
    run,
    written_in,
)

sys.path.insert(0, str(ROOT / "tests" / "sim"))
from harness.cuda import cuda_tool  # noqa: E402


@pytest.fixture(scope="session")
def executables(sources):
    """The program that each source file is the root of, or for a file in `tests`, its harness."""
    build = ["cargo", "rutile", "build", "--workspace", "--bins", "--examples", "--test", "*"]
    output = run(*build, "--arch=sm_90a", "--message-format=json-render-diagnostics")
    return {
        Path(message["target"]["src_path"]).relative_to(SOURCES): message["executable"]
        for message in map(json.loads, output.splitlines())
        if message.get("executable")
    }


@pytest.fixture(scope="session")
def cpp_project(sources):
    """The build folder of the one CMake project, which holds the exported header too."""
    (lists,) = written_in("cmake")
    folder = WORK / "cmake"
    run("cmake", "-GNinja", "-S", lists.file.parent, "-B", folder, f"-DRutile_ROOT={BUILD}")
    run("cmake", "--build", folder)
    return folder


def test_every_block_is_of_a_kind_that_is_checked():
    checked = {"rust", "cpp", "cuda", "cmake", "python", "toml", "sh", "console"}
    # `text` is what a program prints.
    assert [str(block) for block in BLOCKS if block.language not in {*checked, "text"}] == []
    assert [page.name for page in MANUAL if has_bare_code(page)] == []
    # A tile kernel is compiled only when it is launched.
    unlaunched = [b for b in SNIPPETS if "cutile::entry" in b.code and b not in PROGRAMS]
    assert [str(block) for block in unlaunched] == []


def assert_has_kernels_of(block, built):
    listing = run("cargo", "rutile", "inspect", "--summary", built)
    for kernel in re.findall(r"#\[(?:kernel|cutile::entry).*?fn (\w+)", block.code, re.DOTALL):
        assert re.search(rf"\b{kernel}\b", listing), f"{kernel} has no device code"


@each(SNIPPETS)
def test_rust_snippet(block, executables, tmp_path):
    program = executables[Path("manual/src/main.rs")]
    if block in PROGRAMS:
        run(program, module_of(block), RUTILE_SIM_CHECK="all", RUTILE_CACHE_DIR=str(tmp_path))
    else:
        assert_has_kernels_of(block, program)


@each([block for block in written_in("rust") if block.file])
def test_rust_file(block, executables, tmp_path):
    if block.file.name == "lib.rs":
        project = block.file.parts[0]
        run("cargo", "rutile", "export", "--emit=bundle", "--out-dir", tmp_path, "-p", project)
        assert_has_kernels_of(block, tmp_path / f"{project}.rutile")
    else:
        run(executables[block.file], RUTILE_SIM_CHECK="all")


@pytest.mark.parametrize(
    ("page", "template"),
    [("tutorial.md", "src/cli/templates/simt.rs"), ("tile.md", "examples/tile_add/src/main.rs")],
)
def test_the_first_example_is_what_new_writes(page, template):
    first = next(block for block in SNIPPETS if block.page.name == page)
    assert (ROOT / template).read_text().endswith(first.code)


@each(written_in("cpp"))
def test_cpp(block, cpp_project):
    if block.file:
        assert block.file.name in written_in("cmake")[0].code
        run(cpp_project / block.file.parts[0], RUTILE_SIM_CHECK="all")
    else:
        (header,) = cpp_project.glob("*.rutile/*.hpp")
        folders = [header.parent, BUILD / "include", Path(cuda_tool("nvcc")).parents[1] / "include"]
        flags = ["-std=c++20", "-fsyntax-only", *(f"-I{folder}" for folder in folders)]
        run("clang++", *flags, "-xc++", "-", stdin=block.code)


@each(written_in("cuda"))
def test_cuda(block, sources, tmp_path):
    if block.file:
        manifest = tomllib.loads((SOURCES / block.file.parts[0] / "Cargo.toml").read_text())
        # Its project's program has it built and run.
        assert str(Path(*block.file.parts[1:])) in manifest["package"]["metadata"]["rutile"]["link"]
    else:
        (tmp_path / "block.cu").write_text(block.code)
        run(cuda_tool("nvcc"), "-ptx", "block.cu", cwd=tmp_path)


@each(written_in("toml"))
def test_toml(block):
    assert tomllib.loads(block.code)
