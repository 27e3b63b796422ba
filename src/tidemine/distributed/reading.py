"""Files and frames as a stream of small tables, each read as ``transactions`` would read it."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tidemine.data import conditions
from tidemine.data.coding import Coded
from tidemine.data.columns import Column, is_text
from tidemine.data.constants import WithConstants
from tidemine.data.grouping import Groups
from tidemine.data.labels import text_array
from tidemine.data.readers import opening
from tidemine.data.readers.files import File
from tidemine.data.readers.parquet import ParquetTable
from tidemine.data.readers.preview import LayoutNeeded
from tidemine.data.readers.table import MemoryTable, Table, find_column
from tidemine.data.rows import LONG, Roles, Rows
from tidemine.distributed import text
from tidemine.distributed.listing import Entry
from tidemine.distributed.recipe import Recipe
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable


class Unseen(TidemineError):
    """A file that was listed is not there."""

    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is gone since it was listed; ask again.")
        self.path = path


@dataclass(frozen=True)
class Portion:
    """What one task reads of a file: some row groups of Parquet, or else all of it."""

    entry: Entry
    rows: int
    """For a text file, a guess."""
    groups: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Survey:
    """What the header or the footer of a file says."""

    columns: tuple[str, ...] | None
    """None if the file is empty."""
    portions: tuple[Portion, ...]


@dataclass(frozen=True, eq=False)
class Batch:
    """Some consecutive rows of one file."""

    name: str
    rows: Rows
    roles: Roles
    notes: Sequence[str]
    context: Mapping[str, tuple[pa.Array, pa.Array]]

    def stored(self, name: str) -> Column:
        """A column as the file, or else its path, has it."""
        if self._is_given(name):
            return pa.repeat(self.context[name][0][0], len(self.rows.table))
        return self.rows.table.raw(name)

    def typed(self, name: str) -> Column:
        table = self.rows.table
        if self._is_given(name):
            return pa.repeat(self.context[name][1][0], len(table))
        return self._items() if table.resolve(name) == self.roles.item else table.column(name)

    def key(self, name: str) -> Column:
        """A part of the basket key. Two spellings of one time are one key."""
        table = self.rows.table
        if name == self.roles.time:
            return table.column(name)
        column = table._read([name])[0]  # a dictionary is decoded only where a basket starts
        return column if isinstance(column, pa.Array) else table.raw(name)

    def _is_given(self, name: str) -> bool:
        return name in self.context and find_column(name, self.rows.table.columns) is None

    def _items(self) -> pa.Array:
        items, offsets = self.rows.items.decode(), self.rows.item_offsets
        return items if offsets is None else pa.LargeListArray.from_arrays(to_arrow(offsets), items)

    def tested(self, recipe: Recipe) -> dict[str, Column]:
        """The columns that the condition reads."""
        columns = {}
        with naming(self.name):
            for name in recipe.wanted:
                kind = recipe.types.get(name)
                column = self.typed(name)
                if kind == pa.string() and not is_text(column.type):
                    column = self.stored(name)
                if column.null_count == len(column) and kind is not None:
                    column = pa.nulls(len(column), kind)
                columns[name] = column.cast(kind) if kind == pa.string() else column
        return columns

    def narrowed(self, condition: str, columns: Mapping[str, Column]) -> "Batch":
        size = len(self.rows.table)
        passing = conditions.mask(condition, list(columns), columns.__getitem__, size)
        rows = self.rows if passing.all() else self.rows.take(np.flatnonzero(passing))
        return Batch(self.name, rows, self.roles, self.notes, self.context)


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Make any complaint say which file it is about."""
    try:
        yield
    except TidemineError as error:
        if name in str(error) or isinstance(error, Unseen | LayoutNeeded):
            raise
        raise TidemineError(f"In {name}: {error}") from None


def survey(entries: Sequence[Entry], recipe: Recipe) -> list[Survey]:
    """Check that files can be read and have the named columns, without reading their rows."""
    surveys = []
    for entry in entries:
        with naming(entry.name):
            surveys.append(_survey(entry, recipe))
    return surveys


