"""Suite `runtime`: what the host side costs, beside the same work through the bare driver API."""

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path


def first_launch(program: Path) -> dict[str, object]:
    """Times the first tile launch of a process, with empty caches and then with warm ones."""
    times: list[list[float]] = [[], []]
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            caches = {"RUTILE_CACHE_DIR": scratch, "CUDA_CACHE_PATH": f"{scratch}/driver"}
            for series in times:
                output = subprocess.check_output([program, "first"], env=os.environ | caches)
                series.append(float(output))
    cold, warm = map(statistics.median, times)
    return {
        "suite": "runtime",
        "name": "first tile launch, warm cache",
        "ours": warm,
        "peer": cold,
        "peer_name": "the same with empty caches",
        "unit": "ms",
        "ratio": cold / warm,
    }


def run(folder: Path) -> list[dict[str, object]]:
    program = folder / "bench-runtime"
    rows = subprocess.check_output([program], text=True).splitlines()
    return [*map(json.loads, rows), first_launch(program)]
