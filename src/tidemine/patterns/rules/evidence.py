"""Measures that go back to the baskets: who bought, and in baskets of what size."""

from typing import NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Source
from tidemine.patterns.counting import count_groups, holders
from tidemine.patterns.extending import Extended
from tidemine.patterns.rules.table import Family, RuleTable
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, u32
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans

_CELLS = 1 << 25
"""The most counts by size, and the most basket numbers, to hold at a time."""


def _source(family: Family, option: str) -> Source:
    if family.source is None:
        raise TidemineError(
            f"`{option}` needs the baskets, which these results do not carry. "
            "Ask for it when mining rules from the data."
        )
    if not family.source.loadable:
        raise TidemineError(
            f"`{option}` needs the baskets in memory, which this source rules out. "
            "Leave it out, or load a slice of the data."
        )
    return family.source


def customers(family: Family, ids: Array, option: str) -> Int64s:
    """The distinct customers who bought each set. A basket without one counts as its own."""
    transactions = _source(family, option).load()
    if transactions.customers is None:
        raise TidemineError(f"`{option}` needs customers. Name the `customer` column of the data.")
    distinct, back = _distinct(ids, len(family.sets))
    sets = family.sets.take(distinct)
    return count_groups(transactions.baskets, sets, transactions.customers).take(back)


def adjusted_lift(table: RuleTable) -> Floats:
    """A rule's count over that expected if items fell at random into baskets of the same sizes."""
    source = _source(table.family, "adjusted_lift")
    n, a, c, k = table.counts()
    if isinstance(source, Extended) and source.extension.fixed_size:
        return k * n / (a * c)
    baskets = source.coded()
    lengths = baskets.lengths
    sizes, classes = _distinct(lengths, lengths.max(initial=0) + 1)
    expected = arrays.empty(len(table), np.float64)
    step = max(1, _CELLS // (3 * max(1, len(sizes))))
    for start in range(0, len(table), step):
        rows = slice(start, start + step)
        sides = _Sides.of(table.take(rows), baskets, classes, len(sizes))
        out = expected[rows]
        over_spans(_expect, len(out), sides, sizes, np.bincount(classes), out)
    return k / expected


def _distinct(ids: Array, bound: int) -> tuple[Int64s, Int32s]:
    """``np.unique`` with the inverse, for numbers below `bound`, without sorting."""
    used = np.zeros(bound, bool)
    used[ids] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1).take(ids)


class _Sides(NamedTuple):
    """The distinct sides of some rules, and the counts by basket size of each and of each item."""

    left: Int32s
    right: Int32s
    offsets: Int64s
    codes: Int32s
    of_side: Int32s
    of_item: Int32s

    @classmethod
    def of(cls, table: RuleTable, baskets: Sets, classes: Int32s, width: int) -> "_Sides":
        family = table.family
        ids, back = _distinct(np.concatenate([table.left, table.right]), len(family.sets))
        sides = family.sets.take(ids)
        sides = sides.keep(np.flatnonzero(sides.item_counts))
        items = Sets.from_matrix(np.arange(len(sides.labels))[:, None], sides.labels)
        of_side = np.zeros((len(sides), width), np.int32)
        batches = np.cumsum(family.counts[ids]) // _CELLS
        for batch in np.unique(batches):
            first, last = np.searchsorted(batches, [batch, batch + 1])
            held = holders(baskets, sides.take(np.arange(first, last)))
            over_spans(_count_by_class, held[0], *held, classes, of_side[first:last])
        of_item, held = np.zeros((len(items), width), np.int32), holders(baskets, items)
        over_spans(_count_by_class, held[0], *held, classes, of_item)
        left, right = np.split(back, 2)
        return cls(left, right, sides.offsets, sides.codes, of_side, of_item)


@kernel
def _count_by_class(
    first: int, last: int, offsets: Int64s, baskets: Int32s, classes: Int32s, counts: Int32s
) -> None:
    for row in range(first, last):
        for basket in baskets[offsets[row] : offsets[row + 1]]:
            counts[row, u32(classes[u32(basket)])] += 1


@kernel
def _expect(
    first: int, last: int, sides: _Sides, sizes: Int64s, baskets: Int64s, expected: Floats
) -> None:
    offsets = sides.offsets
    for rule in range(first, last):
        left, right, total = sides.left[rule], sides.right[rule], 0.0
        items = sides.codes[offsets[left] : offsets[left + 1]]
        added = offsets[right + 1] - offsets[right]
        for i in range(len(sizes)):
            size, a, c = sizes[i], sides.of_side[left, i], sides.of_side[right, i]
            if a == 0 or c == 0 or size < len(items) + added:
                continue
            places = others = size * baskets[i]
            for item in items:
                others -= sides.of_item[item, i]
            # X leaves fewer places in its baskets, and fewer other items to fill them from.
            chance = c / baskets[i]
            for j in range(added):
                chance *= (size - len(items) - j) / (size - j) * places / others
            total += a * min(1.0, chance)
        expected[rule] = total
