"""The order of every answer: by falling count, then length, then items."""

import numpy as np

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words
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
    the work. Only the rows that still tie go on to another round.
    """
    order, places, depth = np.empty_like(rows), np.arange(len(rows)), 0
    while len(rows):
        low = len(rows).bit_length()
        room = 64 - low - int(groups.max()).bit_length()
        crowded = room < width
        step = 1 if crowded else room // width
        keys = arrays.empty(len(rows), np.uint64)
        _pack(offsets, codes, rows, groups, depth, step, width, 0 if crowded else low, keys)
        if crowded:  # no room for the position
            moves = np.argsort(keys)
            keys, rows, low = keys[moves], rows[moves], 0
        else:
            keys.sort()
            rows = rows.take((keys & np.uint64((1 << low) - 1)).view(np.int64))
        order[places] = rows
        depth += step
        tied = _keep_ties(offsets, keys, low, depth, rows, places, groups)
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
            key = key << width | codes[min(at, last)]
        keys[i] = key << low | (i if low else 0)


@kernel
def _keep_ties(
    offsets: Int64s, keys: Words, low: int, depth: int, rows: Int64s, places: Int64s, groups: Int64s
) -> int:
    """Move the rows that tie with a neighbour to the front, numbering their groups."""
    tied, group, shift, with_previous = 0, 0, np.uint64(low), False
    for i in range(len(rows)):
        with_next = i + 1 < len(rows) and keys[i] >> shift == keys[i + 1] >> shift
        if (with_previous or with_next) and offsets[rows[i]] + depth < offsets[rows[i] + 1]:
            group += not with_previous
            rows[tied], places[tied], groups[tied] = rows[i], places[i], group
            tied += 1
        with_previous = with_next
    return tied
