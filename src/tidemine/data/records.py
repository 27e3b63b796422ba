"""Plain tables, for trees, SVMs, clusters and summaries, which can be read again and again."""

import glob
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias, runtime_checkable

import pyarrow as pa

from tidemine.data import conditions
from tidemine.data.columns import Column, is_text, joined, plain
from tidemine.data.layouts import without_total
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.margins import TOTAL_NOTE
from tidemine.data.readers.opening import open_table
from tidemine.data.readers.options import Reading
from tidemine.data.readers.parquet import ParquetTable
from tidemine.data.readers.table import Table, find_column
from tidemine.data.rows import Roles
from tidemine.data.thresholds import whole
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable

Columns: TypeAlias = Sequence[str] | str | None

BATCH_ROWS = 1 << 18


@runtime_checkable
class RowSource(Protocol):
    """Rows that need not fit in memory: `Records`, a warehouse, or a slice of one."""

    def where(self, condition: str) -> Any:
        """The rows that pass one SQL expression."""

    def pinned(self) -> Any:
        """The same rows, with `columns` and `row_count`, kept as they are between two scans."""

    def rows(self, columns: Columns = None, size: int = BATCH_ROWS) -> pa.RecordBatchReader:
        """Stream some columns, or all, as Arrow batches of at most `size` rows."""

    def to_arrow(self, columns: Columns = None) -> pa.Table:
        """Some columns, or all, in memory."""


class Records(Table):
    """One or more tables with the same columns, end to end. Parquet is never held whole."""

    def __init__(self, parts: Sequence[Table], condition: str | None = None) -> None:
        first = parts[0]
        super().__init__(first.columns, first.reading)
        self._parts, self.condition, self.index = parts, condition, first.index
        self.path = first.path if len(parts) == 1 and condition is None else None
        for part in parts[1:]:
            for one, other in ((first, part), (part, first)):
                for name in one.columns:
                    if find_column(name, other.columns) is None:
                        raise TidemineError(
                            f"{_name(other)} lacks the column {name!r}, which {_name(one)} has. "
                            "All the files must have the same columns."
                        )

    def __repr__(self) -> str:
        where = "" if self.condition is None else f" where {self.condition}"
        more = f" and {len(self._parts) - 1:,} more" if len(self._parts) > 1 else ""
        columns = counted(len(self.columns), "column")
        return printable(f"<Records of {_name(self._parts[0])}{more}{where}: {columns}>")

    def __len__(self) -> int:
        return self.row_count

    @cached_property
    def row_count(self) -> int:
        if self.condition is None:
            return sum(map(len, self._parts))
        return sum(map(len, self.rows(self._tested or self.columns[:1])))

    @property
    def schema(self) -> pa.Schema:
        return self._schema(self.columns)

    def where(self, condition: str) -> "Records":
        """The rows that pass one SQL expression."""
        conditions.mentioned(condition, self.columns)
        return Records(self._parts, conditions.both(self.condition, condition))

    def pinned(self) -> Self:
        """These same records: a file that changes after it was opened is refused."""
        return self

    def rows(self, columns: Columns = None, size: int = BATCH_ROWS) -> pa.RecordBatchReader:
        """Stream some columns, or all, as Arrow batches of at most `size` rows."""
        schema = self._schema(self._chosen(columns))
        return pa.RecordBatchReader.from_batches(schema, self._stream(schema, whole("size", size)))

    def to_arrow(self, columns: Columns = None) -> pa.Table:
        """Some columns, or all, in memory."""
        schema = self._schema(self._chosen(columns))
        return pa.Table.from_batches(self._stream(schema, 4 * BATCH_ROWS), schema)

    def _read(self, names: Sequence[str]) -> list[Column]:
        return self.to_arrow(names).columns

    def _chosen(self, columns: Columns) -> list[str]:
        names = self.columns if columns is None else columns
        return [self.resolve(name) for name in ([names] if isinstance(names, str) else names)]

    @cached_property
    def _tested(self) -> list[str]:
        return [] if self.condition is None else conditions.mentioned(self.condition, self.columns)

    def _schema(self, names: Sequence[str]) -> pa.Schema:
        """The types in which the columns of all the parts meet."""
        types = [_types(part, names) for part in self._parts]
        for at, name in enumerate(names):  # a file that has only NA there says nothing of the type
            if any(not (is_text(own[at]) or own[at] == pa.null()) for own in types):
                for part, own in zip(self._parts, types, strict=True):
                    if part.is_text and is_text(own[at]) and Cells(part, name).is_blank():
                        own[at] = pa.null()
        schemas = [pa.schema(zip(names, own, strict=True)) for own in types]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise TidemineError(
                f"A column must have one type in all the files. {printable(str(error))}"
            ) from None

    def _stream(self, schema: pa.Schema, size: int) -> Iterator[pa.RecordBatch]:
        read = self._schema(list(dict.fromkeys((*schema.names, *self._tested))))
        for part in self._parts:
            for columns in _slices(part, read, size):
                typed = [_cast(part, *pair) for pair in zip(columns, read, strict=True)]
                batch = pa.RecordBatch.from_arrays(typed, schema=read)
                if self.condition is not None:
                    keep = conditions.mask(self.condition, read.names, batch.column, len(batch))
                    batch = batch.filter(to_arrow(keep))
                if len(batch):
                    yield batch.select(schema.names)


