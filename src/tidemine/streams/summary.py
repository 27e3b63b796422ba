"""What every summary shares: taking values in, merging, and being stored.

A summary never writes to an array that it holds; it makes a new one. So a copy costs nothing, and
every change is made to a copy, which an error or Ctrl-C simply abandons.

Values that come one at a time wait in a backlog, and are taken in together. Meanwhile the learned
attributes are set aside, so that reading any of them reaches `__getattr__`, which catches up.
"""

import itertools
import math
import numbers
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pyarrow as pa

from tidemine.data import thresholds
from tidemine.data.blocks import Binding, Block, as_block
from tidemine.data.columns import Column
from tidemine.data.model import Model, State
from tidemine.data.readers.frames import is_frame
from tidemine.data.readers.table import Table
from tidemine.data.records import RowSource, records
from tidemine.data.source import Source
from tidemine.data.thresholds import Share
from tidemine.results.plain import PlainTable
from tidemine.results.provenance import Provenance
from tidemine.runtime.arrays import Floats
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, printable
from tidemine.streams import values
from tidemine.streams.answers import arrow_table

_BACKLOG = 1 << 13


class Summary(Model):
    """A stream in bounded memory."""

    count: int
    """The values taken in."""

    missing: int
    """The values left out: None, null, NaN, NaT and empty text."""

    _stored: ClassVar[tuple[str, ...]]
    """The attributes that hold what has been learned, without their underscores."""

    _noun: ClassVar[str] = "value"

    def __init__(self) -> None:
        self.count = self.missing = 0
        self._backlog: list[Any] = []
        self._aside: dict[str, Any] = {}

    @property
    @abstractmethod
    def guarantee(self) -> str:
        """How far the answers can be from the truth, in a sentence."""

    def merge(self, other: Self) -> Self:
        """Take in all that `other` has seen, and return this summary. `other` is unchanged."""
        self._check_alike(other, "merge")
        draft = self.copy()
        draft.count, draft.missing = self.count + other.count, self.missing + other.missing
        draft._merge(other)
        self._become(draft)
        return self

    def copy(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = self.__getstate__().copy()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The attributes, with nothing waiting."""
        if self._aside:
            draft = object.__new__(type(self))
            draft.__dict__ = self.__dict__ | self._aside | {"_aside": {}, "_backlog": []}
            draft._catch_up(self._backlog)
            self._become(draft)
        return self.__dict__

    if not TYPE_CHECKING:  # or any misspelt attribute would pass the type checker

        def __getattr__(self, name):
            if name in self.__dict__.get("_aside", ()):
                return self.__getstate__()[name]
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        gaps = f" and {self.missing:,} missing" if self.missing else ""
        return f"<{type(self).__name__} of {counted(self.count, self._noun)}{gaps}>"

    def _defer(self, plain: list[Any]) -> None:
        """Let values wait. Taking them in must not be able to fail."""
        if not self._aside:
            held = self.__dict__.copy()
            learned = ("count", "missing", *(f"_{name}" for name in self._stored))
            aside = {name: held.pop(name) for name in learned}
            self.__dict__ = held | {"_aside": aside, "_backlog": []}
        self._backlog += plain
        if len(self._backlog) >= _BACKLOG:
            self.__getstate__()

    def _catch_up(self, backlog: list[Any]) -> None:
        raise NotImplementedError

    def _check_alike(self, other: Self, verb: str) -> None:
        name = type(self).__name__
        if type(other) is not type(self):
            raise TidemineError(f"A {name} can {verb} only another {name}; got {other!r:.60}.")
        for option, ours in self.settings().items():
            if ours != (theirs := getattr(other, option)):
                raise TidemineError(
                    f"Cannot {verb} summaries that differ in `{option}`: {ours!r} and {theirs!r}. "
                    "Make both with the same settings, as fresh() does."
                )

    def _merge(self, other: Self) -> None:
        """`count` includes that of `other` already."""
        raise TidemineError(
            f"This {type(self).__name__} depends on the order of its values, so it cannot be "
            "merged. Give all the values to one, in order."
        )

    def _provenance(self, method: str, baskets: int = 0, min_count: int = 0) -> Provenance:
        notes = (self.guarantee,)
        return Provenance(method, baskets, min_count, options=self.settings(), notes=notes)

    def _table(
        self, method: str, columns: Mapping[str, Any], kind: type[PlainTable] = PlainTable
    ) -> Any:
        return kind.from_arrow(arrow_table(columns), self._provenance(method))

    def _state(self) -> State:
        learned = {name: getattr(self, f"_{name}") for name in self._stored}
        return {"count": self.count, "missing": self.missing, **learned}

    def _restore(self, state: State, version: int) -> None:
        self.count, self.missing = state["count"], state["missing"]
        for name in self._stored:
            setattr(self, f"_{name}", state[name])


class ValueSummary(Summary):
    """A summary of one column of numbers, text or times."""

    _takes_text: ClassVar[bool] = True

    _hashes_values: ClassVar[bool] = False
    """If so, order does not matter, and each value of a list of mixed types must keep its own."""

    def update(self, block: Any, *, column: str | None = None) -> None:
        """Take in an array, a series, any iterable or a number; or one `column` of a table.

        A table is a frame, a file, ``tm.records``, a warehouse or a slice of one.
        """
        if column is None and (plain := values.few_plain(block, self._takes_text)):
            self._defer(plain)
            return
        draft = self.copy()
        for part in _columns(block, column, self._hashes_values):
            draft._take(part)
        self._become(draft)

    def _catch_up(self, backlog: list[Any]) -> None:
        for part in _columns(backlog, None, self._hashes_values):
            self._take(part)

    def _update(self, block: Block) -> None:
        self.update(block)

    def _take(self, column: Column) -> None:
        for piece in values.slices(column):
            present = self._present(piece)
            self.count += len(present)
            self.missing += len(piece) - len(present)
            if len(present):
                self._add(present)

    def _present(self, piece: pa.Array) -> Any:
        return values.present(piece)

    @abstractmethod
    def _add(self, present: Any) -> None:
        """Take in at least one value. `count` includes them already."""


class NumberSummary(ValueSummary):
    """A summary of one column of numbers, which it reads as float64."""

    _takes_text = False

    def _present(self, piece: pa.Array) -> Floats:
        return values.without_gaps(values.as_numbers(piece))


def is_table(data: Any) -> bool:
    return isinstance(data, Block | Table | Source | str | os.PathLike) or is_frame(data)


def tables(data: Any, names: Sequence[str] | None) -> Iterator[pa.Table]:
    """These columns of a table, or all, in pieces. There is always one."""
    if isinstance(data, str | os.PathLike):
        data = records(data)
    if not isinstance(data, RowSource):
        block = as_block(data, "table")
        yield block.table(names or block.binding.columns)
        return
    reader, held = data.rows(names), []
    for batch in reader:  # the blocks of a warehouse may be tiny
        held.append(batch)
        if sum(map(len, held)) >= values.SLICE // 4 or len(held) == 256:
            yield pa.Table.from_batches(held)
            held = []
    yield pa.Table.from_batches(held, reader.schema)


def _columns(data: Any, column: str | None, by_type: bool) -> Iterator[Column]:
    if isinstance(data, str) and column is None:
        raise TidemineError(
            f"{data!r:.60} could be a value or a file. Put a value in a list; for a file, name "
            "its `column`."
        )
    if is_table(data):
        for table in tables(data, Binding(column=column).columns):
            if table.num_columns != 1:
                names = printable(", ".join(table.column_names))
                raise TidemineError(f"Name the column to summarise with `column`: {names}.")
            yield table.column(0)
    elif column is not None:
        raise TidemineError("`column` picks from a table, and these are plain values.")
    else:
        for batch in _batches(data):
            yield from values.by_type(batch) if by_type else [values.as_column(batch)]


def _batches(data: Any) -> Iterator[Any]:
    if not isinstance(data, Iterator | range):
        yield data
        return
    data = iter(data)
    while batch := list(itertools.islice(data, values.SLICE // 4)):
        yield batch


def error_of(value: Share, least: float) -> float:
    """An `error` setting. `least` keeps the summary's memory within reason."""
    error = float(thresholds.exact("error", value))
    if not least <= error < 1:
        raise TidemineError(
            f"`error` must be at least {least:g} and below 1, such as 0.01 or 1%; got {value}."
        )
    return error


def confidence_of(value: Share) -> float:
    confidence = float(thresholds.exact("confidence", value))
    if not 0.5 <= confidence <= 1 - 1e-9:
        raise TidemineError(
            f"`confidence` must be at least 0.5 and below 1, such as 0.99 or 99%; got {value}."
        )
    return confidence


def seed_of(value: int) -> int:
    thresholds.whole("seed", value, least=0)
    return int(value)


def is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def percent(share: float) -> str:
    return f"{share * 100:.4g}%" if share < 0.99 else f"{share * 100:.10g}%"
