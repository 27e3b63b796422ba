"""A table whose columns are read, and typed, when they are first asked for."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from tidemine.data.columns import Column, joined, pick, plain
from tidemine.data.readers.options import Reading
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.messages import printable
from tidemine.runtime.threads import GRAIN, thread_count

PIECE_ROWS = 1 << 20
_NAMES_SHOWN = 40


class Piece(NamedTuple):
    """Consecutive rows of a table, which one thread can read while another reads the next."""

    first: int
    last: int
    read: Callable[[str], pa.Array]


class Table(ABC):
    """Named columns of equal length. Names are matched without regard to case or padding."""

    columns: tuple[str, ...]
    path: Path | None = None
    index: tuple[str, ...] = ()
    """The columns that only number or label the rows, such as a pandas index."""
    is_text = False
    """Whether text stands for values of every type, as it does in a CSV file."""
    commas_separate = True
    """Whether a decimal comma is unlikely, so that 1.234 needs no option."""

    def __init__(self, columns: Iterable[str], reading: Reading | None = None) -> None:
        self.columns, self.reading = tuple(columns), reading or Reading()
        self._names = frozenset(self.columns)
        self._typed: dict[str, Column] = {}

    @abstractmethod
    def __len__(self) -> int:
        """The number of rows."""

    @abstractmethod
    def _read(self, names: Sequence[str]) -> list[Column]:
        """The columns with exactly these names, as they are stored."""

    def _type(self, name: str, column: Column) -> Column:
        return plain(column)

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"row {row + 1:,}"

    def resolve(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        if isinstance(name, str) and name in self._names:
            return name
        if (found := find_column(name, self.columns)) is None:
            raise no_such_column(name, self.columns)
        return found

    def listing(self) -> str:
        """A sentence that names the columns."""
        return _listing(self.columns)

    def preview(self, lines: int) -> list[str]:
        """The header and the first rows, as text."""
        names = self.columns[:_NAMES_SHOWN]
        columns = [self.pieces([name])[0].read(name)[: lines - 1].to_pylist() for name in names]
        rows = [names, *zip(*columns, strict=True)]
        return [", ".join("" if cell is None else str(cell) for cell in row) for row in rows]

    def load(self, names: Sequence[str]) -> None:
        """Say that these columns will be needed, so that a text file is parsed once for all."""
        return

    def stored_type(self, name: str) -> pa.DataType:
        return self._read([self.resolve(name)])[0].type

    def sparse_ones(self, name: str) -> Int64s | None:
        """The rows that hold 1, if the column is stored as their positions among zeros."""
        return None

    def raw(self, name: str) -> Column:
        """A column as it is stored: from a text file, trimmed text with null for an empty cell."""
        return plain(self._read([self.resolve(name)])[0])

    def column(self, name: str) -> Column:
        """A column with its type: text that spells numbers, dates or times becomes them."""
        return self.typed([name])[0]

    def typed(self, names: Iterable[str]) -> list[Column]:
        """Several typed columns, in one pass over the file."""
        names = [self.resolve(name) for name in names]
        if wanted := [name for name in dict.fromkeys(names) if name not in self._typed]:
            for name, column in zip(wanted, self._read(wanted), strict=True):
                self._typed[name] = self._type(name, column)
        return [self._typed[name] for name in names]

    def pieces(self, names: Sequence[str]) -> list[Piece]:
        """The stored form of some columns, cut into pieces. A piece may be dictionary-coded."""
        return pieces_of(dict(zip(names, self._read(names), strict=True)))

    def take(self, rows: Int64s) -> "Table":
        """The rows at these positions, still unread."""
        return _Taken(self, rows)

    def retyped(self, columns: Mapping[str, Callable[[], Column]]) -> "Table":
        """The same table, except that these functions type some of its columns."""
        return _Retyped(self, columns)

    def merged(self, name: str, parts: Sequence[str], make: Callable[[], Column]) -> "Table":
        """With one more column, which stands for `parts`. Those then only label the rows."""
        return _Merged(self, name, parts, make)

    def to_arrow(self) -> pa.Table:
        """Every column, typed."""
        return pa.Table.from_arrays(self.typed(self.columns), names=list(self.columns))


class MemoryTable(Table):
    """Columns that are at hand, or that a function makes when they are first needed."""

    def __init__(
        self,
        columns: Mapping[str, Column | Callable[[], Column]],
        rows: int,
        path: Path | None = None,
    ) -> None:
        super().__init__(columns)
        self._stored, self._rows, self.path = dict(columns), rows, path

    def __len__(self) -> int:
        return self._rows

    def _read(self, names: Sequence[str]) -> list[Column]:
        for name in names:
            if callable(make := self._stored[name]):
                self._stored[name] = make()
        return [self._stored[name] for name in names]


class View(Table):
    """The base of tables that draw their columns from another."""

    def __init__(self, whole: Table) -> None:
        super().__init__(whole.columns, whole.reading)
        self._whole, self.path, self.index = whole, whole.path, whole.index
        self.is_text, self.commas_separate = whole.is_text, whole.commas_separate

    def load(self, names: Sequence[str]) -> None:
        self._whole.load(names)

    def stored_type(self, name: str) -> pa.DataType:
        return self._whole.stored_type(name)


class _Retyped(View):
    def __init__(self, whole: Table, columns: Mapping[str, Callable[[], Column]]) -> None:
        super().__init__(whole)
        self._makers = columns

    def __len__(self) -> int:
        return len(self._whole)

    def _read(self, names: Sequence[str]) -> list[Column]:
        return self._whole._read(names)

    def typed(self, names: Iterable[str]) -> list[Column]:
        names = [self.resolve(name) for name in names]
        self._whole.typed(name for name in names if name not in self._makers)
        for name in names:
            if name not in self._typed:
                make = self._makers.get(name)
                self._typed[name] = make() if make else self._whole.column(name)
        return [self._typed[name] for name in names]

    def pieces(self, names: Sequence[str]) -> list[Piece]:
        return self._whole.pieces(names)

    def place(self, row: int) -> str:
        return self._whole.place(row)

    def sparse_ones(self, name: str) -> Int64s | None:
        return self._whole.sparse_ones(name)


class _Merged(View):
    def __init__(
        self, whole: Table, name: str, parts: Sequence[str], make: Callable[[], Column]
    ) -> None:
        super().__init__(whole)
        self._name, self._make = name, functools.cache(make)
        self.columns, self.index = (*whole.columns, name), (*whole.index, *parts)
        self._names |= {name}

    def __len__(self) -> int:
        return len(self._whole)

    def _with_own(
        self, names: Sequence[str], read: Callable[[list[str]], list[Column]]
    ) -> list[Column]:
        others = iter(read([name for name in names if name != self._name]))
        return [self._make() if name == self._name else next(others) for name in names]

    def _read(self, names: Sequence[str]) -> list[Column]:
        return self._with_own(names, self._whole._read)

    def typed(self, names: Iterable[str]) -> list[Column]:
        return self._with_own([self.resolve(name) for name in names], self._whole.typed)

    def stored_type(self, name: str) -> pa.DataType:
        return self._make().type if name == self._name else super().stored_type(name)

    def place(self, row: int) -> str:
        return self._whole.place(row)


class _Taken(View):
    """Some rows of a table. Types are those of the whole, whichever rows are left."""

    def __init__(self, whole: Table, rows: Int64s) -> None:
        super().__init__(whole)
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def _read(self, names: Sequence[str]) -> list[Column]:
        return [pick(plain(column), self._rows) for column in self._whole._read(names)]

    def typed(self, names: Iterable[str]) -> list[Column]:
        return [pick(column, self._rows) for column in self._whole.typed(names)]

    def place(self, row: int) -> str:
        return self._whole.place(int(self._rows[row]))

    def take(self, rows: Int64s) -> Table:
        return _Taken(self._whole, self._rows[rows])


def pieces_of(columns: Mapping[str, Column]) -> list[Piece]:
    """Columns in memory, cut so that every thread has work."""
    rows = len(next(iter(columns.values())))
    count = max(1, min(thread_count(), rows // GRAIN), -(-rows // PIECE_ROWS))

    def piece(first: int, last: int) -> Piece:
        return Piece(first, last, lambda name: joined(columns[name][first:last]))

    return [piece(rows * i // count, rows * (i + 1) // count) for i in range(count)]


def fold(name: object) -> str:
    """A column's name in the form in which two spellings are compared."""
    return str(name).strip().casefold()


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column that `name` means, if there is one."""
    found = [column for column in columns if column == str(name)]
    found = found or [column for column in columns if fold(column) == fold(name)]
    if len(found) > 1:
        raise TidemineError(f"{len(found)} columns are named {name!r}; rename all but one.")
    return found[0] if found else None


def unique_names(names: Sequence[str], needs: Sequence[str] = ()) -> list[str]:
    """Names for all columns: blank and repeated ones are numbered, unless they are needed."""
    for name in needs:
        find_column(name, names)
    taken: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while not name or name in taken:
            name = f"{name or 'column'}_{position}"
        taken[name] = None
    return list(taken)


def no_such_column(name: str, columns: Sequence[str]) -> TidemineError:
    hint = suggest(str(name)[:100], columns)
    return TidemineError(f"There is no column {name!r:.100}.{hint} {_listing(columns)}")


def _listing(columns: Sequence[str]) -> str:
    shown = ", ".join(printable(column[:60]) for column in columns[:_NAMES_SHOWN])
    more = f" and {len(columns) - _NAMES_SHOWN:,} more" if len(columns) > _NAMES_SHOWN else ""
    return f"The columns are: {shown}{more}." if columns else "This data has no columns."
