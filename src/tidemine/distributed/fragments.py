"""Baskets as one piece of the data has them, before it is known whether another has more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.coding import Coded, translate
from tidemine.data.columns import pick
from tidemine.data.grouping import Groups, group_by
from tidemine.data.readers.table import MemoryTable, pieces_of
from tidemine.data.rows import Assembly, Rows, assemble
from tidemine.data.sets import gather
from tidemine.distributed import keys as keying
from tidemine.distributed.packing import narrow, widen
from tidemine.distributed.reading import Batch, has_keys
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Floats, Int64s


@dataclass(frozen=True, eq=False)
class Fragments:
    """For each distinct key, a run of entries as they were read: repeats and returns included."""

    keys: tuple[pa.Array, ...]
    """Empty if every row is a basket."""
    lengths: Array
    codes: Array
    labels: pa.Array
    quantities: Floats | None

    @classmethod
    def of(cls, batch: Batch, labels: Int64s) -> Self:
        """`labels` are the codes to keep: all that occur, in the slice or not."""
        rows, roles, keys = batch.rows, batch.roles, ()
        if has_keys(roles):
            heads = rows.groups.first_rows()
            keys = tuple(
                keying.canonical(pick(batch.key(name), heads), name, name == roles.time)
                for name in roles.basket
            )
        groups = rows.groups if rows.item_offsets is None else rows.groups.expand(rows.item_offsets)
        items = rows.items if len(labels) == len(rows.items.labels) else rows.items.keep(labels)
        quantities = None if rows.quantities is None else rows.per_entry(rows.quantities)
        return cls._grouped(keys, groups, items, quantities)

    @classmethod
    def _grouped(
        cls, keys: tuple[pa.Array, ...], groups: Groups, items: Coded, quantities: Floats | None
    ) -> Self:
        offsets, codes = groups.collect(items.codes)
        if quantities is not None and groups.offsets is None:
            quantities = quantities[groups.collect(np.arange(len(quantities), dtype=np.int32))[1]]
        return cls._narrowed(keys, offsets, Coded(codes, items.labels), quantities)

    @classmethod
    def _narrowed(
        cls, keys: tuple[pa.Array, ...], offsets: Int64s, items: Coded, quantities: Floats | None
    ) -> Self:
        lengths = np.diff(offsets)
        lengths = narrow(lengths, int(lengths.max(initial=0)))
        return cls(keys, lengths, narrow(items.codes, len(items.labels)), items.labels, quantities)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Several as one, in which runs with equal keys have become one run."""
        if len(parts) == 1:
            return parts[0]
        offsets = arrays.offsets_of(np.concatenate([part.lengths for part in parts]))
        labels, codes, at = parts[0].labels, arrays.empty(offsets[-1], np.int32), 0
        for part in parts:
            labels, mapping = naming.extend(labels, part.labels)
            translate(widen(part.codes), mapping, codes[at : at + len(part.codes)])
            at += len(part.codes)
        amounts = [part.quantities for part in parts if part.quantities is not None]
        keys = tuple(map(keying.concatenated, zip(*(part.keys for part in parts), strict=True)))
        runs = Groups.singles(len(offsets) - 1)
        if keys and runs.count:
            named = {str(position): key for position, key in enumerate(keys)}
            runs = group_by(pieces_of(named), list(named))
            heads = runs.first_rows()
            keys = tuple(pick(key, heads) for key in keys)
        quantities = np.concatenate(amounts) if amounts else None
        return cls._grouped(keys, runs.expand(offsets), Coded(codes, labels), quantities)

    def __len__(self) -> int:
        return len(self.lengths)

    def __sizeof__(self) -> int:
        held = (*self.keys, self.lengths, self.codes, self.labels, self.quantities)
        return sum(each.nbytes for each in held if each is not None)

    def fingerprints(self) -> Int64s:
        return keying.fingerprints(self.keys)

    def split(self, groups: Sequence[Int64s]) -> list[Self]:
        """For each list of positions, those runs, with only the labels that they use."""
        offsets, codes, parts = arrays.offsets_of(self.lengths), widen(self.codes), []
        entries = None if self.quantities is None else np.arange(len(codes), dtype=np.int32)
        for runs in groups:
            ends, taken = gather(offsets, codes, runs)
            items, quantities = Coded(taken, self.labels), None
            if len(taken) < 16 * len(self.labels):
                items = items.keep(np.flatnonzero(items.counts()))
            if self.quantities is not None and entries is not None:
                quantities = self.quantities[gather(offsets, entries, runs)[1]]
            keys = tuple(pick(key, runs) for key in self.keys)
            parts.append(self._narrowed(keys, ends, items, quantities))
        return parts

    def assemble(self) -> Assembly:
        """The baskets, given that they are whole."""
        groups, codes = Groups.from_offsets(arrays.offsets_of(self.lengths)), widen(self.codes)
        items = Coded(codes, self.labels)
        return assemble(Rows(MemoryTable({}, len(codes)), groups, items, None, self.quantities))
