"""The CLIQUE estimator: its settings, its choice of a threshold, and its stored form."""

import copy
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.clusters.clique import showing
from tidemine.clusters.clique.cells import Explosion, Growth, Level
from tidemine.clusters.clique.covers import SubspaceCluster
from tidemine.clusters.clique.grid import Grid
from tidemine.clusters.clique.joining import Clusters, count_clusters, with_peaks, without_shadows
from tidemine.clusters.features import Features
from tidemine.clusters.holder import Holder
from tidemine.data import blocks, thresholds
from tidemine.data.blocks import Block
from tidemine.data.model import State
from tidemine.data.sets import Sets
from tidemine.data.thresholds import Share
from tidemine.learning.errors import BadInput
from tidemine.learning.examples import Examples
from tidemine.learning.settings import check_number
from tidemine.runtime.arrays import Array, Floats, Mask, empty
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.threads import over_spans

SUPPORTS = tuple(Fraction(each, 10_000) for each in (1, 2, 5, 10, 20, 50, 100, 200, 500))
"""The values that `min_support` takes in turn, unless it is given."""

FEW_CLUSTERS, MANY_CLUSTERS = 50, 1000
"""The most clusters at which one of those is accepted, and the most for the last."""

_MAX_INTERVALS = 1000
_DRAWN = 50_000


