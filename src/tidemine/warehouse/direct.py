"""Mining a slice's baskets themselves."""

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns import engine
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.kernels import kernel
from tidemine.warehouse.selection import Selection

_STRETCH = 4096

_DISORDER = 1.6
"""The stored order will do if the items' mean position is within this factor of the best."""


def mine(selection: Selection, min_count: int, max_length: int | None, limit: int) -> Counted:
    """Stored codes are nearly ranked already, which mostly spares sorting every basket again."""
    baskets = selection.gather()
    frequent = np.flatnonzero(baskets.item_counts >= min_count)
    counts, positions = baskets.item_counts[frequent], np.arange(len(frequent))
    labels = selection.version.labels.take(arrays.to_arrow(frequent))
    mapping = np.full(len(baskets.labels), -1, np.int32)
    mapping[frequent] = positions
    codes, places = (arrays.empty(size + 1, np.int32) for size in (counts.sum(), _STRETCH))
    offsets = arrays.empty(len(baskets) + 1, np.int64)
    _thin(baskets.offsets, baskets.codes, mapping, places, offsets, codes)
    baskets = Sets(offsets, codes[:-1], labels).with_item_counts(counts)
    is_near = counts @ positions <= _DISORDER * (np.sort(counts)[::-1] @ positions)
    roots = np.ones(len(frequent), bool) if is_near else None
    return engine.mine(baskets, min_count, max_length=max_length, max_results=limit, roots=roots)


@kernel
def _thin(
    offsets: Int64s, codes: Int32s, mapping: Int32s, places: Int32s, ends: Int64s, out: Int32s
) -> None:
    """Recode in order, without the items at -1. No loop runs over one basket, as in `counting`."""
    size = row = 0
    for first in range(0, len(codes) + 1, _STRETCH):
        stretch, kept = codes[first : first + _STRETCH], 0
        for i in range(len(stretch)):
            places[i] = kept
            out[np.uint64(size + kept)] = new = mapping[np.uint32(stretch[i])]
            kept += new >= 0
        places[len(stretch)] = kept
        while row < len(offsets) and offsets[row] <= first + len(stretch):
            ends[row] = size + places[np.uint64(offsets[row] - first)]
            row += 1
        size += kept
