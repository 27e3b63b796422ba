"""Finding the row of column names, below whatever titles a file starts with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeVar

from tidemine.data.readers.table import find_column, fold, no_such_column
from tidemine.runtime.errors import TidemineError

K = TypeVar("K")

HEAD_ROWS = 100
"""The header is looked for in this many rows."""


def width(row: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def find_header(
    readings: Mapping[K, Sequence[Sequence[str]]], needs: Sequence[str], source: str
) -> tuple[K, int]:
    """The reading (a separator or a sheet) that has the header, and the header's row in it.

    That is the first row to hold all of `needs`. With none to go by, it is the first row that is
    about as wide as the table.
    """
    wanted = {fold(name) for name in needs}
    candidates = []
    for key, rows in readings.items():
        widths = [width(row) for row in rows]
        if not any(widths):
            continue
        [(usual, agreeing)] = Counter(filter(None, reversed(widths))).most_common(1)
        enough = min(usual, max(3, usual // 2 + 1))  # a header may lack a name or two
        for at, row in enumerate(rows):
            if widths[at]:
                held = len(wanted.intersection(map(fold, row))) if wanted else 0
                wide = widths[at] >= enough and (usual < 3 or sum(map(bool, row)) > 1)
                rare = key in (";", "\t")  # names and numbers hold commas far more often
                candidates.append(((held, wide, usual > 1, agreeing, rare, usual, -at), key, at))
    if not candidates:
        raise TidemineError(f"{source} is empty.")
    _, key, at = max(candidates, key=lambda candidate: candidate[0])
    names = [cell.strip() for cell in readings[key][at] if cell.strip()]
    for name in needs:
        if find_column(name, names) is None:
            raise no_such_column(name, names)
    return key, at
