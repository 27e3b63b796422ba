"""The proximal SVM: one linear system, from sums that are kept for each block.

A block is removed by dropping its sums and pooling the rest, so nothing is ever subtracted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Self

import numpy as np

from tidemine.data.model import State
from tidemine.learning import classes
from tidemine.runtime.arrays import Array, Floats
from tidemine.runtime.threads import parallel
from tidemine.svm.batches import Batch, shares
from tidemine.svm.coding import Coding
from tidemine.svm.newton import check_width, solved
from tidemine.svm.training import Training


@dataclass(frozen=True, eq=False)
class Sums:
    """All that the method needs of some rows. Sums are about the mean, where they cannot cancel."""

    coding: Coding
    classes: Array
    mean: Floats
    scatter: Floats
    class_weights: Floats
    class_sums: Floats

    @classmethod
    def of(cls, training: Training) -> "Sums":
        """The sums of one scan."""
        width = training.coding.width
        check_width(width)

        def share(batch: Batch, tiles: list[slice]) -> Sums:
            return reduce(cls._plus, (cls._of_tile(training, batch.take(rows)) for rows in tiles))

        def of_batch(batch: Batch) -> Sums:
            tiles = shares(len(batch.x), width, 4 * width)
            return reduce(cls._plus, parallel(partial(share, batch), tiles))

        return reduce(cls._plus, map(of_batch, training.scan()))

    @classmethod
    def _of_tile(cls, training: Training, tile: Batch) -> Self:
        x, codes, weights = tile
        mean, roots, count = weights @ x / weights.sum(), np.sqrt(weights), len(training.classes)
        apart = x - mean
        apart *= roots[:, None]
        members = np.zeros((count, len(x)))
        members[codes, np.arange(len(x))] = roots
        sums = (apart.T @ apart, members @ roots, members @ apart)
        return cls(training.coding, training.classes, mean, *sums)

    @classmethod
    def pooled(cls, blocks: Sequence["Sums"], declared: Array | None) -> "Sums":
        """The sums of several blocks, which may differ in their categories and classes."""
        coding = reduce(Coding.united, (block.coding for block in blocks))
        labels = reduce(classes.united, (block.classes for block in blocks), declared)
        assert labels is not None
        check_width(coding.width)
        return reduce(cls._plus, (block._widened(coding, labels) for block in blocks))

    def _widened(self, coding: Coding, labels: Array) -> "Sums":
        place = {key: at for at, key in enumerate(coding.keys)}
        features = np.array([place[key] for key in self.coding.keys], np.int64)
        codes, width = classes.positions(self.classes, labels), coding.width
        shapes = ((width,), (width, width), (len(labels),), (len(labels), width))
        wide = Sums(coding, labels, *(np.zeros(shape) for shape in shapes))
        wide.mean[features], wide.scatter[np.ix_(features, features)] = self.mean, self.scatter
        wide.class_weights[codes] = self.class_weights
        wide.class_sums[np.ix_(codes, features)] = self.class_sums
        return wide

    def _plus(self, other: "Sums") -> "Sums":
        weight, more = self.class_weights.sum(), other.class_weights.sum()
        gap, share = other.mean - self.mean, more / (weight + more)
        moved = (1 - share) * other.class_weights - share * self.class_weights
        return replace(
            self,
            mean=self.mean + share * gap,
            scatter=self.scatter + other.scatter + np.outer(weight * share * gap, gap),
            class_weights=self.class_weights + other.class_weights,
            class_sums=self.class_sums + other.class_sums + np.outer(moved, gap),
        )

    def matches(self, other: "Sums") -> bool:
        """Whether these are the sums of the same rows, in any order."""
        if self.coding.keys != other.coding.keys or self.classes.tolist() != other.classes.tolist():
            return False
        weight = self.class_weights.sum()
        unit = 1e-5 * np.sqrt(np.diag(self.scatter) / weight) + 1e-8 * np.abs(self.mean)
        slack = {
            "mean": 1e-5 * unit,
            "scatter": weight * np.outer(unit, unit) + 1e-6 * np.abs(self.scatter),
            "class_weights": 1e-10 * weight,
            "class_sums": 1e-5 * weight * unit,
        }
        return all(
            np.all(np.abs(getattr(self, name) - getattr(other, name)) <= allowed)
            for name, allowed in slack.items()
        )

    def solve(self, positives: Sequence[int], c: float, standardize: bool) -> tuple[Coding, Floats]:
        """Solve (I / C + E'E) z = E'y for each machine, with the intercept eliminated first."""
        weight, coding, mean = self.class_weights.sum(), self.coding, self.mean
        scatter, sums = self.scatter, 2 * self.class_sums[positives]
        if standardize:
            coding = coding.standardising(mean, np.diag(scatter) / weight)
            assert coding.shift is not None
            assert coding.scale is not None
            scatter = scatter / np.outer(coding.scale, coding.scale)
            mean, sums = (mean - coding.shift) / coding.scale, sums / coding.scale
        balance, shrink = 2 * self.class_weights[positives] - weight, 1 / (1 + c * weight)
        matrix = scatter + np.eye(len(mean)) / c + weight * shrink * np.outer(mean, mean)
        w = solved(matrix, sums + shrink * np.outer(balance, mean), np.diag(matrix))
        return coding, np.column_stack([w, c * shrink * (balance - weight * w @ mean)])

    def state(self) -> State:
        return vars(self) | {"coding": self.coding.state(), "classes": classes.stored(self.classes)}

    @classmethod
    def restored(cls, state: State) -> Self:
        coding, labels = Coding.restored(state["coding"]), classes.restored(state["classes"])
        return replace(cls(**state), coding=coding, classes=labels)
