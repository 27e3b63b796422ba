"""The base of every clusterer: checked numbers in; labels, a table and a picture out."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from sklearn.base import ClusterMixin

from tidemine.clusters import table
from tidemine.clusters.features import Features
from tidemine.clusters.lanes import LANES, fused, load, splat, summed
from tidemine.data.model import State
from tidemine.data.regions import OUTSIDE, Regions
from tidemine.learning.errors import BadInput
from tidemine.learning.estimator import Learner
from tidemine.learning.examples import Batch, Examples
from tidemine.learning.settings import check_flag
from tidemine.runtime.arrays import Array, Floats, Int64s, for_kernel
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans

NOISE = OUTSIDE
"""The label of a row that is in no cluster."""


class Clusterer(ClusterMixin, Learner):  # type: ignore[misc]
    """A learner that labels rows of numbers 0, 1, 2 and so on, or NOISE.

    A subclass writes:

    - ``fit(X, y=None, ...)``, which opens X with ``Examples.of(X, None, sample_weight)``, and
      ``partial_fit``, which opens it with `_batch`. Both read it with `_matrix`, which refuses
      text, NaN and infinity. They compute first and assign last, with `_begin` for the first rows.
    - `_update` or `_change`, for blocks.
    - `_label` and `_clusters`; and `_state` and `_restore`, extending those of this class.

    It may write `_describe`, `_noise`, `_points` and `to_arrow`, if it has more to say. Private
    methods work in the units of `_matrix`, and public ones in the user's.
    """

    labels_: Int64s
    standardize = False
    _scale: Floats | None = None
    """What each column is divided by."""
    _largest: ClassVar[float]
    """The largest number that the distances allow."""

    @abstractmethod
    def _label(self, rows: Floats) -> Array:
        """The cluster of each of these rows, as `_matrix` gives them. There is at least one."""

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
        return table.whereabouts(self._in_units(self._clusters()), self._names, cluster)

    def predict(self, X: Any) -> Int64s:
        """The cluster of each row of X, which may be a file or a warehouse. Noise is -1."""
        parts = [self._label(self._matrix(batch)) for batch in self._known(X).batches()]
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
        return table.of(self._in_units(self._clusters()), self._names, self._noise())

    def tabulate(self, X: Any, sample_weight: Any = None) -> pa.Table:
        """Sizes, shares, radii and centres, for the rows of X as `predict` labels them."""
        found, noise = self._measure(self._known(X, None, sample_weight))
        return table.of(self._in_units(found), self._names, noise)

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
            parts = [self._matrix(batch)[::step].copy() for batch in examples.batches()]
            points = (rows := np.concatenate(parts), self._label(rows)) if parts else None
        points = points and (self._unscaled(points[0]), points[1])
        return plotting.figure(self._in_units(self._clusters()), self._names, points, x, y)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:  # noqa: N803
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

    def _begin(self, first: Examples) -> None:
        """Take the features, and their scale if it is asked for, from the first rows."""
        check_flag("standardize", self.standardize)
        self._scale = None
        if self.standardize:
            parts = [
                Features.rows(self._matrix(batch), batch.weights).total()
                for batch in first.batches()
            ]
            total = Features.pooled(parts)
            spreads = total.spreads[0]
            self._scale = np.where(spreads > 1e-14 * np.abs(total.means[0]), spreads, 1)
        self._remember(first.names, first.named)

    def _matrix(self, batch: Batch) -> Floats:
        """Finite rows for kernels. They may be the user's own: copy to keep or to change."""
        rows = for_kernel(batch.matrix(checked=False), np.float64)
        if self._scale is not None:
            with np.errstate(over="ignore"):
                rows = rows / self._scale
        if not sum(over_spans(_squares, rows.size, rows.reshape(-1))) < self._largest**2:
            batch.matrix()  # names a column with NaN or infinity
            if (sizes := np.abs(rows).max(axis=0)).max() > self._largest:
                raise BadInput(
                    f"Column {batch.names[sizes.argmax()]!r} holds a number beyond "
                    f"{self._largest:g}, which is too large for distances. Scale it down, or leave "
                    "out that row."
                )
        return rows

    def _unscaled(self, rows: Floats) -> Floats:
        return rows if self._scale is None else rows * self._scale

    def _in_units(self, clusters: Features) -> Features:
        weights, means, scatter = clusters
        return Features(weights, self._unscaled(means), self._unscaled(self._unscaled(scatter)))

    def _measure(self, examples: Examples) -> tuple[Features, float]:
        """The rows of each cluster, and the weight of the noise."""
        found = Features.zeros(self._clusters().size + 1, self.n_features_in_)
        for batch in examples.batches():
            rows = self._matrix(batch)
            labels = self._label(rows) - NOISE
            found = Features.pooled([found, Features.of(rows, labels, found.size, batch.weights)])
        return found.take(slice(1, None)), float(found.weights[0])

    def _state(self) -> State:
        return super()._state() | ({} if self._scale is None else {"scale": self._scale})

    def _restore(self, state: State, version: int) -> None:
        super()._restore(state, version)
        self._scale = state.get("scale")


@kernel
def _squares(first: int, last: int, values: Floats) -> float:
    sums, whole = splat(0.0), last - (last - first) % LANES
    for at in range(first, whole, LANES):
        sums = fused(load(values, at), load(values, at), sums)
    total = summed(sums)
    for at in range(whole, last):
        total += values[at] * values[at]
    return total


@dataclass(frozen=True)
class _Regions:
    model: Clusterer

    def locate(self, rows: pa.Table) -> Array:
        return self.model.predict(rows)

    def describe(self, region: int) -> Sequence[str]:
        return self.model._describe(region)

    def describe_shared(self, region: int, other: "_Regions", others: int) -> Sequence[str]:
        """Two centres do not add up as conditions do, so each is named as its side's."""
        ours, theirs = self.describe(region), other.describe(others)
        if ours == theirs:
            return ours
        return [f"a's cluster ({', '.join(ours)})", f"b's cluster ({', '.join(theirs)})"]
