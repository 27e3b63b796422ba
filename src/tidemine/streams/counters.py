"""Counting hashes: exactly for a stretch of the stream, and in a grid of shared counters."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s, Words, i64, to_arrow, to_numpy, u64
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import GRAIN, over_spans, parallel
from tidemine.streams import hashing
from tidemine.streams.hashing import GOLDEN

T = TypeVar("T")

_TASK = 1 << 18
"""The most values of one task. Tasks, and so answers, do not depend on the number of threads."""

_ROOM = 1 << 14
"""The different values in one tally, which then fits in the cache."""

_SPELL = 256
"""How often a tally looks at how many of its hashes are new."""

_NARROW = 1 << 14
"""The span of whole numbers that are counted in place, without hashing."""


class Tally(NamedTuple):
    """Different hashes, with each one's count and a row where it occurs."""

    hashes: Words
    counts: Int64s
    rows: Int64s

    def take(self, entries: Array | slice) -> "Tally":
        return Tally._make(part[entries] for part in self)


def combined(tallies: list[Tally]) -> Tally:
    """One tally of them all."""
    tallies = [tally for tally in tallies if len(tally.hashes)] or tallies[:1]
    if len(tallies) == 1:
        return tallies[0]
    whole = Tally(*map(np.concatenate, zip(*tallies, strict=True)))
    whole = whole.take(np.argsort(whole.hashes))
    starts = np.flatnonzero(np.append(True, whole.hashes[1:] != whole.hashes[:-1]))
    counts, rows = np.add.reduceat(whole.counts, starts), np.minimum.reduceat(whole.rows, starts)
    return Tally(whole.hashes[starts], counts, rows)


def narrowed(values: pa.Array) -> tuple[pa.Array, Int64s] | None:
    """The different values and their counts, if they are many whole numbers in a narrow span."""
    if len(values) < _NARROW or values.type != pa.int64():
        return None
    numbers = to_numpy(values, np.int64)
    glimpse = numbers[:: len(numbers) // 64]
    least, most = int(glimpse.min()), int(glimpse.max())
    if most - least >= _NARROW or max(most, -least) > 2**62:
        return None
    base = (least + most + 1 - _NARROW) // 2

    def part(first: int, last: int) -> Array | None:
        counts = np.zeros(_NARROW, np.int32)
        return counts if _count_in_place(numbers[first:last], base, counts) else None

    parts: list[Any] = over_spans(part, len(numbers))
    if any(each is None for each in parts):
        return None
    counts = functools.reduce(np.add, parts)
    found = np.flatnonzero(counts > 0)
    return to_arrow(found + base), counts[found].astype(np.int64)


@kernel
def _count_in_place(numbers: Int64s, base: int, counts: Array) -> bool:
    """False as soon as a number lies outside the span."""
    for i in range(len(numbers)):
        place = u64(numbers[i]) - u64(base)
        if place >= u64(_NARROW):
            return False
        counts[place] += 1
    return True


def tallied(values: pa.Array, seed: int, use: Callable[[Tally], T]) -> tuple[list[T], pa.Array]:
    """``use(tally)`` for stretches of the values, on all cores; and what the rows refer to."""
    if narrow := narrowed(values):
        labels, counts = narrow
        return [use(Tally(hashing.hashes(labels, seed), counts, np.arange(len(labels))))], labels
    tasks = 1 if len(values) < 2 * GRAIN else 2 * math.ceil(len(values) / (2 * _TASK))
    size = math.ceil(len(values) / tasks)

    def task(first: int) -> list[T]:
        return [use(tally) for tally in _tallies(values[first : first + size], seed, first)]

    return [used for each in parallel(task, range(0, len(values), size)) for used in each], values


def _tallies(values: pa.Array, seed: int, row: int) -> Iterator[Tally]:
    room = min(_ROOM, len(values))
    slots, tally, used = np.empty(16 << (room - 1).bit_length(), np.uint16), None, 0
    for hashes in hashing.chunks(values, seed):
        while len(hashes):
            if tally is None:
                slots.fill(0)
                words, counts, rows = arrays.empty(3 * (room + 1), np.int64).reshape(3, -1)
                tally, used = Tally(words.view(np.uint64), counts, rows), 0
            done, used = _tally(hashes, row, slots, *tally, used)
            hashes, row = hashes[done:], row + done
            if len(hashes):
                yield tally.take(slice(1, None))
                tally = None
    if tally is not None:
        yield tally.take(slice(1, used + 1))


@kernel
def _tally(
    hashes: Words, row: int, slots: Array, seen: Words, counts: Int64s, rows: Int64s, used: int
) -> tuple[int, int]:
    """Count hashes until the entries are full. Returns how many were counted, and entries used.

    Entry 0 is spare, so that 0 marks a free slot. While new hashes are common, a branch on that
    would be mispredicted, so the next free entry is always made ready, and perhaps taken.
    """
    wrap, is_settled, before = u64(len(slots) - 1), False, -_SPELL
    for i in range(len(hashes)):
        if i % _SPELL == 0:
            is_settled, before = used - before < _SPELL // 16, used
        word = hashes[i]
        slot = word & wrap
        if is_settled and slots[slot] != 0 and seen[slots[slot]] == word:
            counts[slots[slot]] += 1
            continue
        if used + 1 == len(seen):
            return i, used
        free = u64(used + 1)
        seen[0] = seen[free] = word
        counts[free], rows[free] = 0, row + i
        while seen[slots[slot]] != word:
            slot = (slot + u64(1)) & wrap
        is_new = slots[slot] == 0
        entry = u64(slots[slot]) + free * u64(is_new)
        slots[slot] = entry
        counts[entry] += 1
        used += is_new
    return len(hashes), used


@inlined
def _cell(word: int, row: int, width: int) -> int:
    """Each row has a hash function of its own."""
    word = (word ^ (u64(row + 1) * u64(GOLDEN))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(32))) * u64(0x94D049BB133111EB)
    return ((word >> u64(32)) * u64(width)) >> u64(32)


def with_counts(grid: Int64s, tallies: list[Tally]) -> Int64s:
    """A copy of the grid, in each row of which every hash has added its count to one cell."""
    grid = grid.copy()
    work = sum(len(tally.hashes) for tally in tallies)

    def count(rows: range) -> None:
        for tally in tallies:
            _count(tally.hashes, tally.counts, rows.start, rows.stop, grid)

    step = 1 if work > _ROOM else len(grid)
    parallel(count, [range(row, row + step) for row in range(0, len(grid), step)])
    return grid


@kernel
def _count(hashes: Words, counts: Int64s, first: int, last: int, grid: Int64s) -> None:
    for row in range(first, last):
        cells = grid[row]
        for i in range(len(hashes)):
            cells[_cell(hashes[i], row, len(cells))] += counts[i]


def least_counts(grid: Int64s, hashes: Words, floor: int = 0) -> Int64s:
    """The least of each hash's cells; or of some of them, once that is below `floor`."""
    least = np.empty(len(hashes), np.int64)
    _least(grid, hashes, floor, least)
    return least


@kernel
def _least(grid: Int64s, hashes: Words, floor: int, out: Int64s) -> None:
    depth, width = grid.shape
    for i in range(len(hashes)):
        least = i64(2**62)
        for row in range(depth):
            least = min(least, grid[row, _cell(hashes[i], row, width)])
            if least < floor:
                break
        out[i] = least
