"""BOAT's updates: keeping a tree exact as rows come and go, at the cost of the rows that change.

Each large node keeps a tally, and holds the rows of the bins in which the best cut could lie. An
update adjusts both, proves the split again, and passes down the changed rows with those that a
moved threshold has crossed. Only a subtree whose root changes its test is rebuilt.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from tidemine.runtime.arrays import Array, Int32s, Int64s, Mask
from tidemine.trees.growing import grow
from tidemine.trees.nodes import Branch, Nodes, Split
from tidemine.trees.rows import Rows
from tidemine.trees.scoring import BEST, Growth, Search, impurity
from tidemine.trees.tallies import Avc, Tally

SMALL = 1_000
"""A node with fewer rows keeps no tally: it is grown again whenever its rows change."""

_DEEP = 12
_MOST_PENDING = 32
_NONE = np.empty(0, np.int64)


class Upkeep:
    """The rows of a tree, and what its nodes know of them. A row's id is its place in the store."""

    def __init__(
        self,
        rows: Rows,
        growth: Growth,
        work: Counter[str],
        root: Branch,
        tallies: Mapping[Branch, Tally | None],
    ) -> None:
        """Take over what BOAT's scan has tallied, from the `root` down."""
        self.growth, self.work, self.used = growth, work, 0
        self.small = max(SMALL, rows.size >> 8)
        self.rows = rows.take(_NONE)
        self.root = _Node(self, self.store(rows), 0, root, tallies)

    def store(self, rows: Rows) -> Int64s:
        """Keep rows that are about to be added. Returns their ids."""
        first, last = self.used, self.used + rows.size
        if last > self.rows.size:
            room, old = last + last // 2, self.rows
            cells = np.empty((room, len(rows.kinds)), np.int64, order="F")
            self.rows = Rows.of(cells, rows.kinds, np.zeros(room, np.int32))
            self.rows.matrix[:first] = old.matrix[:first]
            self.rows.classes[:first] = old.classes[:first]
            self._marks = np.zeros(room, np.bool_)
        self.rows.matrix[first:last], self.rows.classes[first:last] = rows.matrix, rows.classes
        self.used = last
        return np.arange(first, last)

    def change(self, added: Int64s, removed: Int64s, work: Counter[str]) -> None:
        self.work = work
        self.root.change(self, added, removed)
        self.rows.matrix[removed] = 0

    def find(self, rows: Rows, among: Int64s) -> Int64s | None:
        """For each of some rows, the id of another equal one; None if there are too few."""
        likely = among[np.isin(_hashes(self.rows, among), _hashes(rows, rows.ids))]
        equal = defaultdict(list)
        for id, row in zip(likely.tolist(), _spelt(self.rows, likely), strict=True):
            equal[row].append(id)
        try:
            return np.array([equal[row].pop() for row in _spelt(rows, rows.ids)], np.int64)
        except IndexError:
            return None

    def nodes(self) -> Nodes:
        return self.root.nodes()

    def absent(self, ids: Array, among: Int64s) -> Mask:
        """Which of the `ids` are not `among` some others."""
        self._marks[among] = True
        found = self._marks.take(ids)
        self._marks[among] = False
        return ~found


