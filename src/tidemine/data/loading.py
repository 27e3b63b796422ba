"""``transactions``: from a file, a frame or lists to baskets."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import checks, layouts
from tidemine.data.coding import Coded
from tidemine.data.columns import Column, filled, is_bytes, is_list, is_text
from tidemine.data.labels import spelt_bytes
from tidemine.data.readers import lines, lists, margins, opening
from tidemine.data.readers.cells import Cells, whole_again
from tidemine.data.readers.files import File, head_lines
from tidemine.data.readers.frames import is_frame
from tidemine.data.readers.options import Reading
from tidemine.data.readers.preview import LINES_SHOWN, LayoutNeeded
from tidemine.data.readers.table import Table
from tidemine.data.rows import LONG, Roles, Rows, long_rows
from tidemine.data.transactions import Transactions
from tidemine.runtime.arrays import Floats, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted, log

__all__ = ["LAYOUTS", "LayoutNeeded", "transactions"]

LAYOUTS = ("long", "lines", "onehot", "records", "spmf")
_SUFFIX_LAYOUTS = {".dat": "lines", ".basket": "lines", ".spmf": "spmf"}


def transactions(
    data: Any,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    quantity: str | None = None,
    layout: str | None = None,
    separator: str | None = None,
    ignore_case: bool = False,
    encoding: str = "utf-8",
    day_first: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Transactions:
    """Read baskets from a file, a data frame or a list of lists.

    Args:
        data: A path (CSV or other delimited text, perhaps compressed; Parquet; a spreadsheet), a
            pandas, Polars or Arrow table, a list of baskets, or a one-hot matrix.
        basket: The column, or columns, that tell baskets apart. Without it, `customer` and `time`
            do so together.
        item: The column of items. It may hold lists.
        customer: The column that says whose basket it is.
        time: A column of dates, timestamps or numbers. Or one of dates and one of times of day,
            as a list or as ``"Date+Time"``.
        quantity: A column of amounts. An item counts if its net amount in the basket is above 0.
        layout: "long" (a row for each item; implied by `item`), "lines" (a basket on each line),
            "onehot" (a column for each item), "records" (``column=value`` items) or "spmf".
        separator: What stands between the items in one line, cell or string.
        ignore_case: Put items in lower case, so that Tea and TEA are one.
        encoding: That of a text file.
        day_first: Whether 01/02/2024 is the first of February. Needed only if no date decides it.
        decimal: "." or ",". Needed only if no number in the column decides it.
        sheet: The name of a spreadsheet's sheet, or its position from 0.
    """
    when = time if time is None or isinstance(time, str) else "+".join(map(str, column_names(time)))
    named = Roles(column_names(basket), item, customer, when, quantity)
    if isinstance(data, Transactions):
        settled = {"separator": separator, "sheet": sheet, "layout": layout}
        _check_unchanged(data, named, ignore_case, settled)
        return data
    if layout is not None:
        check_choice("layout", layout, LAYOUTS)
    if separator is not None and not (isinstance(separator, str) and separator):
        raise TidemineError(f'`separator` must be text, such as ","; got {separator!r}.')
    if isinstance(data, str | os.PathLike):
        data = File(data)
    separator = "\t" if separator == r"\t" else separator  # as it arrives from a shell
    if sheet is not None and not (isinstance(data, File) and opening.is_spreadsheet(data)):
        raise TidemineError("This is no spreadsheet, so `sheet` does not apply.")
    reading = Reading(encoding, day_first, decimal, sheet)
    request = Request(named, layout, separator, reading, ignore_case, isinstance(data, Table))
    rows, roles = request.read(data)
    loaded = Transactions(rows, roles)
    checks.sizes(loaded.baskets)
    if roles is LONG and isinstance(data, File):
        request.notes += checks.first_line(loaded.baskets)
        request.notes += checks.unsplit(loaded.baskets)
    notes = (*request.notes, *checks.notes(loaded))
    loaded.report = replace(loaded.report, notes=notes)
    log.info("Read %s", loaded.report.summary())
    for note in notes:
        log.warning("%s", note)
    return loaded


def column_names(names: Any) -> tuple[str, ...]:
    """An option that takes no column, one or several, as several."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(name for name in (names if several else [names]) if name is not None)


def _check_unchanged(
    loaded: Transactions, named: Roles, ignore_case: bool, settled: dict[str, Any]
) -> None:
    """Options that would be ignored are refused; those that repeat the first reading are not."""
    differing = [
        option
        for option, value in vars(named).items()
        if value and str(value).lower() != str(getattr(loaded.roles, option)).lower()
    ]
    differing += [option for option, value in settled.items() if value not in (None, "long")]
    labels = loaded.baskets.labels
    if ignore_case and is_text(labels.type) and not labels.equals(pc.utf8_lower(labels)):
        differing.append("ignore_case")
    if differing:
        raise TidemineError(
            f"These baskets are loaded already, so `{differing[0]}` cannot change them. Pass the "
            "file again, or their to_arrow()."
        )


