"""Runs cases in worker processes, so that one that fails or hangs takes no other with it."""

import multiprocessing
import os
import signal
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from corpus.case import Case

from .cuda import CudaError, Driver

#: A case's output, or why it has none.
Result = bytes | str
SECONDS_PER_CASE = 30


def work(
    library: str | Path, environment: Mapping[str, str], cases: Sequence[Case], pipe: Connection
) -> None:
    """Sends each result, and ends at the first error."""
    os.environ.update(environment)
    try:
        cuda = Driver(library)
        for case in cases:
            signal.alarm(SECONDS_PER_CASE)
            pipe.send(case.run(cuda))
    except (CudaError, OSError) as error:
        pipe.send(str(error))


def run_cases(
    cases: Sequence[Case], library: str | Path, environment: Mapping[str, str], jobs: int
) -> dict[str, Result]:
    """The result of each case. This process must not have loaded a driver."""
    shared = [case for case in cases if not case.alone]
    batches = [[case] for case in cases if case.alone] + [shared[i::jobs] for i in range(jobs)]
    running: dict[Connection, tuple[BaseProcess, list[Case]]] = {}
    results: dict[str, Result] = {}
    context = multiprocessing.get_context("fork")
    while (batches := [batch for batch in batches if batch]) or running:
        while batches and len(running) < jobs:
            receiver, sender = context.Pipe(duplex=False)
            batch = batches.pop()
            started = context.Process(target=work, args=(library, environment, batch, sender))
            started.start()
            sender.close()
            running[receiver] = (started, batch)
        ready = wait(list(running))
        for pipe in [pipe for pipe in running if pipe in ready]:
            process, batch = running[pipe]
            try:
                result: Result = pipe.recv()
            except EOFError:
                process.join()
                result = f"the process ended with status {process.exitcode}"
            results[batch.pop(0).name] = result
            if isinstance(result, str) or not batch:
                process.join()
                batches.append(running.pop(pipe)[1])
    return results
