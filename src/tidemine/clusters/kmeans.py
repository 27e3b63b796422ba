"""`KMeans`: k-means in one scan."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tidemine.clusters.compression import Guide
from tidemine.clusters.features import Features
from tidemine.clusters.lloyd import lloyd, search
from tidemine.clusters.scanning import Centred, Compressor
from tidemine.learning.errors import BadInput
from tidemine.runtime.arrays import Floats


class KMeans(Centred, Compressor):
    """k-means for rows of any number, or for a stream, in one scan and bounded memory.

    Args:
        n_clusters: How many clusters to find.
        init: Centres to start from, in place of the search. Each gives its cluster its label.
        n_init: The search moves centres about until this many tries have saved little error.
        max_iter: The most Lloyd steps in a try.
        tol: A try ends when a step saves no more than this share of the error.
        standardize: Measure each column in the standard deviations of the first rows given.
        memory_mb: The size of the buffer of rows.
        compute_labels: Whether to read the rows again for ``labels_``. By default, those in memory.
        random_state: The seed.
    """

    _stored = ("_cluster_centers", "n_iter_", "_sets")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int = 2,
        max_iter: int = 300,
        tol: float = 1e-4,
        standardize: bool = False,
        memory_mb: float = 128,
        compute_labels: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters, self.n_init, self.max_iter, self.tol = n_clusters, n_init, max_iter, tol
        self.memory_mb, self.compute_labels = memory_mb, compute_labels
        self.init, self.standardize, self.random_state = init, standardize, random_state

    def _solve(self, entries: Features, random: np.random.Generator, patience: int) -> Guide:
        given, limits = self._start(), (self.max_iter, self.tol)
        start = getattr(self, "_cluster_centers", given)
        found = None if given is None or start is None else lloyd(entries, start, *limits)
        if found is None or found.clusters.size != self.n_clusters:
            found = search(entries, self.n_clusters, random, start, *limits, patience)
        self._cluster_centers, self.n_iter_ = found.clusters.means, found.steps
        return Guide(found.clusters)

    def _start(self) -> Floats | None:
        if isinstance(self.init, str) and self.init == "k-means++":
            return None
        try:
            given = self._matrix(self._known(np.asarray(self.init)).whole())
        except BadInput:
            given = None
        if given is None or len(given) != self.n_clusters:
            raise BadInput(
                f'`init` must be "k-means++", or an array of {self.n_clusters} by '
                f"{self.n_features_in_} finite numbers: a centre for each cluster."
            )
        return given

    def _learn(self, buffers: Iterable[Features], random: np.random.Generator) -> None:
        super()._learn(buffers, random)
        settled = lloyd(self._entries, self._cluster_centers, self.max_iter)
        self._cluster_centers = settled.clusters.means
