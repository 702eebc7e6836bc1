"""What the compiler refuses, and what its PTX must look like."""

import json
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "path", sorted((HERE / "refused").glob("*.rs")), ids=lambda path: path.stem
)
def test_refused(project, path):
    """A line that ends in `//~ TEXT` gets an error with that text, and no other line gets one."""
    source = path.read_text()
    project.write("src/main.rs", source)
    wanted = {
        n: line.split("//~ ")[1] for n, line in enumerate(source.splitlines(), 1) if "//~ " in line
    }
    lines = project.rutile("build", "--message-format=json", check=False).stdout.splitlines()
    messages = [m["message"] for m in map(json.loads, lines) if m["reason"] == "compiler-message"]
    found = {}
    for message in messages:
        if message["level"] == "error" and (
            place := re.search(r"src/main.rs:(\d+)", message["rendered"])
        ):
            found[int(place[1])] = found.get(int(place[1]), "") + message["rendered"]
    assert found.keys() == wanted.keys(), "".join(found.values())
    for line, text in wanted.items():
        assert text in found[line].replace(f"//~ {text}", "")


def test_ptx(project):
    """Each kernel's `// has N: PATTERN` comments count matches in its PTX."""
    source = (HERE / "shapes.rs").read_text()
    project.write("src/main.rs", source)
    ptx = project.rutile("inspect", "--arch", "sm_80").stdout
    kernels = re.findall(r"((?:// has .*\n)+)(?:#.*\n)+fn (\w+)", source)
    assert len(kernels) == source.count("#[kernel")
    for rules, name in kernels:
        body = re.search(rf"\.entry {name}\(.*?\n}}", ptx, re.DOTALL)[0]
        for count, pattern in re.findall(r"// has (\d+): (.*)", rules):
            assert len(re.findall(pattern, body)) == int(count), f"{pattern} in {body}"
