"""Stored counts. A ledger is a growing list of itemsets that consecutive parts share.

A new part adds to the ledger every set that reaches the part's floor, and stores its own count of
every set that the ledger then has. So a set without a count in some part is below that part's
floor there. Old parts are never revisited.

Sets that were common once, or by luck, would burden every later part. Each set therefore has a
credit, as in lossy counting, and a new ledger starts now and then with those that have some left.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from tidemine.data import thresholds
from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns import engine
from tidemine.patterns.counting import count_sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.kernels import kernel
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.files import StoredFile, narrowed, new_id, packed
from tidemine.warehouse.parts import Part
from tidemine.warehouse.version import Version, numbering

LEAST_BASKETS = 100
"""A smaller part is cheaper to mine than to look up, and has no counts."""

LEAST_FLOOR = 4
"""Below this count, sets are mostly coincidences, and there is no end to them."""

_MOST_SETS = 500_000
"""A part's floor is raised until it has no more sets than this, nor than items in its baskets."""

_SETS_PER_ITEM = 8
"""A part has no counts if the ledger is this many times its size."""

_UPKEEP = 0.75
"""A set earns its count in each part, and pays this share of the part's floor."""

_PAYBACK = 24
"""A new ledger starts once the bytes spent on sets without credit would pay for it twice."""

_BYTE = 255

Recorded: TypeAlias = tuple[dict[str, Any], dict[str, StoredFile]]
"""What a part's counts add to its record and to its files."""


def mine_codes(baskets: Sets, min_count: int, limit: int, max_length: int | None = None) -> Counted:
    """The engine on baskets whose labels are a `numbering`. The answer has the same labels."""
    found = engine.mine(baskets, min_count, max_length=max_length, max_results=limit)
    codes = arrays.to_numpy(found.sets.labels, np.int32).take(found.sets.codes)
    return Counted(Sets(found.sets.offsets, codes, baskets.labels), found.counts, work=found.work)


def mine_within(baskets: Sets, floor: int) -> tuple[Counted, int]:
    """The sets at about the lowest count from `floor` up at which they are few enough to keep."""
    budget = min(_MOST_SETS, max(1000, len(baskets.codes)))
    while True:
        try:
            return mine_codes(baskets, floor, budget), floor
        except TooManyResults:
            floor = min(math.ceil(floor * 1.25), len(baskets) + 1)


class Ledger:
    """The sets of one ledger, in stored codes."""

    def __init__(self, entry: Entry, labels: pa.Array) -> None:
        self._stored = stored = entry.files["sets"].arrays()
        self.lengths: Array = stored["lengths"]
        self._labels = labels

    @classmethod
    def of(cls, version: Version, name: str) -> Self:
        if (key := ("ledger", name)) not in version.cache:
            version.cache[key] = cls(version.of_kind("ledger")[name], version.codes)
        return version.cache[key]

    @cached_property
    def sets(self) -> Sets:
        return Sets(arrays.offsets_of(self.lengths), self._stored["codes"], self._labels)

    @cached_property
    def index(self) -> SetIndex:
        return SetIndex(self.sets)

    @property
    def credit(self) -> Array:
        return self._stored["credit"]


def summed(parts: Sequence[Part], size: int) -> Array:
    """The sum of some parts' counts of a ledger's `size` sets. An unknown count adds nothing."""
    totals = np.zeros(size, np.uint32)
    for part in parts:
        stored = part.files["counts"].arrays()
        _add(stored["counts"], stored["large"], stored["excess"], totals)
    return totals


@kernel
def _add(counts: Array, large: Array, excess: Array, totals: Array) -> None:
    for row in range(len(counts)):
        totals[row] += counts[row]
    for i in range(len(large)):
        totals[large[i]] += excess[i]


