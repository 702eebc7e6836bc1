"""Holds the code blocks of CONTRIBUTING.md, CHANGELOG.md and docs/internals to the compiler.

Most are excerpts of a compiled file, which the prose before the block must name. `check_of` gives
the others. test_flip.py follows the recipe for a tile operation.
"""

import re

import pytest
from cxx import check_syntax
from pages import FOR_CONTRIBUTORS, ROOT, blocks_of, each, has_bare_code
from test_flip import STEPS
from workspace import BUILD, WORK, mirror, run

BLOCKS = [block for page in FOR_CONTRIBUTORS for block in blocks_of(page)]
SUFFIXES = {"rust": (".rs",), "cpp": (".cpp", ".h", ".def"), "tablegen": (".td",), "llvm": (".ll",)}


def check_of(block):
    if block in STEPS:
        return "flip"
    if block.language == "cpp" and block.code.startswith('#include "tile/'):
        return "tile pass"
    if block.language in SUFFIXES:
        return "excerpt"
    if block.language == "sh" and re.match(r"\S*rutile-(tile-)?opt ", block.code):
        return "commands"
    # test_shell.py has the other commands, and `text` is a diagram.
    return block.language if block.language in ("mlir", "ptx", "sh", "console", "text") else None


def checked_as(check):
    return [block for block in BLOCKS if check_of(block) == check]


def occurs(excerpt, text):
    """Whether these are whole lines of the text, spacing aside. A line `...` stands for any."""

    def lines(code):
        return "".join(f"{' '.join(line.split())}\n" for line in code.splitlines())

    parts = re.split(r"^\.\.\.\n", lines(excerpt), flags=re.MULTILINE)
    assert "".join(parts).strip()
    return re.search("^" + r"(?:.*\n)*?".join(map(re.escape, parts)), lines(text), re.MULTILINE)


@pytest.fixture(scope="module")
def checkout(sources, tmp_path_factory):
    """A folder with what a reader has after `cargo rutile pipeline` on both examples."""
    folder = tmp_path_factory.mktemp("checkout")
    pipeline = ["cargo", "rutile", "pipeline", "-p"]
    run(*pipeline, "vecadd", "--arch", "sm_90", "--out", folder / "target/stages")
    run(*pipeline, "tile_add", "--out", folder / "stages")
    (folder / "build").mkdir()
    (folder / "build/test").symlink_to(BUILD)
    (folder / "tests").symlink_to(ROOT / "tests")
    (folder / "kernel.mlir").write_text(checked_as("mlir")[0].code)
    return folder


def test_every_block_is_of_a_kind_that_is_checked():
    assert [str(block) for block in checked_as(None)] == []
    assert [page.name for page in FOR_CONTRIBUTORS if has_bare_code(page)] == []


@each(checked_as("excerpt"))
def test_excerpt(block):
    named = re.findall(r"`((?:src|crates|examples|tests)/[^`]+)`", block.lead)
    files = [name for name in named if name.endswith(SUFFIXES[block.language])]
    assert files, "the prose before the block must name the file that it is from"
    assert occurs(block.code, (ROOT / files[-1]).read_text()), f"this is not in {files[-1]}"


@each(checked_as("tile pass"))
def test_tile_pass(block):
    folder = WORK / f"pass-{checked_as('tile pass').index(block)}"
    mirror(folder, {"Pass.cpp": block.code})
    check_syntax(folder / "Pass.cpp", like="src/tile/transform/Simplify.cpp")


@each(checked_as("mlir"))
def test_mlir(block):
    kernel, flag = block.code, "--emit=ptx"
    if block.code.startswith("tensor<"):
        # A layout is held against its shape only where an operation uses the type.
        element = re.match(r"tensor<(?:\d+x)*(\w+)", block.code)[1]
        splat = f"%t = tile.splat %x : {element} -> {block.code}"
        kernel = f"func.func @f(%x: {element}) {{ {splat} return }}"
        flag = "--simplify"
    assert run("rutile-tile-opt", flag, cwd=ROOT, stdin=kernel).strip()


@each(checked_as("ptx"))
def test_ptx(block, checkout):
    """It is from the file and the function that the prose names, but for registers' numbers."""
    file, function = re.search(r"`(\S+\.ptx)`[^`]*`(\S+)`[^`]*$", block.lead).groups()
    ptx = (checkout / "target/stages/vecadd" / file).read_text()
    body = ptx.partition(f".entry {function}(")[2].partition(".entry ")[0]
    assert occurs(*(re.sub(r"(%[a-z]+)\d+", r"\1", code) for code in (block.code, body))), body


@each(checked_as("commands"))
def test_commands(block, checkout):
    run("bash", "-ec", block.code, cwd=checkout)
