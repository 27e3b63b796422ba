"""Reading what is appended: any file or frame, as one typed table."""

import glob
import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import Column, as_labels, is_list, is_text, joined, plain
from tidemine.data.constants import WithConstants
from tidemine.data.layouts import without_total
from tidemine.data.loading import transactions
from tidemine.data.readers import opening
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.files import File
from tidemine.data.readers.frames import is_frame
from tidemine.data.readers.margins import TOTAL_NOTE
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import Table, find_column, fold
from tidemine.data.readers.values import arrow_column
from tidemine.data.rows import Roles
from tidemine.data.source import Source
from tidemine.data.transactions import Transactions
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log, printable
from tidemine.warehouse.settings import VIRTUAL, Settings

_BARE = (".dat", ".basket", ".spmf")
"""The suffixes of files that have baskets and no columns."""


@dataclass(frozen=True)
class Incoming:
    """Rows that are not stored yet."""

    rows: pa.Table
    text: Table | None
    """The same rows as they were written, if they come from a text file."""
    file: str | None
    notes: tuple[str, ...] = ()

    def digest(self) -> str:
        """What tells this data from any other, whatever the order of its columns."""
        digest = hashlib.sha256()
        for name in sorted(self.rows.column_names, key=fold):
            digest.update(f"{fold(name)} {self.rows[name].type}".encode())
            for first in range(0, len(self.rows), 1 << 20):
                piece = pa.concat_arrays(self.rows[name].slice(first, 1 << 20).chunks)
                digest.update(pa.record_batch([piece], names=[""]).serialize())
        return digest.hexdigest()


def matching(data: Any) -> list[str] | None:
    """The files that a pattern matches, in order. None if `data` is not a pattern."""
    if not isinstance(data, str | os.PathLike) or "://" in (text := os.fspath(data)):
        return None
    pattern = os.path.expanduser(text)  # noqa: PTH111
    if not glob.has_magic(pattern) or os.path.lexists(pattern):
        return None
    found = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    if not found:
        raise TidemineError(f"No file matches {printable(text)}.")
    return found


def read(
    data: Any,
    settings: Settings,
    context: Mapping[str, Any] | None,
    layout: str | None,
    reading: Reading,
) -> Incoming:
    if not isinstance(context := {} if context is None else context, Mapping):
        raise TidemineError('`context` maps columns to values, as in {"region": "west"}.')
    given = {str(name).strip(): value for name, value in context.items()}
    if isinstance(data, str | os.PathLike):
        data = File(data)
    path = data.path if isinstance(data, File | Transactions) else None
    data = _tabular(data, settings, layout, reading)
    needs = [name for name in settings.required if find_column(name, list(given)) is None]
    if is_joined := (time := settings.roles.time or "").count("+") == 1:
        needs = [name for name in needs if name != time]  # it may be two columns
    try:
        table = opening.open_table(data, needs, reading, every_column=True)
    except TidemineError as error:
        if "There is no column" not in str(error):
            raise
        raise TidemineError(
            f"{error} Every append to this warehouse needs {', '.join(settings.required)}; "
            "`context` can give a column that has one value throughout."
        ) from None
    notes = tuple[str, ...]()
    if settings.roles.item is None and (rest := without_total(table, Roles())) is not table:
        table, notes = rest, (TOTAL_NOTE,)
        log.warning("%s", TOTAL_NOTE)
    if given:
        table = WithConstants(table, {n: _constant(n, v, table) for n, v in given.items()})
    if is_joined and find_column(time, table.columns) is None:
        date, clock = map(table.resolve, time.split("+"))
        table = table.merged(time, (date, clock), partial(Cells(table, date).with_clock, clock))
    roles = settings.spelt_as(table.columns).roles
    if roles.item is None:
        columns = dict(zip(table.columns, table.typed(table.columns), strict=True))
        if roles.time is not None:
            columns[roles.time] = Cells(table, roles.time).times()
    else:
        options = {"separator": settings.separator, "ignore_case": settings.ignore_case}
        if is_list(table.stored_type(roles.item)):
            options["separator"] = None
        loaded = transactions(table, **asdict(roles), **options)  # type: ignore[arg-type]
        columns = dict(zip(loaded.columns, loaded.to_arrow().columns, strict=True))
        table, notes = loaded.table, loaded.report.notes
    for name in settings.spelt_as(table.columns).ids:
        if name != roles.item:
            columns[name] = _as_ids(table, name, columns[name], name in settings.split_by)
    kept = {name: _storable(each) for name, each in columns.items() if fold(name) not in VIRTUAL}
    if len({fold(name) for name in kept}) < len(kept):
        raise TidemineError(f"Two columns differ only in case; rename one. {table.listing()}")
    rows = pa.Table.from_arrays(list(kept.values()), list(kept))
    return Incoming(rows, table if table.is_text else None, path.name if path else None, notes)