class Recorder:
    """Counts new parts in the latest ledger of a draft. `finish` stores the ledger."""

    def __init__(self, draft: Draft) -> None:
        self._draft, version = draft, draft.version
        self._support = version.settings.stored_support
        self._name, self._is_changed = new_id(), False
        self._record: dict[str, Any] = {"number": 1, "waste": 0}
        self._sets, self._credit = Sets.none(version.codes), np.empty(0, np.float32)
        if ledgers := version.of_kind("ledger").values():
            entry = max(ledgers, key=lambda entry: entry.record["number"])
            ledger = Ledger(entry, version.codes)
            self._name, self._record = entry.name, dict(entry.record)
            self._sets, self._credit = ledger.sets, ledger.credit.copy()

    def count(self, baskets: Sets) -> Recorded:
        alive = self._credit > 0
        live = int(np.count_nonzero(alive))
        if len(baskets) < LEAST_BASKETS or live > _SETS_PER_ITEM * len(baskets.codes):
            return {}, {}
        if self._record["waste"] > _PAYBACK * live:
            self._turn_over(alive)
        labels = numbering(len(baskets.labels))
        baskets = Sets(baskets.offsets, baskets.codes, labels)
        floor = max(LEAST_FLOOR, thresholds.min_count(self._support, len(baskets)))
        mined, floor = mine_within(baskets, floor)
        counts = self._count_all(baskets, mined)
        earned = np.append(self._credit, np.zeros(len(counts) - len(self._credit), np.float32))
        self._credit = np.maximum(earned + counts - _UPKEEP * floor, 0, dtype=np.float32)
        self._record["waste"] += int(np.count_nonzero(self._credit == 0))
        self._is_changed = True
        return self._write(self._name, floor, counts)

    def subtract(self, old: Part, removed: Sets) -> Recorded:
        """A part's counts without some baskets. No set can have risen to its floor."""
        assert old.ledger is not None
        sets = Ledger.of(self._draft.base, old.ledger).sets
        lost = np.flatnonzero(sets.number_of(removed.item_counts > 0) == sets.lengths)
        lost = lost[lost < old.counted]
        counts = summed([old], old.counted).astype(np.int64)
        counts[lost] -= count_sets(removed, sets.take(lost))
        return self._write(old.ledger, old.floor, counts)

    def _write(self, ledger: str, floor: int, counts: Int64s) -> Recorded:
        large = np.flatnonzero(counts > _BYTE)
        column = {
            "counts": np.minimum(counts, _BYTE).astype(np.uint8),
            "large": large.astype(np.uint32),
            "excess": (counts[large] - _BYTE).astype(np.uint32),
        }
        stored = self._draft.write("derived/{}.counts.arrow", packed(column))
        return {"ledger": ledger, "floor": floor, "counted": len(counts)}, {"counts": stored}

    def _count_all(self, baskets: Sets, mined: Counted) -> Int64s:
        """Add the mined sets that are new, and return the count of every set in the ledger."""
        known = Sets(self._sets.offsets, self._sets.codes, baskets.labels)
        rows = SetIndex(known).find(mined.sets)
        counts = np.zeros(len(known), np.int64)
        counts[rows[rows >= 0]] = mined.counts[rows >= 0]
        others = np.flatnonzero(counts == 0)
        counts[others] = count_sets(baskets, known.take(others))
        new = mined.take(rows < 0)
        self._sets = Sets.concat([known, new.sets])
        return np.append(counts, new.counts)

    def _turn_over(self, alive: Array) -> None:
        self.finish()
        self._name = new_id()
        self._record |= {"number": self._record["number"] + 1, "waste": 0}
        self._sets, self._credit = self._sets.take(alive), self._credit[alive]

    def finish(self) -> None:
        if self._is_changed:
            listed = {
                "lengths": narrowed(self._sets.lengths),
                "codes": narrowed(self._sets.codes, np.uint16),
                "credit": self._credit,
            }
            stored = self._draft.write("derived/{}.sets.arrow", packed(listed))
            self._draft.put("ledger", self._name, dict(self._record), sets=stored)
            self._is_changed = False