class _Node(Branch):
    children: "tuple[_Node, ...]"

    def __init__(
        self,
        upkeep: Upkeep,
        ids: Int64s,
        depth: int,
        known: Branch | None = None,
        tallies: Mapping[Branch, Tally | None] | None = None,
    ) -> None:
        super().__init__(self._count(upkeep, ids), depth)
        self._ids = ids
        self._pending: list[tuple[Int64s, Int64s]] = []
        self._build(upkeep, known, tallies or {})

    def _count(self, upkeep: Upkeep, ids: Int64s) -> Int64s:
        return np.bincount(upkeep.rows.classes.take(ids), minlength=upkeep.growth.classes)

    def _members(self, upkeep: Upkeep) -> Int64s:
        """The node's rows. Most updates never ask, so changes wait until one does."""
        if self._pending:
            touched = np.concatenate([ids for change in self._pending for ids in change])
            added = _NONE
            for plus, minus in self._pending:
                added = np.concatenate([added.compress(upkeep.absent(added, minus)), plus])
            kept = self._ids.compress(upkeep.absent(self._ids, touched))
            self._ids, self._pending = np.concatenate([kept, added]), []
        return self._ids

    def _build(
        self, upkeep: Upkeep, known: Branch | None, tallies: Mapping[Branch, Tally | None]
    ) -> None:
        rows, growth = upkeep.rows, upkeep.growth
        self.split, self.children, self.subtree = None, (), None
        self._tally: Tally | None = None
        if not growth.splits(self.counts, self.depth):
            return
        ids = self._members(upkeep)
        upkeep.work["rows_rebuilt"] += len(ids)
        if len(ids) < upkeep.small or self.depth >= _DEEP:
            self.subtree = grow(rows.take(ids), growth, upkeep.work, self.depth)
            return
        tally = tallies.get(known) if known else None
        if tally is None:
            tally = Tally(growth, rows, ids)
            tally.add(rows, ids)
        self._tally = tally = tally.refined(rows, ids)
        self._watched = np.zeros(len(tally.keys), np.bool_)
        self._held: Int64s = _NONE
        self._held_bins: Int32s = np.empty(0, np.int32)
        self._branch(upkeep, self._search(upkeep, tally).split(), known, tallies)

    def _branch(
        self,
        upkeep: Upkeep,
        split: Split | None,
        known: Branch | None,
        tallies: Mapping[Branch, Tally | None],
    ) -> None:
        self.split, self.children = split, ()
        if split is not None:
            sides = split.divide(upkeep.rows, self._members(upkeep))
            below = (known and known.children) or (None, None)
            self.children = tuple(
                _Node(upkeep, ids, self.depth + 1, each, tallies)
                for ids, each in zip(sides, below, strict=True)
            )

    def change(self, upkeep: Upkeep, added: Int64s, removed: Int64s) -> None:
        if not len(added) and not len(removed):
            return
        rows, tally, old = upkeep.rows, self._tally, self.split
        self.counts = self.counts + self._count(upkeep, added) - self._count(upkeep, removed)
        self._pending.append((added, removed))
        if len(self._pending) > _MOST_PENDING:
            self._members(upkeep)
        if tally is None or not upkeep.growth.splits(self.counts, self.depth):
            self._build(upkeep, None, {})
            return
        if len(removed):
            tally.add(rows, removed, -1)
            kept = upkeep.absent(self._held, removed)
            self._held, self._held_bins = self._held.compress(kept), self._held_bins.compress(kept)
        bins = tally.add(rows, added).ravel()
        places = np.flatnonzero(self._watched.take(bins))
        self._hold(added[places % max(len(added), 1)], bins[places])

        new = self._search(upkeep, tally).split()
        if not old or not new or (old.feature, old.subset) != (new.feature, new.subset):
            upkeep.work["failed"] += 1
            self._branch(upkeep, new, None, {})
            return
        upkeep.work["verified"] += 1
        self.split = new
        plus, minus = list(new.divide(rows, added)), list(old.divide(rows, removed))
        if new.key != old.key:
            crossed = self._crossed(upkeep, tally, new.feature, *sorted((old.key, new.key)))
            crossed, side = crossed.compress(upkeep.absent(crossed, added)), new.key < old.key
            plus[side] = np.concatenate([plus[side], crossed])
            minus[not side] = np.concatenate([minus[not side], crossed])
        for child, more, fewer in zip(self.children, plus, minus, strict=True):
            child.change(upkeep, more, fewer)

    def _search(self, upkeep: Upkeep, tally: Tally) -> Search:
        rows, (search, behind) = upkeep.rows, tally.survey()
        gaps = behind <= 0
        if not gaps.any():
            return search
        if np.any(gaps & ~self._watched):
            # Hold the bins that are nearly as good too, since later updates may need them.
            gain = max(float(impurity(self.counts, upkeep.growth.entropy)) - search.costs[BEST], 0)
            near = (behind <= gain / 100 + min(gain / 10, 2)) & np.isin(
                tally.features, tally.features[gaps & ~self._watched]
            )
            self._watch(upkeep, tally, near)
        chosen = gaps.take(self._held_bins)
        held = self._held.compress(chosen)
        features = tally.features.take(self._held_bins.compress(chosen))
        for feature in np.flatnonzero(np.bincount(features)).tolist():
            ids = held.compress(features == feature)
            values = Avc.of(rows.keys(feature, ids), rows.classes[ids], upkeep.growth.classes)
            tally.offer(search, feature, gaps, values)
        return search

    def _watch(self, upkeep: Upkeep, tally: Tally, bins: Mask) -> None:
        """Hold the rows of these bins from now on, and of the edges and gaps beside them."""
        features = np.unique(tally.features[bins])
        wider = np.convolve(bins, np.ones(5, np.bool_))[2:-2]
        new = wider & ~self._watched & np.isin(tally.features, features)
        for feature in np.unique(tally.features[new]).tolist():
            self._hold(*tally.inside(new, feature, upkeep.rows, self._members(upkeep)))
            upkeep.work["rows_reread"] += self.size
        self._watched |= new

    def _hold(self, ids: Int64s, bins: Int32s) -> None:
        self._held = np.concatenate([self._held, ids])
        self._held_bins = np.concatenate([self._held_bins, bins])

    def _crossed(self, upkeep: Upkeep, tally: Tally, feature: int, low: int, high: int) -> Int64s:
        """The rows whose key is above `low` and up to `high`."""
        bins = tally.between(feature, low, high)
        if np.any(bins & ~self._watched):
            ids = self._members(upkeep)
        else:
            ids = self._held.compress(bins.take(self._held_bins))
        keys = upkeep.rows.keys(feature, ids)
        return ids.compress((keys > low) & (keys <= high))


def _columns(rows: Rows, ids: Int64s) -> Iterator[Int64s]:
    yield rows.classes[ids].astype(np.int64)
    yield from (rows.keys(feature, ids) for feature in range(len(rows.kinds)))


def _hashes(rows: Rows, ids: Int64s) -> Int64s:
    hashes = np.zeros(len(ids), np.int64)
    for column in _columns(rows, ids):
        hashes = (hashes + (column ^ column >> 32)) * 0x2545F4914F6CDD1D
    return hashes


def _spelt(rows: Rows, ids: Int64s) -> list[bytes]:
    return [row.tobytes() for row in np.column_stack(list(_columns(rows, ids)))]
