"""The question put to a user whose table could hold its baskets in several ways."""

from collections.abc import Sequence
from pathlib import Path

from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

LINES_SHOWN = 5
_WIDTH = 100


class LayoutNeeded(TidemineError):
    """Nothing says how a table holds its baskets, and that is never guessed.

    `preamble` is the message up to the list of `choices`, which pairs a description of each layout
    with the options that select it.
    """

    choices: tuple[tuple[str, dict[str, str]], ...] = (
        ("a row for each item of a basket", {"basket": "COLUMN", "item": "COLUMN"}),
        ("a basket on each line, with no header", {"layout": "lines"}),
        ("a whole basket in one cell", {"item": "COLUMN", "separator": ","}),
        ("a column of 0 and 1 for each item", {"layout": "onehot"}),
        ("a plain table, with column=value as items", {"layout": "records"}),
        ("SPMF sequences, with -1 after each step", {"layout": "spmf"}),
    )

    def __init__(self, path: Path | None, lines: Sequence[str]) -> None:
        self.path = path
        if path is None or path.suffix.lower() in (".parquet", ".feather", ".arrow"):
            of_text = ({"layout": "lines"}, {"layout": "spmf"})
            self.choices = tuple(each for each in self.choices if each[1] not in of_text)
        self.lines = tuple(_clipped(line.rstrip("\r\n")) for line in lines[:LINES_SHOWN])
        name = printable(path.name) if path else "the table"
        shown = "".join(f"\n    {line}" for line in self.lines)
        self.preamble = f"Say how {name} holds its baskets. It starts:{shown}"
        choices = "".join(
            f"\n  {description}: "
            + " ".join(f'`{key}="{value}"`' for key, value in options.items())
            for description, options in self.choices
        )
        super().__init__(f"{self.preamble}\nThe layouts are:{choices}")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.path, self.lines)


def _clipped(line: str) -> str:
    return printable(line if len(line) <= _WIDTH else line[: _WIDTH - 3] + "...")
