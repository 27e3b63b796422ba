"""What the stored counts of a slice's whole parts add up to, and what they leave open."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tidemine.data.sets import Sets
from tidemine.patterns.counting import count_sets
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.warehouse.ledgers import Ledger, summed
from tidemine.warehouse.parts import Part
from tidemine.warehouse.selection import Baskets
from tidemine.warehouse.version import Version


class Tally:
    """The counts of some parts that share a ledger."""

    def __init__(self, version: Version, parts: Sequence[Part]) -> None:
        self._version, self.ledger = version, Ledger.of(version, parts[0].ledger or "")
        self.parts = sorted(parts, key=lambda part: part.counted)
        self.baskets = sum(part.baskets for part in parts)
        self.ceiling = sum(part.floor - 1 for part in parts)
        """The most baskets that can hold a set of which no part has a count."""
        # The row after the last stands for such a set, and so does row -1.
        self._size = size = self.parts[-1].counted
        self._totals = summed(parts, size + 1)
        self._ends = np.array([0, *(part.counted for part in self.parts), size + 1])
        slack = np.cumsum([0, *(part.floor - 1 for part in self.parts)], dtype=np.uint32)
        self._upper = self._totals + np.repeat(slack, np.diff(self._ends))

    def reaching(self, count: int, max_length: int | None) -> Int64s:
        """The rows of the sets that may reach `count`, which is above the ceiling."""
        rows = np.flatnonzero(self._upper >= count)
        return rows if max_length is None else rows[self.ledger.lengths[rows] <= max_length]

    def rows_of(self, sets: Sets) -> Int32s:
        rows = self.ledger.index.find(sets)
        return np.where((rows < 0) | (rows > self._size), self._size, rows)

    def upper(self, rows: Array) -> Int64s:
        """The most that each count can be. It is exact unless some part is `lacking`."""
        return self._upper.take(rows).astype(np.int64)

    def lacking(self, rows: Array) -> Sequence[Part]:
        """The parts without a count of at least one of these sets."""
        return self.parts[: np.searchsorted(self._ends[1:-1], rows.max(initial=-1), "right")]

    def exact(self, sets: Sets, rows: Array, work: Counter[str]) -> Int64s:
        """The counts of `sets`, which are at `rows`. It reads the parts that are `lacking`."""
        counts = self._totals.take(rows).astype(np.int64)
        if parts := self.lacking(rows):
            at = np.flatnonzero(rows >= parts[0].counted)
            counts[at] -= summed(parts, self._size + 1).take(rows[at])
            counts[at] += scan(Baskets(self._version.codes, parts), sets.take(at), work)
            work["sets_recounted"] += len(at)
        return counts


def tallies_of(version: Version, parts: Sequence[Part]) -> list[Tally]:
    sharing: dict[str | None, list[Part]] = {}
    for part in parts:
        sharing.setdefault(part.ledger, []).append(part)
    return [Tally(version, group) for group in sharing.values()]


def scan(baskets: Baskets, sets: Sets, work: Counter[str]) -> Int64s:
    """Count sets in the baskets themselves."""
    counts = np.zeros(len(sets), np.int64)
    if len(sets) and baskets.count:
        for batch in baskets.batches():
            counts += count_sets(batch, sets)
        note_read(baskets, work)
    return counts


def note_read(baskets: Baskets, work: Counter[str]) -> None:
    work["scans"] = 1
    work["blocks_read"] += baskets.parts
    work["baskets_read"] += baskets.count
