"""What the clusterers of one scan share: a bounded summary of all rows, and clusters made of it."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from tidemine.clusters import compression
from tidemine.clusters.clusterer import Clusterer
from tidemine.clusters.compression import Guide, Summary
from tidemine.clusters.features import Features
from tidemine.clusters.nearest import Centres
from tidemine.data.blocks import Block
from tidemine.data.model import State
from tidemine.data.readers.values import library
from tidemine.data.records import BATCH_ROWS
from tidemine.learning.errors import BadInput, NotFitted, as_bad_input
from tidemine.learning.examples import Examples
from tidemine.learning.settings import check_flag, check_number
from tidemine.runtime.arrays import Array, Floats, Int64s
from tidemine.runtime.messages import counted, log

LARGEST = 1e100
"""Beyond this, sums of squares could overflow."""

_BATCH = 1 << 14
"""The rows of a table that are converted at a time, in the cache."""

_HELD = 1 << 27
"""The most numbers that a fit keeps in converted form, to label them without converting again."""


class Scanner(Clusterer):
    """A subclass writes `_learn`, and names in `_stored` the attributes that this sets.

    `_learn` runs on a shallow copy, so it must replace arrays and never write to them.
    """

    _stored: ClassVar[tuple[str, ...]]
    _count_name: ClassVar[str] = "n_clusters"
    _largest = LARGEST

    compute_labels: bool | None
    random_state: Any
    notes_: list[str]
    _entries: Features
    _found: Features
    """The clusters, with their scatter about the model's centres."""
    _row_labels: Int64s | None = None
    _seed: int
    _turns: int

    @abstractmethod
    def _learn(self, buffers: Iterable[Features], random: np.random.Generator) -> None:
        """Take rows into `_entries`, and bring the model up to date with those."""

    @abstractmethod
    def _means(self) -> Floats:
        """The model's centres."""

    @abstractmethod
    def _reorder(self, order: Int64s) -> None:
        """Keep only these clusters, in this order."""

    def _centres(self) -> Centres:
        return Centres.of(self._means())

    def _start(self) -> Floats | None:
        """The centres that the user gave to start from."""
        return None

    def _buffer_rows(self, width: int) -> int:
        return _rows_in(128, width)

    def _check_settings(self) -> None:
        if self.compute_labels is not None:
            check_flag("compute_labels", self.compute_labels)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from these rows alone, in one scan. X may be a file or a warehouse."""
        self._check_settings()
        examples, count = Examples.of(_unframed(X), None, sample_weight), self._count
        if count and len(examples) < count:
            raise BadInput(
                f"There are fewer rows (n_samples={len(examples)}) than clusters. Lower "
                f"`{self._count_name}`, which is {count}, or give more rows."
            )
        draft = copy.copy(self)
        for name in ("n_features_in_", *self._stored):
            draft.__dict__.pop(name, None)
        draft._take(examples, self._labels(examples), whole=True)
        for note in draft.notes_:
            log.warning(note)
        self._become(draft)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch. Each cluster keeps its label, as far as it is still there."""
        examples = self._batch(X, sample_weight)
        return self._add(examples, self._labels(examples))

    @property
    def labels_(self) -> Int64s:  # type: ignore[override]
        """The cluster of each row of the last `fit` or `partial_fit`."""
        self._check_fitted()
        if self._row_labels is None:
            raise NotFitted(
                "This model kept no labels: it scanned a file, took a block or was loaded. Call "
                "predict on the rows, or fit with `compute_labels=True`."
            )
        return self._row_labels

    @property
    def _count(self) -> int | None:
        return getattr(self, self._count_name)

    def _known(self, X: Any, y: Any = None, sample_weight: Any = None) -> Examples:
        self._check_fitted()
        return super()._known(_unframed(X, self._names), y, sample_weight)

    def _labels(self, examples: Examples) -> bool:
        return not examples.streamed if self.compute_labels is None else bool(self.compute_labels)

    def _update(self, block: Block) -> None:
        self._add(self._batch(Examples.of_block(block, labelled=False)), False)

    def _add(self, examples: Examples, labelled: bool) -> Self:
        self._check_settings()
        if len(examples):
            draft = copy.copy(self)
            draft._take(examples, labelled, whole=False)
            self._become(draft)
        return self

    def _take(self, examples: Examples, labelled: bool, whole: bool) -> None:
        if examples.weights is not None and not 1e-50 < examples.weights.max() < 1e50:
            raise BadInput("The largest `sample_weight` must lie from 1e-50 to 1e50; rescale them.")
        width, fitted = len(examples.names), self.__sklearn_is_fitted__()
        if not fitted:
            with as_bad_input():
                self._seed = int(check_random_state(self.random_state).randint(2**31))
            self._entries, self._turns = Features.zeros(0, width), 0
            self._begin(examples)
        before = self._means() if fitted else self._start()
        self._turns += 1
        held = None
        if labelled and not examples.streamed and len(examples) * width <= _HELD:
            held = list(self._buffers(examples))
        buffers = (each.filled() for each in held or self._buffers(examples))
        random = np.random.default_rng([self._seed, self._turns])
        self._learn((each for each in buffers if each.size), random)
        self._arrange(before)
        self._row_labels = None
        if labelled:
            centres, count = self._centres(), self._found.size
            found = [centres.gather(rows, count) for rows in held or self._buffers(examples)]
            labels, clusters = zip(*found, strict=True)
            self._row_labels = np.concatenate(labels)
            if whole:
                self._found = Features.pooled(clusters).about(self._means())

    def _arrange(self, before: Floats | None) -> None:
        """Number the clusters by size at first, and later so that they move least."""
        means = self._means()
        found = self._centres().gather(self._entries, len(means))[1].about(means)
        order = np.argsort(-found.weights, kind="stable")
        if before is not None and self._count and len(before) <= len(means):
            from scipy.optimize import linear_sum_assignment
            from scipy.spatial.distance import cdist

            matched = linear_sum_assignment(cdist(before, means))[1]
            order = np.append(matched, order[~np.isin(order, matched)])
        self._reorder(order)
        self._found, self.notes_ = found.take(order), []
        if len(order) < (self._count or 0):
            self.notes_ = [
                f"Found only {counted(len(order), 'cluster')} where `{self._count_name}` is "
                f"{self._count}: too few of the rows differ enough."
            ]

    def _buffers(self, examples: Examples) -> Iterator[Features]:
        """One scan in full buffers, so that how a source cuts its batches does not matter."""
        width = len(examples.names)
        size, left = self._buffer_rows(width), len(examples)
        if isinstance(examples.data, np.ndarray):
            for batch in examples.batches(size):
                yield Features.rows(self._matrix(batch), batch.weights)
            return
        buffer, filled = None, 0
        for batch in examples.batches(_BATCH):
            rows = Features.rows(self._matrix(batch), batch.weights)
            while rows.size:
                buffer = buffer or Features.rows(np.empty((min(size, left), width)))
                taken = min(rows.size, buffer.size - filled)
                for part, values in zip(buffer, rows, strict=True):
                    part[filled : filled + taken] = values[:taken]
                rows, filled = rows.take(slice(taken, None)), filled + taken
                if filled == buffer.size:
                    yield buffer
                    buffer, filled, left = None, 0, left - filled

    def _measure(self, examples: Examples) -> tuple[Features, float]:
        centres, means = self._centres(), self._means()
        found = Features.zeros(*means.shape)
        for rows in self._buffers(examples):
            found = Features.pooled([found, centres.gather(rows, len(means))[1]])
        return found.about(means), 0

    def _label(self, rows: Floats) -> Array:
        return self._centres().nearest(rows)[0]

    def _clusters(self) -> Features:
        return self._found

    def _points(self) -> tuple[Floats, Array]:
        return self._entries.means, self._label(self._entries.means)

    def _state(self) -> State:
        if not (state := super()._state()):
            return state
        names = ("_entries", "_found", "_seed", "_turns", "notes_", *self._stored)
        return state | {name.strip("_"): getattr(self, name) for name in names}

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        if state:
            self._entries, self._found = Features(*state["entries"]), Features(*state["found"])
            for name in ("_seed", "_turns", "notes_", *self._stored):
                setattr(self, name, state[name.strip("_")])


