"""Suite `simt`: Rust kernels beside the same kernels under nvcc."""

import json
import subprocess
import tempfile
from pathlib import Path


def run(folder: Path) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        peers = Path(scratch) / "peers.cubin"
        nvcc = ["nvcc", "-O3", "-arch=native", "-cubin", "-o", str(peers)]
        subprocess.run([*nvcc, str(folder / "peers.cu")], check=True)
        output = subprocess.check_output([folder / "bench-simt", peers], text=True)
    return [json.loads(line) for line in output.splitlines()]