def records(
    data: Any,
    *,
    encoding: str = "utf-8",
    day_first: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Records:
    """A plain table, for trees, SVMs, clusters and summaries.

    Args:
        data: A file, a pattern such as ``"sales/*.parquet"``, a list of files, a data frame or an
            Arrow table. Parquet files are streamed; any other file is read into memory. A file
            that several patterns match counts once.
        encoding: Of a text file, if it is not UTF-8.
        day_first: Whether 01/02/2025 is 1 February, where the file leaves that open.
        decimal: The decimal mark, where the file leaves that open.
        sheet: The sheet of a workbook.
    """
    if isinstance(data, Records):
        return data
    reading = Reading(encoding, day_first, decimal, sheet)
    named = data if isinstance(data, list | tuple) and data else [data]
    if all(isinstance(each, str | os.PathLike) for each in named):
        once = {Path(path).expanduser().resolve(): path for path in _files(named)}
        return Records([_part(path, reading) for path in once.values()])
    return Records([_part(data, reading)])


def _part(data: Any, reading: Reading) -> Table:
    table = open_table(data, (), reading, every_column=True)
    if (rest := without_total(table, Roles())) is not table:
        log.warning("%s", f"{_name(table)}: {TOTAL_NOTE}")
    return rest


def _files(named: Sequence[Any]) -> Iterator[Any]:
    for path in named:
        full = Path(path).expanduser()
        if full.exists() or not any(mark in str(path) for mark in "*?["):
            yield path
        elif matches := sorted(glob.glob(str(full), recursive=True)):  # noqa: PTH207
            yield from matches
        else:
            raise TidemineError(f"No file matches {printable(str(path))}.")


def _name(part: Table) -> str:
    return printable(part.path.name) if part.path else "a table"


def _types(part: Table, names: Sequence[str]) -> list[pa.DataType]:
    if isinstance(part, ParquetTable):
        return [plain(pa.nulls(0, part.stored_type(name))).type for name in names]
    return [
        pa.null() if part.is_text and column.null_count == len(column) else column.type
        for column in part.typed(names)
    ]


def _cast(part: Table, column: Column, field: pa.Field) -> pa.Array:
    """A column in the type that all the parts share. Only a float may round a value."""
    try:
        return joined(plain(column)).cast(field.type, safe=not pa.types.is_floating(field.type))
    except pa.ArrowInvalid:
        raise TidemineError(
            f"Column {field.name!r} of {_name(part)} holds {column.type}, with values that do not "
            f"fit the {field.type} of the other files. Save it with one type in all of them."
        ) from None


def _slices(part: Table, schema: pa.Schema, size: int) -> Iterator[list[Column]]:
    if isinstance(part, ParquetTable):
        yield from part.slices(schema.names, size)
        return
    columns = [
        pa.nulls(len(column))
        if column.null_count == len(column)
        or (part.is_text and is_text(column.type) and not is_text(kind))
        else column
        for column, kind in zip(part.typed(schema.names), schema.types, strict=True)
    ]
    for first in range(0, len(part), size):
        yield [column[first : first + size] for column in columns]
