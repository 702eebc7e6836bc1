"""Bad PTX, and posing as other GPUs and drivers."""

import ctypes
import os
import subprocess
import sys

import pytest
from corpus.case import kernel
from harness.cuda import CudaError, simulator_path

BODY_LINE = kernel("BODY").splitlines().index("BODY") + 1


def refusal(cuda, ptx):
    with pytest.raises(CudaError) as error:
        cuda.load(ptx)
    return error.value.code, error.value.log


def for_target(body, version, target):
    return kernel(body).replace("8.7", version).replace("sm_90a", target)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("frobnicate.u32 %r1;", "'frobnicate.u32': the simulator does not know this instruction"),
        ("add.sideways.u32 %r1, %r2, %r3;", "does not know '.sideways'"),
        ("add.u32 %r1, %r2;", "too few operands"),
        ("add.u32 %r1, %r2, %r3, %r4;", "too many operands"),
        ("add.u64 %d1, %r2, %d3;", "a register of 32 bits cannot hold 64"),
        ("add.u32 %r1, %r256, 1;", "'%r256' is not declared"),
        ("add.u32 %r1, %p1, 1;", "a predicate cannot stand here"),
        ("add.f32 %r1, %r2, 1;", "does not have the instruction's type"),
        ("bra NOWHERE;", "there is no label 'NOWHERE'"),
        ("{ INNER: } bra INNER;", "there is no label 'INNER'"),
        ("mov.u32 %r1, 99999999999999999999;", "a well-formed number"),
        ("mov.u32 %r1 %r2;", "expected ';', found '%r2'"),
        ("ld.global.v4.u32 {%r1, %r2}, [%in];", "must have 4 elements"),
        ("/* open", "this comment never ends"),
        ("mov.u32 %r1, é;", "PTX is ASCII text"),
        ("{" * 10_000, "at most 64 deep"),
        ("mov.u32 %r1, " + "(" * 10_000, "at most 64 deep"),
        (".local .b8 big[600000];", "at most 512 KiB of local memory"),
        (".shared .b8 huge[99999999999][99999];", "at most"),
    ],
    ids=lambda value: value[:30],
)
def test_malformed_ptx_gives_its_line(simulate, body, message):
    def script(cuda):
        code, log = refusal(cuda, kernel(body))
        assert code == 218 and log.startswith(f"PTX line {BODY_LINE}: ") and message in log, log

    assert simulate(script).stderr == ""


def test_every_truncation_is_refused_or_loads(simulate):
    ptx = kernel("L: ld.global.v2.u32 {%r1, %r2}, [%in+-8]; @!%p1 bra L;")

    def script(cuda):
        header = ptx.index(".visible")
        for length in range(len(ptx)):
            if length not in (header - 1, header):
                assert refusal(cuda, ptx[:length])[0] == 218

    simulate(script)


def test_without_a_log_the_error_is_printed(simulate):
    def script(cuda):
        module = ctypes.byref(ctypes.c_void_p())
        assert cuda.status("cuModuleLoadData", module, kernel("frobnicate;").encode()) == 218
        assert cuda.status("cuModuleLoadData", module, b"\x7fELF\x02\x01") == 209

    (line,) = simulate(script).stderr.splitlines()
    assert f"PTX line {BODY_LINE}: 'frobnicate'" in line


def test_poses_as_a_v100(simulate):
    def script(cuda):
        assert [cuda.get("cuDeviceGetAttribute", which, 0) for which in (75, 76, 97)] == [
            7,
            0,
            98304,
        ]
        function = cuda.kernel(cuda.load(for_target("", "7.0", "sm_70")))
        assert cuda.status("cuFuncSetAttribute", function, 8, 98305) == 1
        code, log = refusal(cuda, for_target("", "7.0", "sm_80"))
        assert code == 218 and "sm_80, which does not run on sm_70" in log
        for body in ["redux.sync.add.u32 %r1, %r2, -1;", "cp.async.wait_all;"]:
            code, log = refusal(cuda, for_target(body, "7.0", "sm_70"))
            assert code == 218 and "needs sm_80" in log

    simulate(script, device="sim:sm_70")


def test_poses_as_an_old_driver(simulate):
    def script(cuda):
        assert cuda.get("cuDriverGetVersion") == 11040
        cuda.load(for_target("", "7.4", "sm_80"))
        code, log = refusal(cuda, for_target("", "7.5", "sm_80"))
        assert code == 222 and "7.5" in log and "driver 470" in log
        assert (
            "needs PTX 7.6"
            in refusal(cuda, for_target("bmsk.wrap.b32 %r1, 1, 2;", "7.4", "sm_80"))[1]
        )

    simulate(script, device="sim:sm_80,driver=470")


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("RUTILE_DEVICE", "sim:sm_12", "sm_12"),
        ("RUTILE_DEVICE", "sim:fast", "unknown option 'fast'"),
        ("RUTILE_DEVICE", "sim:memory=lots", "memory="),
        ("RUTILE_DEVICE", "sim:devices=0", "from 1 to 16"),
        ("RUTILE_DEVICE", "sim:sm_90,driver=470", "driver=520 or later"),
        ("RUTILE_SIM_CHECK", "races", "unknown checker 'races'"),
        ("RUTILE_SIM_SEED", "-1", "RUTILE_SIM_SEED must be a whole number"),
    ],
)
def test_a_bad_setting_fails_initialisation(setting, value, message):
    code = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).cuInit(0))"
    command = [sys.executable, "-S", "-c", code, simulator_path()]
    done = subprocess.run(
        command, env=os.environ | {setting: value}, capture_output=True, text=True
    )
    assert done.returncode == 1 and message in done.stderr
