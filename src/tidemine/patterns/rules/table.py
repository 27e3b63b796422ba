"""Rules as three numbers each: the rows, in a family of counted sets, of their sides and union."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tidemine.data.order import pattern_order
from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets, ranges
from tidemine.data.source import Source
from tidemine.patterns import engine
from tidemine.patterns.counting import count_in
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, u32, u64
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.kernels import kernel


class Counts(NamedTuple):
    """For rules X => Y: all baskets, and those with X, with Y, and with both."""

    n: int
    a: Int64s
    c: Int64s
    k: Int64s


@dataclass(frozen=True, eq=False)
class Family:
    """Distinct counted sets, coded in the order of their labels."""

    sets: Sets
    counts: Int64s
    total: int
    source: Source | None = None
    """The baskets, where they are at hand."""
    complete: bool = False
    """Whether every subset of a set is here too."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "counts", arrays.for_kernel(self.counts, np.int64))

    @cached_property
    def index(self) -> SetIndex:
        return SetIndex(self.sets)

    def completed(self, ids: Array) -> "Family":
        """With every subset of these rows too, after the rows that are here already."""
        if self.complete:
            return self
        subsets = engine.mine(self.sets.take(np.unique(ids)), 1).sets
        return self.extended(subsets)

    def extended(self, sets: Sets) -> "Family":
        """With any of these distinct sets that it lacks, counted in the source."""
        missing = sets.take(self.index.find(sets) < 0).coded_as(self.sets.labels)
        if not len(missing):
            return self
        if self.source is None:
            example = ", ".join(map(str, missing.take(np.zeros(1, np.int64)).to_lists()[0]))
            raise TidemineError(
                f"This needs the count of {{{example}}}, which these results lack, and their "
                "baskets are not at hand. Ask the data instead, or keep every itemset."
            )
        counts = np.concatenate([self.counts, count_in(self.source, missing)])
        return replace(self, sets=Sets.concat([self.sets, missing]), counts=counts)


@dataclass(frozen=True, eq=False)
class RuleTable:
    family: Family
    whole: Int32s
    left: Int32s
    right: Int32s
    tested: int = 0
    """The splits that the itemsets and the constraints allowed, before any measure was applied;
    0 if their number is not known."""

    def __len__(self) -> int:
        return len(self.whole)

    @property
    def work(self) -> dict[str, int]:
        """The counters for a provenance."""
        return {"rules_tested": self.tested} if self.tested else {}

    def take(self, rows: Array | slice) -> "RuleTable":
        return replace(self, whole=self.whole[rows], left=self.left[rows], right=self.right[rows])

    def counts(self, rows: Int64s | None = None) -> Counts:
        """The counts of these rules, or of all."""
        rows = np.arange(len(self)) if rows is None else arrays.for_kernel(rows, np.int64)
        a, c, k = (arrays.empty(len(rows), np.int64) for _ in range(3))
        _look_up(self.family.counts, self.left, self.right, self.whole, rows, a, c, k)
        return Counts(self.family.total, a, c, k)

    def order(self) -> Int64s:
        """Rules in the order of their itemsets. Those of one itemset lie together already."""
        starts = np.flatnonzero(np.diff(self.whole, prepend=np.int32(-1)))
        ids = self.whole[starts]
        sets = self.family.sets.take(ids)
        order = pattern_order(sets.offsets, sets.codes, self.family.counts[ids])
        sizes = np.diff(starts, append=len(self))[order]
        return ranges(starts[order], arrays.offsets_of(sizes))


@kernel
def _look_up(
    counts: Int64s,
    left: Int32s,
    right: Int32s,
    whole: Int32s,
    rows: Int64s,
    a: Int64s,
    c: Int64s,
    k: Int64s,
) -> None:
    for i in range(len(rows)):
        row = u64(rows[i])
        a[i] = counts[u32(left[row])]
        c[i] = counts[u32(right[row])]
        k[i] = counts[u32(whole[row])]
