"""What users install: the archive, and the crates from git. `./dev test-release` runs this.

It builds every crate twice from nothing, so it is not among the usual tests. It uses whichever
Rust comes first on PATH.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "docs"))
from pages import broken_links_of  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RUTILE_BUILD_DIR", ROOT / "build" / "release"))
TEMPLATES = {"": "= [11.0, 22.0, 33.0]", "--async": "= [0.75]", "--tile": "the last is 999.5"}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a release")
    run(ROOT / "scripts/package.sh", BUILD, folder / "rutile.tar")
    (folder / "unpacked").mkdir()
    run("tar", "-xf", "rutile.tar", "--strip-components=1", "-C", "unpacked", cwd=folder)
    yield folder
    shutil.rmtree(folder)


def test_the_archive_needs_no_llvm(folder):
    programs = [*folder.glob("unpacked/bin/*"), *folder.glob("unpacked/lib/rutile/*.so")]
    assert len(programs) >= 6
    for program in programs:
        libraries = run("ldd", program).stdout
        assert not any(name in libraries for name in ("LLVM", "MLIR", "cuda", str(BUILD)))
    assert not [path for path in (folder / "unpacked").rglob("*") if path.is_symlink()]


def test_the_links_of_the_archives_docs_resolve(folder):
    pages = list(folder.glob("unpacked/share/doc/rutile/**/*.md"))
    assert pages
    assert [(page.name, link) for page in pages for link in broken_links_of(page)] == []


@pytest.mark.parametrize("template", TEMPLATES)
@pytest.mark.parametrize("source", [[], ["--git", ROOT]], ids=["archive", "git"])
def test_new_and_run(folder, source, template):
    name = f"project{len(source)}{template}"
    environment = os.environ | {
        "PATH": f"{folder / 'unpacked/bin'}{os.pathsep}{os.environ['PATH']}",
        "CARGO_TARGET_DIR": str(folder / "target"),
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }
    run("cargo", "rutile", "new", name, *template.split(), *source, cwd=folder, env=environment)
    for command in ["cargo", "rutile", "run"], ["cargo", "run"]:
        result = run(*command, cwd=folder / name, env=environment)
        assert TEMPLATES[template] in result.stdout and "warning" not in result.stderr
