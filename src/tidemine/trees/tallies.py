"""What a node's rows are reduced to: class counts by value (AVC sets), or by range of values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, Mask, offsets_of, u64
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import over_spans
from tidemine.trees.rows import CATEGORY, MISSING, Rows, key_at
from tidemine.trees.scoring import (
    BEST,
    CLASS,
    EXACT,
    LEFT,
    LUMPED,
    PRESENT,
    ROWS,
    SLACK,
    TOTAL,
    Growth,
    Search,
    clear_left,
    cost_of,
    move_left,
    offer_subsets,
    offer_values,
)

EDGES = 255
"""The quantiles at which a feature's range is cut."""

_CORNER_CLASSES = 8
_BLOCK = 512


class Avc(NamedTuple):
    """The class counts of each value of one feature, in order."""

    keys: Int64s
    counts: Int64s

    @classmethod
    def of(cls, keys: Int64s, labels: Int32s, classes: int) -> "Avc":
        found = cls(np.empty_like(keys), np.zeros((len(keys), classes), np.int64))
        size = _group(keys, labels, keys.argsort(), *found)
        return cls(found.keys[:size].copy(), found.counts[:size].copy())

    @classmethod
    def merged(cls, parts: Sequence["Avc"]) -> "Avc":
        if len(parts) == 1:
            return parts[0]
        keys, counts = map(np.concatenate, zip(*parts, strict=True))
        order = keys.argsort(kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.append(len(keys) > 0, keys[1:] != keys[:-1]))
        return cls(keys[starts], np.add.reduceat(counts[order], starts))

    def offer(self, search: Search, feature: int, categories: int) -> None:
        """Offer every split of a feature, which has so many `categories` or none."""
        if not categories:
            filled = np.full(len(self.keys), EXACT, np.uint8)
            offer_values(search, feature, self.keys, self.counts, filled, 0, len(filled))
            return
        counts = np.zeros((categories, self.counts.shape[1]), np.int64)
        counts[self.keys] = self.counts
        offer_subsets(
            search, feature, counts, np.asarray(counts.any(axis=1), np.uint8), 0, categories
        )


@kernel
def _group(keys: Int64s, labels: Int32s, order: Int64s, distinct: Int64s, counts: Int64s) -> int:
    size = 0
    for row in order:
        size += size == 0 or keys[row] != distinct[size - 1]
        distinct[size - 1] = keys[row]
        counts[size - 1, labels[row]] += 1
    return size


