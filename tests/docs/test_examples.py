"""Runs each page's Python blocks in order, in one namespace and a scratch folder.

A block under the line `<!-- not run -->` is skipped. One that starts with `# NAME.py` is also
saved under that name. In a tutorial, the `argand` commands of `sh` blocks run in their turn too.
"""

import re
import shlex
import textwrap
from pathlib import Path

import pytest

from argand.cli import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^(?P<skip> *<!-- not run -->\n)? *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.M | re.S
)
LINK = re.compile(r"\]\((?!\w+://)([^)#\s]*)(?:#([^)\s]*))?\)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code = textwrap.dedent(block["code"])
        if block["skip"]:
            continue
        if block["language"] == "python":
            if file := re.match(r"# (\w+\.py)\n", code):
                Path(file[1]).write_text(code, encoding="utf-8")
            above = "\n" * text.count("\n", 0, block.start("code"))  # so tracebacks give the line
            exec(compile(above + code, page, "exec"), namespace)
        elif block["language"] == "sh" and page.parent.name == "tutorials":
            for command in re.findall(r"^argand (.*)", code, re.M):
                assert run(shlex.split(command)) == 0, command


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for name, anchor in LINK.findall(prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings
            ]
