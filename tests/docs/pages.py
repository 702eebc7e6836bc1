"""Reads the code blocks, headings and links of a Markdown page."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FOR_CONTRIBUTORS = sorted({*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")} - {*MANUAL})
FENCED = re.compile(r"^ *(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: Path
    line: int
    language: str
    code: str
    heading: str
    # The prose since the last block or heading.
    lead: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def file(self):
        """The path in a first line such as `// blur/src/lib.rs`. Its first part is a project."""
        named = re.match(r"(?://|#) (\w+/[\w/]+\.\w+)\n", self.code)
        return Path(named[1]) if named else None


def blocks_of(page):
    text = page.read_text()
    heading, end = "", 0
    for match in FENCED.finditer(text):
        *above, lead = re.split(r"^#+ (.*)", text[end : match.start()], flags=re.MULTILINE)
        heading, end = above[-1] if above else heading, match.end()
        line = text.count("\n", 0, match.start()) + 1
        yield Block(page, line, match[2].strip(), textwrap.dedent(match[3]), heading, lead)


def each(blocks):
    """Makes a test of each block."""
    assert blocks
    return pytest.mark.parametrize("block", blocks, ids=str)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def has_bare_code(page):
    """Whether it has code in a form that `blocks_of` does not find."""
    return re.search(r"\n\n(    |\t)|```|~~~|<pre", prose_of(page))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links_of(page):
    prose = re.sub(r"`[^`]*`", "code", prose_of(page))
    inline = re.findall(r"\]\(([^)\s]+)", prose)
    for link in inline + re.findall(r"^\[[^]]+\]: +(\S+)", prose, re.MULTILINE):
        if re.match(r"\w+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link
