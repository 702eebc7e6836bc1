"""Each test gets a simulator of its own in a child process, since options are read once."""

import ctypes
import os
import signal
import sys
import traceback
from dataclasses import dataclass

import pytest
from harness.cuda import Driver, simulator_path

SCRIPT_FAILED = 99

for setting in ("RUTILE_DEVICE", "RUTILE_SIM_CHECK", "RUTILE_SIM_SEED"):
    os.environ.pop(setting, None)


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def simulate(capfd):
    """Runs `script(cuda)`, whose assertions must hold, and says how its process ended."""

    def run(script, device="sim", check="", seed=""):
        capfd.readouterr()
        if (child := os.fork()) == 0:
            status = 0
            try:
                signal.alarm(60)
                os.environ.update(RUTILE_DEVICE=device, RUTILE_SIM_CHECK=check)
                os.environ.update(RUTILE_SIM_SEED=str(seed))
                script(Driver(simulator_path()))
            except BaseException:
                traceback.print_exc()
                status = SCRIPT_FAILED
            sys.stdout.flush()
            sys.stderr.flush()
            # C's exit, which runs the simulator's handler and none of pytest's.
            ctypes.CDLL(None).exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        outcome = Outcome(status, *capfd.readouterr())
        assert status in (0, 1) and "Traceback" not in outcome.stderr, outcome.stderr
        return outcome

    return run
