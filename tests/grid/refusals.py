"""The table of refusals in docs/sources.md, which the tests hold the product to."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import tidemine as tm

PAGE = Path(__file__).parents[2] / "docs" / "sources.md"


@dataclass(frozen=True)
class Refusal:
    words: frozenset
    traits: frozenset
    message: str


def _rows():
    section = PAGE.read_text(encoding="utf-8").split("## What is refused")[1].split("##")[0]
    for line in re.findall(r"(?m)^\| (.*) \|$", section)[1:]:
        question, places, message, _ = line.split(" | ")
        words = frozenset(re.findall("`(.*?)`", question))
        yield Refusal(words, frozenset(places.lower().split(", ")), message)


REFUSALS = list(_rows())


def outcome(words, place):
    """A context in which a question with these words must be refused, if the page says it is."""
    due = [row.message for row in REFUSALS if row.words & words and row.traits & place.traits]
    if not due:
        return contextlib.nullcontext()
    return pytest.raises(tm.TidemineError, match="|".join(map(re.escape, due)))
