"""Makes one cargo workspace of the manual's code blocks, and runs commands in it.

A block whose first line is a comment with a path, such as `// blur/src/lib.rs`, is that file of the
project `blur`. A project's Cargo.toml is added to one that has all of Rutile's crates. Any other
Rust block becomes a module of the one program `manual`, which calls the block's `main` if it has
one. The workspace stays in the build folder, so a run rebuilds only what has changed.
"""

import json
import os
import subprocess
from pathlib import Path

from pages import MANUAL, ROOT, blocks_of

BUILD = Path(os.environ.get("RUTILE_BUILD_DIR", ROOT / "build" / "release"))
WORK = BUILD / "tests" / "manual"
SOURCES = WORK / "sources"
BLOCKS = [block for page in MANUAL for block in blocks_of(page)]
# CONTRIBUTING.md follows these through the compiler. As members, they share the built crates.
EXAMPLES = ["vecadd", "tile_add"]
ENVIRONMENT = os.environ | {
    "PATH": f"{BUILD / 'bin'}{os.pathsep}{os.environ['PATH']}",
    "CARGO_TARGET_DIR": str(WORK / "target"),
    "RUTILE_DEVICE": "sim",
}

WORKSPACE = """\
[workspace]
resolver = "3"
members = {members}

[profile.dev]
debug = false
"""
# A block may define a kernel without launching it, but must be free of any other warning.
PACKAGE = """\
[package]
name = "{name}"
edition = "2024"

[lints.rust]
warnings = "deny"
dead_code = "allow"

[dependencies]
cuda-async = {{ path = "{crates}/cuda-async" }}
cuda-core = {{ path = "{crates}/cuda-core" }}
cuda-device = {{ path = "{crates}/cuda-device" }}
cuda-host = {{ path = "{crates}/cuda-host", features = ["async"] }}
cutile = {{ path = "{crates}/cutile", features = ["experimental-tune"] }}
rutile-kernels = {{ path = "{crates}/rutile-kernels" }}

"""
RUN_MAIN = (
    "\npub fn run() -> std::process::ExitCode { std::process::Termination::report(main()) }\n"
)


def written_in(*languages):
    return [block for block in BLOCKS if block.language in languages]


def run(*command, cwd=SOURCES, stdin=None, **variables):
    result = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | variables, input=stdin, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr + result.stdout[-4000:]
    return result.stdout


def mirror(folder, files):
    """Leaves just these files in the folder. One that keeps its date is not built again."""
    files = {folder / path: text for path, text in files.items()}
    for old in folder.rglob("*"):
        if old.is_file() and old not in files:
            old.unlink()
    for path, text in files.items():
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


SNIPPETS = [block for block in written_in("rust") if not block.file]
PROGRAMS = [block for block in SNIPPETS if "fn main(" in block.code]


def module_of(block):
    """Named by its place on the page, not its line, so that editing the prose rebuilds nothing."""
    number = [other for other in SNIPPETS if other.page == block.page].index(block) + 1
    return f"{block.page.stem.lower().replace('-', '_')}_{number}"


def workspace_files():
    files = {block.file: block.code for block in BLOCKS if block.file}
    assert len(files) == sum(bool(block.file) for block in BLOCKS), "two blocks name one file"
    for block in SNIPPETS:
        files[Path(f"manual/src/{module_of(block)}.rs")] = block.code + RUN_MAIN * (
            block in PROGRAMS
        )
    files[Path("manual/src/main.rs")] = (
        "".join(f"mod {module_of(block)};\n" for block in SNIPPETS)
        + "fn main() -> std::process::ExitCode {\n"
        + "match std::env::args().nth(1).unwrap().as_str() {\n"
        + "".join(f'"{name}" => {name}::run(),\n' for name in map(module_of, PROGRAMS))
        + "_ => unreachable!() } }\n"
    )
    for name in EXAMPLES:
        main = Path(name, "src/main.rs")
        files[main] = (ROOT / "examples" / main).read_text()
    members = sorted({path.parts[0] for path in files if path.suffix == ".rs"})
    crates = json.dumps(str(ROOT / "crates"), ensure_ascii=False)[1:-1]
    for name in members:
        manifest = Path(name, "Cargo.toml")
        files[manifest] = PACKAGE.format(name=name, crates=crates) + files.get(manifest, "")
    files[Path("Cargo.toml")] = WORKSPACE.format(members=json.dumps(members))
    return files
