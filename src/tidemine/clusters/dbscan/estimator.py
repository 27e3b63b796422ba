"""The DBSCAN estimator: its settings, its batches and blocks, and its stored form."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from tidemine.clusters.dbscan.clustering import Clustering
from tidemine.clusters.features import Features
from tidemine.clusters.holder import Holder
from tidemine.data import blocks
from tidemine.data.blocks import Block
from tidemine.data.model import State
from tidemine.learning.errors import BadInput
from tidemine.learning.examples import Examples
from tidemine.learning.settings import check_number
from tidemine.runtime.arrays import Array, Floats, Int64s, Mask, offsets_of
from tidemine.runtime.messages import counted

_SMALLEST = 1e-150
"""Below this, a squared distance would vanish."""

_MAX_ROWS = 2**30


class _Run(NamedTuple):
    """Consecutive rows: those of a whole block, or without one, rows that only the model has."""

    block: Block | None
    size: int


class DBSCAN(Holder):
    """Clusters of any shape, as rows that lie densely together; the others are noise.

    A core has at least `min_samples` rows within `eps`, itself included. Cores within `eps` of each
    other share a cluster. Any other row takes the cluster of its nearest core within `eps`, or is
    noise. After `partial_fit` and `forget`, all is as a fit on the remaining rows would leave it.

    Args:
        eps: The Euclidean distance up to which rows are neighbours, inclusive.
        min_samples: The neighbours that make a core.
        standardize: Measure each column, and so `eps`, in standard deviations. They are those of
            the first rows that the model is given, and stay.

    Attributes:
        labels_: The cluster of each remaining row, in the order of arrival. Noise is -1.
        work_: What the last change cost: ``queries``, the points whose neighbours were looked
            for, and ``distances``.
    """

    _clustering: Clustering
    _runs: Sequence[_Run] = ()

    def __init__(
        self, eps: float = 0.5, min_samples: int = 5, *, standardize: bool = False
    ) -> None:
        self.eps, self.min_samples, self.standardize = eps, min_samples, standardize

    @property
    def can_remove(self) -> bool:  # type: ignore[override]
        """A block cannot be taken out of the scale."""
        return not self.standardize

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X, in place of any earlier ones."""
        draft = copy.copy(self)
        draft.__dict__.pop("n_features_in_", None)
        draft._runs = ()
        return self._add(draft, Examples.of(X))

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows, after those that the model has."""
        examples = self._batch(X)
        return self._add(copy.copy(self), examples) if len(examples) else self

    def forget(self, X: Any, y: Any = None) -> Self:
        """Take out rows, given by their values. Of equal rows, the earliest go first."""
        points = self._matrix(self._known(X).whole())
        if not len(points):
            return self
        rows = self._clustering.rows_like(points)
        if len(missing := np.flatnonzero(rows < 0)):
            raise BadInput(
                f"Cannot forget {counted(len(missing), 'row')}, such as row {missing[0]} of X: the "
                "model has no such row, or not that many copies. Give the values exactly as they "
                "were added. Nothing was changed."
            )
        gone = np.zeros(len(self.labels_), np.bool_)
        gone[rows] = True
        losses = np.diff(np.searchsorted(np.sort(rows), self._starts()))
        runs = [
            _Run(None, run.size - lost) if lost else run
            for run, lost in zip(self._runs, losses.tolist(), strict=True)
        ]
        self._settle(self._current().deleted(gone), runs)
        return self

    @property
    def core_sample_indices_(self) -> Int64s:
        """The places of the cores in ``labels_``."""
        self._check_fitted()
        return np.flatnonzero(self._clustering.is_core)

    @property
    def components_(self) -> Floats:
        """The cores themselves."""
        cores = self.core_sample_indices_
        return self._unscaled(self._clustering.forest.points(self._clustering.slots[cores]))

    @property
    def notes_(self) -> list[str]:
        """If there are no clusters, what would give some."""
        self._check_fitted()
        clustering = self._clustering
        if clustering.cores.any() or not len(clustering):
            return []
        if len(clustering) < clustering.min_samples:
            return ["There are fewer rows than `min_samples`."]
        reach = float(f"{clustering.typical_reach():.2g}")
        return [f"Every row is noise. About half would be cores with `eps={reach:g}`."]

    def to_text(self, n: int = 20) -> str:
        """The first `n` rows of `to_arrow`, and the notes."""
        return "\n".join([super().to_text(n), *self.notes_])

    def copy(self) -> Self:
        twin = copy.copy(self)
        if self.__sklearn_is_fitted__():
            twin._settle(self._clustering, self._runs)
        return twin

    def _checked(self) -> tuple[float, int]:
        check_number("eps", self.eps)
        check_number("min_samples", self.min_samples, 1, whole=True)
        if not _SMALLEST <= float(self.eps) <= self._largest:
            raise BadInput(f"`eps` must be above 0, from 1e-150 to 1e150; got {self.eps!r}.")
        return float(self.eps), min(int(self.min_samples), _MAX_ROWS + 1)

    def _current(self) -> Clustering:
        """The clustering under the present settings, which ``set_params`` may have changed."""
        settings, held = self._checked(), self._clustering
        same = settings == (held.eps, held.min_samples)
        return held if same else Clustering.of(*settings, held.points)

    def _add(self, draft: Self, examples: Examples) -> Self:
        if len(examples) + sum(run.size for run in draft._runs) > _MAX_ROWS:
            raise BadInput(f"DBSCAN holds at most {_MAX_ROWS:,} rows. Cluster a sample.")
        draft._insert([examples], [_Run(None, len(examples))])
        self._become(draft)
        return self

    def _insert(self, batches: Sequence[Examples], runs: Sequence[_Run]) -> None:
        if not (fitted := self.__sklearn_is_fitted__()):
            self._begin(batches[0])
        parts = [self._matrix(self._known(each).whole()) for each in batches]
        points = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if fitted:
            clustering = self._current().inserted(points)
        else:
            clustering = Clustering.of(*self._checked(), points)
        self._settle(clustering, [*self._runs, *runs])

    def _settle(self, clustering: Clustering, runs: Sequence[_Run]) -> None:
        merged: list[_Run] = []
        for run in runs:
            if run.block is None and merged and merged[-1].block is None:
                run = _Run(None, merged.pop().size + run.size)
            merged.append(run)
        self.labels_ = clustering.labels.copy()
        self._clustering, self._runs = clustering, merged
        self.work_ = {name: clustering.work[name] for name in ("queries", "distances")}

    def _starts(self) -> Int64s:
        return offsets_of(np.array([run.size for run in self._runs], np.int64))

    def _rows_of(self, chosen: Sequence[bool]) -> Mask:
        """The rows of the chosen runs."""
        return np.repeat(np.array(chosen, np.bool_), np.diff(self._starts()))

    def _change(self, added: Sequence[Block], removed: Sequence[Block]) -> None:
        draft, work = self.copy(), Counter[str]()
        named = [(at, run.block) for at, run in enumerate(self._runs) if run.block is not None]
        held = [block for _, block in named]
        leaving = {named[at][0] for at in blocks.positions(held, removed)}
        draft._runs = [run for at, run in enumerate(self._runs) if at not in leaving]
        if (gone := self._rows_of([at in leaving for at in range(len(self._runs))])).any():
            draft._settle(self._current().deleted(gone), draft._runs)
            work.update(draft.work_)
        added = blocks.unseen(blocks.without(held, removed), added)
        found = [Examples.of_block(block, labelled=False) for block in added]
        runs = [_Run(block, len(each)) for block, each in zip(added, found, strict=True)]
        if filled := [each for each in found if len(each)]:
            draft._insert(filled, runs)
            draft.work_ = {name: work[name] + done for name, done in draft.work_.items()}
        else:
            draft._runs = [*draft._runs, *runs]
        self._become(draft)

    def _label(self, rows: Floats) -> Array:
        return self._clustering.predict(rows)

    def _clusters(self) -> Features:
        return self._clustering.features

    def _points(self) -> tuple[Floats, Array]:
        return self._clustering.points, self._clustering.labels

    def _state(self) -> State:
        state = super()._state() | {"runs": [list(run) for run in self._runs]}
        if not self.__sklearn_is_fitted__():
            return state
        held = self._clustering
        own = self._rows_of([run.block is None for run in self._runs])
        return state | {
            "eps": held.eps,
            "min_samples": held.min_samples,
            "own": held.forest.points(held.slots[own]),
            "cores": held.is_core,
            "links": held.linked_rows,
        }

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        self._runs = runs = [_Run(*run) for run in state["runs"]]
        if not self.__sklearn_is_fitted__():
            return
        points = np.empty((len(state["cores"]), self.n_features_in_))
        points[self._rows_of([run.block is None for run in runs])] = state["own"]
        for (block, size), start in zip(runs, self._starts(), strict=False):
            if block is not None:
                points[start : start + size] = self._read(block)
        settings = state["eps"], state["min_samples"]
        self._settle(Clustering.restored(*settings, points, state["cores"], state["links"]), runs)
