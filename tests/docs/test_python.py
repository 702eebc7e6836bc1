"""Runs the manual's Python blocks, each where what it imports is installed.

They run on the simulator, with PyTorch's tensors on the CPU and Triton in its interpreter. With
RUTILE_DEVICE=gpu, those that import a framework run on the GPU. CuPy always does.
"""

import ast
import os
import sys
from importlib.util import find_spec

import pytest
from pages import ROOT, each
from workspace import BUILD, SOURCES, WORK, run, written_in

ON_GPU = os.environ.get("RUTILE_DEVICE") == "gpu"
FRAMEWORKS = ["cupy", "triton", "torch"]


def imports_of(block):
    return {
        (getattr(node, "module", None) or alias.name).partition(".")[0]
        for node in ast.walk(ast.parse(block.code, str(block)))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    }


def framework_of(block):
    """The first that it imports, so a block of Triton's does not count as PyTorch's too."""
    return next((name for name in FRAMEWORKS if name in imports_of(block)), None)


def blocks_for(framework):
    return [block for block in written_in("python") if framework_of(block) == framework]


def needs(*names):
    missing = [name for name in names if not find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def python_package(sources):
    site = WORK / "site-packages"
    run(
        *(sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-deps"),
        *("--upgrade", "--target", site, f"--config-settings=build-dir={WORK / 'wheel'}", ROOT),
        cwd=ROOT,
        Rutile_ROOT=str(BUILD),
        CMAKE_CXX_COMPILER_LAUNCHER="ccache",
    )
    return site


def run_script(code, folder, cwd=SOURCES, **variables):
    # Triton reads a kernel's source from its file.
    (folder / "block.py").write_text(code)
    run(sys.executable, folder / "block.py", cwd=cwd, **variables)


def run_with_tensors(block, folder, **variables):
    if ON_GPU:
        run_script(block.code, folder, RUTILE_DEVICE="gpu", **variables)
    else:
        code = block.code.replace('device="cuda"', 'device="cpu"')
        run_script(code, folder, RUTILE_SIM_CHECK="all", TRITON_INTERPRET="1", **variables)


@each(blocks_for(None))
def test_numpy(block, python_package, tmp_path):
    run_script(block.code, tmp_path, PYTHONPATH=str(python_package), RUTILE_SIM_CHECK="all")


@needs("torch")
@each(blocks_for("torch"))
def test_torch(block, python_package, tmp_path):
    run_with_tensors(block, tmp_path, PYTHONPATH=str(python_package))


@needs("torch", "triton")
@each(blocks_for("triton"))
def test_triton(block, tmp_path):
    run_with_tensors(block, tmp_path, cwd=tmp_path)


@needs("cupy")
@each(blocks_for("cupy"))
def test_cupy(block, sources, tmp_path):
    import cupy

    arch = f"--arch=sm_{cupy.cuda.Device().compute_capability}"
    run(
        "cargo", "rutile", "export", "-p", "my_kernels", arch, "--emit=cubin", "--out-dir", tmp_path
    )
    run_script(block.code, tmp_path, cwd=tmp_path)
