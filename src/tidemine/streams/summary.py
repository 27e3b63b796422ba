"""What every summary shares: taking values in, merging, and being stored.

A summary never writes to an array that it holds; it makes a new one. So a copy costs nothing, and
every change is made to a copy, which an error or Ctrl-C simply abandons.
"""

import itertools
import math
import numbers
import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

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


class Summary(Model):
    """A stream in bounded memory."""

    count = 0
    """The values taken in."""

    missing = 0
    """The values left out: None, null, NaN, NaT and empty text."""

    _stored: ClassVar[tuple[str, ...]]
    """The attributes that hold what has been learned, without their underscores."""

    _noun: ClassVar[str] = "value"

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
        twin.__dict__ = self.__dict__.copy()
        return twin

    def __repr__(self) -> str:
        gaps = f" and {self.missing:,} missing" if self.missing else ""
        return f"<{type(self).__name__} of {counted(self.count, self._noun)}{gaps}>"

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

    def update(self, block: Any, *, column: str | None = None) -> None:
        """Take in an array, a series or any iterable; or one `column` of a table.

        A table is a frame, a file, ``tm.records``, a warehouse or a slice of one.
        """
        draft = self.copy()
        for part in _columns(block, column):
            draft._take(part)
        self._become(draft)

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


def _columns(data: Any, column: str | None) -> Iterator[Column]:
    if is_table(data):
        for table in tables(data, Binding(column=column).columns):
            if table.num_columns != 1:
                names = printable(", ".join(table.column_names))
                raise TidemineError(f"Name the column to summarise with `column`: {names}.")
            yield table.column(0)
    elif column is not None:
        raise TidemineError("`column` picks from a table, and these are plain values.")
    elif isinstance(data, Iterator | range):
        data = iter(data)
        while part := list(itertools.islice(data, values.SLICE // 4)):
            yield values.as_column(part)
    else:
        yield values.as_column(data)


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
