"""The dynamic programme of the V-optimal histogram, over a stream (Guha, Koudas and Shim).

Level b knows the error of the best b buckets for some prefixes of the series: the last of each run
over which that error grows by no more than a given factor. With a factor of 1 the answer is exact.
Each level is a matrix with a row for each such prefix.

A bucket's error is a small difference of large sums, once the series has had a spike or a leap. So
each sum is kept with the remainder that rounding left of it, which doubles its digits.
"""

import numpy as np

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.kernels import inlined, kernel, shared

END, SUM, SQUARES, ERROR, PARENT, FLOOR, SUM_REST, SQUARES_REST = range(8)
"""A prefix's length, sum, sum of squares and error; the row in the level below at which its last
bucket starts; the error at the start of its run, or -1 once the run has gone on past it; and the
remainders of the two sums."""

ROOT = np.zeros((1, 8))
"""Level 0: the empty prefix."""

_ROUNDING = 1e-27
"""Errors below this share of the sum of squares are noise."""

_DELICATE = 1e-6
"""Errors below this share of it need the remainders."""


def extended(levels: list[Floats], numbers: Floats, buckets: int, growth: float) -> list[Floats]:
    """Levels 1 to `buckets` of a series that goes on with these numbers."""
    last = levels[-1][-1] if levels else ROOT[0]
    prefixes, out = (arrays.empty(8 * len(numbers), np.float64).reshape(-1, 8) for _ in range(2))
    _accumulate(last, numbers, prefixes)
    grown, below = [], ROOT
    for level in range(buckets):
        is_top = level == buckets - 1
        old = levels[level].copy() if levels and not is_top else ROOT[:0]
        wanted = prefixes[-1:] if is_top else prefixes
        below = np.concatenate([old, out[: _extend(below, old, wanted, growth, out)]])
        grown.append(below)
    for level in range(buckets - 2, -1, -1):  # drop the passed rows that no histogram uses
        parents = grown[level + 1][:, PARENT].astype(np.int64)
        kept = grown[level][:, FLOOR] >= 0
        kept[parents] = True
        grown[level + 1][:, PARENT] = (kept.cumsum() - 1)[parents]
        grown[level] = grown[level][kept]
    return grown


def best(levels: list[Floats]) -> tuple[Int64s, Floats, float]:
    """Where the buckets of the whole series start and end, their means, and the squared error."""
    row = levels[-1][-1]
    chain = [row]
    for level in (*levels[-2::-1], ROOT):
        row = level[int(row[PARENT])]
        if row[END] < chain[-1][END]:
            chain.append(row)
    rows = np.array(chain[::-1])
    lengths, sums, rests = np.diff(rows[:, [END, SUM, SUM_REST]], axis=0).T
    return rows[:, END].astype(np.int64), (sums + rests) / lengths, _total_error(rows)


@inlined
def _added(left: float, right: float) -> tuple[float, float]:
    """The sum, and exactly what rounding left of it (Knuth)."""
    total = left + right
    part = total - left
    return total, (left - (total - part)) + (right - part)


@inlined
def _halves(number: float) -> tuple[float, float]:
    scaled = number * (2.0**27 + 1)
    upper = scaled - (scaled - number)
    return upper, number - upper


@inlined
def _times(left: float, right: float) -> tuple[float, float]:
    """The product, and exactly what rounding left of it (Dekker)."""
    (a, b), (c, d), product = _halves(left), _halves(right), left * right
    return product, a * c - product + a * d + b * c + b * d


@kernel
def _accumulate(last: Floats, numbers: Floats, out: Floats) -> None:
    total, total_rest = last[SUM], last[SUM_REST]
    squares, squares_rest = last[SQUARES], last[SQUARES_REST]
    for i in range(len(numbers)):
        total, lost = _added(total, numbers[i])
        total, total_rest = _added(total, total_rest + lost)
        square, square_rest = _times(numbers[i], numbers[i])
        squares, lost = _added(squares, square)
        squares, squares_rest = _added(squares, squares_rest + (lost + square_rest))
        out[i, END], out[i, SUM], out[i, SUM_REST] = last[END] + i + 1, total, total_rest
        out[i, SQUARES], out[i, SQUARES_REST] = squares, squares_rest


@inlined
def _spread(start: Floats, end: Floats) -> float:
    """The error of the one bucket between two prefixes."""
    length = end[END] - start[END]
    total, total_rest = _added(end[SUM], -start[SUM])
    total, total_rest = _added(total, total_rest + (end[SUM_REST] - start[SUM_REST]))
    squares, rest = _added(end[SQUARES], -start[SQUARES])
    rest += end[SQUARES_REST] - start[SQUARES_REST]
    mean = total / length
    back, back_rest = _times(mean, length)
    mean_rest = (total - back - back_rest + total_rest) / length
    fitted, fitted_rest = _times(mean, total)
    return max(0.0, squares - fitted + (rest - fitted_rest - mean * total_rest - mean_rest * total))


@kernel
def _total_error(chain: Floats) -> float:
    error = 0.0
    for i in range(1, len(chain)):
        error += _spread(chain[i - 1], chain[i])
    return error if error > _ROUNDING * chain[-1, SQUARES] else 0.0


@shared
def _least_error(below: Floats, prefixes: Floats, at: int) -> tuple[float, int]:
    """The least error of a prefix, and the row below that gives it."""
    end, total, squares = prefixes[at, END], prefixes[at, SUM], prefixes[at, SQUARES]
    low, high = 0, len(below)
    while low < high:
        middle = (low + high) // 2
        if below[middle, END] < end:
            low = middle + 1
        else:
            high = middle
    least, parent = np.inf, 0
    for row in range(low, len(below)):  # a longer prefix's histogram, cut short, is no worse
        if below[row, ERROR] < least:
            least, parent = below[row, ERROR], row
        if below[row, FLOOR] >= 0:
            break
    for row in range(low - 1, -1, -1):
        part = total - below[row, SUM]
        spread = max(0.0, squares - below[row, SQUARES] - part * part / (end - below[row, END]))
        if min(least, below[row, ERROR] + spread) < _DELICATE * squares:
            spread = _spread(below[row], prefixes[at])
        if spread > least:
            break
        if below[row, ERROR] + spread <= least:
            least, parent = below[row, ERROR] + spread, row
    return least, parent


@kernel
def _extend(below: Floats, old: Floats, prefixes: Floats, growth: float, out: Floats) -> int:
    """Write the last prefix of each run, found by galloping, and return how many there are."""
    size, written, at = len(prefixes), 0, 0
    while at < size:
        error, parent = _least_error(below, prefixes, at)
        floor, noise = error, _ROUNDING * prefixes[at, SQUARES]
        if at == 0 and len(old) and error <= growth * old[-1, FLOOR] + noise:
            floor, old[-1, FLOOR] = old[-1, FLOOR], -1.0
        step, past = 1, size
        while at + 1 < past:
            probe = min(at + step, size - 1) if past == size else (at + past) // 2
            further, source = _least_error(below, prefixes, probe)
            if further <= growth * floor + _ROUNDING * prefixes[probe, SQUARES]:
                at, error, parent, step = probe, further, source, 4 * step
            else:
                past = probe
        for part in range(8):
            out[written, part] = prefixes[at, part]
        out[written, ERROR], out[written, PARENT], out[written, FLOOR] = error, parent, floor
        written, at = written + 1, at + 1
    return written
