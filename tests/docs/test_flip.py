"""Follows CONTRIBUTING.md's recipe for a tile operation on copies of its six files.

The copies are compiled, but not linked or run.
"""

import re
import shutil

import pytest
from cxx import check_syntax, mlir_tblgen
from pages import ROOT, blocks_of
from workspace import WORK, mirror, run

STEPS = [b for b in blocks_of(ROOT / "CONTRIBUTING.md") if b.heading == "Adding a tile operation"]
END_OF_NAMESPACE = r"(?=\} // namespace rutile::tile\n\Z)"
# For each step, its file and the place in it.
PLACES = {
    "crates/cutile/src/core/tile.rs": r"\Z",
    "crates/cutile/src/core/abi.rs": r"\noperations! \{\n",
    "src/tile/entry/Abi.h": r"#define RUTILE_TILE_DIRECT_OPS\(X\)",
    "src/tile/dialect/TileOps.td": r"\Z",
    "src/tile/dialect/TileOps.cpp": END_OF_NAMESPACE,
    "src/tile/lower/Shapes.cpp": END_OF_NAMESPACE,
}


@pytest.fixture(scope="module")
def edited():
    """The text of each file after its step."""
    files = {}
    for step, (name, place) in zip(STEPS, PLACES.items(), strict=True):
        assert f"`{name}`" in step.lead, f"{step} is no longer for {name}"
        text = (ROOT / name).read_text()
        at = re.search(place, text).end()
        # The row of a macro may not end its line.
        code = f" {step.code.strip()}" if name.endswith(".h") else step.code
        files[name] = text[:at] + code + text[at:]
    return files


def test_the_rust_compiles(edited):
    crate, folder = ROOT / "crates/cutile", WORK / "flip-rust"
    files = {
        path.relative_to(crate): edited.get(str(path.relative_to(ROOT)), path.read_text())
        for path in crate.glob("src/**/*.rs")
    }
    manifest = (crate / "Cargo.toml").read_text().replace('path = "../', f'path = "{crate}/../')
    mirror(folder, files | {"Cargo.toml": manifest + "[workspace]\n[profile.dev]\ndebug = false\n"})
    shutil.copy(ROOT / "Cargo.lock", folder)
    run("cargo", "check", cwd=folder)


@pytest.fixture(scope="module")
def overlay(edited, tmp_path_factory):
    """A folder like `src`, with the edited files and what TableGen makes of the record."""
    files = {name[4:]: text for name, text in edited.items() if name.startswith("src/")}
    records = tmp_path_factory.mktemp("records")
    (records / "TileOps.td").write_text(files["tile/dialect/TileOps.td"])
    inputs = [f"-I{records}", "-Isrc/tile/dialect", "src/tile/dialect/HopperOps.td"]
    files["tile/dialect/TileOps.h.inc"] = mlir_tblgen("-gen-op-decls", *inputs)
    # Only this reads the `assemblyFormat`.
    mlir_tblgen("-gen-op-defs", *inputs)
    mirror(WORK / "flip-cxx", files)
    return WORK / "flip-cxx"


@pytest.mark.parametrize("name", ["tile/dialect/TileOps.cpp", "tile/lower/Shapes.cpp"])
def test_the_methods_compile(name, overlay):
    check_syntax(overlay / name, like=f"src/{name}", overlay=overlay)


def test_the_row_fits_the_record(overlay):
    """Raising expands each row into a call of the operation's builder."""
    name = "src/tile/raise/Tiles.cpp"
    check_syntax(ROOT / name, like=name, overlay=overlay)
