"""The ways in which a table holds baskets, each turned into coded rows."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.coding import MAX_ROWS, Coded
from tidemine.data.columns import Column, is_list, list_parts, split
from tidemine.data.grouping import Groups, group_by
from tidemine.data.labels import as_text, text_array
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.margins import ends_with_total
from tidemine.data.readers.table import Table, pieces_of
from tidemine.data.rows import Roles
from tidemine.runtime.arrays import Int64s, offsets_of
from tidemine.runtime.errors import TidemineError


def group_rows(table: Table, roles: Roles) -> Groups:
    """The rows with one key, or each row by itself if no key is named."""
    if len(table) > MAX_ROWS:
        raise TidemineError(f"{len(table):,} rows are too many at once; the limit is {MAX_ROWS:,}.")
    if not roles.basket:
        return Groups.singles(len(table))
    if roles.time in roles.basket:  # two spellings of one time are one key
        read = {n: table.column(n) if n == roles.time else table.raw(n) for n in roles.basket}
        pieces = pieces_of(read)
    else:
        pieces = table.pieces(roles.basket)
    return group_by(pieces, roles.basket)


def without_total(table: Table, roles: Roles) -> Table:
    """The table without a closing "Total" row; the same object if it has none."""
    if roles.item:
        found = ends_with_total(table, roles.basket, [roles.item])
    else:
        found = len(table) > 2 and ends_with_total(table, table.columns[:1], table.columns)
    if not found:
        return table
    rest = table.take(np.arange(len(table) - 1))
    return rest.retyped({name: functools.partial(_typed, rest, name) for name in rest.columns})


def _typed(table: Table, name: str) -> Column:
    return Cells(table, name).typed()


def item_column(table: Table, roles: Roles, separator: str | None) -> tuple[Int64s | None, Coded]:
    """An item in each row, or else a list of them: a list column, or text to be split."""
    assert roles.item is not None
    if is_list(table.stored_type(roles.item)):
        if separator is not None:
            raise TidemineError(f"{roles.item!r} holds lists, so `separator` does not apply.")
        lengths, values = list_parts(table.raw(roles.item))
    elif separator is not None:
        lengths, values = list_parts(split(_text(table.raw(roles.item), roles.item), separator))
    elif roles.basket:
        return None, coding.coder_of(table.pieces([roles.item]), roles.item).finish()
    else:
        raise TidemineError(
            "Name the column that tells baskets apart with `basket`, or name `customer` and "
            f"`time`. If each cell of {roles.item!r} holds a whole basket, set `separator`."
        )
    return offsets_of(lengths), coding.code(values, roles.item)


def _text(values: Column, name: str) -> Column:
    try:
        return as_text(values)
    except pa.ArrowException:
        raise TidemineError(f"Column {name!r} holds {values.type}, which is not text.") from None


def item_names(table: Table, roles: Roles) -> list[str]:
    """The columns that hold items where no single one does: those with no other role."""
    taken = {*roles.basket, roles.customer, roles.time, *table.index}
    if names := [name for name in table.columns if name not in taken]:
        return names
    raise TidemineError("The table has no columns left to hold items.")


def one_hot(table: Table, roles: Roles) -> tuple[Int64s, Coded]:
    """A column for each item, which says whether the row has it."""
    table.load(names := item_names(table, roles))
    rows = []
    for name in names:
        ones = table.sparse_ones(name)
        rows.append(np.flatnonzero(Cells(table, name).flags()) if ones is None else ones)
    codes = np.repeat(np.arange(len(names), dtype=np.int32), [len(part) for part in rows])
    by_row = Groups(len(table), None, np.concatenate(rows, dtype=np.int32, casting="same_kind"))
    offsets, codes = by_row.collect(codes)
    return offsets, Coded(codes, text_array(names))


def spread(table: Table, roles: Roles, prefixed: bool) -> tuple[Int64s, Coded]:
    """An item in each cell: the value alone, or ``column=value`` if `prefixed`."""
    table.load(names := item_names(table, roles))
    codes = np.empty((len(table), len(names)), np.int32)
    labels, known = [], 0
    for position, name in enumerate(names):
        coded = coding.code(table.raw(name), name)
        codes[:, position] = np.where(coded.codes < 0, -1, coded.codes + known)
        known += len(coded.labels)
        if prefixed:
            labels.append(pc.binary_replace_slice(_text(coded.labels, name), 0, 0, f"{name}="))
        elif len(coded.labels):
            labels.append(coded.labels)
    if len({part.type for part in labels}) > 1:
        whole = all(pa.types.is_integer(part.type) for part in labels)
        labels = [part.cast(pa.int64()) if whole else _text(part, "item") for part in labels]
    every = pa.concat_arrays(labels or [text_array([])])
    items = Coded(codes.ravel(), every)
    if not prefixed or any("=" in name for name in names):  # then two columns may share a label
        items = items.relabel(every)
    return np.arange(len(table) + 1) * len(names), items
