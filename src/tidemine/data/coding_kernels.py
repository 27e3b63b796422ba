"""The loops that code columns and gather rows into baskets."""

import numpy as np

from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.intrinsics import prefetch
from tidemine.runtime.kernels import kernel

_AHEAD = 16


@kernel
def translate(first: int, last: int, codes: Int32s, mapping: Int32s, out: Int32s) -> None:
    """``out = mapping[codes]``. The code -1 reads the last entry, which is kept for it."""
    for i in range(first, last):
        out[np.uint64(i)] = mapping[codes[np.uint64(i)]]


@kernel
def count_codes(first: int, last: int, codes: Int32s, counts: Int32s) -> None:
    for i in range(first, last):
        prefetch(counts, codes[np.uint64(min(i + _AHEAD, last - 1))])
        counts[codes[np.uint64(i)]] += 1


@kernel
def scatter(
    first: int, last: int, groups: Int32s, values: Int32s, cursors: Int64s, out: Int32s
) -> None:
    """Write each value at its group's cursor."""
    for i in range(first, last):
        prefetch(cursors, groups[min(i + 2 * _AHEAD, last - 1)])
        prefetch(out, cursors[groups[min(i + _AHEAD, last - 1)]])
        group = groups[i]
        if group >= 0:
            out[cursors[group]] = values[i]
            cursors[group] += 1
