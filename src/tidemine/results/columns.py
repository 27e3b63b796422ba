"""The columns of a result. Each is a function from row positions to an Arrow column.

A result may have millions of rows of which twenty are looked at, so labels and measures are
written out only for the rows that are asked for.
"""

import itertools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from tidemine.data.coding import text_buffers
from tidemine.data.columns import joined, list_parts
from tidemine.data.labels import label_order
from tidemine.data.sets import Sets, gather
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.intrinsics import copy_block
from tidemine.runtime.kernels import kernel

Column: TypeAlias = Callable[[Int64s], pa.Array | pa.ChunkedArray]

_BLOCK = 64
_MOST_PER_CHUNK = 2**31 - 1 - _BLOCK


def stored(values: pa.Array | pa.ChunkedArray) -> Column:
    """A column that is written out already."""
    whole = joined(values)  # Arrow would join the chunks anew for each take
    return lambda rows: whole.take(arrays.to_arrow(rows))


def numbers(values: Array | Callable[[Int64s], Array]) -> Column:
    """A numeric column, from all its values or from a formula."""
    formula = values if callable(values) else values.take
    return lambda rows: arrays.to_arrow(formula(rows))


def item_lists(sets: Sets, ids: Array | None = None) -> Column:
    """Lists of labels: row ``i`` shows set ``i``, or set ``ids[i]``."""

    def column(rows: Int64s) -> pa.Array | pa.ChunkedArray:
        chosen = rows if ids is None else ids.take(rows)
        return label_lists(*gather(sets.offsets, sets.codes, chosen), sets.labels)

    return column


def label_lists(offsets: Int64s, codes: Int32s, labels: pa.Array) -> pa.Array | pa.ChunkedArray:
    """A ragged array of codes as Arrow lists, in several chunks if it outgrows 32-bit offsets."""
    values = _spell(codes, labels)
    if values is not None:
        return pa.ListArray.from_arrays(arrays.to_arrow(offsets.astype(np.int32)), values)
    halves = itertools.pairwise([0, len(offsets) // 2, len(offsets) - 1])
    return chunked(
        [
            label_lists(offsets[a : b + 1] - offsets[a], codes[offsets[a] : offsets[b]], labels)
            for a, b in halves
        ]
    )


def chunked(parts: list[pa.Array | pa.ChunkedArray]) -> pa.ChunkedArray:
    chunks = [chunk for part in parts for chunk in getattr(part, "chunks", [part])]
    return pa.chunked_array(chunks, parts[0].type)


def coded_lists(lists: pa.Array | pa.ChunkedArray) -> Sets:
    """The inverse of `item_lists`."""
    lengths, values = list_parts(lists)
    coded = joined(values.dictionary_encode())
    codes = arrays.to_numpy(coded.indices, np.int32)
    unsorted = Sets(arrays.offsets_of(lengths), codes, coded.dictionary)
    return unsorted.keep(label_order(coded.dictionary))


def _spell(codes: Int32s, labels: pa.Array) -> pa.Array | None:
    """``labels.take(codes)``, which for text is several times faster done here."""
    if labels.type != pa.string() or len(codes) <= len(labels):
        return labels.take(arrays.to_arrow(codes))
    starts, data = text_buffers(labels)
    text = np.concatenate([data, np.zeros(_BLOCK, np.uint8)])
    ends = arrays.empty(len(codes) + 1, np.int32)
    size = _measure_text(codes, starts, ends)
    if size > _MOST_PER_CHUNK:
        return None
    out = arrays.empty(size + _BLOCK, np.uint8)
    _copy_text(codes, starts, text, ends, out)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(out[:size])]
    return pa.Array.from_buffers(pa.string(), len(codes), buffers)


@kernel
def _measure_text(codes: Int32s, starts: Int32s, ends: Int32s) -> int:
    ends[0] = size = 0
    for i in range(len(codes)):
        code = np.uint32(codes[i])
        size += starts[code + np.uint32(1)] - starts[code]
        ends[i + 1] = size
    return size


@kernel
def _copy_text(codes: Int32s, starts: Int32s, text: Array, ends: Int32s, out: Array) -> None:
    for i in range(len(codes)):
        start, at = starts[np.uint32(codes[i])], ends[i]
        copy_block(text, start, out, at)  # the next label overwrites the excess
        for done in range(_BLOCK, ends[i + 1] - at, _BLOCK):
            copy_block(text, start + done, out, at + done)
