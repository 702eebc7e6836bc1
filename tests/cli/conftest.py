"""An installation that has been moved, and projects outside the checkout that use it."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RUTILE_BUILD_DIR", ROOT / "build" / "release"))


def pytest_configure(config):
    config.addinivalue_line("markers", "in_checkout: builds only in the checkout's target folder")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "checkout" in item.fixturenames and "outside" not in item.fixturenames:
            item.add_marker("in_checkout")


class Project:
    """A folder in which commands run with one installation of Rutile."""

    def __init__(self, folder, prefix, target):
        self.folder, self.prefix, self.target = folder, prefix, target

    def run(self, *command, check=True, **variables):
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("RUSTC_", "CARGO_T"))
        }
        environment |= {
            "PATH": f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "CARGO_TARGET_DIR": str(self.target),
            "CARGO_TERM_COLOR": "never",
            "CARGO_PROFILE_DEV_DEBUG": environment.get(
                "CARGO_PROFILE_DEV_DEBUG", "line-tables-only"
            ),
            "RUTILE_DEVICE": "sim",
            **variables,
        }
        result = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert (result.returncode == 0) == check, result.stdout + result.stderr
        return result

    def rutile(self, *arguments, **options):
        return self.run("cargo", "rutile", *arguments, **options)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new, 1))


@pytest.fixture(scope="session")
def checkout():
    return Project(ROOT, BUILD, ROOT / "target")


@pytest.fixture(scope="session")
def outside():
    """All is made anew but the target folder, so that dependencies are built only once."""
    folder = Path(tempfile.gettempdir()) / f"rutile with space {zlib.crc32(bytes(BUILD)):08x}"
    folder.mkdir(mode=0o700, exist_ok=True)
    assert folder.lstat().st_uid == os.getuid()
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    target = BUILD / "tests/target with space"
    for old in [*target.glob("**/rutile/cache"), *folder.iterdir()]:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True
    )
    (folder / "first").rename(folder / "moved here")
    yield Project(folder, folder / "moved here", target)
    os.close(lock)


@pytest.fixture
def project(outside, request):
    """A new project; all of them share one target folder."""
    name = "".join(c if c.isalnum() else "_" for c in request.node.name.removeprefix("test_"))
    outside.rutile("new", name)
    made = Project(outside.folder / name, outside.prefix, outside.target)
    made.name = name
    # The checkout's versions of the crates from the registry, which are already downloaded.
    shutil.copy(ROOT / "Cargo.lock", made.folder)
    return made
