"""Holds the simulator to what a GPU gave."""

import pytest
from corpus import all_cases, recording
from corpus.case import Launch
from harness.cuda import simulator_path
from harness.runner import run_cases


@pytest.fixture(scope="module")
def cases():
    result = all_cases()
    # Inputs are cached, so making them here saves each worker from doing so.
    for case in result:
        if isinstance(case.run, Launch):
            case.run.data()
    return result


def disagreements(cases, environment):
    recorded, results = recording.read(), run_cases(cases, simulator_path(), environment, 1)
    problems = {}
    for case in cases:
        result = results[case.name]
        failed = isinstance(result, str)
        if problem := result if failed else recording.mismatch(case, result, recorded[case.name]):
            problems[case.name] = problem
    return problems


def test_every_case_is_recorded(cases):
    assert sorted(recording.read()) == sorted(case.name for case in cases)


@pytest.mark.parametrize("environment", [{}, {"RUTILE_SIM_NO_AVX2": "1"}], ids=["best", "baseline"])
def test_agrees_with_the_gpu(cases, environment):
    assert disagreements(cases, environment) == {}


def test_checkers_change_nothing_and_are_silent(cases, capfd):
    correct = [case for case in cases if not case.name.startswith("driver")]
    assert disagreements(correct, {"RUTILE_SIM_CHECK": "all", "RUTILE_SIM_SEED": "1"}) == {}
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["add.u32", "rcp.approx.f32"])
def test_a_wrong_result_is_noticed(cases, name):
    (case,) = (case for case in cases if case.name == name)
    result = bytearray(run_cases([case], simulator_path(), {}, 1)[name])
    result[-7] ^= 1
    assert recording.mismatch(case, bytes(result), recording.read()[name])
