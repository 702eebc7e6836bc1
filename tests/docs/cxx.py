"""Compiles C++ as the build compiles one of its own files, but writes no code."""

import json
import re
import shlex
from pathlib import Path

from pages import ROOT
from workspace import BUILD, run


def command_for(source):
    """The build's compiler and flags for a file, less its output and its precompiled header."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    command = next(entry["command"] for entry in entries if entry["file"].endswith(f"/{source}"))
    words = shlex.split(command)
    return [
        word
        for word in words[: words.index("-o")]
        if not re.fullmatch(r"-Xclang|-include|.*(-pch|cmake_pch\.hxx).*", word)
    ]


def mlir_tblgen(*arguments):
    """From the LLVM that the build uses."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    tool = Path(re.search(r"^RUTILE_MLIR_TBLGEN:\w+=(.*)", cache, re.MULTILINE)[1])
    return run(tool, f"-I{tool.parents[1] / 'include'}", *arguments, cwd=ROOT)


def check_syntax(file, like, overlay=None):
    """The headers in the folder `overlay` take the place of those in `src`."""
    compiler, *flags = command_for(like)
    folders = [f"-I{folder}" for folder in (overlay, ROOT / "src") if folder]
    # MLIR's headers take seconds to read, so ccache remembers what has passed.
    run("ccache", compiler, *folders, *flags, "-fsyntax-only", file, cwd=ROOT)