@dataclass
class Request:
    """One call's options, and the reading that they ask for."""

    named: Roles
    layout: str | None
    separator: str | None
    reading: Reading
    ignore_case: bool
    keeps_points: bool = False
    """Whether items such as 7.0 stay so, as in an append: only the stored items can tell whether
    a day's 250.0 is a whole number, or a code beside 250.1."""
    notes: list[str] = field(default_factory=list)

    def read(self, data: Any) -> tuple[Rows, Roles]:
        if isinstance(data, File) and opening.is_text(data):
            return self._text_file(data)
        if self.layout == "spmf":
            raise TidemineError('`layout="spmf"` is for text files.')
        if isinstance(data, File) and self.layout == "lines" and opening.is_spreadsheet(data):
            self._refuse_columns("Basket lines have no columns")
            self._refuse_separator("A spreadsheet's lines have an item in each cell")
            rows = opening.sheet_cells(data, self.reading)
            return self._runs(lines.sheet_lines(rows, self.notes), data.path)
        if isinstance(data, File | Table) or is_frame(data):
            return self._table(data)
        self._refuse_columns("Lists and arrays have no columns")
        if self.layout in ("long", "records"):
            raise TidemineError(f'`layout="{self.layout}"` needs a file or a data frame.')
        if lists.is_matrix(data, self.layout):
            self._refuse_separator("A one-hot matrix holds no text")
            return self._runs(lists.code_matrix(data))
        return self._runs(lists.code_lists(data, self.separator))

    def _text_file(self, file: File) -> tuple[Rows, Roles]:
        layout = _SUFFIX_LAYOUTS.get(file.suffix) if self._is_silent() else self.layout
        encoding = self.reading.encoding
        if layout == "spmf":
            return self._spmf(file)
        if layout == "lines":
            self._refuse_columns("Basket lines have no columns")
            return self._runs(
                lines.read_lines(file, encoding, self.separator, self.notes), file.path
            )
        if not self._is_silent():
            return self._table(file)
        if shown := [line for line in head_lines(file.utf8(encoding)) if line.strip()]:
            raise LayoutNeeded(file.path, shown)
        raise TidemineError(f"{file.name} is empty.")

    def _is_silent(self) -> bool:
        return self.layout is None and not self.named.columns

    def _refuse_columns(self, reason: str, options: Sequence[str] | None = None) -> None:
        for option in options or vars(self.named):
            if getattr(self.named, option) not in (None, ()):
                raise TidemineError(f"{reason}, so `{option}` does not apply.")

    def _refuse_separator(self, reason: str) -> None:
        if self.separator is not None:
            raise TidemineError(f"{reason}, so `separator` does not apply.")

    def _cased(self, items: Coded) -> Coded:
        if is_bytes(items.labels.type):
            items = items.relabel(spelt_bytes(items.labels))
        if self.ignore_case and is_text(items.labels.type):
            return items.relabel(pc.utf8_lower(items.labels))
        return items

    def _runs(self, runs: tuple[Int64s, Coded], path: Path | None = None) -> tuple[Rows, Roles]:
        offsets, items = runs
        return long_rows(offsets, self._cased(items), path=path), LONG

    def _spmf(self, file: File) -> tuple[Rows, Roles]:
        roles = replace(LONG, customer="customer", time="time")
        differing = [o for o, value in vars(self.named).items() if value != getattr(roles, o)]
        self._refuse_columns("An SPMF file has no columns", differing or ["quantity"])
        self._refuse_separator("An SPMF file is split at spaces")
        offsets, items, customers, steps = lines.read_spmf(file, self.reading.encoding)
        extra = {"customer": to_arrow(customers), "time": to_arrow(steps)}
        return long_rows(offsets, self._cased(items), extra, file.path), roles

    def _table(self, data: Any) -> tuple[Rows, Roles]:
        layout, named = self.layout, self.named
        if every_column := layout not in (None, "long"):
            reason = f'`layout="{layout}"` has items in every column'
            self._refuse_columns(reason, ("item", "quantity"))
        table, named, clock = self._open(data, every_column)
        roles = _resolved(named, table)
        if self._is_silent():
            layout, roles = _evident_layout(table, self.separator)
        elif layout in (None, "long") and roles.item is None:
            raise TidemineError(
                "Name the column that holds the items with `item`, or set `layout`. "
                + table.listing()
            )
        if layout != "lines" and (rest := layouts.without_total(table, roles)) is not table:
            self.notes.append(margins.TOTAL_NOTE)
            table = rest
        if clock is not None:
            table, roles = _with_clock(table, roles, table.resolve(clock), keyed=bool(named.basket))
        if roles.item is None:
            self._refuse_separator(f'`layout="{layout}"` has an item in each cell')
        table = _with_roles(table, roles)
        groups = layouts.group_rows(table, roles)
        if groups.partly_keyed:
            self.notes.append(
                f"Part of the basket key is missing in {counted(groups.partly_keyed, 'row')}. They "
                "are kept, and grouped by the rest of the key."
            )
        if roles.item is not None:
            offsets, items = layouts.item_column(table, roles, self.separator)
            if table.is_text and not self.keeps_points:
                items = whole_again(items)
        elif layout == "onehot":
            offsets, items = layouts.one_hot(table, roles)
        else:
            offsets, items = layouts.spread(table, roles, prefixed=layout == "records")
            if layout == "lines" and not roles.columns:
                return self._runs(lines.without_blanks(offsets, items), table.path)
        quantities = self._quantities(table, roles)
        return Rows(table, groups, self._cased(items), offsets, quantities), roles

    def _open(self, data: Any, every_column: bool) -> tuple[Table, Roles, str | None]:
        """The table and the columns named. A `time` of two columns becomes a date and a clock."""
        named = self.named
        if named.time is None or named.time.count("+") != 1:
            return opening.open_table(data, named.columns, self.reading, every_column), named, None
        if not isinstance(data, File):  # a stream can be read only once
            data = opening.open_table(data, (), self.reading)
        with contextlib.suppress(TidemineError):  # one column may have that very name
            return opening.open_table(data, named.columns, self.reading, every_column), named, None
        date, clock = named.time.split("+")
        named = replace(named, time=date)
        table = opening.open_table(data, [*named.columns, clock], self.reading, every_column)
        return table, named, clock

    def _quantities(self, table: Table, roles: Roles) -> Floats | None:
        if roles.quantity is None:
            return None
        numbers = table.column(roles.quantity).cast(pa.float64(), safe=False)
        quantities = filled(numbers, np.nan, np.float64)
        if missing := int(np.count_nonzero(np.isnan(quantities))):
            self.notes.append(
                f"{roles.quantity!r} is missing in {counted(missing, 'row')}; each counts as 1."
            )
            return np.where(np.isnan(quantities), 1.0, quantities)
        return quantities


