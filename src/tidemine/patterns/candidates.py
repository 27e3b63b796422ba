"""Apriori's candidates, the negative border, and the level-wise search over any way of counting.

Sets are joined on their highest codes. Any coding is right; the join is quickest when the rarest
items have the highest codes, as after ``Sets.ranked``.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.set_index import KeyTable, SetIndex, row_of
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.data.thresholds import item_limit
from tidemine.patterns.trie import path_order
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.kernels import kernel
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.threads import over_spans

PIECE = 1 << 25
"""About the most items in the candidates that are held, and counted, at one time."""

_STEP = 1 << 22
"""About the most items in the joins of one step, between which Ctrl-C is noticed."""


def singles(labels: pa.Array) -> Sets:
    """Each item as a set."""
    return Sets(np.arange(len(labels) + 1), np.arange(len(labels), dtype=np.int32), labels)


def next_level(level: Sets) -> Iterator[Sets]:
    """The sets one item longer whose subsets all lie in `level`, in pieces of bounded size.

    `level` holds distinct sets of one length, in any order.
    """
    return _next_level(level.take(path_order(level)))


def negative_border(
    family: Sets, *, min_length: int = 1, max_length: int | None = None
) -> Iterator[Sets]:
    """The sets outside a downward-closed family whose subsets all lie in it, shortest first.

    They come in pieces of one length. The border's single items are the labels that `family` does
    not use. Its pairs grow with the square of the items: ``min_length=3`` leaves them implied.
    """
    lengths, index = family.lengths, SetIndex(family)
    longest = int(lengths.max(initial=0)) + 1
    for length in range(min_length, min(longest, max_length or longest) + 1):
        level = family.take(lengths == length - 1)
        for piece in next_level(level) if length > 1 else [singles(family.labels)]:
            if len(outside := piece.take(index.find(piece) < 0)):
                yield outside


def level_wise(
    labels: pa.Array,
    count: Callable[[Sets], Int64s],
    min_count: int,
    *,
    max_length: int | None = None,
    max_results: int = MAX_RESULTS,
    item_counts: Int64s | None = None,
    pairs: Callable[[Sets, int], tuple[Sets, Int64s]] | None = None,
) -> Counted:
    """Every set of `labels` that reaches `min_count`, found one length at a time.

    `count` is given candidates of one length, coded under `labels`: once a level, unless there are
    more than fit in memory. For a set that it knows to fall short it may return any lower number.

    `item_counts` stands in for the first level. ``pairs(items, limit)`` stands in for the second,
    so that its candidates are never listed: it returns the frequent pairs of the frequent `items`
    with their counts, and may stop once it has more than `limit`.
    """
    found = _Found(min_count, max_results)
    items = singles(labels)
    level = found.add(items, count(items) if item_counts is None else item_counts)
    length, candidates = 1, len(items)
    while len(level) > length and length != max_length:
        length += 1
        if length == 2 and pairs:
            candidates += len(level) * (len(level) - 1) // 2
            level = found.add(*pairs(level, max_results - found.size))
            level = level.take(path_order(level))
            continue
        parts = [Sets.none(labels)]
        for piece in _next_level(level):
            candidates += len(piece)
            parts.append(found.add(piece, count(piece)))
        level = parts[1] if len(parts) == 2 else Sets.concat(parts)
    counts = np.concatenate(found.counts)
    return Counted(Sets.concat(found.sets), counts, work={"candidates": candidates})


class _Found:
    """The frequent sets so far."""

    def __init__(self, min_count: int, max_results: int) -> None:
        self.min_count, self.max_results = min_count, max_results
        self.max_items = item_limit(max_results)
        self.sets: list[Sets] = []
        self.counts: list[Int64s] = []
        self.size = self.items = 0

    def add(self, sets: Sets, counts: Int64s) -> Sets:
        """Keep and return those of `sets` that are frequent."""
        rows = np.flatnonzero(counts >= self.min_count)
        self.sets.append(sets if len(rows) == len(sets) else sets.take(rows))
        self.counts.append(counts.take(rows))
        self.size += len(rows)
        self.items += len(self.sets[-1].codes)
        if self.size > self.max_results or self.items > self.max_items:
            raise TooManyResults(f"There are more than {self.max_results:,} itemsets.")
        return self.sets[-1]


def _next_level(level: Sets) -> Iterator[Sets]:
    """`next_level` of sets in `path_order`. The candidates are in that order too."""
    if not len(level):
        return
    rows = level.codes.reshape(len(level), -1)
    length = rows.shape[1] + 1
    table = SetIndex(level).table
    joins = arrays.empty(len(rows) + 1, np.int64)
    _count_joins(rows, joins)
    held: list[Int32s] = []
    start = 0
    while start < len(rows):
        stop = int(np.searchsorted(joins, joins[start] + _STEP // length, "right")) - 1
        stop = max(stop, start + 1)
        step = (joins[start : stop + 1] - joins[start]) * length
        held += over_spans(_join, step, start, rows, joins, table)
        start = stop
        size = sum(part.size for part in held)
        if size >= PIECE or (size and start == len(rows)):
            piece, held = Sets.from_matrix(np.concatenate(held), level.labels), []
            yield piece


def _join(
    first: int, last: int, start: int, rows: Int32s, joins: Int64s, table: KeyTable
) -> Int32s:
    first, last, length = start + first, start + last, rows.shape[1] + 1
    out = arrays.empty((joins[last] - joins[first]) * length, np.int32).reshape(-1, length)
    size = _join_and_prune(first, last, rows, joins, table, out)
    return out[:size] if 2 * size > len(out) else out[:size].copy()


@kernel
def _count_joins(rows: Int32s, joins: Int64s) -> None:
    """A running total. A row joins the rows just before it that differ only in their first item."""
    joins[0] = joins[1] = run = 0
    for row in range(1, len(rows)):
        differences = 0
        for at in range(1, rows.shape[1]):
            differences |= rows[row, at] ^ rows[row - 1, at]
        run = 0 if differences else run + 1
        joins[row + 1] = joins[row] + run


@kernel
def _join_and_prune(
    first: int, last: int, rows: Int32s, joins: Int64s, table: KeyTable, out: Int32s
) -> int:
    """A subset is looked up by its key alone. A false match would only spare one candidate."""
    size, width, words = 0, rows.shape[1], table.words
    for row in range(first, last):
        for other in range(row - (joins[row + 1] - joins[row]), row):
            key: Any = np.uint64(table.keys[row]) + np.uint64(words[np.uint32(rows[other, 0])])
            at = width - 1
            while at and row_of(table, key - np.uint64(words[np.uint32(rows[row, at])])) >= 0:
                at -= 1
            if at == 0:
                out[size, 0] = rows[other, 0]
                for at in range(width):
                    out[size, at + 1] = rows[row, at]
                size += 1
    return size
