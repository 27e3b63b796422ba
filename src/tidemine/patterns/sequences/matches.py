"""Where a pattern occurs, under gaps and a window, and where it does with one more item.

A match says where the pattern's last step lies in one history: it starts at step FIRST, has all
its items by step LAST, and may take further items up to step LIMIT. Without a window the three are
equal. With `max_gap` the earliest match is not enough, so there is one for every FIRST that works.
Matches are listed in order, and all three fields then rise.
"""

from typing import Any, NamedTuple

import numpy as np

from tidemine.patterns.sequences.common import Common, common_items
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.timing import Spacing, Timing
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words
from tidemine.runtime.intrinsics import SPAN
from tidemine.runtime.kernels import inlined, kernel, shared

FIRST, LAST, LIMIT, WIDTH = range(4)

_NOWHERE = 2**31 - 1
_SPARSE = 64
"""An item that is in fewer than one step in so many is sought through its list of places."""


class Index(NamedTuple):
    """Some histories by item."""

    starts: Int64s
    places: Int32s
    """From ``starts[c]``, the steps that hold item ``c``, and then a number above any step."""
    spacing: Spacing
    common: Common
    has_window: bool


def index(histories: Histories, timing: Timing) -> Index:
    """The nearer the items are to being coded commonest first, the faster it is to use."""
    steps = histories.steps
    starts = arrays.offsets_of(steps.item_counts + 1)
    places = arrays.empty(starts[-1], np.int32)
    places[starts[1:] - 1] = _NOWHERE
    _list_places(steps.offsets, steps.codes, starts.copy(), places)
    spacing = timing.spacing(histories.bounds, histories.times, histories.clock)
    has_window = bool(timing.window and timing.window.amount)
    return Index(starts, places, spacing, common_items(steps, spacing), has_window)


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
def _put(out: Int32s, size: Any, first: Any, last: Any, limit: Any) -> int:
    at = np.uint64(size)
    out[at], out[at + np.uint64(LAST)], out[at + np.uint64(LIMIT)] = first, last, limit
    return size + WIDTH


@shared
def walk(
    index: Index, low: int, high: int, pattern: Int32s, last: Int32s, arena: Int32s, levels: Int64s
) -> bool:
    """List the matches of `pattern` among the steps from `low` to `high`, whole customers.

    Those of its first ``k`` tokens lie in `arena` from ``levels[k]`` to ``levels[k + 1]``, and are
    kept from the `last` pattern as far as that starts alike. A negative token occurs nowhere.
    Returns False if the arena is too small, which ``WIDTH * (high - low) + SPAN`` a token is not.
    """
    alike, room = 0, WIDTH * (high - low) + SPAN
    while alike < min(len(pattern), len(last)) and pattern[alike] == last[alike]:
        alike += 1
    for k in range(alike, len(pattern)):
        start, item, size = levels[k + 1], pattern[k] >> 1, 0
        if start + room > len(arena):
            return False
        if item >= 0:
            places = index.places[index.starts[item] : index.starts[item + 1]]
            out = arena[start : start + room]
            if k:
                size = _extend(index, places, arena[levels[k] : start], pattern[k], out)
            else:
                ours = places[_seek(places, 0, low) : _seek(places, 0, high)]
                size = _start(index.spacing, ours, out)
        levels[k + 2] = start + size
    return True


@shared
def _extend(index: Index, places: Int32s, matches: Int32s, token: int, out: Int32s) -> int:
    """Write the matches of a pattern with one more token, and return their size."""
    item, spacing = token >> 1, index.spacing
    if item >> 6 < len(index.common.here) and not index.has_window:
        here = index.common.here[item >> 6]
        if token & 1:
            return _sift(here, item & 63, matches, WIDTH, out)
        if len(places) * _SPARSE > len(here):
            ahead = out[(len(out) - SPAN) // WIDTH * (WIDTH - 1) :]  # too far along to be overtaken
            return _sift(here, item & 63, ahead[: _list_ahead(spacing, matches, ahead)], 1, out)
    if token & 1:
        return _join(places, matches, out)
    return _follow(spacing, places, matches, out)


@shared
def _start(spacing: Spacing, places: Int32s, out: Int32s) -> int:
    first = size = 0
    for place in places:
        for step in range(max(first, spacing.opens[place]), place + 1):
            size = _put(out, size, step, place, spacing.closes[step])
        first = place + 1
    return size


@shared
def _join(places: Int32s, matches: Int32s, out: Int32s) -> int:
    at = size = 0
    for i in range(0, len(matches), WIDTH):
        first, last, limit = matches[i], matches[i + LAST], matches[i + LIMIT]
        at = _seek(places, at, first)
        if places[at] <= limit:
            size = _put(out, size, first, max(last, places[at]), limit)
    return size


@shared
def _follow(spacing: Spacing, places: Int32s, matches: Int32s, out: Int32s) -> int:
    at = size = 0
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


@shared
def _list_ahead(spacing: Spacing, matches: Int32s, out: Int32s) -> int:
    """Without a window: list the steps that may follow any of `matches`, and return how many."""
    size = done = 0
    for match in range(len(matches) // WIDTH):
        step = np.uint32(matches[np.uint64(match * WIDTH)])
        first, done = max(done, spacing.after[step]), spacing.reach[step] + 1
        for i in range(SPAN):  # whatever the length, which spares a branch that is hard to predict
            out[np.uint64(size + i)] = first + i
        for i in range(SPAN, done - first):
            out[np.uint64(size + i)] = first + i
        size += max(0, done - first)
    return size


@inlined
def _sift(here: Words, bit: int, steps: Int32s, stride: int, out: Int32s) -> int:
    """Without a window: a match at each of `steps` that holds a common item."""
    size = 0
    for i in range(len(steps) // stride):
        step = np.uint32(steps[np.uint64(i * stride)])
        _put(out, size, step, step, step)
        size += WIDTH * bool(here[step] >> np.uint64(bit) & np.uint64(1))
    return size