def _survey(entry: Entry, recipe: Recipe) -> Survey:
    file = _open(entry)
    if not _is_parquet(file):
        if recipe.is_silent and file.suffix in (".csv", ".tsv"):
            recipe = replace(recipe, is_plain=True)
        first = next(_text_tables(file, entry, recipe, text.HEAD_BYTES), None)
        if first is None:
            return Survey(None, ())
        columns = first.columns if isinstance(first, Table) else ("item",)
        return Survey(columns, (Portion(entry, entry.size // 8),))
    table = ParquetTable(file, (), recipe.reading)
    if not len(table):
        return Survey(None, ())
    for name in _own(recipe.needs, entry, table.columns):
        table.resolve(name)
    portions, groups, rows = [], list[int](), 0
    for group in range(table.metadata.num_row_groups):
        size = table.metadata.row_group(group).num_rows
        if rows and rows + size > recipe.budget.part_rows:
            portions.append(Portion(entry, rows, tuple(groups)))
            groups, rows = [], 0
        groups.append(group)
        rows += size
    return Survey(table.columns, (*portions, Portion(entry, rows, tuple(groups))))


def batches(portion: Portion | tuple[str, Any], recipe: Recipe) -> Iterator[Batch]:
    """The rows of a portion, or of a named frame."""
    tables: Iterator[Any]
    if isinstance(portion, Portion):
        name, context = portion.entry.name, portion.entry.context
        tables = _tables(portion, recipe)
    else:
        (name, frame), context, step = portion, {}, recipe.budget.part_rows
        tables = (frame.iloc[at : at + step] for at in range(0, len(frame), step))
    with naming(name):
        for table in tables:
            request = recipe.request()
            if isinstance(table, Table):
                table = _with_context(table, recipe.needs, context)
            rows, roles = _plain(table) if recipe.is_plain else request.read(table)
            yield Batch(name, rows, roles, request.notes, context)


def passing(portions: Iterable[Any], recipe: Recipe, names: Sequence[str]) -> Iterator[Batch]:
    """The rows of some portions that are in the slice, with these columns too."""
    for portion in portions:
        for batch in batches(portion, recipe.wanting(names)):
            if recipe.condition is None:
                yield batch
            else:
                yield batch.narrowed(recipe.condition, batch.tested(recipe))


def _plain(data: Any) -> tuple[Rows, Roles]:
    table = opening.read_table(data)
    nothing = Coded(np.full(len(table), -1, np.int32), text_array([]))
    return Rows(table, Groups.singles(len(table)), nothing), Roles()


def has_keys(roles: Roles) -> bool:
    """Basket lines are numbered as they are read, which is no key."""
    return bool(roles.basket) and roles is not LONG


def _tables(portion: Portion, recipe: Recipe) -> Iterator[Table | File]:
    file = _open(portion.entry)
    if portion.groups is None:
        return _text_tables(file, portion.entry, recipe, recipe.budget.text_bytes)
    return _parquet_tables(file, portion, recipe)


def _open(entry: Entry) -> File:
    if not Path(entry.path).exists():
        raise Unseen(printable(entry.path))
    file = File(entry.path)
    file.name = entry.name
    if file.path.stat().st_size != entry.size:
        raise TidemineError(f"{entry.name} has changed since it was listed; ask again.")
    return file


def _is_parquet(file: File) -> bool:
    if not file.suffix and not file.codec:  # Hive names its files 000000_0
        with file.reading(), file.path.open("rb") as handle:
            return handle.read(4) == b"PAR1"
    if not opening.is_text(file) and file.suffix not in opening.PARQUET:
        raise TidemineError(f"Partitions are Parquet or text files, which {file.name} is not.")
    return not opening.is_text(file)


def _own(names: Sequence[str], entry: Entry, columns: Sequence[str] = ()) -> list[str]:
    """Those of `names` that must come from the file, and not from its path."""
    given = list(entry.context)
    return [name for name in names if find_column(name, columns) or not find_column(name, given)]


def _parquet_tables(file: File, portion: Portion, recipe: Recipe) -> Iterator[Table]:
    whole = ParquetTable(file, recipe.needs, recipe.reading)
    needs = _own([*recipe.needs, *recipe.others], portion.entry, whole.columns)
    some = recipe.named.item or (recipe.is_plain and needs)
    names = list(dict.fromkeys(map(whole.resolve, needs))) if some else whole.columns
    fields = [whole.field(name) for name in names]
    options = {
        "read_dictionary": [each.name for each in fields if is_text(each.type)],
        "buffer_size": 1 << 20,
        "pre_buffer": False,
    }
    with file.reading("Parquet"), pq.ParquetFile(file.path, **options) as reader:
        stored = [each.name for each in fields]
        step = recipe.budget.part_rows
        for rows in reader.iter_batches(step, portion.groups, stored, use_threads=False):
            columns = {name: rows[own] for name, own in zip(names, stored, strict=True)}
            table = MemoryTable(columns, len(rows), file.path)
            table.reading, table.index = recipe.reading, whole.index
            yield table


def _text_tables(file: File, entry: Entry, recipe: Recipe, size: int) -> Iterator[Table | File]:
    has_header = bool(recipe.needs) or recipe.layout not in (None, "lines")
    has_header |= recipe.is_plain
    if not has_header:
        return text.blocks(file, recipe.reading, size)
    wanted = _own([*recipe.needs, *recipe.others], entry)
    return text.tables(file, recipe.reading, size, wanted, every_column=recipe.named.item is None)


def _with_context(
    table: Table, needs: Sequence[str], context: Mapping[str, tuple[pa.Array, pa.Array]]
) -> Table:
    """With the columns of its path that have a role."""
    lacking = (name for name in needs if find_column(name, table.columns) is None)
    names = filter(None, (find_column(name, list(context)) for name in lacking))
    given = {name: context[name][0][0] for name in names}
    return WithConstants(table, given) if given else table
