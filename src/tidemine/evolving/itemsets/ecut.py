"""ECUT and ECUT+ (Ganti, Gehrke and Ramakrishnan): BORDERS, counting new candidates from lists.

Each block gets, as it arrives, a list of the baskets that hold each item. A candidate's count is
the size of an intersection, summed over the blocks, so nothing is read of any other item. ECUT+
also lists the commonest pairs, and covers each candidate with the shortest lists that it has.

Lists are not saved. A loaded model makes them again when it first needs them.
"""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from tidemine.data.set_kernels import position
from tidemine.data.sets import Sets
from tidemine.evolving.itemsets.borders import Borders
from tidemine.evolving.itemsets.ledger import Entry
from tidemine.evolving.itemsets.upkeep import Step
from tidemine.patterns.candidates import singles
from tidemine.patterns.counting import count_sets, holders
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.intrinsics import fetch_add, peek
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import DONE, STOP, cooperate

_TASK = 64


class _Lists(NamedTuple):
    """One block's lists: one for each item known when it came, then one for each of `pairs`."""

    offsets: Int64s
    baskets: Int32s
    pairs: Int64s
    size: int


@dataclass(frozen=True, eq=False)
class Ecut(Borders):
    lists: dict[Entry, _Lists] = field(default_factory=dict, compare=False)

    budget: ClassVar[float] = 0.0
    """The room for a block's lists of pairs, as a share of that of its lists of items."""

    @classmethod
    def start(cls, step: Step) -> Self:
        return super().start(step)._listing(step)

    def advance(self, step: Step) -> Self:
        return super().advance(step)._listing(step)

    def _listing(self, step: Step) -> Self:
        lists = {entry: self.lists[entry] for entry in step.kept if entry in self.lists}
        return replace(self, lists=lists | {e: self._lists_of(e, step) for e in step.added})

    def _lists_of(self, entry: Entry, step: Step) -> _Lists:
        baskets, pairs = step.after.coded([entry]), self.pairs[:0]
        if self.budget:
            frequent = np.flatnonzero(self.pair_counts >= step.min_count)
            pairs = self.pairs[frequent[np.argsort(-self.pair_counts[frequent], kind="stable")]]
            room = count_sets(baskets, Sets.from_pair_keys(pairs, step.after.labels)).cumsum()
            pairs = np.sort(pairs[room <= self.budget * len(baskets.codes)])
        listed = Sets.concat(
            [singles(baskets.labels), Sets.from_pair_keys(pairs, step.after.labels)]
        )
        return _Lists(*holders(baskets, listed), pairs, len(baskets))

    def _count_kept(self, step: Step, sets: Sets) -> Int64s:
        counts = np.zeros(len(sets), np.int64)
        if not len(sets) or not step.kept:
            return counts
        for entry in step.kept:
            if entry not in self.lists:
                self.lists[entry] = self._lists_of(entry, step)
        blocks, longest = [self.lists[entry] for entry in step.kept], int(sets.lengths.max())
        turns = np.zeros(len(blocks), np.int64)

        def work(control: Int64s) -> tuple[Int64s, int]:
            own, cover, read = np.zeros_like(counts), arrays.empty(2 * longest, np.int64), 0
            for at, lists in enumerate(blocks):
                scratch = np.zeros(lists.size, np.int64), cover, turns[at:]
                read += _intersect(sets.offsets, sets.codes, lists, *scratch, own, control)
            return own, read

        tasks = len(blocks) * -(-len(sets) // _TASK)
        for own, read in cooperate(work, tasks, "Intersecting"):
            counts += own
            step.work["list_entries"] += read
        step.work["candidates"] += len(sets)
        step.work["blocks_read"] = len(blocks)
        return counts


class EcutPlus(Ecut):
    budget = 1.0


@kernel
def _intersect(
    offsets: Int64s,
    codes: Int32s,
    lists: _Lists,
    marks: Int64s,
    cover: Int64s,
    turn: Int64s,
    counts: Int64s,
    control: Int64s,
) -> int:
    """A basket's mark rises with each list that holds it, so marks are never cleared."""
    read = mark = 0
    while not peek(control, STOP):
        first = fetch_add(turn, 0, _TASK)
        if first >= len(counts):
            break
        for row in range(first, min(first + _TASK, len(counts))):
            size, shared = _cover(codes[offsets[row] : offsets[row + 1]], lists, cover), 0
            for i in range(size):
                run = lists.baskets[lists.offsets[cover[i]] : lists.offsets[cover[i] + 1]]
                mark, shared, read = mark + 1, 0, read + len(run)
                for basket in run:
                    held = (i == 0) | (marks[np.uint32(basket)] == mark - 1)
                    marks[np.uint32(basket)] = mark * held
                    shared += held
            counts[row] += shared
        fetch_add(control, DONE, 1)
    return read


@inlined
def _cover(items: Int32s, lists: _Lists, cover: Int64s) -> int:
    """Choose lists that between them hold every item; none if the block lacks an item.

    Each is no longer than that of the first item which it covers.
    """
    offsets, known = lists.offsets, len(lists.offsets) - 1 - len(lists.pairs)
    covered, size = cover[len(items) :], 0
    for i in range(len(items)):
        if items[i] >= known or offsets[items[i]] == offsets[items[i] + 1]:
            return 0
        covered[i] = 0
    for i in range(len(items)):
        if covered[i]:
            continue
        best, partner = int(items[i]), i
        for j in range(len(items) if len(lists.pairs) else 0):
            key = np.int64(max(items[i], items[j])) << 32 | min(items[i], items[j])
            at = known + position(lists.pairs, key)
            if at >= known and offsets[at + 1] - offsets[at] <= offsets[best + 1] - offsets[best]:
                best, partner = at, j
        cover[size], covered[partner] = best, 1
        size += 1
    return size
