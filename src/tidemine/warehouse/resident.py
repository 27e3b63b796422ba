"""A small warehouse's baskets in one piece, for a process that asks about many slices.

Such a question takes a few milliseconds, and going from part to part would be a third of that.
"""

from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s
from tidemine.warehouse import values
from tidemine.warehouse.files import Damaged
from tidemine.warehouse.filters import Filter
from tidemine.warehouse.parts import Part, Pick, by_basket, copy_baskets, gather
from tidemine.warehouse.version import Version

MOST_ITEMS = 1 << 22
"""This bounds the memory that a copy takes, to some tens of megabytes."""

PATIENCE = 2
"""The questions that a version answers before a copy is worth making."""


class Resident:
    def __init__(self, version: Version) -> None:
        self._parts = [part for part in version.parts if part.baskets]
        self._fields, self._labels = version.fields, version.codes
        baskets = gather(list(map(Pick, self._parts)), self._labels)
        self._offsets = baskets.offsets.astype(np.uint32)
        self._codes = baskets.codes.astype(np.uint16 if len(self._labels) < 1 << 16 else np.uint32)
        self._starts = arrays.offsets_of(np.array([part.baskets for part in self._parts]))
        self._places = {part: at for at, part in enumerate(self._parts)}
        self._columns: dict[str, pa.Array | None] = {}

    @classmethod
    def of(cls, version: Version) -> Self | None:
        if cls not in version.cache:
            asked = version.cache["questions"] = version.cache.get("questions", 0) + 1
            if asked <= PATIENCE:
                return None
            is_small = 0 < sum(part.size for part in version.parts) <= MOST_ITEMS
            try:
                version.cache[cls] = cls(version) if is_small else None
            except Damaged:  # or removed by a writer; a slice may not need that file
                version.cache[cls] = None
        return version.cache[cls]

    def _column(self, name: str) -> pa.Array | None:
        """Each basket's value as ticks, if every part knows it."""
        if name not in self._columns:
            is_known = all(part.knows(name) for part in self._parts)
            try:
                found = by_basket(self._parts, self._fields[name]) if is_known else None
            except Damaged:
                found = None
            self._columns[name] = None if found is None else values.to_ticks(found)
        return self._columns[name]

    def passing(self, test: Filter, parts: list[Part]) -> Int64s | None:
        """The baskets that pass, all of which are in `parts`. None if that takes their rows."""
        places = [self._places[part] for part in parts if part.baskets]
        if not places or not test.is_plain:
            return None
        first, last = self._starts[[places[0], places[-1] + 1]].tolist()
        columns = {}
        for name in test.schema.names:
            if (column := self._column(name)) is None:
                return None
            columns[name] = column.slice(first, last - first)
        rows = np.flatnonzero(test.passes(columns.__getitem__, last - first))
        rows += first
        return rows

    def picks(self, rows: Int64s) -> list[Pick]:
        cuts, starts = np.searchsorted(rows, self._starts).tolist(), self._starts.tolist()
        return [
            Pick(part, rows[cuts[at] : cuts[at + 1]] - starts[at])
            for at, part in enumerate(self._parts)
            if cuts[at] < cuts[at + 1]
        ]

    def take(self, rows: Int64s) -> Sets:
        return copy_baskets(rows, self._offsets, self._codes, self._labels)
