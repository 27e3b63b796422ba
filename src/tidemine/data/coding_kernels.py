"""The loops that code columns and gather rows into baskets.

Arrays indexed by code have a spare last entry, which the code -1 reads and writes. That saves a
branch for each row.
"""

import numpy as np

from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.intrinsics import SPAN, count_below, prefetch
from tidemine.runtime.kernels import kernel

LONGEST_RANKED = 256
"""`fill_baskets` sorts baskets up to this size."""

_AHEAD = 16
_DIGITS = 18
_ABOVE_ALL = 2**31 - 1
_GOLDEN = 0x9E3779B97F4A7C15


@kernel
def is_tidy(offsets: Int32s, text: Array) -> bool:
    """Whether every cell starts and ends with a visible ASCII character."""
    for i in range(len(offsets) - 1):
        start, end = np.uint32(offsets[i]), np.uint32(offsets[i + 1])
        if start == end or not (32 < text[start] < 128 and 32 < text[np.uint32(end - 1)] < 128):
            return False
    return True


@kernel
def parse_digits(offsets: Int32s, text: Array, numbers: Int64s) -> bool:
    """Read cells as numbers, unless one is spelt other than as its number would be printed."""
    for i in range(len(numbers)):
        cell = text[offsets[i] : offsets[i + 1]]
        if not 0 < len(cell) <= _DIGITS or (cell[0] == 48 and len(cell) > 1):
            return False
        number = 0
        for byte in cell:
            if not 48 <= byte < 58:
                return False
            number = number * 10 + byte - 48
        numbers[i] = number
    return True


@kernel
def intern(numbers: Int64s, slots: Int32s, distinct: Int64s, codes: Int32s) -> int:
    """Code numbers by first appearance, and return how many differ; -1 if `distinct` is too short.

    `slots` is a hash table of codes, filled with -1, whose length is a power of two.
    """
    count, last = 0, np.uint64(len(slots) - 1)
    for i in range(len(numbers)):
        number = numbers[i]
        mixed = np.uint64(number ^ (number >> 32)) * np.uint64(_GOLDEN)
        slot = (mixed >> np.uint64(32)) & last
        while slots[slot] >= 0 and distinct[np.uint32(slots[slot])] != number:
            slot = (slot + np.uint64(1)) & last
        if slots[slot] < 0:
            if count == len(distinct):
                return -1
            slots[slot], distinct[count] = count, number
            count += 1
        codes[i] = slots[slot]
    return count


@kernel
def translate(first: int, last: int, codes: Int32s, mapping: Int32s, out: Int32s) -> None:
    for i in range(first, last):
        out[np.uint64(i)] = mapping[codes[np.uint64(i)]]


@kernel
def count_codes(first: int, last: int, codes: Int32s, counts: Int32s) -> None:
    for i in range(first, last):
        prefetch(counts, codes[np.uint64(min(i + 2 * _AHEAD, last - 1))])
        counts[codes[np.uint64(i)]] += 1


@kernel
def scatter(
    first: int, last: int, groups: Int32s, values: Int32s, cursors: Int32s, out: Int32s
) -> None:
    """Write each value at its group's cursor."""
    for i in range(first, last):
        prefetch(cursors, groups[min(i + 4 * _AHEAD, last - 1)])
        prefetch(out, cursors[groups[min(i + 2 * _AHEAD, last - 1)]])
        group = groups[i]
        if group >= 0:
            out[cursors[group]] = values[i]
            cursors[group] += 1


@kernel
def size_baskets(
    first: int,
    last: int,
    offsets: Int64s,
    codes: Int32s,
    seen: Int32s,
    counts: Int32s,
    lengths: Int64s,
) -> None:
    """Count the distinct codes of each basket, and the baskets of each code."""
    for basket in range(first, last):
        seen[-1], length = basket, 0
        for code in codes[offsets[basket] : offsets[basket + 1]]:
            new = seen[code] != basket
            seen[code] = basket
            counts[code] += new
            length += new
        lengths[basket] = length


@kernel
def fill_baskets(
    first: int,
    last: int,
    offsets: Int64s,
    codes: Int32s,
    ranks: Int32s,
    seen: Int32s,
    held: Int32s,
    starts: Int64s,
    out: Int32s,
) -> None:
    """Write the ranks of each basket's distinct codes, in order unless the basket is very long.

    A rank's place is the number of lower ones. Counting them takes a few vector comparisons, where
    an ordinary sort would mispredict a branch for each.
    """
    for basket in range(first, last):
        seen[-1], length = basket, 0
        for code in codes[offsets[basket] : offsets[basket + 1]]:
            held[np.uint64(length)] = ranks[code]
            length += seen[code] != basket
            seen[code] = basket
        for lane in range(SPAN):
            held[np.uint64(length + lane)] = _ABOVE_ALL
        row = out[starts[basket] :]
        for i in range(length):
            rank, place = held[np.uint64(i)], 0
            if length > LONGEST_RANKED:
                place = i
            else:
                for span in range(0, length, SPAN):
                    place += count_below(held, span, rank)
            row[np.uint64(place)] = rank
