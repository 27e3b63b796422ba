"""The dynamic programme of the V-optimal histogram, over a stream (Guha, Koudas and Shim).

Level b knows the error of the best b buckets for some prefixes of the series: the last of each run
over which that error grows by no more than a given factor. With a factor of 1 the answer is exact.
Each level is a matrix with a row for each such prefix.
"""

import numpy as np

from tidemine.runtime.arrays import Floats
from tidemine.runtime.kernels import kernel, shared

END, SUM, SQUARES, ERROR, PARENT, FLOOR = range(6)
"""A prefix's length, sum, sum of squares and error; the row in the level below at which its last
bucket starts; and the error at the start of its run, or -1 once the run has gone on past it."""

ROOT = np.zeros((1, 6))
"""Level 0: the empty prefix."""

_ROUNDING = 1e-12
"""Errors below this share of the sum of squares are noise."""


def extended(levels: list[Floats], numbers: Floats, buckets: int, growth: float) -> list[Floats]:
    """Levels 1 to `buckets` of a series that goes on with these numbers."""
    last = levels[-1][-1] if levels else ROOT[0]
    prefixes = np.empty((3, len(numbers)))
    prefixes[END] = np.arange(1, len(numbers) + 1)
    np.cumsum(numbers, out=prefixes[SUM])
    np.cumsum(numbers * numbers, out=prefixes[SQUARES])
    prefixes += last[:3, None]
    grown, below, out = [], ROOT, np.empty((len(numbers), 6))
    for level in range(buckets):
        is_top = level == buckets - 1
        old = levels[level].copy() if levels and not is_top else ROOT[:0]
        wanted = np.ascontiguousarray(prefixes[:, -1:]) if is_top else prefixes
        below = np.concatenate([old, out[: _extend(below, old, wanted, growth, out)]])
        grown.append(below)
    for level in range(buckets - 2, -1, -1):  # drop the passed rows that no histogram uses
        parents = grown[level + 1][:, PARENT].astype(np.int64)
        kept = grown[level][:, FLOOR] >= 0
        kept[parents] = True
        grown[level + 1][:, PARENT] = (kept.cumsum() - 1)[parents]
        grown[level] = grown[level][kept]
    return grown


def best(levels: list[Floats]) -> Floats:
    """The rows at which the buckets of the whole series start and end, in order."""
    row = levels[-1][-1]
    chain = [row]
    for level in (*levels[-2::-1], ROOT):
        row = level[int(row[PARENT])]
        if row[END] < chain[-1][END]:
            chain.append(row)
    return np.array(chain[::-1])


@shared
def _least_error(below: Floats, prefixes: Floats, at: int) -> tuple[float, int]:
    """The least error of a prefix, and the row below that gives it."""
    end, total, squares = prefixes[END, at], prefixes[SUM, at], prefixes[SQUARES, at]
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
        if spread > least:
            break
        if below[row, ERROR] + spread <= least:
            least, parent = below[row, ERROR] + spread, row
    return least, parent


@kernel
def _extend(below: Floats, old: Floats, prefixes: Floats, growth: float, out: Floats) -> int:
    """Write the last prefix of each run, found by galloping, and return how many there are."""
    size, written, at = prefixes.shape[1], 0, 0
    while at < size:
        error, parent = _least_error(below, prefixes, at)
        floor, noise = error, _ROUNDING * prefixes[SQUARES, at]
        if at == 0 and len(old) and error <= growth * old[-1, FLOOR] + noise:
            floor, old[-1, FLOOR] = old[-1, FLOOR], -1.0
        step, past = 1, size
        while at + 1 < past:
            probe = min(at + step, size - 1) if past == size else (at + past) // 2
            further, source = _least_error(below, prefixes, probe)
            if further <= growth * floor + _ROUNDING * prefixes[SQUARES, probe]:
                at, error, parent, step = probe, further, source, 4 * step
            else:
                past = probe
        for part in range(3):
            out[written, part] = prefixes[part, at]
        out[written, ERROR], out[written, PARENT], out[written, FLOOR] = error, parent, floor
        written, at = written + 1, at + 1
    return written
