"""Blocks, each under its own codes, as one run of baskets under new ones.

Recoding unsorts a basket. Sorting each would cost more than mining them, in wrong guesses at where
its loops end. So a chunk of baskets is dealt out by item and dealt back, in flat passes.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import GRAIN, parallel

_CHUNK = 1 << 15
"""The items in a chunk, which then stays in the cache. Large dictionaries take more."""

_TASK = 16
"""The most chunks in a task."""


class _Scratch(NamedTuple):
    marks: Int32s
    owners: Int32s
    dealt: Int32s
    places: Int32s
    """One for each basket."""
    ends: Int32s
    """One for each new code."""


def merge(
    parts: Sequence[tuple[Sets, Int32s]], names: Int32s, labels: pa.Array, roots: Mask | None
) -> Sets:
    """A part's code ``c`` becomes ``names[codes[c]]``, where -1 drops the item.

    With `roots`, a mask over the new codes, each basket ends at its last root. Baskets with nothing
    left may be left out.
    """
    names = np.append(names, np.int32(-1))
    if len(parts) == 1 and len(parts[0][1]) <= len(labels):
        baskets, codes = parts[0]
        if np.array_equal(names[codes], np.arange(len(codes))):
            return Sets(baskets.offsets, baskets.codes, labels)
    marks = 2 * names + (1 if roots is None else np.append(roots, False).take(names))
    chunk = max(_CHUNK, 2 * len(labels))

    def run(task: tuple[Sets, Int32s, Int64s]) -> tuple[Int32s, Int64s]:
        baskets, codes, cuts = task
        bounds, rows = baskets.offsets.take(cuts).tolist(), cuts.tolist()
        most, tallest = (max(b - a for a, b in itertools.pairwise(x)) + 2 for x in (bounds, rows))
        sizes = (most, most, most, tallest, len(labels) + 1)
        scratch = _Scratch(*(arrays.empty(size, np.int32) for size in sizes))
        out = arrays.empty(bounds[-1] - bounds[0], np.int32)
        lengths = arrays.empty(rows[-1] - rows[0] + 1, np.int64)
        given = baskets.offsets, baskets.codes, marks.take(codes), roots is not None
        kept, size = _merge(cuts, *given, scratch, out, lengths)
        return out[:size], lengths[:kept]

    tasks = [(*part, cuts) for part in parts for cuts in _tasks(part[0].offsets, chunk)]
    if not tasks:
        return Sets.none(labels)
    small = sum(len(baskets.codes) for baskets, _ in parts) < GRAIN
    pieces, lengths = zip(*(map(run, tasks) if small else parallel(run, tasks)), strict=True)
    joined = np.concatenate(pieces, out=arrays.empty(sum(map(len, pieces)), np.int32))
    return Sets(arrays.offsets_of(np.concatenate(lengths)), joined, labels)


def _tasks(offsets: Int64s, chunk: int) -> list[Int64s]:
    """For each task, the baskets at which its chunks meet."""
    if offsets[-1] < 2 * chunk:
        return [np.array([0, len(offsets) - 1])]
    cuts = np.append(np.searchsorted(offsets, np.arange(0, offsets[-1], chunk)), len(offsets) - 1)
    step = min(_TASK, len(cuts) // 4 + 1)
    return [cuts[at : at + step + 1] for at in range(0, len(cuts) - 1, step)]


@kernel
def _merge(
    cuts: Int64s,
    offsets: Int64s,
    codes: Int32s,
    table: Int32s,
    trimmed: bool,
    work: _Scratch,
    out: Int32s,
    lengths: Int64s,
) -> tuple[int, int]:
    """`table` marks each code with twice its new code, plus 1 for a root."""
    rows = size = 0
    for chunk in range(len(cuts) - 1):
        bounds = offsets[cuts[chunk] : cuts[chunk + 1] + 1]
        places = work.places[: len(bounds) - 1]
        kept = _mark(bounds, codes[bounds[0] : bounds[-1]], table, work)
        if trimmed:
            kept = _trim(kept, places, work)
        marks, owners, ends = work.marks[:kept], work.owners[:kept], work.ends
        for name in range(len(ends)):
            ends[name] = 0
        for basket in range(len(places)):
            places[basket] = 0
        for at in range(kept):
            ends[np.uint32((marks[at] >> 1) + 1)] += 1
        for name in range(1, len(ends)):
            ends[name] += ends[name - 1]
        for at in range(kept):
            pile = np.uint32(marks[at] >> 1)
            work.dealt[np.uint32(ends[pile])] = at
            ends[pile] += 1
            places[np.uint32(owners[at])] = at + 1
        start = 0
        for basket in range(len(places)):  # from where each basket ends to where it starts
            end = max(start, places[basket])
            lengths[np.uint64(rows)], places[basket] = end - start, start
            rows, start = rows + (end > start), end
        ours = out[size:]
        for entry in work.dealt[:kept]:
            owner = np.uint32(owners[np.uint32(entry)])
            ours[np.uint32(places[owner])] = marks[np.uint32(entry)] >> 1
            places[owner] += 1
        size += int(kept)
    return rows, size


@inlined
def _mark(bounds: Int64s, codes: Int32s, table: Int32s, work: _Scratch) -> np.int64:
    """List the entries that are not dropped, with their baskets."""
    starts, kept, owner = work.dealt[: len(codes) + 1], np.uint64(0), np.int32(0)
    for at in range(len(starts)):
        starts[at] = 0
    for basket in range(len(bounds) - 1):
        starts[np.uint64(bounds[basket] - bounds[0])] = basket
    for at in range(len(codes)):
        work.owners[kept] = owner = max(owner, starts[at])
        work.marks[kept] = mark = table[np.uint32(codes[at])]
        kept += np.uint64(mark >= 0)
    return np.int64(kept)


@inlined
def _trim(size: np.int64, tops: Int32s, work: _Scratch) -> np.int64:
    """Keep the entries up to the last root of their basket."""
    marks, owners, kept, top = work.marks, work.owners, np.uint64(0), 0
    for at in range(size):
        same = owners[at] == owners[max(at - 1, 0)]
        tops[np.uint32(owners[at])] = top = max(top * same, marks[at] * (marks[at] & 1))
    for at in range(size):
        mark, owner = marks[at], owners[at]
        marks[kept], owners[kept] = mark, owner
        kept += np.uint64(mark <= tops[np.uint32(owner)] - (tops[np.uint32(owner)] == 0))
    return np.int64(kept)
