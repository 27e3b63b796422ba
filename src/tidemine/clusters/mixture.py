"""`GaussianMixture`: EM in one scan."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tidemine.clusters import em
from tidemine.clusters.compression import Guide
from tidemine.clusters.features import Features
from tidemine.clusters.nearest import Centres
from tidemine.clusters.restarts import search
from tidemine.clusters.scanning import Compressor
from tidemine.learning.errors import BadInput
from tidemine.learning.settings import check_number
from tidemine.runtime.arrays import Floats, Int64s


class GaussianMixture(Compressor):
    """A mixture of Gaussians for rows of any number, or a stream, in one scan and bounded memory.

    Args:
        n_components: How many Gaussians to fit.
        covariance_type: ``"diag"`` for a variance in each column, or ``"spherical"`` for one.
        n_init: The search moves components about until this many tries have gained little.
        max_iter: The most EM steps in a try.
        tol: A try ends when a step adds less than this to the mean log-likelihood.
        reg_covar: Added to each variance, so that none is zero.
        memory_mb: The size of the buffer of rows.
        compute_labels: Whether to read the rows again for ``labels_``. By default, those in memory.
        random_state: The seed.
    """

    _stored = ("weights_", "means_", "_variances", "lower_bound_", "n_iter_", "converged_", "_sets")
    _count_name = "n_components"

    weights_: Floats
    means_: Floats
    _variances: Floats

    def __init__(
        self,
        n_components: int = 8,
        *,
        covariance_type: str = "diag",
        n_init: int = 2,
        max_iter: int = 100,
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        memory_mb: float = 128,
        compute_labels: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.covariance_type = n_components, covariance_type
        self.n_init, self.max_iter, self.tol, self.reg_covar = n_init, max_iter, tol, reg_covar
        self.memory_mb, self.compute_labels = memory_mb, compute_labels
        self.random_state = random_state

    @property
    def covariances_(self) -> Floats:
        """The variance of each component in each column; if spherical, its one variance."""
        self._check_fitted()
        return self._variances[:, 0] if self._shape.spherical else self._variances

    @property
    def precisions_(self) -> Floats:
        return 1 / self.covariances_

    def predict_proba(self, X: Any) -> Floats:
        """For each row, the probability that it came from each component."""
        examples, count = self._known(X), len(self.means_)
        centres = self._centres()
        found = [em.densities(rows.means, centres, count)[1] for rows in self._buffers(examples)]
        return np.concatenate(found) if found else np.empty((0, count))

    def score_samples(self, X: Any) -> Floats:
        """The log-likelihood of each row."""
        examples, centres = self._known(X), self._centres()
        found = [em.densities(rows.means, centres)[0] for rows in self._buffers(examples)]
        return np.concatenate(found) if found else np.empty(0)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        likelihood, weight = self._likelihood(X, sample_weight)
        return likelihood / weight

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion. Lower is better."""
        likelihood, rows = self._likelihood(X)
        return float(self._parameters * np.log(rows) - 2 * likelihood)

    def aic(self, X: Any) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self._likelihood(X)[0] + 2 * self._parameters

    def sample(self, n_samples: int = 1) -> tuple[Floats, Int64s]:
        """Rows drawn from the mixture, and the component of each."""
        self._check_fitted()
        check_number("n_samples", n_samples, 1, whole=True)
        random = check_random_state(self.random_state)
        labels = random.choice(len(self.weights_), n_samples, p=self.weights_)
        return random.normal(self.means_[labels], np.sqrt(self._variances)[labels]), labels

    @property
    def _parameters(self) -> int:
        return self.means_.size + self.covariances_.size + len(self.weights_) - 1

    @property
    def _shape(self) -> em.Shape:
        return em.Shape(self.covariance_type == "spherical", float(self.reg_covar))

    @property
    def _mixture(self) -> em.Mixture:
        return em.Mixture(self.weights_, self.means_, self._variances)

    def _likelihood(self, X: Any, sample_weight: Any = None) -> tuple[float, float]:
        """The weighted sum of the log-likelihoods, and that of the weights."""
        examples, centres = self._known(X, None, sample_weight), self._centres()
        likelihood = weight = 0.0
        for rows in self._buffers(examples):
            likelihood += float((rows.weights * em.densities(rows.means, centres)[0]).sum())
            weight += float(rows.weights.sum())
        if not weight:
            raise BadInput("There are no rows to score.")
        return likelihood, weight

    def _solve(self, entries: Features, random: np.random.Generator, patience: int) -> Guide:
        start = self._mixture if hasattr(self, "means_") else None
        limits = self.max_iter, self.tol, patience
        fit = search(entries, self.n_components, self._shape, random, start, *limits)
        (self.weights_, self.means_, self._variances), _, self.n_iter_, self.converged_ = fit
        return fit.mixture.guide()

    def _learn(self, buffers: Iterable[Features], random: np.random.Generator) -> None:
        super()._learn(buffers, random)
        fit = em.climb(self._entries, self._mixture, self._shape, self.max_iter, self.tol / 10)
        (self.weights_, self.means_, self._variances), self.lower_bound_ = fit[:2]

    def _means(self) -> Floats:
        return self.means_

    def _centres(self) -> Centres:
        return self._mixture.guide().centres()

    def _reorder(self, order: Int64s) -> None:
        self.weights_, self.means_, self._variances = (part[order] for part in self._mixture)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("reg_covar", self.reg_covar, 1e-100)
        if self.covariance_type not in ("diag", "spherical"):
            raise BadInput(
                f"`covariance_type` must be diag or spherical; got {self.covariance_type!r}. A "
                "cluster feature holds no correlations: to allow for them, rotate the columns "
                "first, as PCA does, or use more components."
            )
