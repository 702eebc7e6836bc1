"""Cases that run alike on a GPU and on the simulator, so that their results can be compared."""

from . import asynchronous, driver, matrix, programs, scalar, warp
from .case import Case


def all_cases() -> list[Case]:
    """Every case. Names are unique."""
    parts = (scalar, warp, matrix, asynchronous, programs, driver)
    cases = [case for part in parts for case in part.cases()]
    assert len({case.name for case in cases}) == len(cases)
    return cases
