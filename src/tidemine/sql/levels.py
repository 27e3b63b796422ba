"""The level-wise driver. Baskets and candidates stay in the database; frequent sets come back."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from tidemine.data.columns import pick
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.runtime.arrays import Array, Int64s, to_arrow
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.messages import counted
from tidemine.runtime.progress import progress
from tidemine.sql import baskets, costs, strategies
from tidemine.sql.baskets import BASKETS
from tidemine.sql.costs import Shape
from tidemine.sql.relation import Relation
from tidemine.sql.scratch import Scratch
from tidemine.sql.strategies import STRATEGIES, Pass

METHODS = (*STRATEGIES, "hybrid")


def mine(
    relation: Relation, min_count: int, method: str, max_length: int | None, max_results: int
) -> Counted:
    """Every frequent set. "auto" is "hybrid" with "udf" among its choices."""
    _check_possible(relation, method)
    with Scratch(relation.session) as scratch:
        return Search(relation, scratch, min_count, method).run(max_length, max_results)


def _check_possible(relation: Relation, method: str) -> None:
    if method == "procedure" and not relation.dialect.has_procedures:
        raise TidemineError(
            f"{relation.dialect.name} has no stored procedures, which `method={method!r}` needs. "
            'It runs in this process, so `method="cursor"` is the same coupling.'
        )
    if method in strategies.NEED_FUNCTIONS and not relation.session.can_store:
        raise TidemineError(
            f"`method={method!r}` needs temporary functions, which this user or a read-only server "
            'may not create. Use `method="auto"`, or have TEMPORARY granted on the database.'
        )


class Search:
    def __init__(self, relation: Relation, scratch: Scratch, min_count: int, method: str) -> None:
        self.relation, self.scratch, self.method = relation, scratch, method
        self.min_count = min_count
        self.items = baskets.worth_counting(relation, min_count)
        self.labels = pick(relation.labels, self.items)
        self.levels: list[Array] = []
        """For each length, a row for each frequent set: its items, and then its count."""
        self.candidates = len(relation.labels)

    def run(self, max_length: int | None, max_results: int) -> Counted:
        self.scratch.log += ["-- Pass 1", *self.relation.log[-1:]]
        self.levels.append(self._singles())
        longest = min(len(self.items), max_length or len(self.items))
        with progress("Passes", longest) as show:
            for length in itertools.count(2):
                room = max_results - sum(map(len, self.levels))
                if room < 0 or (length == 3 and self._fewest(longest) > max_results):
                    raise TooManyResults(f"There are more than {max_results:,} itemsets.")
                if (
                    length > longest
                    or len(self.levels[-1]) < length
                    or not self._pass(length, room)
                ):
                    break
                show(length)
        sets = Sets.concat([Sets.from_matrix(rows[:, :-1], self.labels) for rows in self.levels])
        work = {
            "passes": len(self.levels),
            "candidates": self.candidates,
            "scratch_rows": self.scratch.peak_rows,
        }
        counts = np.concatenate([rows[:, -1] for rows in self.levels])
        method = "hybrid" if self.method == "auto" else self.method
        return Counted(sets, counts, method, work, script(self.scratch.log))

    def _singles(self) -> Array:
        if not len(self.items):
            return np.empty((0, 2), np.int64)
        scratch = self.scratch
        baskets.store_baskets(self.relation, scratch, self.items)
        query = f"SELECT item AS i1, count(*) AS n FROM {BASKETS} GROUP BY item"
        found = scratch.keep(
            "tidemine_f1", f"{query} HAVING count(*) >= {self.min_count}", "i1", "n"
        )
        if len(found) < len(self.items) and scratch.session.can_store:
            # Repeated rows and returns made some items look frequent.
            scratch.run(f"DELETE FROM {BASKETS} WHERE item NOT IN (SELECT i1 FROM tidemine_f1)")
        scratch.tune()
        return found

    def _pass(self, length: int, room: int) -> bool:
        """Find the frequent sets of one length. False if there are no candidates."""
        scratch, table, heading = self.scratch, None, len(self.scratch.log)
        size = math.comb(len(self.levels[0]), 2)
        if length > 2:
            level = scratch.index(f"tidemine_f{length - 1}", strategies.columns(length - 1))
            query = strategies.candidates(scratch.dialect, level, length)
            table = scratch.store(f"tidemine_c{length}", query)
            size = int(scratch.fetch(f"SELECT count(*) AS n FROM {table}", "n")[0, 0])
            if not size:
                return False
        self.candidates += size
        step = Pass(scratch, length, self.min_count, len(self.items), self._baskets, table)
        strategy, why = self.choose(step, lambda: self._shape(step, size))
        scratch.log.insert(
            heading, f"-- Pass {length}: {strategy}, {counted(size, 'candidate')}{why}"
        )
        self.levels.append(self.count(strategy, step, room))
        if table:
            scratch.drop(table)
        return True

    def choose(self, step: Pass, shape: Callable[[], Shape]) -> tuple[str, str]:
        """The strategy for a pass, and any reason for it."""
        if self.method in STRATEGIES:
            most = strategies.MOST_ITEMS.get(self.method, step.items)
            if step.items > most:
                raise TidemineError(
                    f"`method={self.method!r}` counts pairs in an array, which holds those of "
                    f'{most:,} items, not {step.items:,}. Raise the threshold, or use "auto".'
                )
            return self.method, ""
        seconds = costs.estimates(step, shape(), ("udf",) * (self.method == "auto"))
        order = sorted(seconds, key=seconds.__getitem__)
        return order[0], "; estimates: " + ", ".join(f"{s} {seconds[s]:.2g} s" for s in order)

    def count(self, strategy: str, step: Pass, room: int) -> Array:
        query = STRATEGIES[strategy](step)
        if step.length == 2 and (apart := self._apart) is not None:
            query = self._without(query, apart)
        query += f" LIMIT {room + 1}"
        names = strategies.columns(step.length).split(", ")
        return self.scratch.keep(f"tidemine_f{step.length}", query, *names, "n")

    @property
    def _apart(self) -> Sets | None:
        return self.relation.extension.apart if self.relation.extension else None

    def _without(self, query: str, pairs: Sets) -> str:
        """Once an item is not paired with its category, no later candidate holds both."""
        pairs = pairs.coded_as(self.labels)
        columns = pairs.take(pairs.lengths == 2).codes.reshape(-1, 2).T.copy()
        rows = pa.Table.from_arrays(list(map(to_arrow, columns)), ["i1", "i2"])
        table = self.scratch.index(self.scratch.upload("tidemine_apart", rows), "i1, i2")
        match = f"SELECT 1 FROM {table} x WHERE {strategies.same('x', 'f', 2)}"
        return f"SELECT * FROM ({query}) f WHERE NOT EXISTS ({match})"

    @cached_property
    def _baskets(self) -> int:
        return _basket_bound(self.scratch)

    @cached_property
    def _sizes(self) -> Int64s:
        lengths = f"SELECT count(*) AS size FROM {BASKETS} GROUP BY tid"
        query = f"SELECT size, count(*) AS n FROM ({lengths}) b GROUP BY size"
        sizes, numbers = self.scratch.fetch(query, "size", "n").T
        return np.bincount(sizes, numbers).astype(np.int64)

    def _shape(self, step: Pass, size: int) -> Shape:
        singles = self.levels[0]
        live = singles[np.isin(singles[:, 0], self.levels[-1][:, :-1])]
        shape = Shape(self._sizes, len(singles), size, live_items=len(live))
        shape = replace(shape, live_rows=int(live[:, 1].sum()))
        if step.candidates is None:
            return shape
        # A set is the prefix of one candidate for each later sibling, less those that are pruned.
        level = self.levels[-1][np.lexsort(self.levels[-1].T[-2::-1])]
        family = np.cumsum(np.diff(level[:, :-2], axis=0, prepend=-1).any(axis=1))
        later = np.searchsorted(family, family, "right") - np.arange(len(level)) - 1
        extensions = later * size / later.sum()
        return replace(
            shape,
            prefixes=float(np.minimum(extensions, 1).sum()),
            reach=float(extensions @ self._item_counts[level[:, 0]]),
            prefix_reach=float(extensions @ level[:, -1]),
        )

    @cached_property
    def _item_counts(self) -> Int64s:
        return np.bincount(self.levels[0][:, 0], self.levels[0][:, 1], len(self.items)).astype(
            np.int64
        )

    def _fewest(self, longest: int) -> int:
        """A lower bound on the answer's size: an item is as frequent with any of the items that
        are in all of its baskets."""
        if self._apart is not None:  # those items may not go together
            return 0
        pairs = self.levels[1]
        always = pairs[:, :2][self._item_counts[pairs[:, :2]] == pairs[:, 2:]]
        most = min(int(np.bincount(always).max(initial=0)), 10_000)
        return sum(math.comb(most, more) for more in range(min(longest, 64)))


def _basket_bound(scratch: Scratch) -> int:
    query = f"SELECT coalesce(max(tid), 0) + 1 AS n FROM {BASKETS}"
    return int(scratch.fetch(query, "n")[0, 0])


def count_sets(relation: Relation, sets: Sets, total: int) -> Int64s:
    """The number of baskets that hold each set, by intersecting bitmaps in the database."""
    known = sets.coded_as(relation.labels)
    items = np.flatnonzero(known.item_counts)
    known, lengths = known.keep(items), sets.lengths
    counts = np.where(lengths == 0, total, 0)
    present = (known.lengths == lengths) & (lengths > 0)
    if not present.any():
        return counts
    with Scratch(relation.session) as scratch:
        baskets.store_baskets(relation, scratch, items)
        scratch.tune()
        step = Pass(scratch, 0, 1, len(items), _basket_bound(scratch), None)
        strategies.store_bitmaps(step, None)
        for length in np.unique(lengths[present]).tolist():
            rows = np.flatnonzero(present & (lengths == length))
            matrix = known.take(rows).codes.reshape(-1, length)
            matrix = np.tile(matrix, 2) if length == 1 else matrix  # an item meets itself
            distinct, positions = np.unique(matrix, axis=0, return_inverse=True)
            names = strategies.columns(matrix.shape[1]).split(", ")
            values = [*map(to_arrow, distinct.T), to_arrow(np.arange(len(distinct)))]
            table = scratch.upload(
                f"tidemine_c{length}", pa.Table.from_arrays(values, [*names, "id"])
            )
            query = strategies.vertical(replace(step, length=len(names), candidates=table))
            match = strategies.same("f", "c", len(names))
            found = scratch.fetch(
                f"SELECT id, n FROM ({query}) f JOIN {table} c ON {match}", "id", "n"
            )
            counts[rows] = np.bincount(found[:, 0], found[:, 1], len(distinct))[positions]
    return counts


def script(statements: list[str]) -> str:
    return "\n".join(line if line.startswith("--") else f"{line};" for line in statements)