class Centred(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Scanner):  # type: ignore[misc]
    """A clusterer that gives each row to the nearest of its ``cluster_centers_``."""

    _cluster_centers: Floats

    @property
    def cluster_centers_(self) -> Floats:
        """The centre of each cluster, in the columns' own units."""
        self._check_fitted()
        return self._unscaled(self._cluster_centers)

    @property
    def inertia_(self) -> float:
        """The squared error of the fitted rows: exact if `fit` labelled them, or else a ceiling."""
        self._check_fitted()
        return float(self._found.scatter.sum())

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        from scipy.spatial.distance import cdist

        examples = self._known(X)
        found = [cdist(rows.means, self._cluster_centers) for rows in self._buffers(examples)]
        return np.concatenate(found) if found else np.empty((0, self._n_features_out))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances from each row to its centre."""
        return -float(self._measure(self._known(X, None, sample_weight))[0].scatter.sum())

    @property
    def _n_features_out(self) -> int:
        return len(self._cluster_centers)

    def _means(self) -> Floats:
        return self._cluster_centers

    def _reorder(self, order: Int64s) -> None:
        self._cluster_centers = self._cluster_centers[order]


class Compressor(Scanner):
    """A clusterer that keeps its summary by discarding, compressing and retaining."""

    memory_mb: float
    n_init: int
    max_iter: int
    tol: float
    _sets: Array

    @abstractmethod
    def _solve(self, entries: Features, random: np.random.Generator, patience: int) -> Guide:
        """Fit the model to these entries, going on from the model that there is, if any."""

    @property
    def sets_(self) -> dict[str, float]:
        """The weight of the rows that are discarded, compressed and retained."""
        self._check_fitted()
        weights = np.bincount(self._sets, self._entries.weights, len(compression.SETS))
        return dict(zip(compression.SETS, weights.tolist(), strict=True))

    def _learn(self, buffers: Iterable[Features], random: np.random.Generator) -> None:
        count = self._count or 1
        summary = Summary(self._entries, getattr(self, "_sets", np.empty(0, np.int8)))
        patience = 1 if summary.entries.size else self.n_init
        for rows in buffers:
            if summary.entries.size + rows.size <= compression.capacity(count):
                summary = summary.retaining(rows)
            else:
                seen = compression.preview(summary, rows, max(8192, 64 * count), random)
                guide = self._solve(seen, random, patience)
                summary, patience = compression.compress(summary, rows, seen, guide, random), 1
        self._entries, self._sets = summary
        whole = (summary.sets == compression.RETAINED).all()
        self._solve(summary.entries.distinct() if whole else summary.entries, random, patience)

    def _buffer_rows(self, width: int) -> int:
        return _rows_in(self.memory_mb, width)

    def _check_settings(self) -> None:
        super()._check_settings()
        for name in (self._count_name, "n_init", "max_iter"):
            check_number(name, getattr(self, name), 1, whole=True)
        check_number("tol", self.tol)
        check_number("memory_mb", self.memory_mb, 0.01)


def _unframed(X: Any, names: tuple[str, ...] | None = None) -> Any:
    """A pandas frame of floats as its own array, if it has just these columns, or else X itself.

    By way of Arrow, it would take half as long again to fit.
    """
    if library(X) == "pandas" and X.ndim == 2 and set(X.dtypes) == {np.dtype(float)}:
        empty = Examples.of(X.iloc[:0], empty=True)
        if len(empty.names) == X.shape[1] and names in (None, empty.names):
            return replace(empty, data=X.to_numpy())
    return X


def _rows_in(megabytes: float, width: int) -> int:
    return max(1, min(BATCH_ROWS, int(megabytes * 2**20) // (8 * width)))
