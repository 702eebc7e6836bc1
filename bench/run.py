#!/usr/bin/env python3
"""Runs the benchmark suites of an unpacked archive, prints a table and writes the rows as JSON."""

import argparse
import importlib.util
import json
import os
import statistics
import sys
import traceback
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
Row = dict[str, Any]

# Units of the rows that time the host, which a suite's mean leaves out.
HOST_UNITS = {"us", "ms"}


def run_suite(name: str) -> list[Row]:
    spec = importlib.util.spec_from_file_location(name, HERE / name / "suite.py")
    assert spec and spec.loader
    suite = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(HERE / name))
    try:
        spec.loader.exec_module(suite)
        return list(suite.run(HERE / name))
    finally:
        sys.path.pop(0)


def print_table(name: str, rows: list[Row]) -> None:
    width = max(len(row["name"]) for row in rows)
    print(f"\n{name:{width}} {'Rutile':>10} {'peer':>10} {'':10} {'ratio':>6}")
    for row in rows:
        print(
            f"{row['name']:{width}} {row['ours']:10.2f} {row['peer']:10.2f} {row['unit']:10}"
            f" {row['ratio']:6.3f}  {row['peer_name']}"
        )
    kernels = [row["ratio"] for row in rows if row["unit"] not in HOST_UNITS]
    if len(kernels) > 1:
        print(f"geometric mean of the kernels' ratios: {statistics.geometric_mean(kernels):.3f}")


def main() -> int:
    known = sorted(path.parent.name for path in HERE.glob("*/suite.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"default: {' '.join(known)}")
    parser.add_argument("--json", type=Path, default=Path("results.json"), metavar="FILE")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in known:
            parser.error(f"there is no suite `{name}`; choose from {', '.join(known)}")
    if not (HERE / "lib").exists():
        parser.error("run this from the archive that `./dev bench-pack` makes")

    os.environ["RUTILE_LIB_DIR"] = str(HERE / "lib")
    # A benchmark must not quietly fall back on the simulator.
    os.environ.setdefault("RUTILE_DEVICE", "gpu")
    rows: list[Row] = []
    failed = []
    for name in arguments.suites or known:
        try:
            found = run_suite(name)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        print_table(name, found)
        rows += found
    arguments.json.write_text(json.dumps(rows, indent=1) + "\n")
    if failed:
        print(f"\nfailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
