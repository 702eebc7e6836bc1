#!/usr/bin/env python3
"""Runs the instruction corpus and programs on a GPU and on the simulator, and compares them.

With no programs named, every package in examples/ is built and compared. The exit status is 1 if
anything differs.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import zipfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from corpus import all_cases, recording
from corpus.case import Case
from harness.cuda import Driver, simulator_path
from harness.runner import Result, run_cases

ROOT = Path(__file__).resolve().parent.parent.parent
JOBS = min(len(os.sched_getaffinity(0)), 8)


def describe(cuda: Driver) -> bytes:
    """The GPU and its driver."""
    version = cuda.get("cuDriverGetVersion")
    return f"{cuda.name()}, driver for CUDA {version // 1000}.{version % 1000 // 10}".encode()


SOURCE = Case("source", describe)


def save(path: Path, results: Mapping[str, Result]) -> None:
    """Keeps the GPU's whole results, to study them on a machine without one."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, result in results.items():
            archive.writestr(name + " (failed)" * isinstance(result, str), result)


def restore(path: Path) -> dict[str, Result]:
    """The inverse of `save`."""
    results: dict[str, Result] = {}
    with zipfile.ZipFile(path) as archive:
        for entry in archive.namelist():
            name, data = entry.removesuffix(" (failed)"), archive.read(entry)
            results[name] = data if name == entry else data.decode()
    return results


def compare_corpus(cases: Sequence[Case], gpu: Mapping[str, Result]) -> int:
    """Prints and counts the cases that differ."""
    simulated, failures = run_cases(cases, simulator_path(), {}, JOBS), 0
    for case in cases:
        ours, theirs = simulated[case.name], gpu.get(case.name, "it was not run")
        if isinstance(ours, str) or isinstance(theirs, str):
            problem: str | None = f"GPU: {theirs}" if isinstance(theirs, str) else f"sim: {ours!s}"
        else:
            problem = case.mismatch(ours, theirs)
        if problem:
            failures += 1
            print(f"DIFFERS {case.name}: {problem}")
    print(f"{len(cases) - failures} of {len(cases)} cases agree")
    return failures


def build_examples() -> list[Path]:
    """Builds examples/ with the cargo-rutile that belongs to the simulator."""
    tool = simulator_path().resolve().parent.parent.parent / "bin/cargo-rutile"
    command = [str(tool), "rutile", "build", "--message-format=json"]
    command += [f"--package={folder.name}" for folder in (ROOT / "examples").glob("*/")]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    messages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return sorted(Path(message["executable"]) for message in messages if message.get("executable"))


def compare_program(program: Path, gpu_name: str) -> bool:
    """Whether the program succeeds and prints the same on both, bar the device's name."""
    outcomes = {}
    for device in ("gpu", "sim"):
        environment = os.environ | {"RUTILE_DEVICE": device}
        environment["RUTILE_LIB_DIR"] = str(simulator_path().parent)
        done = subprocess.run([program.resolve()], env=environment, capture_output=True, text=True)
        printed = re.sub(r"Rutile simulator \(.*?\)", gpu_name, done.stdout)
        # Threads print in any order.
        outcomes[device] = (done.returncode, sorted(printed.splitlines()), done.stderr)
    agree = outcomes["gpu"][:2] == outcomes["sim"][:2] and outcomes["gpu"][0] == 0
    if not agree:
        print(f"DIFFERS {program.name}:\n  GPU: {outcomes['gpu']}\n  sim: {outcomes['sim']}")
    return agree


def main() -> int:
    """The command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="built programs to compare")
    parser.add_argument("--only", choices=["corpus", "programs"], help="compare just this")
    parser.add_argument("--record", action="store_true", help="replace the results that CI uses")
    parser.add_argument("--save", type=Path, metavar="ZIP", help="keep the GPU's whole results")
    parser.add_argument("--replay", type=Path, metavar="ZIP", help="use such results as the GPU")
    options = parser.parse_args()
    gpu = restore(options.replay) if options.replay else run_cases([SOURCE], "libcuda.so.1", {}, 1)
    source, failures = gpu[SOURCE.name], 0
    if isinstance(source, str):
        sys.exit(f"error: this needs a GPU, or --replay: {source}")
    if options.only != "programs":
        cases = all_cases()
        if not options.replay:
            gpu |= run_cases(cases, "libcuda.so.1", {"CUDA_CACHE_DISABLE": "1"}, JOBS)
        if options.save:
            save(options.save, gpu)
        failures += compare_corpus(cases, gpu)
        if options.record:
            results = {name: result for name, result in gpu.items() if isinstance(result, bytes)}
            if missing := [case.name for case in cases if case.name not in results]:
                sys.exit(f"error: nothing was recorded, since the GPU gave no result for {missing}")
            recording.write(source.decode(), cases, results)
    if options.only != "corpus":
        programs, name = options.programs or build_examples(), source.decode().split(",")[0]
        with ThreadPoolExecutor(JOBS) as pool:
            agreeing = sum(pool.map(lambda program: compare_program(program, name), programs))
        print(f"{agreeing} of {len(programs)} programs agree")
        failures += len(programs) - agreeing
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
