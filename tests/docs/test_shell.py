"""Checks the commands on all pages without running them.

They must parse, and `cargo rutile` and `./dev` must know their own.
"""

import re
import shlex

from pages import FOR_CONTRIBUTORS, MANUAL, ROOT, blocks_of, each
from workspace import run

BLOCKS = [block for page in MANUAL + FOR_CONTRIBUTORS for block in blocks_of(page)]


@each([block for block in BLOCKS if block.language in ("sh", "console")])
def test_shell(block):
    script = block.code
    if block.language == "console":
        script = "\n".join(re.findall(r"^\$ (.*)", script, re.MULTILINE))
    assert script
    run("bash", "-n", cwd=ROOT, stdin=script)
    for line in re.findall(r"cargo rutile ([^#&|>\n]*)", script):
        command, *words = shlex.split(line)
        known = run("cargo", "rutile", command, "--help", cwd=ROOT)
        known += run("cargo", "build", "--help", cwd=ROOT)
        for flag in (word.partition("=")[0] for word in words if word.startswith("--")):
            assert re.search(rf"{flag}(?![\w-])", known), f"`{command}` has no {flag}"
    for command in re.findall(r"\./dev (\S+)", script):
        known = run(ROOT / "dev", "help", cwd=ROOT)
        assert re.search(rf"^  {command} ", known, re.MULTILINE), f"./dev has no `{command}`"
