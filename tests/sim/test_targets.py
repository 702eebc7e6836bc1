"""For older targets and versions, the simulator refuses the instructions that ptxas refuses."""

import re
import subprocess

import pytest
from corpus import matrix, scalar, warp
from harness.cuda import CudaError, cuda_tool

#: The corpus's kernels without their header, and without registers that need a late version.
KERNELS = {
    case.name: case.run.ptx().split("\n", 3)[3].replace(".reg .b128 %q<4>;", "")
    for part in (scalar, warp, matrix)
    for case in part.cases()
    if "%q1" not in case.run.ptx()
}


def refused_by_ptxas(header, folder):
    """All go in one file, whose errors also spare ptxas from compiling it."""
    text, owners = header, [None] * (header.count("\n") + 1)
    for number, (name, kernel) in enumerate(KERNELS.items()):
        text += kernel.replace(".entry k(", f".entry k{number}(") + "\n"
        owners += [name] * (kernel.count("\n") + 1)
    (folder / "all.ptx").write_text(text)
    command = [cuda_tool("ptxas"), "-arch=sm_90", "all.ptx"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    return {owners[int(line)] for line in re.findall(r"line (\d+); error", log)}


@pytest.mark.parametrize(
    ("version", "sm"),
    [
        ("7.0", 70),
        ("8.7", 75),
        ("7.0", 80),
        ("8.7", 86),
        ("7.8", 89),
        ("8.7", 89),
        ("7.8", 90),
        ("8.0", 90),
    ],
)
def test_refuses_what_ptxas_refuses(simulate, tmp_path, version, sm):
    header = f".version {version}\n.target sm_{sm}\n.address_size 64\n"
    expected = refused_by_ptxas(header, tmp_path)
    assert 0 < len(expected) < len(KERNELS) / 2

    def script(cuda):
        refused = set()
        for name, kernel in KERNELS.items():
            try:
                cuda.call("cuModuleUnload", cuda.load(header + kernel))
            except CudaError:
                refused.add(name)
        assert refused == expected, (
            f"lax: {sorted(expected - refused)}, strict: {sorted(refused - expected)}"
        )

    simulate(script)
