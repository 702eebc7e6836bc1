"""Each checker finds its planted bugs, names their lines, and is silent on their correct twins."""

import contextlib
import re

import pytest
from corpus.programs import FOLDER, compiled, pipeline
from harness.cuda import CudaError

SOURCE = (FOLDER / "bugs.cu").read_text()
SHARED_RACE, GLOBAL_RACE = "data race on shared memory", "data race on global memory"

# The kind of report, the checker that is needed for it, and the error that the program gets.
BUGS = {
    "global_overrun": ("out-of-bounds access", "", 700),
    "global_underrun": ("out-of-bounds access", "", 700),
    "shared_overrun": ("out-of-bounds access", "memory", 700),
    "misaligned": ("misaligned access", "", 716),
    "heap_use_after_free": ("use after free", "", 700),
    "double_free": ("double free", "", 719),
    "endless_recursion": ("stack overflow", "", 700),
    "uninitialised_global": ("read of uninitialised memory", "init", 0),
    "uninitialised_shared": ("read of uninitialised memory", "init", 0),
    "missing_barrier": (SHARED_RACE, "race", 0),
    "missing_second_barrier": (SHARED_RACE, "race", 0),
    "missing_syncwarp": (SHARED_RACE, "race", 0),
    "copy_not_awaited": (SHARED_RACE, "race", 0),
    "blocks_collide": (GLOBAL_RACE, "race", 0),
    "lost_update": (GLOBAL_RACE, "race", 0),
    "volatile_counter": (GLOBAL_RACE, "race", 0),
    "volatile_tile": (SHARED_RACE, "race", 0),
    "bytes_overlap": (GLOBAL_RACE, "race", 0),
    "atomic_and_plain": (GLOBAL_RACE, "race", 0),
    "narrow_atomics": (GLOBAL_RACE, "race", 0),
    "relaxed_flag": (GLOBAL_RACE, "race", 0),
    "release_alone": (GLOBAL_RACE, "race", 0),
    "narrow_flag": (GLOBAL_RACE, "race", 0),
    "skipped_barrier": ("divergent barrier", "sync", 0),
    "two_barriers": ("divergent barrier", "sync", 0),
    "lane_outside_mask": ("divergent warp instruction", "", 715),
    "crossed_barriers": ("deadlock", "", 702),
    "shuffle_against_barrier": ("deadlock", "", 702),
    "flag_never_set": ("deadlock", "", 702),
    "lock_never_released": ("deadlock", "", 702),
}
SPINS = {"flag_never_set", "lock_never_released"}


def script(name, code=0):
    ptx = compiled("bugs.cu", "-lineinfo")

    def run(cuda):
        buffers = [cuda.upload(bytes(512)), cuda.allocate(512)]
        cuda.launch(cuda.kernel(cuda.load(ptx), name), 2, 64, buffers)
        assert cuda.status("cuCtxSynchronize") == code

    return run


def marked_lines(name):
    lines = enumerate(SOURCE.splitlines(), 1)
    return [number for number, line in lines if re.search(rf"// .*\b{name}\b", line)]


@pytest.mark.parametrize("name", BUGS)
def test_finds_the_bug(simulate, name):
    kind, checker, code = BUGS[name]
    for seed in range(1 if name in SPINS else 5):
        outcome = simulate(script(name, code), check=checker or "memory", seed=seed)
        assert outcome.status == 1
        assert f"error: {kind} in kernel '{name}'" in outcome.stderr
        assert re.search(r"block \(\d, 0, 0\), thread \(\d+, 0, 0\)", outcome.stderr)
        assert f"RUTILE_SIM_SEED={seed}" in outcome.stderr
        assert marked_lines(name)
        for line in marked_lines(name):
            assert f"bugs.cu:{line}:" in outcome.stderr


@pytest.mark.parametrize("name", [name for name in BUGS if name != "lock_never_released"])
def test_without_checkers_only_faults_are_reported(simulate, name):
    kind, checker, code = BUGS[name]
    code = 0 if checker else code
    outcome = simulate(script(name, code), device="sim:threads=2")
    assert outcome.status == 0
    assert (kind in outcome.stderr) == (code != 0)


@pytest.mark.parametrize("name", re.findall(r"^KERNEL\((ok_\w+)\)", SOURCE, re.M))
def test_is_silent_on_the_correct_twin(simulate, name):
    for seed in range(5):
        outcome = simulate(script(name), check="all", seed=seed)
        assert (outcome.status, outcome.stderr) == (0, "")


@pytest.mark.parametrize("name", ["no_wait_for_data", "no_wait_for_room", "early_release"])
def test_finds_the_race_in_a_hopper_pipeline(simulate, name):
    launch = pipeline(name)

    def run(cuda):
        # A pipeline that is out of step may also upset its mbarriers.
        with contextlib.suppress(CudaError):
            launch(cuda)

    for seed in range(5):
        assert f"{SHARED_RACE} in kernel '{name}'" in simulate(run, check="race", seed=seed).stderr


def test_a_checker_that_is_off_is_silent(simulate):
    assert simulate(script("missing_barrier"), check="init,sync").status == 0


def test_a_spin_that_never_repeats_meets_the_timeout(simulate):
    outcome = simulate(script("counting_spin", 702), device="sim:timeout=1")
    assert "suspected deadlock in kernel 'counting_spin'" in outcome.stderr


def test_a_grid_barrier_that_the_gpu_has_no_room_for_is_a_deadlock(simulate):
    ptx = compiled("bugs.cu", "-lineinfo")

    def meet(cuda, blocks, code):
        function = cuda.kernel(cuda.load(ptx), "grid_barrier")
        cuda.launch(function, blocks, 1024, [cuda.upload(bytes(4)), 0])
        assert cuda.status("cuCtxSynchronize") == code

    # An L40 holds one such block on each of its 142 multiprocessors.
    assert simulate(lambda cuda: meet(cuda, 142, 0), "sim:sm_89,threads=3").stderr == ""
    assert (
        "no room for more"
        in simulate(lambda cuda: meet(cuda, 143, 702), "sim:sm_89,threads=1").stderr
    )


def test_the_printed_seed_repeats_the_report(simulate):
    first = simulate(script("missing_barrier"), check="all").stderr
    seed = re.search(r"RUTILE_SIM_SEED=(\d+)", first)[1]
    assert simulate(script("missing_barrier"), check="all", seed=seed).stderr == first


def test_seeds_give_different_schedules(simulate):
    reports = {simulate(script("lost_update"), check="race", seed=seed).stderr for seed in range(8)}
    assert len({re.sub(r"SEED=\d+", "", report) for report in reports}) > 1


def test_a_report_says_where_the_access_went(simulate):
    report = simulate(script("global_overrun", 700)).stderr
    assert "write of 4 bytes" in report and "thread (63, 0, 0)" in report
    assert "0 bytes past the end of the 512-byte allocation" in report
