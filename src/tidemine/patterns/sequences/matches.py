"""Where a pattern occurs, under gaps and a window, and where it does with one more item.

A match says where the pattern's last step lies in one history: it starts at step FIRST, has all
its items by step LAST, and may take further items up to step LIMIT. Without a window the three are
equal. With `max_gap` the earliest match is not enough, so there is one for every FIRST that works.
Matches are listed in order, and all three fields then rise.
"""

from typing import NamedTuple

import numpy as np

from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.timing import Spacing, Timing
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.kernels import inlined, kernel

FIRST, LAST, LIMIT, WIDTH = range(4)

_NOWHERE = 2**31 - 1


class Index(NamedTuple):
    """Some histories by item."""

    starts: Int64s
    places: Int32s
    """From ``starts[c]``, the steps that hold item ``c``, and then a number above any step."""
    spacing: Spacing


def index(histories: Histories, timing: Timing) -> Index:
    steps = histories.steps
    starts = arrays.offsets_of(steps.item_counts + 1)
    places = arrays.empty(starts[-1], np.int32)
    places[starts[1:] - 1] = _NOWHERE
    _list_places(steps.offsets, steps.codes, starts.copy(), places)
    return Index(starts, places, timing.spacing(histories.bounds, histories.times, histories.clock))


@kernel
def _list_places(offsets: Int64s, codes: Int32s, slots: Int64s, places: Int32s) -> None:
    for step in range(len(offsets) - 1):
        for code in codes[offsets[step] : offsets[step + 1]]:
            places[slots[code]] = step
            slots[code] += 1


@inlined
def _seek(places: Int32s, at: int, step: int) -> int:
    """The first position from `at` whose place is `step` or later."""
    stride, high = 1, at
    while places[np.uint64(high)] < step:
        at, high, stride = high + 1, min(high + stride, len(places) - 1), 2 * stride
    while at < high:
        middle = (at + high) >> 1
        below = places[np.uint64(middle)] < step
        at, high = (middle + 1 if below else at), (high if below else middle)
    return at


@inlined
def _put(out: Int32s, size: int, first: int, last: int, limit: int) -> int:
    at = np.uint64(size)
    out[at], out[at + np.uint64(LAST)], out[at + np.uint64(LIMIT)] = first, last, limit
    return size + WIDTH


@inlined
def extend(index: Index, matches: Int32s, length: int, token: int, out: Int32s) -> int:
    """Write the matches of a pattern of `length` items plus `token`, and return their size."""
    item, spacing = token >> 1, index.spacing
    places = index.places[index.starts[item] : index.starts[item + 1]]
    at = size = 0
    if not length:
        first = 0
        for place in places[:-1]:
            for step in range(max(first, spacing.opens[place]), place + 1):
                size = _put(out, size, step, place, spacing.closes[step])
            first = place + 1
    elif token & 1:
        for i in range(0, len(matches), WIDTH):
            first, last, limit = matches[i], matches[i + LAST], matches[i + LIMIT]
            at = _seek(places, at, first)
            if places[at] <= limit:
                size = _put(out, size, first, max(last, places[at]), limit)
    else:
        for i in range(0, len(matches), WIDTH):
            limit = spacing.reach[matches[i]]
            if places[at] > limit:
                continue
            # A step follows the latest match that it can, which leaves it the most time.
            first, final = spacing.after[matches[i + LAST]], limit
            if i + WIDTH < len(matches):
                final = min(final, spacing.after[matches[i + WIDTH + LAST]] - 1)
            while first <= final:
                at = _seek(places, at, first)
                if places[at] > limit:
                    break
                first = max(first, spacing.opens[places[at]])
                if first <= final:
                    size = _put(out, size, first, places[at], min(limit, spacing.closes[first]))
                first += 1
    return size
