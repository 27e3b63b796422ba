"""Dense cells, grown one column at a time as Apriori grows itemsets."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tidemine.clusters.clique.grid import Grid
from tidemine.data.set_index import SetIndex, distinct
from tidemine.data.sets import Sets
from tidemine.patterns.candidates import next_level, singles
from tidemine.patterns.counting import count_sets
from tidemine.runtime.arrays import Floats, Int32s, Int64s, Mask

CANDIDATES_PER_CELL = 50
"""How many candidates one level may have, for each cell that may be kept."""

_CHANCE = 0.01
"""A bound on the chance that any cell of one length stands out in independent columns."""

_HINT = 2.5
"""The evidence at which a pair of intervals is grown: chance gives about one pair in 50 as much."""


@dataclass(frozen=True, eq=False)
class Level:
    """Cells with one number of columns."""

    sets: Sets
    counts: Int64s
    excess: Floats
    """How many more rows each has than expected. It is 0 for a cell that does not stand out."""

    @classmethod
    def joined(cls, parts: Sequence["Level"]) -> "Level":
        return cls(
            Sets.concat([part.sets for part in parts]),
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.excess for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def items(self) -> Int32s:
        return self.sets.codes.reshape(len(self), -1)

    @cached_property
    def index(self) -> SetIndex:
        return SetIndex(self.sets)

    def find(self, items: Int32s) -> Int32s:
        """The place of each row of `items` among the cells, or -1."""
        return self.index.find(Sets.from_matrix(items, self.sets.labels))

    def take(self, keep: Mask) -> "Level":
        return Level(self.sets.take(keep), self.counts[keep], self.excess[keep])


class Explosion(Exception):
    """Too many cells. The message says of what."""


@dataclass
class Growth:
    """The levels found so far. After an `Explosion`, it can go on at a higher count."""

    grid: Grid
    baskets: Sets
    min_lift: float | None
    max_columns: int | None
    max_cells: int
    within: Sets | None = None
    """Subspaces that were chosen already. It keeps to them, and expects only an even spread."""
    levels: list[Level] = field(default_factory=list)
    work: Counter[str] = field(default_factory=Counter)
    done: bool = False

    def at(self, min_count: int) -> list[Level]:
        """Every level, at a count no lower than the last."""
        self.levels = [
            kept for each in self.levels if len(kept := each.take(each.counts >= min_count))
        ]
        while not self.done:
            if (cells := sum(map(len, self.levels))) > self.max_cells:
                raise Explosion(f"{cells:,} dense cells, which is past `max_cells`")
            self.done = len(self.levels) == self.max_columns
            if not self.done:
                level = self._next(min_count) if self.levels else self._first(min_count)
                self.done = not len(level)
                self.levels += [level] * (not self.done)
        return self.levels

    def peaks(self, chosen: Sequence[Level], min_count: int) -> list[Level]:
        """For each level, the cells of its subspaces that stand out from an even spread."""
        if not chosen:
            return []
        spaces = distinct(Sets.concat([self.grid.subspaces(each.sets) for each in chosen]))[0]
        first = self.levels[:1]
        inner = replace(self, within=spaces, levels=first, done=False)
        found = {each.items.shape[1]: each for each in inner.at(min_count)}
        index, peaks = SetIndex(spaces), []
        for level in chosen:
            level = found.get(level.items.shape[1], level)
            peaks.append(
                level.take((index.find(self.grid.subspaces(level.sets)) >= 0) & (level.excess > 0))
            )
        return peaks

    def _first(self, min_count: int) -> Level:
        """Every dense interval is kept: the cells of a diagonal stand out, and no interval does."""
        counts, shares = self.baskets.item_counts, self.grid.shares
        self.work.update(scans=1, candidates=int(np.count_nonzero(shares)))
        level = Level(singles(self.grid.labels), counts, counts.astype(np.float64))
        level = level.take((counts >= min_count) & (shares > 0))
        return self._judged(level)[0] if len(level) else level

    def _next(self, min_count: int) -> Level:
        """The dense cells that stand out, and the pairs that hint at one.

        A cluster at the peaks of bell-shaped columns is drowned in each pair of them.
        """
        parts = [self.levels[-1].take(np.zeros(len(self.levels[-1]), np.bool_))]
        for candidates in self._candidates():
            counts = count_sets(self.baskets, candidates)
            self.work.update(scans=1, candidates=len(candidates))
            dense = Level(candidates, counts, counts.astype(np.float64)).take(counts >= min_count)
            if len(dense):
                dense, evidence = self._judged(dense)
                hinted = (evidence >= _HINT) & (len(self.levels) == 1)
                parts.append(dense.take((dense.excess > 0) | hinted))
        return Level.joined(parts)

    def _candidates(self) -> list[Sets]:
        """All of the next level, so that too many are refused before any is counted."""
        pieces, most = [], CANDIDATES_PER_CELL * self.max_cells
        for piece in next_level(self.levels[-1].sets):
            if len(self.levels) == 1:
                columns = piece.codes // self.grid.stride
                piece = piece.take(columns[::2] != columns[1::2])
            if self.within is not None:
                piece = piece.take(count_sets(self.within, self.grid.subspaces(piece)) > 0)
            pieces += [piece] * bool(len(piece))
            if sum(map(len, pieces)) > most:
                raise Explosion(f"over {most:,} candidate cells in {len(self.levels) + 1} columns")
        return pieces

    def _judged(self, level: Level) -> tuple[Level, Floats]:
        """With an excess only where every interval of a cell stands out; and the least evidence.

        Among the rows in the cell's other intervals, an interval must hold `min_lift` times its
        share of the range, and of all other rows, and by more than chance.
        """
        length, rows, weakest = level.items.shape[1], len(self.baskets), np.full(len(level), np.inf)
        if self.min_lift is None:
            return level, weakest
        possible = math.comb(len(self.grid.edges), length) * (self.grid.stride - 1) ** length
        counts, excess = level.counts, level.excess.copy()
        for items, others in zip(level.items.T, self._face_counts(level), strict=True):
            shares = self.grid.shares[items]
            if self.within is None:
                elsewhere = self.baskets.item_counts[items] - counts
                shares = np.maximum(shares, elsewhere / np.maximum(rows - others, 1))
            expected = others * shares
            excess = np.minimum(excess, (counts - expected) * (counts >= self.min_lift * expected))
            weakest = np.minimum(weakest, _evidence(counts, expected, others))
        sure = weakest >= math.log(possible) - math.log(_CHANCE)
        return Level(level.sets, counts, np.where(sure, excess, 0)), weakest

    def widened(self, level: Level, min_count: int) -> Level:
        """With the fringes: dense cells, reached by faces, that beat independent columns.

        A cluster seldom ends on an edge of the grid, and what spills over may not stand out.
        """
        rows, stride = len(self.baskets), self.grid.stride
        shares = np.maximum(self.grid.shares, self.baskets.item_counts / rows)
        front, seen = level, level.sets
        while len(front):
            units = np.eye(front.items.shape[1], dtype=np.int32)
            items = np.concatenate([front.items + step for step in (*units, *-units)])
            items = items[(items % stride != stride - 1).all(axis=1)]
            near = distinct(Sets.from_matrix(items, seen.labels))[0]
            if not len(near := near.take(SetIndex(seen).find(near) < 0)):
                break
            counts, seen = count_sets(self.baskets, near), Sets.concat([seen, near])
            self.work.update(scans=1, candidates=len(near))
            expected = rows * shares[near.codes].reshape(len(near), -1).prod(axis=1)
            fuller = counts >= (self.min_lift or 0) * expected
            fuller &= _evidence(counts, expected, rows) >= -math.log(_CHANCE)
            front = Level(near, counts, counts - expected).take(fuller & (counts >= min_count))
            if len(level := Level.joined([level, front])) > self.max_cells:
                raise Explosion(f"{len(level):,} dense cells, which is past `max_cells`")
        return level

    def _face_counts(self, level: Level) -> Iterator[Int64s]:
        if not self.levels:
            return iter([np.full(len(level), len(self.baskets))])
        return (self.levels[-1].counts[face] for face in faces(level, self.levels[-1]))


def _evidence(counts: Int64s, expected: Floats, trials: Any) -> Floats:
    """By Chernoff's bound, the chance of counts this high is below ``exp(-evidence)``."""
    with np.errstate(all="ignore"):
        misses = (trials - counts) * np.log((trials - counts) / (trials - expected))
        evidence = counts * np.log(counts / expected) + np.where(trials > counts, misses, 0)
    return np.where(counts > expected, evidence, 0)


def faces(level: Level, below: Level) -> Iterator[Int32s]:
    """For each column in turn, the place in `below` of each cell without that column."""
    for at in range(level.items.shape[1]):
        yield below.find(np.delete(level.items, at, axis=1))
