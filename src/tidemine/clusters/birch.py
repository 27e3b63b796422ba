"""`Birch`: a tree of cluster features in a fixed budget of memory, and clusters of its entries."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tidemine.clusters.features import Features
from tidemine.clusters.lloyd import lloyd
from tidemine.clusters.scanning import LARGEST, Centred
from tidemine.clusters.tree import Tree
from tidemine.clusters.ward import agglomerate
from tidemine.learning.errors import BadInput
from tidemine.learning.settings import check_number
from tidemine.runtime.arrays import Floats

_AGGLOMERATED = 8192
"""Ward's method takes quadratic time, so a larger tree is condensed for it."""

_WIDEST = 1000


class Birch(Centred):
    """BIRCH (Zhang, Ramakrishnan and Livny 1996), with no threshold to guess.

    The tree's entries are merged by Ward's method, and the centres then settled by Lloyd's steps.

    Args:
        n_clusters: How many clusters to find. With None, each entry of the tree is one.
        memory_mb: The size of the tree. By default it holds 1,024 entries, or 12 for each cluster
            if that is more.
        threshold: The largest radius of an entry, to start with. It rises when the tree is full.
        branching_factor: The most entries in a node.
        standardize: Measure each column in the standard deviations of the first rows given.
        compute_labels: Whether to read the rows again for ``labels_``. By default, those in memory.
    """

    _stored = ("_cluster_centers", "threshold_")

    random_state = 0
    threshold_: float

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        memory_mb: float | None = None,
        threshold: float = 0.0,
        branching_factor: int = 63,
        standardize: bool = False,
        compute_labels: bool | None = None,
    ) -> None:
        self.n_clusters, self.memory_mb, self.threshold = n_clusters, memory_mb, threshold
        self.branching_factor, self.compute_labels = branching_factor, compute_labels
        self.standardize = standardize

    @property
    def subcluster_centers_(self) -> Floats:
        """The mean of each entry of the tree."""
        self._check_fitted()
        return self._unscaled(self._entries.means)

    @property
    def subcluster_weights_(self) -> Floats:
        """The weight of the rows in each entry."""
        self._check_fitted()
        return self._entries.weights

    @property
    def subcluster_labels_(self) -> Any:
        """The cluster of each entry."""
        self._check_fitted()
        return self._label(self._entries.means)

    def _learn(self, buffers: Iterable[Features], random: np.random.Generator) -> None:
        width, count = self.n_features_in_, self.n_clusters
        threshold = float(max(self.threshold, getattr(self, "threshold_", 0)))
        tree = Tree(width, self._capacity(width), int(self.branching_factor), threshold)
        tree.add(self._entries)
        for rows in buffers:
            tree.add(rows)
        self._entries, self.threshold_ = tree.entries(), float(tree.threshold)
        if count is None:
            self._cluster_centers = self._entries.means
            return
        tree.condense(max(_AGGLOMERATED, 2 * count))
        start = agglomerate(tree.entries().distinct(), count).means
        self._cluster_centers = lloyd(self._entries, start, 100).clusters.means

    def _capacity(self, width: int) -> int:
        count = self.n_clusters or 1
        if self.memory_mb is None:
            return max(1024, 12 * count)
        each, least = Tree.entry_bytes(width, self.branching_factor) / 2**20, max(16, 4 * count)
        if self.memory_mb < least * each:
            raise BadInput(
                f"`memory_mb` is too little for the {least:,} entries that the tree needs. Raise "
                f"it to {1.1 * least * each:.2g} or more, or leave it out."
            )
        return int(self.memory_mb / each)

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.n_clusters is not None:
            check_number("n_clusters", self.n_clusters, 1, whole=True)
        if self.memory_mb is not None:
            check_number("memory_mb", self.memory_mb)
        check_number("threshold", self.threshold, most=LARGEST)
        check_number("branching_factor", self.branching_factor, 3, whole=True, most=_WIDEST)
