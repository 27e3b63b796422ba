"""Parts: the rows that one append gave to one block, and the baskets that they make."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tidemine.data.columns import Column
from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, to_arrow
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import GRAIN, parallel
from tidemine.warehouse import values
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.files import StoredFile
from tidemine.warehouse.settings import APPEND, BLOCK

_SHORT = 32


class Range(NamedTuple):
    """What the catalog knows of a part's column. The ends are ticks, or None if unknown."""

    low: Any
    high: Any
    nulls: int


class Part(Entry):
    """One Parquet file of rows, with the files derived from it."""

    def __init__(
        self, kind: str, name: str, record: Mapping[str, Any], files: Mapping[str, StoredFile]
    ) -> None:
        super().__init__(kind, name, record, files)
        self.append: str = record["append"]
        self.block: str = record["block"]
        self.period: int | None = record["period"]
        self.rows: int = record["rows"]
        self.baskets: int = record.get("baskets", 0)
        self.size: int = record.get("size", 0)
        """The items in all its baskets."""
        self.keyed: int = self.baskets + record.get("emptied", 0)
        """Its baskets, and those that returns have emptied."""
        self.is_tidy = self.keyed == self.baskets
        """Whether every row is in a basket: returns have emptied none."""
        self.ledger: str | None = record.get("ledger")
        """The list of sets that its counts follow, if it has any."""
        self.floor: int = record.get("floor", 0)
        """A set without a stored count is in fewer baskets than this."""
        self.counted: int = record.get("counted", 0)
        """It has a count for this many of the ledger's sets, from the first."""
        self.ranges = {name: Range(*ends) for name, ends in record["columns"].items()}
        self.ranges[BLOCK] = Range(self.block, self.block, 0)
        self.ranges[APPEND] = Range(self.append, self.append, 0)

    def holding(self, rows: pa.Table) -> "Piece":
        """Other rows in the same place."""
        return Piece(self.append, self.block, self.period, rows)

    def range_of(self, column: str) -> Range:
        return self.ranges.get(column) or Range(None, None, self.rows)

    def is_constant(self, column: str) -> bool:
        low, high, nulls = self.range_of(column)
        return nulls == self.rows or (not nulls and low is not None and low == high)

    def knows(self, column: str) -> bool:
        """Whether each basket has one value of a column, to be had without reading the rows."""
        return column in self.record.get("by_basket", ()) or self.is_constant(column)

    def read(self, schema: pa.Schema) -> pa.Table:
        """Some columns of every row."""
        names = self._stored(schema)
        stored = self._parquet().read(names, use_threads=self.rows > 1 << 20) if names else None
        return self.completed(stored, schema, self.rows)

    def stream(self, schema: pa.Schema, size: int) -> Iterator[pa.Table]:
        """Like `read`, at most `size` rows at a time. Text may be asked for as a dictionary."""
        if names := self._stored(schema):
            coded = [name for name in names if pa.types.is_dictionary(schema.field(name).type)]
            for batch in self._parquet(coded).iter_batches(size, columns=names):
                yield self.completed(batch, schema, len(batch))
        else:
            for first in range(0, self.rows, size):
                yield self.completed(None, schema, min(size, self.rows - first))

    def _stored(self, schema: pa.Schema) -> list[str]:
        return [name for name in schema.names if not self.is_constant(name)]

    def _parquet(self, coded: Sequence[str] = ()) -> Any:
        import pyarrow.parquet as pq

        data = pa.BufferReader(self.files["rows"].read())
        return pq.ParquetFile(data, read_dictionary=coded or None, pre_buffer=False)

    def completed(self, stored: Any, schema: pa.Schema, rows: int) -> pa.Table:
        """Some columns, of which `stored` has those that vary."""

        def column(field: pa.Field) -> Column:
            if self.is_constant(field.name):
                return self.constant(field, rows)
            read = stored.column(field.name)
            return read if read.type == field.type else read.cast(field.type)

        return pa.Table.from_arrays([column(field) for field in schema], schema=schema)

    def constant(self, field: pa.Field, rows: int) -> pa.Array:
        """A column that `is_constant`."""
        if (value := self.range_of(field.name).low) is None:
            return pa.nulls(rows, field.type)
        if pa.types.is_dictionary(field.type):
            label = values.ticks_of([value], field.type.value_type)
            return pa.DictionaryArray.from_arrays(to_arrow(np.zeros(rows, np.int32)), label)
        ticks = values.ticks_of([value], field.type)
        return pa.repeat(values.from_ticks(ticks, field.type)[0], rows)


