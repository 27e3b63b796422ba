"""The tables that say what a warehouse holds. They come from the catalog alone."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from tidemine.data.columns import blanked
from tidemine.data.labels import text_array
from tidemine.runtime.arrays import offsets_of, to_arrow
from tidemine.warehouse import values
from tidemine.warehouse.parts import Part
from tidemine.warehouse.version import Version


def list_blocks(version: Version, names: Collection[str]) -> pa.Table:
    groups = _grouped([part for part in version.parts if part.block in names], lambda p: p.block)
    columns = {"block": text_array(groups), **_totals(version, list(groups.values()))}
    if version.settings.roles.item is not None:
        floors = np.array([_stored_support(parts) for parts in groups.values()], np.float64)
        columns["stored_support"] = blanked(to_arrow(floors), floors > 0)
    appends = [list(dict.fromkeys(part.append for part in parts)) for parts in groups.values()]
    columns["appends"] = pa.LargeListArray.from_arrays(
        to_arrow(offsets_of(np.array(list(map(len, appends)), np.int64))),
        text_array(name for names in appends for name in names),
    )
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def list_appends(version: Version) -> pa.Table:
    entries = sorted(version.of_kind("append").values(), key=lambda entry: entry.record["number"])
    groups = _grouped(version.parts, lambda part: part.append)
    parts = [groups.get(entry.name, []) for entry in entries]
    moments = values.ticks_of([entry.record["at"] for entry in entries], pa.int64())
    columns = {
        "name": text_array(entry.name for entry in entries),
        "blocks": values.ticks_of(list(map(len, parts)), pa.int64()),
        **_totals(version, parts),
        "file": values.ticks_of([entry.record["file"] for entry in entries], pa.string()),
        "appended_utc": moments.cast(pa.timestamp("s")),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def list_models(version: Version) -> pa.Table:
    entries = [entry for _, entry in sorted(version.of_kind("model").items())]
    rows = [(entry.name, entry.record["type"], entry.record["described"]) for entry in entries]
    columns = [text_array(row[at] for row in rows) for at in range(3)]
    return pa.Table.from_arrays(columns, ["name", "type", "settings"])


def _grouped(parts: Sequence[Part], key: Callable[[Part], str]) -> dict[str, list[Part]]:
    groups: dict[str, list[Part]] = {}
    for part in parts:
        groups.setdefault(key(part), []).append(part)
    return groups


def _totals(version: Version, groups: Sequence[Sequence[Part]]) -> dict[str, pa.Array]:
    roles, columns = version.settings.roles, {}
    for name in ("baskets", "rows") if roles.item is not None else ("rows",):
        totals = [sum(getattr(part, name) for part in parts) for parts in groups]
        columns[name] = values.ticks_of(totals, pa.int64())
    if roles.time is not None and values.is_ticked(kind := version.fields[roles.time].type):
        for end, (name, best) in enumerate((("first", min), ("last", max))):
            ends = [{part.range_of(roles.time)[end] for part in parts} - {None} for parts in groups]
            ticks = values.ticks_of([best(each, default=None) for each in ends], kind)
            columns[name] = values.from_ticks(ticks, kind)
    return columns


def _stored_support(parts: Sequence[Part]) -> float:
    """0 if no part has counts."""
    counted = [part for part in parts if part.ledger is not None]
    baskets = sum(part.baskets for part in counted)
    return (sum(part.floor - 1 for part in counted) + 1) / baskets if baskets else 0
