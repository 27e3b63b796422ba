"""Results as two tables that plain SQL can join: a row for each pattern, and one for each item."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import is_list, joined, list_parts, plain
from tidemine.data.labels import text_array
from tidemine.results.result import Result
from tidemine.runtime.arrays import Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.sql.dialects import name
from tidemine.sql.engines.session import Session, Table

_LONGEST_NAME = 63 - len("_items")
"""PostgreSQL would cut a longer one short."""

_ITEM_COLUMNS = ["id", "part", "step", "item"]


def store(
    session: Session, result: Result, table: str, replace: bool, inputs: Collection[str]
) -> None:
    """Write both tables and commit. `inputs` name the tables that were mined."""
    if not isinstance(table, str) or not table.strip() or "\0" in table:
        raise TidemineError(f"`table` must be the name of a table; got {table!r:.60}.")
    if len(table.rpartition(".")[2].encode()) > _LONGEST_NAME:
        raise TidemineError(f"The name of a `table` may have at most {_LONGEST_NAME} bytes.")
    names = (table, f"{table}_items")
    old = [session.find(each) for each in names]
    for existing in filter(None, old):
        _check_replaceable(session, existing, replace, inputs)
    if old[1] is not None and list(session.columns(old[1])) != _ITEM_COLUMNS:
        raise TidemineError(
            f"The items would go in {old[1].name!r}, which holds other data. Rename `table`."
        )
    targets = []
    for each, found in zip(names, old, strict=True):
        if found is not None:
            session.run(f"DROP TABLE {found.sql}")
        targets.append(found.sql if found else ".".join(map(name, each.split(".", 1))))
    first = 1
    for batch in result.batches():
        for target, rows in zip(targets, _tables(batch, first), strict=True):
            if rows is not None:
                if first == 1:
                    session.create(target, rows.schema)
                session.insert(target, rows)
        first += len(batch)
    session.run("COMMIT")


def _check_replaceable(
    session: Session, old: Table, replace: bool, inputs: Collection[str]
) -> None:
    shown = printable(repr(old.name))
    if f"{session.address.url}#{old.sql}" in inputs:
        raise TidemineError(f"{shown} is the source, and would be lost. Choose another `table`.")
    if old.is_view:
        raise TidemineError(f"{shown} is a view. Choose another `table`.")
    if not replace:
        raise TidemineError(f"{shown} exists. Choose another `table`, or set `replace=True`.")


def _tables(batch: pa.Table, first: int) -> tuple[pa.Table, pa.Table | None]:
    ids = np.arange(first, first + len(batch))
    patterns, items = {"id": to_arrow(ids)}, []
    for title in batch.column_names:
        column = joined(plain(batch[title]))
        if is_list(column.type):
            items.append(_items(title, column, ids))
            column = _spelt(column)
        patterns[title] = column
    rows = pa.Table.from_arrays(list(patterns.values()), names=list(patterns))
    return rows, pa.concat_tables(items) if items else None


def _items(part: str, lists: pa.Array, ids: Int64s) -> pa.Table:
    """A row for each item. The step is 1, except in a sequence."""
    lengths, values = list_parts(lists)
    ids, steps = np.repeat(ids, lengths), np.ones(len(values), np.int64)
    if is_list(values.type):
        steps += np.arange(len(values)) - np.repeat(offsets_of(lengths)[:-1], lengths)
        lengths, values = list_parts(values)
        ids, steps = np.repeat(ids, lengths), np.repeat(steps, lengths)
    parts = pa.repeat(text_array([part])[0], len(ids))
    columns = [to_arrow(ids), parts, to_arrow(steps.astype(np.int32)), plain(values)]
    return pa.Table.from_arrays(columns, names=_ITEM_COLUMNS)


def _spelt(lists: pa.Array) -> pa.Array:
    """Each list as text, for people to read."""
    lengths, values = list_parts(lists)
    nested = is_list(values.type)
    texts = _spelt(values) if nested else plain(values).cast(pa.string())
    bounds = to_arrow(offsets_of(lengths).astype(np.int32))
    joint = text_array([" > " if nested else ", "])[0]
    return pc.binary_join(pa.ListArray.from_arrays(bounds, texts), joint)
