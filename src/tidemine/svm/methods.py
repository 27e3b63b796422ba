"""Each named method, as a combination of the solvers. All give one machine for each class."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tidemine.runtime.arrays import Array, Floats
from tidemine.svm import basis, squashing
from tidemine.svm.batches import Batch, Scan, gathered, mapped, merged, sampled
from tidemine.svm.dual import CHUNK, DualSolver
from tidemine.svm.newton import MAX_WIDTH, Newton, check_width
from tidemine.svm.similarity import Similarity
from tidemine.svm.training import Training

Learned = dict[str, Any]
"""Fitted attributes of the estimator, by name."""


def positives_of(classes: Array) -> list[int]:
    """The class that each machine sets against the rest. Two classes need only one."""
    return [1] if len(classes) == 2 else list(range(len(classes)))


def planes(z: Floats) -> Learned:
    return {"coef_": z[:, :-1].copy(), "intercept_": z[:, -1].copy()}


@dataclass
class Fit:
    """One run of a method."""

    training: Training
    gamma: float | str | None
    """None for the linear kernel."""
    c: float
    tol: float
    max_iter: int | None
    size: int
    """The rows of a basis, or the clusters that rows are squashed to."""
    room: int
    """The numbers that a cache may hold."""
    random: np.random.Generator
    work: Counter[str] = field(default_factory=Counter)
    converged: bool = True

    @property
    def positives(self) -> list[int]:
        return positives_of(self.training.classes)

    def auto(self) -> Learned:
        return self._linear(2 * self.c) if self.gamma is None else self.chunking()

    def newton(self) -> Learned:
        return self._linear(self.c)

    def smo(self) -> Learned:
        return self._dual(None)

    def chunking(self) -> Learned:
        return self._dual(CHUNK)

    def squashing(self) -> Learned:
        check_width(self.training.coding.width)
        sample, penalty = self._sample(squashing.pilot_size(self.size)), self._ridge()
        pilots, _ = Newton(self.positives, 2 * self.c, penalty, 30).solve(lambda: [sample], 0)
        z = []
        for positive, pilot in zip(self.positives, pilots, strict=True):
            squasher = squashing.Squasher(positive, pilot, sample, self.size, self.random)
            means, scatter = squasher.squash(self.training.scan)
            self.work["clusters"] = max(self.work["clusters"], len(means.x))
            widened = penalty + 2 * self.c * np.pad(scatter, (0, 1))
            z.append(self._descend([means].__iter__, 0, [1], 2 * self.c, widened))
        return planes(np.concatenate(z))

    def reduced(self) -> Learned:
        similarity = Similarity.of(self.gamma, self.training.scan)
        return self._on_basis(similarity, merged(self._sample(self.size))[0].x)

    def greedy(self) -> Learned:
        similarity = Similarity.of(self.gamma, self.training.scan)
        pool = self._sample(basis.pool_size(self.size)).x
        chosen, _ = basis.greedy_basis(similarity, pool, self.size, self.random)
        return self._on_basis(similarity, pool[chosen])

    def _sample(self, size: int) -> Batch:
        return sampled(self.training.scan, self.training.rows, size, self.random)

    def _ridge(self) -> Floats:
        return np.eye(self.training.coding.width + 1)

    def _descend(
        self,
        scan: Scan,
        rows: int,
        positives: list[int],
        c: float,
        penalty: Floats,
        expand: Callable[[Floats], Floats] = lambda x: x,
    ) -> Floats:
        newton = Newton(positives, c, penalty, self.max_iter or 1000, expand, self.work)
        z, converged = newton.solve(scan, rows)
        self.converged &= converged
        self.work["system_size"] = len(penalty)
        return z

    def _linear(self, c: float) -> Learned:
        rows, width = self.training.rows, self.training.coding.width
        if rows >= min(width, MAX_WIDTH):
            check_width(width)
            return planes(self._descend(self.training.scan, rows, self.positives, c, self._ridge()))
        wide = gathered(self.training.scan())  # w lies in the span of the rows, so solve there
        span, within = np.linalg.qr(wide.x.T)
        narrow = wide._replace(x=within.T.copy())
        z = self._descend(lambda: [narrow], rows, self.positives, c, np.eye(rows + 1))
        return planes(np.column_stack([z[:, :-1] @ span.T, z[:, -1]]))

    def _on_basis(self, similarity: Similarity, vectors: Floats) -> Learned:
        right = similarity.right(similarity.left(vectors))

        def expand(x: Floats) -> Floats:
            return similarity.between(similarity.left(x), right)

        penalty, own = np.eye(len(vectors) + 1), expand(vectors)
        penalty[:-1, :-1] = own + np.diag(basis.JITTER * np.maximum(np.diag(own), basis.JITTER))
        scan, rows = self.training.scan, self.training.rows
        problem = (rows, self.positives, 2 * self.c, penalty)
        if rows * len(vectors) <= self.room:
            held = [mapped(batch, expand, len(vectors)) for batch in scan()]
            z = self._descend(lambda: held, *problem)
        else:
            z = self._descend(scan, *problem, expand)
        return _expansion(similarity, vectors, z[:, :-1].copy(), z[:, -1].copy())

    def _dual(self, chunk: int | None) -> Learned:
        rows, firsts = merged(gathered(self.training.scan()))
        similarity = Similarity.of(self.gamma, lambda: [rows])
        left, steps = similarity.left(rows.x), self.max_iter or max(10**7, 100 * len(firsts))
        multipliers, biases = [], []
        for positive in self.positives:
            solver = DualSolver(similarity, self.tol, steps, self.room, chunk)
            dual, converged = solver.solve(left, rows.signs(positive), self.c * rows.weights)
            multipliers.append(dual.b)
            biases.append(dual.bias())
            self.converged &= converged
            self.work |= solver.work
        b = np.array(multipliers)
        used = np.flatnonzero(b.any(axis=0))
        used = used[np.argsort(firsts[used])]
        learned = _expansion(similarity, rows.x[used], b[:, used], np.array(biases))
        return learned | {"support_": firsts[used]}


def _expansion(similarity: Similarity, vectors: Floats, b: Floats, biases: Floats) -> Learned:
    learned: Learned = {"support_vectors_": vectors, "dual_coef_": b, "intercept_": biases}
    if similarity.is_rbf:
        return learned | {"gamma_": similarity.gamma, "_centre": similarity.centre}
    return learned | {"coef_": b @ vectors}