def _tabular(data: Any, settings: Settings, layout: str | None, reading: Reading) -> Any:
    """The data as something with columns. Bare baskets become a column of lists."""
    roles = settings.roles
    if isinstance(data, Source):
        wants_rows = hasattr(data, "to_arrow") and (roles.basket or roles.item is None)
        data = data.to_arrow() if wants_rows else data.load()  # type: ignore[attr-defined]
    if layout is None and _has_a_basket_in_each_row(data, settings):
        return data.to_arrow()
    is_lines = isinstance(data, File) and data.suffix in _BARE
    is_table = isinstance(data, File | Table) or (not isinstance(data, Source) and is_frame(data))
    if layout == "long" or (is_table and layout is None and not is_lines):
        return data
    if roles.item is None or roles.basket:
        if isinstance(data, Transactions):
            return data.to_arrow()
        raise TidemineError(
            f"This data has no columns, and every append needs {', '.join(settings.required)}. A "
            "warehouse that is created with `item` alone takes bare baskets."
            if roles.item
            else "A warehouse of records takes a table: a file or a data frame."
        )
    if not isinstance(data, Transactions):
        options: dict[str, Any] = asdict(reading) | {
            "layout": layout,
            "separator": settings.separator,
        }
        data = transactions(data, **options)
    baskets = data.baskets
    items = coding.Coded(baskets.codes, baskets.labels).decode()
    columns = {roles.item: pa.LargeListArray.from_arrays(to_arrow(baskets.offsets), items)}
    if roles.time is not None and data.times is not None:
        columns[roles.time] = data.times
    if roles.customer is not None and data.customers is not None:
        columns[roles.customer] = coding.Coded(data.customers, data.customer_labels).decode()
    return columns


def _has_a_basket_in_each_row(data: Any, settings: Settings) -> bool:
    """Whether these are loaded baskets whose rows can be stored as they are, with every column."""
    return (
        isinstance(data, Transactions)
        and not data.roles.basket
        and fold(data.roles.item or "") == fold(settings.roles.item or "")
        and all(find_column(name, data.columns) for name in settings.required)
    )


def _as_ids(table: Table, name: str, typed: Column, is_split: bool) -> Column:
    """Ids as the readers compare them: trimmed, and whole again if a gap made them floats."""
    if pa.types.is_nested(typed.type):
        raise TidemineError(f"Column {name!r} holds {typed.type}, not single values.")
    if is_split and table.is_text:
        typed = Cells(table, name).ids()
    needs_care = is_text(typed.type) or pa.types.is_floating(typed.type)
    return as_labels(joined(typed)) if needs_care else typed


def _storable(column: Column) -> Column:
    """The column in the one type that the warehouse uses for its kind of values."""
    column = plain(column)
    kind = column.type
    if column.null_count == len(column) and not is_list(kind):
        return pa.nulls(len(column))
    if is_list(kind) and (is_text(kind.value_type) or not pa.types.is_large_list(kind)):
        inner = pa.string() if is_text(kind.value_type) else kind.value_type
        return column.cast(pa.large_list(inner))
    if kind == pa.date64():
        return column.cast(pa.date32(), safe=False)
    return column.cast(pa.string()) if is_text(kind) else column


def _constant(name: str, value: Any, table: Table) -> pa.Scalar:
    """A value of `context`."""
    if not name or fold(name) in VIRTUAL or find_column(name, table.columns):
        raise TidemineError(
            f"`context` is for columns that the data lacks, so it cannot give {name!r}."
        )
    one = value if isinstance(value, pa.Scalar) else joined(arrow_column([value]))[0]
    if pa.types.is_nested(one.type):
        raise TidemineError(f"`context` takes one value for {name!r}; got {value!r:.60}.")
    return one
