"""The finite Newton method: minimise z'Pz / 2 + (C / 2) sum of max(0, 1 - y [x 1] z)^2.

A step is one scan, which all classes share, and nothing is kept for each row. A scan scores each
row at the last point and at the new one, and changes the Hessian only by the rows that have
crossed the margin in between. The gradient is summed afresh, so rounding cannot build up.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from tidemine.learning.errors import BadInput
from tidemine.runtime.arrays import Floats, Int32s, empty
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel
from tidemine.svm.batches import Batch, Scan, sampled, shares

SETTLED = 1e-11
"""The method ends when a step promises less than this share of the objective."""

MAX_WIDTH = 5000
"""The most features. A system of equations has their square in numbers, and takes their cube."""

_THINNING, _LARGEST_SAMPLE = 8, 1 << 23
_STEPS = np.append(0, 2.0 ** np.linspace(-40, 0, 1281))
"""The lengths of step at which a line search takes the slope."""


@dataclass
class Newton:
    """One linear machine for each of the `positives`, against the rest.

    `penalty` is P, which is also the size of a solution. `expand` maps rows to their features.
    """

    positives: Sequence[int]
    c: float
    penalty: Floats
    iterations: int
    expand: Callable[[Floats], Floats] = lambda x: x
    work: Counter[str] = field(default_factory=Counter)

    def solve(self, scan: Scan, rows: int) -> tuple[Floats, bool]:
        """A row (w, b) for each machine, and whether all have converged."""
        descents = [
            _Descent(positive, self.c, self.penalty, start)
            for positive, start in zip(self.positives, self._start(scan, rows), strict=True)
        ]
        going = descents
        for _ in range(self.iterations):
            self.work["iterations"] += 1
            totals = self._sweep(scan, going, _Descent.measure)
            overshot = [
                each for each, total in zip(going, totals, strict=True) if not each.advance(total)
            ]
            if overshot:
                self.work["line_searches"] += 1
                bends = self._sweep(scan, overshot, _Descent.bends)
                for each, total in zip(overshot, bends, strict=True):
                    each.retreat(total)
            if not (going := [each for each in going if not each.converged]):
                break
        return np.array(
            [each.trial if each.converged else each.best for each in descents]
        ), not going

    def _start(self, scan: Scan, rows: int) -> Floats:
        """The solution for a sample, from which a few steps finish the job."""
        width = len(self.penalty)
        size = min(rows // _THINNING, max(_LARGEST_SAMPLE // width, 4 * width))
        if size < max(1000, 4 * width):
            return np.zeros((len(self.positives), width))
        sample = sampled(scan, rows, size, np.random.default_rng(0))
        sample = sample._replace(x=self.expand(sample.x))
        return Newton(self.positives, self.c, self.penalty, 30).solve(lambda: [sample], size)[0]

    def _sweep(
        self,
        scan: Scan,
        descents: list["_Descent"],
        visit: Callable[["_Descent", Batch, Floats], None],
    ) -> list[Floats]:
        """What `visit` adds up for each descent, over all the rows."""
        width = len(self.penalty)
        shape = (width + 2, width) if visit is _Descent.measure else (2, len(_STEPS))

        def share(batch: Batch, tiles: list[slice]) -> Floats:
            totals = np.zeros((len(descents), *shape))
            for rows in tiles:
                tile = Batch(self.expand(batch.x[rows]), batch.codes[rows], batch.weights[rows])
                for descent, total in zip(descents, totals, strict=True):
                    visit(descent, tile, total)
            return totals

        totals = np.zeros((len(descents), *shape))
        for batch in scan():
            for part in parallel(partial(share, batch), shares(len(batch.x), width, 2 * width)):
                totals += part
        return list(totals)


class _Descent:
    """One machine on its way down. `best` is the lowest point so far, and `trial` the next."""

    def __init__(self, positive: int, c: float, penalty: Floats, start: Floats) -> None:
        self._positive, self._c, self._penalty = positive, c, penalty
        self.best, self.trial, self.converged = start, start, False
        self._objective, self._fall, self._searched = np.inf, 0.0, False
        self._gram, self._peak = np.zeros_like(penalty), np.diag(penalty)

    def measure(self, tile: Batch, total: Floats) -> None:
        """Add to `total` the change of the Gram matrix, then a row of gradient, then the loss."""
        rows, width = len(tile.x), len(self.trial)
        crossed = empty(rows * width, np.float64).reshape(rows, width)
        is_first = self._objective == np.inf
        entered, left, loss = _cross(
            *tile, self._positive, self.best, self.trial, is_first, crossed, total[width]
        )
        total[width + 1, 0] += loss
        if entered:
            total[:width] += crossed[:entered].T @ crossed[:entered]
        if left:
            total[:width] -= crossed[-left:].T @ crossed[-left:]

    def advance(self, total: Floats) -> bool:
        """Move to the trial point and choose the next one, unless it is no real improvement."""
        pull = self._penalty @ self.trial
        objective = (self.trial @ pull + self._c * total[-1, 0]) / 2
        if not self._searched and objective > self._objective - 1e-4 * self._fall:
            return False
        stalled = objective >= self._objective  # even after a line search: only rounding is left
        self.best, self._objective, self._searched = self.trial, objective, False
        self._gram += total[:-2]
        hessian, gradient = self._penalty + self._c * self._gram, pull - self._c * total[-2]
        self._peak = np.maximum(self._peak, np.diag(hessian))
        step = solved(hessian, -gradient, self._peak)
        self._fall = -gradient @ step
        self.trial = self.best if stalled else self.best + step
        self.converged = stalled or self._fall <= SETTLED * objective
        return True

    def bends(self, tile: Batch, total: Floats) -> None:
        """Add to `total` how rows that cross the margin change the slope along the step."""
        signs = tile.signs(self._positive)
        old, new = (1 - signs * (tile.x @ z[:-1] + z[-1]) for z in (self.best, self.trial))
        rows = np.flatnonzero((old > 0) != (new > 0))
        old, rate = old[rows], new[rows] - old[rows]
        after = np.searchsorted(_STEPS, -old / rate).clip(1, len(_STEPS) - 1)
        force = self._c * tile.weights[rows] * np.abs(rate)
        total[0] += np.bincount(after, force * old, len(_STEPS))
        total[1] += np.bincount(after, force * rate, len(_STEPS))

    def retreat(self, bends: Floats) -> None:
        """Shorten the step to where the objective is lowest."""
        step = self.trial - self.best
        level, rate = np.cumsum(bends, axis=1)
        curvature = step @ (self._penalty + self._c * self._gram) @ step
        slopes = np.maximum.accumulate(level - self._fall + _STEPS * (rate + curvature))
        self.trial, self._searched = self.best + np.interp(0, slopes, _STEPS) * step, True


def check_width(width: int) -> None:
    if width > MAX_WIDTH:
        raise BadInput(
            f"There are {width:,} features, counting one for each category, and this method takes "
            f'{MAX_WIDTH:,}. Use fewer `features`, or `method="chunking"`.'
        )


def solved(matrix: Floats, target: Floats, size: Floats) -> Floats:
    """Solve a positive definite system whose diagonal was summed from numbers as large as `size`.

    What is below the rounding of those sums is damped, so that collinear columns do no harm.
    """
    scale = size**-0.5
    scaled = matrix * scale * scale[:, None]
    scaled[np.diag_indices_from(scaled)] += 1e-14
    return np.linalg.solve(scaled, (target * scale).T).T * scale


@inlined
def _scores(values: Floats, old: Floats, new: Floats) -> tuple[float, float]:
    """A row's score at two points. Four running sums for each keep the adders busy."""
    width = len(values)
    a0, a1, a2, a3, b0, b1, b2, b3 = old[width], 0.0, 0.0, 0.0, new[width], 0.0, 0.0, 0.0
    for four in range(width // 4):
        at = 4 * four
        v0, v1, v2, v3 = values[at], values[at + 1], values[at + 2], values[at + 3]
        a0, a1 = a0 + v0 * old[at], a1 + v1 * old[at + 1]
        a2, a3 = a2 + v2 * old[at + 2], a3 + v3 * old[at + 3]
        b0, b1 = b0 + v0 * new[at], b1 + v1 * new[at + 1]
        b2, b3 = b2 + v2 * new[at + 2], b3 + v3 * new[at + 3]
    for at in range(width // 4 * 4, width):
        a0, b0 = a0 + values[at] * old[at], b0 + values[at] * new[at]
    return (a0 + a1) + (a2 + a3), (b0 + b1) + (b2 + b3)


@kernel
def _cross(
    x: Floats,
    codes: Int32s,
    weights: Floats,
    positive: int,
    old: Floats,
    new: Floats,
    is_first: bool,
    crossed: Floats,
    gradient: Floats,
) -> tuple[int, int, float]:
    """Write the rows that enter the margin to the top of `crossed`, and leavers to the bottom."""
    rows, width = x.shape
    entered, left, loss = 0, 0, 0.0
    for row in range(rows):
        values, sign = x[row], 1.0 if codes[row] == positive else -1.0
        before, now = _scores(values, old, new)
        shortfall = max(1 - sign * now, 0.0)
        force, is_inside = weights[row] * shortfall * sign, shortfall > 0
        loss += weights[row] * shortfall * shortfall
        if width < 16 or is_inside:  # on narrow rows, a wrong guess costs more than adding zeros
            for column in range(width):
                gradient[column] += force * values[column]
            gradient[width] += force
        if is_inside != ((sign * before < 1) & (not is_first)):
            out = crossed[entered if is_inside else rows - 1 - left]
            entered, left = entered + is_inside, left + (not is_inside)
            root = np.sqrt(weights[row])
            for column in range(width):
                out[column] = root * values[column]
            out[width] = root
    return entered, left, loss
