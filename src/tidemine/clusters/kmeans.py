"""`KMeans`: k-means in one scan."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tidemine.clusters.compression import Guide
from tidemine.clusters.features import Features
from tidemine.clusters.lloyd import lloyd, search
from tidemine.clusters.scanning import Centred, Compressor


class KMeans(Centred, Compressor):
    """k-means for rows of any number, or for a stream, in one scan and bounded memory.

    Args:
        n_clusters: How many clusters to find.
        n_init: The search moves centres about until this many tries have saved little error.
        max_iter: The most Lloyd steps in a try.
        tol: A try ends when a step saves no more than this share of the error.
        memory_mb: The size of the buffer of rows.
        compute_labels: Whether to read the rows again for ``labels_``. By default, those in memory.
        random_state: The seed.
    """

    _stored = ("cluster_centers_", "n_iter_", "_sets")

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 2,
        max_iter: int = 300,
        tol: float = 1e-4,
        memory_mb: float = 128,
        compute_labels: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters, self.n_init, self.max_iter, self.tol = n_clusters, n_init, max_iter, tol
        self.memory_mb, self.compute_labels = memory_mb, compute_labels
        self.random_state = random_state

    def _solve(self, entries: Features, random: np.random.Generator, patience: int) -> Guide:
        start = getattr(self, "cluster_centers_", None)
        found = search(entries, self.n_clusters, random, start, self.max_iter, self.tol, patience)
        self.cluster_centers_, self.n_iter_ = found.clusters.means, found.steps
        return Guide(found.clusters)

    def _learn(self, buffers: Iterable[Features], random: np.random.Generator) -> None:
        super()._learn(buffers, random)
        settled = lloyd(self._entries, self.cluster_centers_, self.max_iter)
        self.cluster_centers_ = settled.clusters.means
