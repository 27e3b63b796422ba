"""What people put around their data: a title above basket lines, and a total below a table."""

import re
from collections.abc import Callable, Sequence

from tidemine.data.readers.table import Table

_TITLE_LINES = 10
"""The most lines in a title, and the fewest baskets against which one can stand out."""

_MARKS = re.compile(r'[,;\t|"]')
_NUMBERS = re.compile(r'[\d\s,;|".]*')
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_AMOUNT = re.compile(r"\W*\d[\d\W]*")


def title_length(lines: Sequence[str], is_unique: Callable[[str], bool]) -> int:
    """How many of a file's first lines are a title or a header, and not baskets.

    `is_unique` says whether some text occurs in no later line than those given.
    """
    rows = [[cell for part in _MARKS.split(line) if (cell := part.strip())] for line in lines]
    for length in range(_TITLE_LINES, 0, -1):
        above, below = rows[:length], rows[length:]
        if not any(above) or sum(map(bool, below)) < _TITLE_LINES:
            continue
        cells, items = ({cell for row in part for cell in row} for part in (above, below))
        gapless = all(below[: sum(map(bool, below))])
        has_words = not all(map(_NUMBERS.fullmatch, cells))
        is_set_off = has_words and gapless and not above[-1]
        is_prose = all(map(_NUMBERS.fullmatch, items)) and not any(map(_NUMBERS.fullmatch, cells))
        is_title = is_set_off or is_prose or _numbers_columns(above[-1], below)
        words = [cell for cell in cells if not cell.isdecimal()]  # 7 would be found in 7up
        if is_title and not cells & items and all(map(is_unique, words)):
            return length
    return 0


def _numbers_columns(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the row is such as ``Item 1,Item 2,Item 3`` or ``0,1,2``, as no item below it is."""
    numbered = [match for cell in row if (match := _NUMBERED.fullmatch(cell))]
    if len(numbered) < max(2, len(row) - 1) or len(row) < max(map(len, below)):
        return False
    stem, first = numbered[0][1], int(numbered[0][2])
    alike = re.compile(re.escape(stem) + r"\d+")
    return (
        first <= 1
        and all(match[0] == f"{stem}{n}" for n, match in enumerate(numbered, first))
        and not any(alike.fullmatch(cell) for basket in below for cell in basket)
    )


def title_note(lines: Sequence[str]) -> str:
    first = next(line.strip() for line in lines if _MARKS.sub("", line).strip())
    return f"Left out the title or header above the baskets, which starts {first!r:.60}."


TOTAL_NOTE = "Left out the last row, which is a total."


def ends_with_total(table: Table, keys: Sequence[str], others: Sequence[str]) -> bool:
    """Whether the last row has "Total" in one of `keys`, and only sums, if any, in `others`."""
    if not (table.is_text and len(table)):
        return False
    named = [key for key in keys if _TOTAL.fullmatch(str(table.raw(key)[-1]))]
    if not named:
        return False
    last = (table.raw(name)[-1] for name in others if name != named[0])
    sums = [str(cell) for cell in last if cell.is_valid]
    labels = table.raw(named[0])
    is_alone = labels.index(labels[-1]).as_py() == len(table) - 1
    return not sums or (is_alone and all(map(_AMOUNT.fullmatch, sums)))
