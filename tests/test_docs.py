"""The examples of the README and the docs work, and the docs cover the command line.

A page runs from top to bottom in an empty folder: each ``python`` block, and each line of a
``console`` block that starts with ``$ tidemine``. Such a line must succeed, unless the text under
it starts with ``Error:``. It may end in ``> file``; what follows a ``|`` is left out.
"""

import re
import shlex
from pathlib import Path

import pytest

from tidemine.cli.parsing import all_commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"^\$ tidemine\b(.*)\n(Error:)?", re.MULTILINE)


def blocks(page):
    """Each fenced block's language and code, and the number of lines above the code."""
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        code = re.sub(f"(?m)^{match[1]}", "", match[3])
        yield match[2], code, text.count("\n", 0, match.start(3))


def calls(code):
    """The words of each command, the file that its output goes to, and whether it must fail."""
    for line, error in CALL.findall(code.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        end = next((at for at, word in enumerate(words) if word in ("|", ">")), len(words))
        yield words[:end], words[end + 1] if words[end : end + 1] == [">"] else None, bool(error)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli):
    names = {"__name__": "__docs__"}
    for language, code, above in blocks(page):
        if language == "python":
            exec(compile("\n" * above + code, str(page), "exec"), names)
        elif language == "console":
            for words, target, fails in calls(code):
                status, out, err = cli("", *words)
                assert bool(status) == fails, f"tidemine {shlex.join(words)}\n{err}"
                if target:
                    Path(target).write_text(out, encoding="utf-8")


@pytest.mark.parametrize("name", sorted(all_commands()))
def test_command_is_documented(name):
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert re.search(rf"\btidemine {name}\b", text), f"No page shows tidemine {name}"


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
        for target in re.findall(r"\]\((?![a-z]+:)([^)#\s]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
