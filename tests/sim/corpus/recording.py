"""Results that were recorded on a GPU, in a form that is small enough to commit.

After a header, each line has a case's name, a tab, and a digest of its result. A result that has
a bound, or is short, is kept whole instead: `=` and its compressed bytes in base 85.
"""

import base64
import hashlib
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from .case import Case

PATH = Path(__file__).resolve().parent.parent / "recorded/h100.tsv"
HEADER = "# Rutile GPU results, format 1: "


def digest(case: Case, result: bytes) -> str:
    """What stands for an exact result."""
    return hashlib.sha256(case.essence(result)).hexdigest()[:12]


def write(source: str, cases: Iterable[Case], results: Mapping[str, bytes]) -> None:
    """Replaces the recording. `source` names the GPU and its driver."""
    lines = [HEADER + source]
    for case in cases:
        result = results[case.name]
        whole = "=" + base64.b85encode(zlib.compress(result, 9)).decode()
        keep = case.bound or len(whole) < 200
        lines.append(f"{case.name}\t{whole if keep else digest(case, result)}")
    PATH.write_text("\n".join(lines) + "\n")


def read() -> dict[str, str]:
    """The entry of each case."""
    header, *lines = PATH.read_text().splitlines()
    if not header.startswith(HEADER):
        raise ValueError(f"{PATH} is in another format; record it again with compare.py --record")
    return {name: entry for name, entry in (line.split("\t") for line in lines)}


def mismatch(case: Case, result: bytes, entry: str) -> str | None:
    """How `result` disagrees with the recorded `entry`, if it does."""
    if entry.startswith("="):
        return case.mismatch(result, zlib.decompress(base64.b85decode(entry[1:])))
    return None if digest(case, result) == entry else "differs; compare.py on a GPU shows where"
