"""The order of every answer: by falling count, then length, then items."""

import numpy as np

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words, u64
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel, spans


def pattern_order(offsets: Int64s, codes: Int32s, counts: Int64s) -> Int64s:
    """The positions of distinct coded patterns, in order. Codes must compare as their items do."""
    lengths = np.diff(offsets)
    if len(lengths) < 2:
        return np.arange(len(lengths))
    groups = (counts.max() - counts) * (lengths.max() + 1) + lengths
    width = max(1, int(codes.max(initial=0)).bit_length())
    # Each thread takes a range of the groups, so that the sorted parts need no merge.
    sample = np.sort(groups[:: len(groups) // 1000 + 1])
    cuts = [sample[first * len(sample) // len(groups)] for first, _ in spans(len(groups))]
    bounds = zip([0, *cuts[1:]], [*cuts[1:], groups.max() + 1], strict=True)

    def sort_range(bounds: tuple[int, int]) -> Int64s:
        rows = np.flatnonzero((groups >= bounds[0]) & (groups < bounds[1]))
        return _refine(offsets, codes, width, rows, groups[rows] - bounds[0])

    return np.concatenate(parallel(sort_range, bounds))


def _refine(offsets: Int64s, codes: Int32s, width: int, rows: Int64s, groups: Int64s) -> Int64s:
    """Sort `rows` by group and then by codes, as many codes at a time as fit in a word.

    A word holds a row's group, its next codes and its position, so NumPy's vectorised sort does
    the work. Rows that still tie go on to another round in their stored order, which keeps the
    reading of their codes sequential.
    """
    order, places, depth = arrays.empty(len(rows), np.int64), np.arange(len(rows)), 0
    while len(rows):
        low = len(rows).bit_length()
        step = (64 - low - int(groups.max()).bit_length()) // width
        keys = arrays.empty(len(rows), np.uint64)
        _pack(
            offsets, codes, rows, groups, depth, max(1, step), width, low if step > 0 else 0, keys
        )
        if step < 1:  # no room for the position: sort without it, and put in ranks instead
            ranks = np.unique(keys, return_inverse=True)[1]
            keys = (ranks << low | np.arange(len(rows))).view(np.uint64)
        keys.sort()
        depth += max(1, step)
        _place(keys, low, rows, places, order, groups)
        tied = _keep_ties(offsets, depth, rows, groups)
        rows, places, groups = rows[:tied], places[:tied], groups[:tied]
    return order


@kernel
def _pack(
    offsets: Int64s,
    codes: Int32s,
    rows: Int64s,
    groups: Int64s,
    depth: int,
    step: int,
    width: int,
    low: int,
    keys: Words,
) -> None:
    for i in range(len(rows)):
        key, start, last = groups[i], offsets[rows[i]] + depth, offsets[rows[i] + 1] - 1
        for at in range(start, start + step):
            key = key << width | codes[u64(min(at, last))]
        keys[i] = key << low | (i if low else 0)


@kernel
def _place(
    keys: Words, low: int, rows: Int64s, places: Int64s, order: Int64s, groups: Int64s
) -> None:
    """Give each row its place. Number the groups that tie, and keep their places; -1 for others."""
    shift, positions = u64(low), u64((1 << low) - 1)
    tied, group, with_previous = 0, 0, False
    for i in range(len(keys)):
        with_next = (keys[i] >> shift == keys[min(i + 1, len(keys) - 1)] >> shift) & (
            i + 1 < len(keys)
        )
        order[u64(places[i])] = rows[keys[i] & positions]
        group += with_next & ~with_previous
        groups[keys[i] & positions] = group if with_previous | with_next else -1
        places[u64(tied)] = places[i]
        tied += with_previous | with_next
        with_previous = with_next


@kernel
def _keep_ties(offsets: Int64s, depth: int, rows: Int64s, groups: Int64s) -> int:
    """Move the rows that tie to the front. Returns their number; 0 if none has codes left."""
    tied = longest = 0
    for i in range(len(rows)):
        row, group = rows[i], groups[i]
        rows[u64(tied)], groups[u64(tied)] = row, group
        tied += group >= 0
        longest = max(longest, (offsets[row + 1] - offsets[row]) * (group >= 0))
    return tied if longest > depth else 0
