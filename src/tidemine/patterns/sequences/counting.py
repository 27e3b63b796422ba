"""Given patterns in given histories: how many customers show each, and how long they pause."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.labels import match
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.matches import FIRST, LAST, WIDTH, Index, index, walk
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.timing import Timing
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s
from tidemine.runtime.intrinsics import fetch_add, peek
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, STOP, cooperate, thread_count

_TASKS_PER_THREAD = 16


class Tracer:
    """Follows any patterns with these `labels` through some histories."""

    def __init__(self, histories: Histories, labels: pa.Array, timing: Timing) -> None:
        codes = match(labels, histories.steps.labels)
        known = np.flatnonzero(codes >= 0)
        known = known[np.argsort(-histories.steps.item_counts[codes[known]], kind="stable")]
        histories = histories.keep(codes[known])
        self._index, self._times = index(histories, timing), histories.times
        self._customers = len(histories)
        self._codes = np.full(len(labels), -1, np.int32)
        self._codes[known] = np.arange(len(known))

    def count(self, patterns: Patterns) -> Int64s:
        """The number of customers who show each pattern."""
        return self._trace(patterns, np.zeros(len(patterns), np.int64)).astype(np.int64)

    def median_pause(self, patterns: Patterns, cuts: Int64s) -> Floats:
        """The median time between the step that starts at token `cuts[i]` and the step before.

        Each customer gives one: where they first complete the pattern, with its steps as late as
        they can be.
        """
        return self._trace(patterns, cuts)

    def _trace(self, patterns: Patterns, cuts: Int64s) -> Floats:
        out = np.zeros(len(patterns))
        order = arrays.to_numpy(pc.array_sort_indices(patterns.keys()), np.int64)
        size = len(order) // (_TASKS_PER_THREAD * thread_count()) + 1
        depth = int(patterns.lengths.max(initial=0))
        tokens = 2 * self._codes[patterns.tokens >> 1] + (patterns.tokens & 1)
        given = self._index, self._times, patterns.offsets, tokens, cuts
        waiting = iter(range(0, len(order), size))

        def work(control: Int64s) -> None:
            levels, pauses = np.zeros(depth + 2, np.int64), np.empty(self._customers)
            arena = arrays.empty(2 * WIDTH * len(self._times) + 64, np.int32)
            for start in waiting:
                if control[STOP]:
                    return
                rows = order[start : start + size]
                while (done := _trace(*given, rows, arena, levels, pauses, out, control)) >= 0:
                    rows, arena = rows[done:], arrays.empty(2 * len(arena), np.int32)

        cooperate(work, -(-len(order) // size), "Counting")
        return out


def count(histories: Histories, patterns: Patterns, timing: Timing | None = None) -> Int64s:
    """The number of customers who show each pattern. Items meet by their text."""
    return Tracer(histories, patterns.labels, timing or Timing()).count(patterns)


@kernel
def _trace(
    index: Index,
    times: Array,
    offsets: Int64s,
    tokens: Int32s,
    cuts: Int64s,
    rows: Int64s,
    arena: Int32s,
    levels: Int64s,
    pauses: Floats,
    out: Floats,
    control: Int64s,
) -> int:
    """Write each row's count, or its median pause if it has a cut.

    Returns -1, or the number of rows done when the arena ran out.
    """
    previous, owner = tokens[:0], index.spacing.owner
    for done, row in enumerate(rows):
        if peek(control, STOP):
            break
        pattern = tokens[offsets[row] : offsets[row + 1]]
        if not walk(index, 0, len(times), pattern, previous, arena, levels):
            return done
        previous = pattern
        matches = arena[levels[len(pattern)] : levels[len(pattern) + 1]]
        customers, customer = 0, -1
        for i in range(0, len(matches), WIDTH):
            is_first = owner[matches[i]] != customer
            if cuts[row] and is_first:
                pauses[customers] = _pause(index, times, pattern, cuts[row], arena, levels, i)
            customers, customer = customers + is_first, owner[matches[i]]
        out[row] = _median(pauses[:customers]) if cuts[row] else customers
    fetch_add(control, DONE, 1)
    return -1


@inlined
def _pause(
    index: Index, times: Array, pattern: Int32s, cut: int, arena: Int32s, levels: Int64s, i: int
) -> float:
    """The time between the steps on either side of `cut`, going back from the match at `i`."""
    matches = arena[levels[len(pattern)] : levels[len(pattern) + 1]]
    while i + WIDTH < len(matches) and matches[i + WIDTH + LAST] == matches[i + LAST]:
        i += WIDTH
    first = after = last = matches[i + FIRST]
    for k in range(len(pattern) - 1, cut - 1, -1):
        if not pattern[k] & 1:
            earlier = arena[levels[k] : levels[k + 1]]
            low, size = 0, len(earlier) // WIDTH
            while size > 1:  # find the latest match that `first` may follow
                half = size >> 1
                fits = index.spacing.after[earlier[(low + half) * WIDTH + LAST]] <= first
                low, size = low + half * fits, size - half
            after, first, last = first, earlier[low * WIDTH + FIRST], earlier[low * WIDTH + LAST]
    return times[after] - times[last]


@inlined
def _median(values: Floats) -> float:
    """By Hoare's selection, which reorders `values`."""
    if not len(values):
        return np.nan
    middle, low, high = len(values) // 2, 0, len(values) - 1
    while low < high:
        pivot, i, j = values[middle], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = (i if j < middle else low), (j if middle < i else high)
    below = values[middle] if len(values) % 2 else values[0]
    for value in values[:middle]:
        below = max(below, value)
    return (below + values[middle]) / 2