class Piece(NamedTuple):
    """The rows for one part, with those of each basket side by side."""

    append: str
    block: str
    period: int | None
    rows: pa.Table
    cut_from: tuple[Part, pa.Table] | None = None
    """The part that they are left of, and the rows that it has lost."""


class Pick(NamedTuple):
    """Some of a part's baskets, by position; all of them if `baskets` is None."""

    part: Part
    baskets: Int64s | None = None

    def __len__(self) -> int:
        return self.part.baskets if self.baskets is None else len(self.baskets)

    @property
    def size(self) -> int:
        """About how many items they hold."""
        return self.part.size * len(self) // max(1, self.part.baskets)


def by_basket(parts: Sequence[Part], field: pa.Field) -> pa.Array:
    """Each basket's value of a column, for some parts that know it."""
    name, key = field.name, f"column:{field.name}"
    ranges = [part.range_of(name) for part in parts]
    if not values.is_ticked(field.type) or any(each.nulls for each in ranges):
        return pa.concat_arrays([_values_by_basket(part, field) for part in parts])
    ticks, first = arrays.empty(sum(part.baskets for part in parts), np.int64), 0
    for part, (low, high, _) in zip(parts, ranges, strict=True):
        own = ticks[first : (first := first + part.baskets)]
        own[:] = part.files["baskets"].arrays()[key] if low < high else 0
        own += low
    return values.from_ticks(to_arrow(ticks), field.type)


def _values_by_basket(part: Part, field: pa.Field) -> pa.Array:
    if part.is_constant(field.name):
        return part.constant(field, part.baskets)
    stored = part.files["baskets"].arrays()
    if (labels := stored.get(f"labels:{field.name}")) is None:
        return by_basket([part], field)
    return labels.take(to_arrow(stored[f"column:{field.name}"]))


def gather(picks: Sequence[Pick], labels: pa.Array) -> Sets:
    """The picked baskets, from the derived files. `labels` are those of the stored codes."""
    tasks = range(len(picks))
    each = parallel if sum(pick.size for pick in picks) > 20 * GRAIN else _in_turn
    stored = each(lambda i: picks[i].part.files["baskets"].arrays(), tasks)
    offsets = arrays.empty(sum(map(len, picks)) + 1, np.int64)
    offsets[0], first, starts, ends = 0, 1, [0], []
    for (part, rows), held in zip(picks, stored, strict=True):
        ends.append(
            offsets[first : (first := first + (part.baskets if rows is None else len(rows)))]
        )
        size = part.size if rows is None else _size(rows, held["offsets"])
        starts.append(starts[-1] + size)
    codes = arrays.empty(starts[-1], np.int32)

    def copy(i: int) -> None:
        held, out = stored[i], codes[starts[i] : starts[i + 1]]
        if (rows := picks[i].baskets) is None:
            np.add(held["offsets"][1:], starts[i], out=ends[i], dtype=np.int64)
            out[:] = held["codes"]
        else:
            _copy(rows, held["offsets"], held["codes"], starts[i], ends[i], out)

    each(copy, tasks)
    return Sets(offsets, codes, labels)


def copy_baskets(rows: Int64s, offsets: Array, codes: Array, labels: pa.Array) -> Sets:
    """Some of the baskets in one pair of stored arrays."""
    ends, out = arrays.empty(len(rows) + 1, np.int64), arrays.empty(_size(rows, offsets), np.int32)
    ends[0] = 0
    _copy(rows, offsets, codes, 0, ends[1:], out)
    return Sets(ends, out, labels)


def _in_turn(function: Any, tasks: range) -> list[Any]:
    return [function(task) for task in tasks]


@kernel
def _size(rows: Int64s, offsets: Array) -> Any:
    size = np.int64(0)
    for row in rows:
        size += np.int64(offsets[row + 1]) - np.int64(offsets[row])
    return size


@kernel
def _copy(rows: Int64s, offsets: Array, codes: Array, base: int, ends: Int64s, out: Int32s) -> None:
    at = np.int64(0)
    for i in range(len(rows)):
        start = np.int64(offsets[rows[i]])
        length = np.int64(offsets[rows[i] + 1]) - start
        # A fixed length spares the guess of where a short basket ends; the excess is overwritten.
        if length <= _SHORT and start + _SHORT <= len(codes) and at + _SHORT <= len(out):
            for j in range(_SHORT):
                out[np.uint64(at + j)] = codes[np.uint64(start + j)]
        else:
            for j in range(length):
                out[np.uint64(at + j)] = codes[np.uint64(start + j)]
        at += length
        ends[i] = base + at