class Tally:
    """Class counts in bins, for every feature.

    A category has a bin. A number's range is cut at quantiles of a sample, and has a bin for each
    of those edges and for the gap below it. So only the cuts inside gaps are not known exactly.
    """

    def __init__(
        self,
        growth: Growth,
        sample: Rows,
        ids: Int64s,
        extra: Mapping[int, Iterable[int]] | None = None,
    ) -> None:
        """Take the edges from some rows of a `sample`, and for some features `extra` ones."""
        ids = ids[:: len(ids) // (16 * EDGES) + 1].copy()
        bins = []
        for feature, size in enumerate(growth.sizes.tolist()):
            if size:
                bins.append(np.arange(size))
                continue
            keys = np.sort(sample.keys(feature, ids))
            edges = _distinct(keys)
            if len(edges) > EDGES:
                edges = keys[np.arange(EDGES) * (len(keys) - 1) // (EDGES - 1)]
            more = np.array([MISSING, *(extra or {}).get(feature, ())])
            bins.append(_distinct(np.sort(np.concatenate([edges, more]))).repeat(2))
        lengths = np.array([len(each) for each in bins])
        self.growth, self.kinds, self.starts = growth, sample.kinds, offsets_of(lengths).copy()
        self.keys, self.features = np.concatenate(bins), np.arange(len(bins)).repeat(lengths)
        self.counts = np.zeros((len(self.keys), growth.classes), np.int64)

    @property
    def total(self) -> Int64s:
        return self.counts[: self.starts[1]].sum(axis=0)

    def bins(self, rows: Rows, ids: Int64s, features: Int64s | None = None) -> Int32s:
        """The bin of each of the rows, for each of some features or of all."""
        features = np.arange(len(self.kinds)) if features is None else features
        out = np.empty((len(features), len(ids)), np.int32)
        values = np.empty(len(ids), np.int64)
        over_spans(_bin, len(ids), rows, ids, features, self.starts, self.keys, values, out)
        return out

    def add(self, rows: Rows, ids: Int64s, sign: int = 1) -> Int32s:
        """Count rows in or out. Returns their bins."""
        bins = self.bins(rows, ids)
        _add(bins, rows.classes[ids], sign, self.counts)
        return bins

    def survey(self) -> tuple[Search, Floats]:
        """A search that has seen every cut at an edge, and how far behind it each gap must be.

        A bin that is not above 0 may hide a split that is as good, and is said to survive.
        """
        search, behind = self.growth.search(self.total), np.empty(len(self.keys))
        filled = np.empty(len(self.keys), np.uint8)
        _survey(search, self.kinds, self.starts, self.keys, self.counts, filled, behind)
        return search, behind

    def offer(self, search: Search, feature: int, gaps: Mask, values: Avc) -> None:
        """Offer the cuts inside some `gaps`, given all the `values` of a feature in them."""
        own = slice(*self.starts[feature : feature + 2])
        others = ~gaps[own]
        keys = np.concatenate([self.keys[own][others], values.keys])
        counts = np.concatenate([self.counts[own][others], values.counts])
        order = keys.argsort(kind="stable")
        filled = np.where(order < len(keys) - len(values.keys), LUMPED, EXACT).astype(np.uint8)
        offer_values(search, feature, keys[order], counts.take(order, 0), filled, 0, len(keys))

    def inside(self, bins: Mask, feature: int, rows: Rows, ids: Int64s) -> tuple[Int64s, Int32s]:
        """Those of the rows that lie in some `bins` of a number, and the bin of each."""
        first, last = self.starts[feature : feature + 2]
        own = first + np.flatnonzero(bins[first:last])
        low = self.keys[own[0] - 1] if own[0] > first else -MISSING - 1
        keys = rows.keys(feature, ids)
        ids = ids.compress((keys >= low) & (keys <= self.keys[own[-1]]))
        [found] = self.bins(rows, ids, np.array([feature]))
        return ids.compress(bins[found]), found.compress(bins[found])

    def refined(self, rows: Rows, ids: Int64s) -> "Tally":
        """A tally of the same rows, with finer bins wherever many of them survive."""
        gaps = self.survey()[1] <= 0
        extra = {}
        for feature in np.flatnonzero(self.sizes(gaps) > 4 * EDGES).tolist():
            keys = np.sort(rows.keys(feature, self.inside(gaps, feature, rows, ids)[0]))
            extra[feature] = keys[:: len(keys) // EDGES + 16].tolist()
        if not extra:
            return self
        finer = Tally(self.growth, rows, ids, extra)
        finer.add(rows, ids)
        return finer

    def sizes(self, bins: Mask) -> Array:
        """For each feature, the rows in some `bins`."""
        return np.bincount(self.features, self.counts.sum(axis=1) * bins)

    def between(self, feature: int, low: int, high: int) -> Mask:
        """The bins that may hold a key above `low` and up to `high`."""
        first, last = self.starts[feature : feature + 2]
        keys, found = self.keys[first:last], np.zeros(len(self.keys), np.bool_)
        found[first:last][keys.searchsorted(low, "right") : keys.searchsorted(high) + 2] = True
        return found


def _distinct(keys: Int64s) -> Int64s:
    return keys[np.append(True, keys[1:] != keys[:-1])] if len(keys) else keys


@kernel
def _bin(
    first: int,
    last: int,
    rows: Rows,
    ids: Int64s,
    features: Int64s,
    starts: Int64s,
    keys: Int64s,
    values: Int64s,
    out: Int32s,
) -> None:
    """Binary searches, a step at a time for a block of rows, so that they overlap."""
    for start in range(first, last, _BLOCK):
        size = min(_BLOCK, last - start)
        block, own = ids[start : start + size], values[start : start + size]
        for at in range(len(features)):
            feature, bins = features[at], out[at, start : start + size]
            base, edges = starts[feature], (starts[feature + 1] - starts[feature]) // 2
            is_category = rows.kinds[feature] == CATEGORY
            for row in range(size):
                own[row] = key_at(rows, block[row], feature)
                bins[row] = base + own[row] * is_category
            while edges > 1 and not is_category:
                step = edges & ~1
                for row in range(size):
                    bins[row] += step * (keys[u64(bins[row] + step - 1)] < own[row])
                edges -= step >> 1
            for row in range(0 if is_category else size):
                bins[row] += keys[u64(bins[row])] == own[row]


@kernel
def _add(bins: Int32s, labels: Int32s, sign: int, counts: Int64s) -> None:
    for feature in range(len(bins)):
        for row in range(len(labels)):
            counts[u64(bins[feature, row]), u64(labels[row])] += sign


@kernel
def _survey(
    search: Search,
    kinds: Int64s,
    starts: Int64s,
    keys: Int64s,
    counts: Int64s,
    filled: Array,
    behind: Floats,
) -> None:
    for feature in range(len(kinds)):
        first, last = starts[feature], starts[feature + 1]
        for at in range(first, last):
            size = 0
            for label in range(counts.shape[1]):
                size += counts[at, label]
            is_gap = kinds[feature] != CATEGORY and (at - first) % 2 == 0
            filled[at], behind[at] = 0 if not size else LUMPED if is_gap else EXACT, np.inf
        if kinds[feature] == CATEGORY:
            offer_subsets(search, feature, counts, filled, first, last)
        else:
            offer_values(search, feature, keys, counts, filled, first, last)
    for feature in range(len(kinds)):
        clear_left(search)
        rows = 0
        for at in range(starts[feature], starts[feature + 1]):
            if filled[at] == LUMPED:
                for turn in range(2):  # most gaps are so far behind that a coarse bound will do
                    least = _bound(search, counts[at], rows, turn == 0)
                    behind[at] = least - search.costs[BEST] - 4 * search.costs[SLACK]
                    if behind[at] > 2 + search.state[ROWS] / (8 * EDGES):
                        break
            rows += move_left(search, counts, at, 1)


@inlined
def _bound(search: Search, gap: Int64s, rows: int, coarse: bool) -> float:
    """The least that a cut inside a gap can cost, when ``classes[LEFT]`` lies below the gap.

    The cost is concave in the left counts, so it is least at a corner of the box that they span:
    where each class of the gap is wholly on one side. With too many corners, or if `coarse`, the
    gap's rows are left out of both sides instead, which can only lower the cost.
    """
    classes, present = search.classes, search.classes[CLASS, : search.state[PRESENT]]
    inside = size = 0
    for label in present:
        inside, size = inside + (gap[label] > 0), size + gap[label]
    least, is_coarse = np.inf, coarse or inside > _CORNER_CLASSES
    for corner in range(1 if is_coarse else 1 << inside):
        moved = 0
        for sign in (1, -1):  # move to the corner, and back
            bit = 0
            for label in present:
                if is_coarse:
                    classes[TOTAL, label] -= sign * gap[label]
                elif gap[label]:
                    classes[LEFT, label] += sign * gap[label] * (corner >> bit & 1)
                    moved, bit = moved + gap[label] * (corner >> bit & 1), bit + 1
            search.state[ROWS] -= sign * size * is_coarse
            if sign > 0:
                least = min(least, cost_of(search, rows + moved))
    return least
