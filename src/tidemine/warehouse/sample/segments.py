"""The sample on disk. A segment holds all that is kept of some parts, in one derived file.

An append writes a small segment, and segments merge as in a binary counter, so that they stay few
and a sampled row is rewritten only a logarithmic number of times.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from tidemine.data.columns import joined
from tidemine.runtime.arrays import Int64s, Words, to_arrow, to_numpy
from tidemine.warehouse import files
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.parts import Part
from tidemine.warehouse.version import Version

KIND = "sample"

Tables: TypeAlias = dict[str, pa.Table]
"""``rows``, ``parts`` and any censuses. Each has the column ``part``, and so loses a part's rows by
one filter."""


def key(name: str) -> str:
    """What a user's column is called in a segment, apart from the segment's own."""
    return f"column:{name}"


def ids(parts: Iterable[Part]) -> Words:
    return np.array([int(part.name, 16) for part in parts], np.uint64)


def positions(table: pa.Table, parts: Sequence[Part]) -> Int64s:
    """Where in `parts` each row's part is."""
    order = np.argsort(known := ids(parts))
    return order[np.searchsorted(known, to_numpy(table["part"], np.uint64), sorter=order)]


def covered(version: Version) -> set[str]:
    return {name for entry in version.of_kind(KIND).values() for name in entry.record["parts"]}


def total(version: Version, counter: str) -> int:
    """The sample's ``size``, or its ``population``."""
    return sum(entry.record[counter] for entry in version.of_kind(KIND).values())


def read(entry: Entry) -> Tables:
    found: dict[str, dict[str, pa.Array]] = {}
    for name, values in entry.files["sample"].arrays().items():
        _, table, column = name.split(":", 2)
        found.setdefault(table, {})[column] = values
    return {
        table: pa.Table.from_arrays(list(columns.values()), list(columns))
        for table, columns in found.items()
    }


def merged(pieces: Sequence[Tables]) -> Tables:
    """A column that some lack is null there."""
    return {
        name: pa.concat_tables(
            [piece[name] for piece in pieces if name in piece], promote_options="default"
        )
        for name in dict.fromkeys(name for piece in pieces for name in piece)
    }


def add(draft: Draft, tables: Tables) -> None:
    pieces, size = [tables], _bulk(tables)
    for entry in sorted(draft.version.of_kind(KIND).values(), key=lambda e: e.record["bulk"]):
        if entry.record["bulk"] <= max(size, 1_000):
            pieces.insert(0, read(entry))
            size += entry.record["bulk"]
            draft.remove(KIND, entry.name)
    _write(draft, merged(pieces))


def keep_only(draft: Draft, parts: Collection[Part]) -> None:
    """Rewrite the segments that hold anything of another part."""
    names, wanted = {part.name for part in parts}, ids(parts)
    for entry in list(draft.version.of_kind(KIND).values()):
        if not names.issuperset(entry.record["parts"]):
            draft.remove(KIND, entry.name)
            if names.intersection(entry.record["parts"]):
                _write(draft, {name: _of(table, wanted) for name, table in read(entry).items()})


def _of(table: pa.Table, wanted: Words) -> pa.Table:
    kept = np.flatnonzero(np.isin(to_numpy(table["part"], np.uint64), wanted))
    return table.take(to_arrow(kept))  # a filter may give a slice of the old buffers


def _bulk(tables: Tables) -> int:
    return sum(map(len, tables.values()))


def _write(draft: Draft, tables: Tables) -> None:
    named = {
        f"labels:{name}:{column}": joined(values)
        for name, table in tables.items()
        for column, values in zip(table.column_names, table.columns, strict=True)
        if not column.startswith(key("")) or values.null_count < len(values)
    }
    record = {
        "parts": [f"{part:016x}" for part in tables["parts"]["part"].to_pylist()],
        "size": len(tables["rows"]),
        "population": int(to_numpy(tables["parts"]["population"], np.int64).sum()),
        "bulk": _bulk(tables),
    }
    stored = draft.write("derived/{}.sample.arrow", files.packed(named))
    draft.put(KIND, files.new_id(), record, sample=stored)
