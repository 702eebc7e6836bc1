"""Memory-bound tile kernels against Triton and PyTorch, and what a launch costs.

Both compilers try the same tiles. Triton also tries each number of warps; Rutile picks its own.
Run as a program, this prints the time of every tile and number of warps, to tune that choice.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from ours import Library
from workloads import Runner, Tile, Workload, small, workloads

Row = dict[str, object]
Work = Callable[[], object]
WARPS = (1, 2, 4, 8, 16)
# Each holds the data of a few rows, up to 8 GiB of the GPU's memory.
COMPILERS = 6


def milliseconds(contenders: list[Work], rounds: int, launches: int) -> list[float]:
    """The median time of each, from batches that take turns."""
    batches = []
    for _ in range(rounds):
        for work in contenders:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            work()  # Keeps the GPU busy while the batch is enqueued.
            start.record()
            for _ in range(launches):
                work()
            end.record()
            batches.append((start, end))
    torch.cuda.synchronize()
    times = [start.elapsed_time(end) / launches for start, end in batches]
    return [statistics.median(times[i :: len(contenders)]) for i in range(len(contenders))]


def check(workload: Workload, work: Work) -> None:
    """Holds a kernel's output against PyTorch in float64."""
    workload.output.fill_(float("nan"))
    work()
    expected = workload.pytorch(*(tensor.double() for tensor in workload.inputs))
    relative = 2**-7 if workload.output.dtype == torch.bfloat16 else 1e-4
    allowed = relative * (expected.abs() + expected.abs().mean())
    if not ((workload.output - expected).abs() <= allowed).all():
        raise RuntimeError(f"{workload.name}: wrong values from {work}")


def choices(workload: Workload) -> list[tuple[Tile, int]]:
    """Tiles with numbers of warps that give a thread from 4 to 128 elements."""
    depth = 128 if workload.output.dim() == 3 else 1
    pairs = [(tile, warps) for tile in workload.tiles for warps in WARPS]
    return [((m, n), warps) for (m, n), warps in pairs if 4 <= m * n * depth / (32 * warps) <= 128]


def tuned(workload: Workload, runner: Runner, options: list[tuple[Tile, int]]) -> Work:
    candidates: list[Work] = [partial(runner, *option) for option in options]
    times = milliseconds(candidates, rounds=3, launches=3)
    best = candidates[times.index(min(times))]
    check(workload, best)
    return best


def row(name: str, ours: float, peer: float, peer_name: str, unit: str) -> Row:
    ratio = ours / peer if unit == "GB/s" else peer / ours
    figures = {"ours": ours, "peer": peer, "peer_name": peer_name, "unit": unit, "ratio": ratio}
    print(f"measured {name}: {ratio:.3f}", file=sys.stderr, flush=True)
    return {"suite": "tile-memory", "name": name, **figures}


def bandwidth(workload: Workload) -> Row:
    contenders: list[Work] = [
        tuned(workload, workload.ours, [(tile, 0) for tile in workload.tiles]),
        tuned(workload, workload.triton, choices(workload)),
        partial(workload.pytorch, *workload.inputs),
    ]
    ours, triton, pytorch = (
        workload.gigabytes() / (time / 1e3) for time in milliseconds(contenders, 15, 5)
    )
    peer, peer_name = max((triton, "Triton"), (pytorch, "PyTorch"))
    return row(workload.name, ours, peer, peer_name, "GB/s")


def time_first_launch(folder: Path, kernel: str, who: str) -> float:
    """Milliseconds until this process's first launch has ended; the context exists already."""
    workload = small(Library(folder), kernel)
    runner, warps = (workload.ours, 0) if who == "ours" else (workload.triton, 4)
    work = partial(runner, workload.tiles[0], warps)
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    check(workload, work)
    return elapsed * 1e3


def helper(*arguments: str, cache: Path | None = None) -> subprocess.Popen[str]:
    """This file in a new process, with caches of its own if `cache` is given."""
    settings = ("RUTILE_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH")
    environment = os.environ | {name: str(cache / name) for name in settings if cache}
    command = [sys.executable, __file__, *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)


def finish(process: subprocess.Popen[str]) -> str:
    output, _ = process.communicate()
    if process.returncode != 0:
        raise RuntimeError(f"{process.args!r} failed")
    return output


def first_launches(caches: Path) -> list[Row]:
    """Two new processes for each compiler: with its cache and the driver's empty, and then warm."""
    cases = [(kernel, state) for kernel in ("matmul", "softmax") for state in ("empty", "warm")]
    processes = [
        [helper("first", kernel, who, cache=caches / kernel / who) for who in ("ours", "triton")]
        for kernel, _ in cases
    ]
    for process in itertools.chain(*processes):
        assert process.stdout and process.stdout.readline() == "ready\n"
    return [
        row(f"first launch of {kernel}, {state} cache", ours, triton, "Triton", "ms")
        for (kernel, state), pair in zip(cases, processes, strict=True)
        for ours, triton in [map(float, map(finish, pair))]
    ]


def precompile(folder: Path, share: int) -> None:
    """Fills Triton's cache with a share of the variants, which one process would be slow to do."""
    turns = itertools.cycle(range(COMPILERS))
    for workload in workloads(Library(folder)):
        for option in choices(workload):
            if next(turns) == share:
                workload.triton(*option)
        torch.cuda.empty_cache()


def run(folder: Path) -> list[Row]:
    for process in [helper("precompile", str(share)) for share in range(COMPILERS)]:
        finish(process)
    library = Library(folder)
    rows = [bandwidth(workload) for workload in workloads(library)]
    rows.append(row("host cost of a launch", *library.launch_costs(), "cuLaunchKernel", "us"))
    with tempfile.TemporaryDirectory() as caches:
        return rows + first_launches(Path(caches))


def sweep(folder: Path) -> None:
    for workload in workloads(Library(folder)):
        options = [(tile, 0) for tile in workload.tiles] + choices(workload)
        times = milliseconds([partial(workload.ours, *option) for option in options], 3, 3)
        speeds = [round(workload.gigabytes() / (time / 1e3)) for time in times]
        labels = [f"{m}x{n}/{warps or 'own'}" for (m, n), warps in options]
        print(workload.name, json.dumps(dict(zip(labels, speeds, strict=True))), flush=True)


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    match sys.argv[1:]:
        case ["first", kernel, who]:
            print("ready", flush=True)
            sys.stdin.read()
            print(time_first_launch(here, kernel, who))
        case ["precompile", share]:
            precompile(here, int(share))
        case _:
            sweep(here)
