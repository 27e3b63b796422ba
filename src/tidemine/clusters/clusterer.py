"""The base of every clusterer: checked numbers in; labels, a table and a picture out."""

# ruff: noqa: N803

import numbers
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from sklearn.base import ClusterMixin

from tidemine.clusters import table
from tidemine.clusters.features import Features
from tidemine.clusters.lanes import LANES, fused, load, splat, summed
from tidemine.data.blocks import Block
from tidemine.data.regions import OUTSIDE, Regions
from tidemine.learning.errors import BadInput
from tidemine.learning.estimator import Learner
from tidemine.learning.examples import Batch, Examples
from tidemine.runtime.arrays import Array, Floats, Int64s, for_kernel
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans

NOISE = OUTSIDE
"""The label of a row that is in no cluster."""


class Clusterer(ClusterMixin, Learner):  # type: ignore[misc]
    """A learner that labels rows of numbers 0, 1, 2 and so on, or NOISE.

    A subclass writes:

    - ``fit(X, y=None, ...)``, which opens X with ``Examples.of(X, None, sample_weight)``, and
      ``partial_fit``, which opens it with `_batch`. Both read it with `scan` or `matrix`, which
      refuse text, NaN and infinity. They compute first and assign last, with `_remember` for the
      first rows. `update` calls ``partial_fit(examples)``, never with an empty block; a model that
      removes blocks writes `_change`, or `_update` and `_remove`, itself.
    - `_label` and `_clusters`; and `_state` and `_restore`, extending those of `Learner`.

    It may write `_describe`, `_noise`, `_points` and `to_arrow`, if it has more to say. It gets
    `predict`, `fit_predict`, `fit_regions`, `to_arrow`, `to_text`, `plot` and a repr.
    """

    labels_: Int64s
    _largest: ClassVar[float] = np.inf
    """The largest number that `predict` takes."""

    @abstractmethod
    def _label(self, rows: Floats) -> Array:
        """The cluster of each of these rows, as `matrix` gives them. There is at least one."""

    @abstractmethod
    def _clusters(self) -> Features:
        """The size, centre and scatter of each cluster, by label. See `Features.of`."""

    def _noise(self) -> float:
        """How many of the fitted rows are in no cluster."""
        return 0

    def _points(self) -> tuple[Floats, Array] | None:
        """Rows for `plot` to draw when it is given none, and their labels. It thins them out."""
        return None

    def _describe(self, cluster: int) -> Sequence[str]:
        """Where a cluster is, as conditions for ``compare``."""
        return table.whereabouts(self._clusters(), self._names, cluster)

    def predict(self, X: Any) -> Int64s:
        """The cluster of each row of X, which may be a file or a warehouse. Noise is -1."""
        parts = [self._label(rows) for rows, _ in scan(self._known(X), self._largest)]
        return np.concatenate(parts, dtype=np.int64) if parts else np.empty(0, np.int64)

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> Int64s:
        """Fit on X, and give the cluster of each of its rows."""
        examples = Examples.of(X)
        self.fit(examples, **options)
        return self.labels_ if hasattr(self, "labels_") else self.predict(examples)

    def fit_regions(self, rows: pa.Table, target: str | None) -> Regions:
        """The clusters of a fresh copy, as regions for ``compare``."""
        return _Regions(self.fresh().fit(rows.drop_columns([target] if target else [])))

    def to_arrow(self) -> pa.Table:
        """A row for each cluster: its size, share and radius, and its centre in each column."""
        self._check_fitted()
        return table.of(self._clusters(), self._names, self._noise())

    def to_text(self, n: int = 20) -> str:
        """The first `n` rows of `to_arrow`, to fit the terminal."""
        return table.as_text(self.to_arrow(), n)

    def plot(self, X: Any = None, x: str | None = None, y: str | None = None) -> Any:
        """A Plotly figure of the clusters, and of a sample of X coloured by cluster.

        The axes are the columns `x` and `y`; by default, those that best tell the clusters apart.
        """
        from tidemine.clusters import plotting

        self._check_fitted()
        if X is None:
            points = self._points()
        else:
            examples = self._known(X)
            step = max(1, len(examples) // plotting.POINTS)
            parts = [rows[::step].copy() for rows, _ in scan(examples)]
            points = (rows := np.concatenate(parts), self._label(rows)) if parts else None
        return plotting.figure(self._clusters(), self._names, points, x, y)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        settings = super().__repr__(N_CHAR_MAX)
        return f"{settings}\n{self.to_text()}" if self.__sklearn_is_fitted__() else settings

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model's table, in place of scikit-learn's diagram."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self)}

    def _batch(self, X: Any, sample_weight: Any = None) -> Examples:
        """Rows to add or to take out, with any features that the model has. There may be none."""
        if self.__sklearn_is_fitted__():
            return self._known(X, None, sample_weight)
        return Examples.of(X, None, sample_weight, empty=True)

    def _update(self, block: Block) -> None:
        if len(examples := Examples.of_block(block, labelled=False)):
            self.partial_fit(examples)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows."""
        raise NotImplementedError


def matrix(batch: Batch, largest: float = np.inf) -> Floats:
    """Finite rows, ready for kernels. They may be the user's own: copy to keep or to change."""
    rows = for_kernel(batch.matrix(checked=False), np.float64)
    if not sum(over_spans(_squares, rows.size, rows.reshape(-1))) < largest**2:
        sizes = np.abs(batch.matrix()).max(axis=0)
        if sizes.max() > largest:
            raise BadInput(
                f"Column {batch.names[sizes.argmax()]!r} holds a number beyond {largest:g}, which "
                "is too large for distances. Scale it down, or leave out that row."
            )
    return rows


@kernel
def _squares(first: int, last: int, values: Floats) -> float:
    sums, whole = splat(0.0), last - (last - first) % LANES
    for at in range(first, whole, LANES):
        sums = fused(load(values, at), load(values, at), sums)
    total = summed(sums)
    for at in range(whole, last):
        total += values[at] * values[at]
    return total


def scan(examples: Examples, largest: float = np.inf) -> Iterator[tuple[Floats, Floats | None]]:
    """One pass: the `matrix` of each batch, which has rows, and its weights if any were given."""
    for batch in examples.batches():
        yield matrix(batch, largest), batch.weights


def check_number(
    name: str, value: Any, least: float = 0, *, whole: bool = False, most: float = np.inf
) -> None:
    """Refuse a setting that is not a finite number from `least` to `most`."""
    kind, noun = (numbers.Integral, "a whole number") if whole else (numbers.Real, "a number")
    number = float(value) if isinstance(value, kind) and not isinstance(value, bool) else np.nan
    if not (least <= number <= most and number < np.inf):
        span = f"{least:g} or more" if most == np.inf else f"from {least:g} to {most:g}"
        raise BadInput(f"`{name}` must be {noun}, {span}; got {value!r}.")


@dataclass(frozen=True)
class _Regions:
    model: Clusterer

    def locate(self, rows: pa.Table) -> Array:
        return self.model.predict(rows)

    def describe(self, region: int) -> Sequence[str]:
        return self.model._describe(region)