def _resolved(named: Roles, table: Table) -> Roles:
    """The roles in the table's own spelling, with the key that `customer` and `time` make."""
    singles = (named.item, named.customer, named.time, named.quantity)
    item, customer, time, quantity = (None if n is None else table.resolve(n) for n in singles)
    basket = tuple(dict.fromkeys(map(table.resolve, named.basket)))
    if not basket and customer is not None and time is not None:
        basket = (customer, time)
    if item in basket:
        raise TidemineError(f"Column {item!r} cannot be both the `item` and the `basket`.")
    return Roles(basket, item, customer, time, quantity)


def _with_clock(table: Table, roles: Roles, clock: str, keyed: bool) -> tuple[Table, Roles]:
    """With a column that joins the dates of `roles.time` to times of day, as the new `time`."""
    assert roles.time is not None
    name = f"{roles.time}+{clock}"
    make = functools.partial(Cells(table, roles.time).with_clock, clock)
    basket = roles.basket if keyed else tuple(name if k == roles.time else k for k in roles.basket)
    return table.merged(name, (roles.time, clock), make), replace(roles, basket=basket, time=name)


def _evident_layout(table: Table, separator: str | None) -> tuple[str, Roles]:
    """The layout of a table whose types allow only one."""
    names = layouts.item_names(table, Roles())
    kinds = [table.stored_type(name) for name in names]
    if len(names) == 1 and (is_list(kinds[0]) or separator is not None):
        return "long", Roles(item=names[0])
    if all(kind == pa.bool_() for kind in kinds):
        return "onehot", Roles()
    raise LayoutNeeded(table.path, table.preview(LINES_SHOWN))


def _with_roles(table: Table, roles: Roles) -> Table:
    """The table with the columns that have a role typed as the role demands."""
    readers: dict[Any, Callable[[Cells], Column]] = {}
    if table.is_text:
        readers = dict.fromkeys(filter(None, (*roles.basket, roles.customer)), Cells.keys)
    readers |= {roles.time: Cells.times, roles.quantity: Cells.quantities}
    readers.pop(None, None)
    for name in filter(None, (*roles.basket, roles.customer)):
        readers.setdefault(name, Cells.names)
    return table.retyped({n: functools.partial(_read_as, table, n, r) for n, r in readers.items()})


def _read_as(table: Table, name: str, read: Callable[[Cells], Column]) -> Column:
    return read(Cells(table, name))
