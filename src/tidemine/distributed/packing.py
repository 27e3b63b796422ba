"""Coded baskets in the narrow form in which they are stored and sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s


def narrow(values: Array, bound: int) -> Array:
    """A copy, in the smallest type that holds -1 to `bound`."""
    out = arrays.empty(len(values), np.min_scalar_type(-bound - 1))
    np.copyto(out, values, "unsafe")
    return out


def widen(codes: Array) -> Int32s:
    out = arrays.empty(len(codes), np.int32)
    np.copyto(out, codes)
    return out


@dataclass(frozen=True, eq=False)
class Packed:
    """`Sets`, in about half the bytes."""

    lengths: Array
    codes: Array
    labels: pa.Array

    @classmethod
    def of(cls, sets: Sets) -> Self:
        lengths = sets.lengths
        lengths = narrow(lengths, int(lengths.max(initial=0)))
        return cls(lengths, narrow(sets.codes, len(sets.labels)), sets.labels)

    def unpack(self) -> Sets:
        return Sets(arrays.offsets_of(self.lengths), widen(self.codes), self.labels)

    def __len__(self) -> int:
        return len(self.lengths)

    def __sizeof__(self) -> int:
        """Dask places and spills data by this."""
        return self.lengths.nbytes + self.codes.nbytes + self.labels.nbytes


def page_of(parts: Sequence[Packed], labels: pa.Array) -> Sets:
    """The baskets of several parts as one, with only the items in `labels`."""
    lengths, codes, size = [], arrays.empty(sum(len(part.codes) for part in parts), np.int32), 0
    for part in parts:
        sets = part.unpack()
        sets = sets if part.labels.equals(labels) else sets.coded_as(labels)
        codes[size : size + len(sets.codes)] = sets.codes
        size += len(sets.codes)
        lengths.append(sets.lengths)
    return Sets(arrays.offsets_of(np.concatenate(lengths)), codes[:size], labels)


@dataclass(frozen=True, eq=False)
class ItemCounts:
    """The number of baskets that hold each label, which may be none."""

    labels: pa.Array
    counts: Int64s

    @classmethod
    def sum(cls, parts: Sequence["ItemCounts"]) -> Self:
        labels, counts = naming.text_array([]), np.zeros(0, np.int64)
        for part in parts:
            labels, codes = naming.extend(labels, part.labels)
            counts = np.pad(counts, (0, len(labels) - len(counts)))
            counts[codes] += part.counts
        return cls(labels, counts)

    def ranked(self, min_count: int) -> "ItemCounts":
        """The frequent items, from the commonest to the rarest."""
        order = np.flatnonzero(self.counts >= min_count)
        order = order[np.argsort(-self.counts[order], kind="stable")]
        return ItemCounts(self.labels.take(arrays.to_arrow(order)), self.counts[order])

    def __sizeof__(self) -> int:
        return self.labels.nbytes + self.counts.nbytes
