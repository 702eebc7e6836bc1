"""Whole kernels, as nvcc compiles them."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from harness.cuda import Driver, nvcc_ptx

from .asynchronous import tensor_map
from .case import Bound, Case, Launch
from .values import moderate, noise, operands

FOLDER = Path(__file__).resolve().parent.parent / "programs"
THREADS = 1024


@functools.cache
def compiled(name: str, *flags: str, arch: str = "sm_80") -> str:
    """The PTX of a file in programs/. ptxas is not allowed to fuse what nvcc has not."""
    return nvcc_ptx(FOLDER / name, f"-arch={arch}", "-fmad=false", *flags)


def algorithm(name: str, *flags: str) -> Launch:
    """A kernel of algorithms.cu."""
    ptx = functools.partial(compiled, "algorithms.cu", *flags)
    data = functools.partial(noise, "algorithms", 4 * THREADS)
    return Launch(ptx, data, 4 * THREADS, 8, 128, name, cooperative=name == "grid_sync")


def pipeline(name: str) -> Launch:
    """A kernel of pipeline.cu."""
    ptx = compiled("pipeline.cu", "-lineinfo", arch="compute_90a")
    data = functools.partial(moderate, "pipeline", "f16", 136 * 256)

    def third(cuda: Driver, source: int, _: int) -> bytes:
        return tensor_map(cuda, "f16", source, [128, 136], [32, 8], swizzle=2)

    return Launch(lambda: ptx, data, 4 * 128 * 8, 2, 160, name, third=third)


def cases() -> Iterator[Case]:
    """All of this file's. Their PTX is made here, before any worker starts."""
    for flag in ["-lineinfo", "-G"]:
        compiled("algorithms.cu", flag)
        for name in re.findall(r"^KERNEL\((\w+)\)", (FOLDER / "algorithms.cu").read_text(), re.M):
            yield Case(f"nvcc {flag} {name}", algorithm(name, flag))
    yield Case("nvcc pipeline", pipeline("correct"))
    compiled("maths.cu")
    for name in re.findall(r"^\w+ARY\((\w+)\)", (FOLDER / "maths.cu").read_text(), re.M):
        # They start from approximate instructions, so their last bits may differ.
        for suffix, bound in [
            ("f", Bound("f32", 2**-21, 2**-148)),
            ("", Bound("f64", 2**-51, 1e-323)),
        ]:
            data = functools.partial(operands, (bound.type, bound.type), 128)
            ptx = functools.partial(compiled, "maths.cu")
            launch = Launch(ptx, data, 8 * 128, 1, 128, f"k_{name}{suffix}")
            yield Case(f"nvcc {name}{suffix}", launch, bound)
