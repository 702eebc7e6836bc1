"""The simulator's speed and memory. It needs no GPU.

No other program runs this PTX on a CPU, so each row is set against the project's target.
"""

import os
import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROUNDS = 3
TARGET_RATE = 300.0
TARGET_SLOWDOWN = 20.0


@dataclass
class Run:
    """What one process did."""

    #: Millions of thread-instructions for each second of CPU time that its kernels took.
    rate: float
    peak_mib: float


def measure(program: Path, workload: str, size: int, check: str, threads: int = 1) -> Run:
    """Runs a workload, which checks its own result."""
    settings = {"RUTILE_DEVICE": f"sim:threads={threads},stats", "RUTILE_SIM_CHECK": check}
    command = [str(program), workload, str(size)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    pattern = r"VmHWM:\s*(\d+) kB.* (\d+) thread-instructions, (\d+) microseconds"
    found = re.search(pattern, done.stderr, re.S)
    if done.returncode != 0 or not found:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
    return Run(int(found[2]) / int(found[3]), int(found[1]) / 1024)


def run(folder: Path) -> list[dict[str, object]]:
    """The rows."""
    program = folder / "bench-sim"

    def row(name: str, ours: float, peer: float, peer_name: str, unit: str) -> dict[str, object]:
        ratio = ours / peer if unit == "Minstr/s" else peer / ours
        values = {"ours": ours, "peer": peer, "peer_name": peer_name, "unit": unit, "ratio": ratio}
        return {"suite": "sim", "name": name} | values

    def rate(check: str, threads: int = 1) -> float:
        runs = (measure(program, "sgemm", 384, check, threads) for _ in range(ROUNDS))
        return statistics.median(run.rate for run in runs)

    plain, cores = rate(""), len(os.sched_getaffinity(0))
    rows = [
        row("SGEMM on one core", plain, TARGET_RATE, "target", "Minstr/s"),
        row(f"SGEMM, each of {cores} cores", rate("", cores), TARGET_RATE, "target", "Minstr/s"),
        row("SGEMM, slowdown by all checkers", plain / rate("all"), TARGET_SLOWDOWN, "target", "x"),
    ]
    for check, name in [("", "peak memory"), ("all", "peak memory with checkers")]:
        few, many = (measure(program, "grid", blocks, check).peak_mib for blocks in (100, 50_000))
        rows.append(row(f"{name}, 50,000 blocks", many, few, "100 blocks", "MiB"))
    return rows