class Clique(Holder):
    """Clusters that lie in a few of many columns, each described by ranges of those columns.

    Every column is cut into intervals. Dense cells are grown one column at a time, and those of one
    subspace that share a face form a cluster. Clusters in different subspaces may overlap.

    Args:
        intervals: The cuts of each column's range. By default 10, or fewer below 1,000 rows.
        min_support: The share of the rows that makes a cell dense, such as 0.01 or ``"1%"``. By
            default the lowest from 0.01% to 5% that gives at most 50 clusters.
        min_lift: How many times fuller than expected each of a cell's columns must make it. This
            leaves out noise columns, and clusters that are only projections of others. None keeps
            every dense cell of every subspace.
        min_columns: The fewest columns in a cluster. By default, with a `min_lift`, clusters in one
            column count only if there are no others: nearly any column has a peak.
        max_columns: The most columns in a cluster.
        max_cells: The most dense cells. More are refused.

    Attributes:
        labels_: For each row the first cluster that holds it, or -1.
        min_support_: The support that was used.
        work_: What the last fit cost: ``scans`` of the rows, and ``candidates`` counted.
    """

    can_remove = True
    _found: Clusters
    _parts: Sequence[Block | Floats] = ()
    """The blocks and the batches. A new row can move the grid, so each change reads them all."""

    def __init__(
        self,
        intervals: int | None = None,
        min_support: Share | None = None,
        *,
        min_lift: float | None = 1.25,
        min_columns: int | None = None,
        max_columns: int | None = None,
        max_cells: int = 100_000,
    ) -> None:
        self.intervals = intervals
        self.min_support = min_support
        self.min_lift = min_lift
        self.min_columns = min_columns
        self.max_columns = max_columns
        self.max_cells = max_cells

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters of X, in place of any earlier ones."""
        examples = Examples.of(X)
        rows = self._own(examples)
        self._learn([rows], rows)
        self._begin(examples)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows, and fit again on all."""
        if len(examples := self._batch(X)):
            self._refit([*self._parts, self._own(examples)], examples)
        return self

    @property
    def clusters_(self) -> list[SubspaceCluster]:
        """Each cluster by label, with its columns, its rows and its rectangles."""
        self._check_fitted()
        return [showing.described(self._found, self._names, at) for at in range(len(self._found))]

    @property
    def notes_(self) -> list[str]:
        """The support, if the model chose it."""
        self._check_fitted()
        chosen = f"Chose `min_support={showing.percent(self.min_support_)}`."
        return [chosen] if self.min_support is None else []

    def contains(self, X: Any, cluster: int) -> Mask:
        """Whether a cluster holds each row of X, even where an earlier one gives the label."""
        examples = self._known(X)
        check_number("cluster", cluster, whole=True)
        if cluster >= len(self._found):
            raise BadInput(f"`cluster` must be below {len(self._found)}; got {cluster}.")
        inside, first = np.zeros(len(examples), np.bool_), 0
        for rows in map(self._matrix, examples.batches()):
            inside[first:][self._found.members(self._found.grid.baskets(rows), cluster)] = True
            first += len(rows)
        return inside

    def to_arrow(self) -> pa.Table:
        """A row for each cluster: all the rows that it holds, its columns and its description."""
        return showing.table(self.clusters_, len(self.labels_), int(self._noise()))

    def to_text(self, n: int = 20) -> str:
        """The first `n` clusters, with their fullest rectangles."""
        self._check_fitted()
        return showing.text(self._found, self._names, len(self.labels_), self.min_support_, n)

    def plot(self, X: Any = None, x: str | None = None, y: str | None = None) -> Any:
        """A Plotly figure of the rows by cluster; by default in the first cluster's columns."""
        self._check_fitted()
        if len(self._found) and x is None and y is None:
            x, y, *_ = (*(self._names[at] for at in self._found.places(0)[0]), None)
        return super().plot(X, x, y)

    def _change(self, added: Sequence[Block], removed: Sequence[Block]) -> None:
        held = {at: part for at, part in enumerate(self._parts) if isinstance(part, Block)}
        leaving = {list(held)[at] for at in blocks.positions(list(held.values()), removed)}
        added = blocks.unseen([block for at, block in held.items() if at not in leaving], added)
        parts = [*(part for at, part in enumerate(self._parts) if at not in leaving), *added]
        found = (Examples.of_block(block, labelled=False) for block in added)
        first = None if self.__sklearn_is_fitted__() else next(filter(len, found), None)
        if first is None and not self.__sklearn_is_fitted__():
            self._parts = parts
        else:
            self._refit(parts, first)

    def _refit(self, parts: Sequence[Block | Floats], first: Examples | None) -> None:
        draft = copy.copy(self)
        if first is not None and not self.__sklearn_is_fitted__():
            draft._begin(first)
        draft._learn(parts, draft._rows(parts))
        self._become(draft)

    def _rows(self, parts: Sequence[Block | Floats]) -> Floats:
        read = [self._read(part) if isinstance(part, Block) else part for part in parts]
        none = np.empty((0, self.n_features_in_))
        return read[0] if len(read) == 1 else np.concatenate([none, *read])

    def _own(self, examples: Examples) -> Floats:
        """The rows, safe from later changes to the user's array."""
        rows, given = self._matrix(examples.whole()), examples.data
        if not isinstance(given, np.ndarray) or not np.may_share_memory(rows, given):
            return rows
        own = empty(rows.size, np.float64).reshape(rows.shape)
        over_spans(lambda first, last: np.copyto(own[first:last], rows[first:last]), len(rows))
        return own

    def _learn(self, parts: Sequence[Block | Floats], rows: Floats) -> None:
        supports = self._supports()
        intervals = int(self.intervals or min(10, max(2, round(len(rows) ** (1 / 3)))))
        grid = Grid.over(rows if len(rows) else np.zeros((1, rows.shape[1])), intervals)
        baskets = grid.baskets(rows)
        growth = Growth(grid, baskets, self.min_lift, self.max_columns, self.max_cells)
        for support in supports:
            try:
                found = self._clusters_at(growth, support)
                break
            except Explosion as explosion:
                if support == supports[-1]:
                    raise TooManyResults(
                        f"The subspaces explode: at a support of {showing.percent(support)} there "
                        f"are {explosion}. Raise `min_support`, set `max_columns`, or use fewer "
                        "columns. For clusters that span most columns, use k-means or DBSCAN."
                    ) from None
        self.labels_ = found.labels(baskets)
        self._found, self._parts = found, parts
        self.min_support_, self.work_ = float(support), dict(growth.work)

    def _clusters_at(self, growth: Growth, support: Fraction) -> Clusters:
        min_count = thresholds.min_count(support, len(growth.baskets))
        levels = growth.at(min_count)
        if self.min_lift is not None:
            levels = without_shadows(levels)
        wide = [each for each in levels if each.items.shape[1] >= (self.min_columns or 2)]
        if self.min_columns or (wide and self.min_lift is not None):
            levels = wide
        self._check_few(levels, support)
        if self.min_lift is not None:
            pairs = zip(levels, growth.peaks(levels, min_count), strict=True)
            levels = [with_peaks(growth.grid, *each) for each in pairs]
            self._check_few(levels, support)
            levels = without_shadows([growth.widened(each, min_count) for each in levels])
        return Clusters.of(growth.grid, levels)

    def _check_few(self, levels: Sequence[Level], support: Fraction) -> None:
        most = MANY_CLUSTERS if support == SUPPORTS[-1] else FEW_CLUSTERS
        if self.min_support is None and (clusters := count_clusters(levels)) > most:
            raise Explosion(f"{clusters:,} clusters")

    def _supports(self) -> Sequence[Fraction]:
        """The supports to try, once every setting has been checked."""
        for name in ("min_columns", "max_columns", "min_lift"):
            if (value := getattr(self, name)) is not None:
                check_number(name, value, 1, whole=name != "min_lift")
        check_number("max_cells", self.max_cells, 1, whole=True)
        if self.min_columns and self.max_columns and self.min_columns > self.max_columns:
            raise BadInput("`min_columns` must not be above `max_columns`.")
        if self.intervals is not None:
            check_number("intervals", self.intervals, 2, whole=True, most=_MAX_INTERVALS)
        if self.min_support is None:
            return SUPPORTS
        try:
            return [thresholds.support(self.min_support)]
        except TidemineError:
            raise BadInput(
                "`min_support` is a fraction above 0 and up to 1, such as 0.01 or 1%; got "
                f"{self.min_support!r}."
            ) from None

    def _label(self, rows: Floats) -> Array:
        return self._found.labels(self._found.grid.baskets(rows))

    def _points(self) -> tuple[Floats, Array]:
        step = max(1, len(self.labels_) // _DRAWN)
        return self._rows(self._parts)[::step].copy(), self.labels_[::step]

    def _clusters(self) -> Features:
        """Of all the rows that each holds, estimated from a sample."""
        rows, found = self._points()[0], self._found
        baskets, features = found.grid.baskets(rows), Features.zeros(len(found), rows.shape[1])
        for at, size in enumerate(found.sizes):
            if len(inside := rows[found.members(baskets, at)]):
                features.weights[at], features.means[at] = size, inside.mean(axis=0)
                features.scatter[at] = inside.var(axis=0) * size
        return features

    def _describe(self, cluster: int) -> Sequence[str]:
        return showing.conditions(self._found, self._names, cluster)

    def _state(self) -> State:
        state = super()._state() | {"parts": list(self._parts)}
        if not self.__sklearn_is_fitted__():
            return state
        found = self._found
        return state | {
            "edges": found.grid.edges,
            "whole": found.grid.whole,
            "offsets": found.cells.offsets,
            "items": found.cells.codes,
            "counts": found.counts,
            "starts": found.starts,
            "labels": self.labels_.astype(np.int32),
            "support": self.min_support_,
            "work": self.work_,
        }

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        self._parts = state["parts"]
        if self.__sklearn_is_fitted__():
            grid = Grid(state["edges"], state["whole"])
            cells = Sets(state["offsets"], state["items"], grid.labels)
            self._found = Clusters(grid, cells, state["counts"], state["starts"])
            self.labels_ = state["labels"].astype(np.int64)
            self.min_support_, self.work_ = state["support"], state["work"]
