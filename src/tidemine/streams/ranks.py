"""Two ways to know ranks in little memory. Both are immutable."""

import math
from typing import NamedTuple

import numpy as np

from tidemine.runtime.arrays import Array, Floats, Int64s, Mask, for_kernel
from tidemine.runtime.kernels import kernel
from tidemine.streams import hashing

_NOTHING = np.empty(0)
_TOP = 9


class Compactors(NamedTuple):
    """KLL (Karnin, Lang and Liberty). A value at level h stands for 2**h values.

    Halving level h moves a rank by 2**h at most, up or down by the toss of a coin. With a top
    capacity of k the squares of all such moves add up to 6(n/k)**2 at most, and the sampler adds
    (error * n / 8)**2. So k = 9 / error holds 99% of ranks within the error, by Azuma's inequality.
    """

    levels: list[Floats]

    @staticmethod
    def exact_up_to() -> float:
        """Times 1 / error, the values that are all kept."""
        return 3 * _TOP

    def added(self, numbers: Floats, total: int, error: float, seed: int) -> "Compactors":
        """The lowest levels would hold next to nothing, so a sampler stands in for them."""
        height = max(1, int(total * error**2 / 16)).bit_length() - 1
        levels, groups = [_NOTHING] * (height + 1), len(numbers) >> height
        if height:
            words = hashing.random_words(_seed(seed, total, numbers), groups)
            picks = (words >> np.uint64(64 - height)).view(np.int64)
            levels[height] = numbers.take(picks + np.arange(0, groups << height, 1 << height))
        levels[0] = numbers[groups << height :] if height else numbers
        return self.merged(Compactors(levels), total, error, seed)

    def merged(self, other: "Compactors", total: int, error: float, seed: int) -> "Compactors":
        levels = self.levels + [_NOTHING] * (len(other.levels) - len(self.levels))
        for height, theirs in enumerate(other.levels):
            if len(theirs):
                levels[height] = np.concatenate([levels[height], theirs])
        top = math.ceil(_TOP / error)
        if sum(map(len, levels)) <= 3 * top:
            return Compactors(levels)
        coins, height = _seed(seed + 1, total, max(levels, key=len)), 0
        while height < len(levels):
            if len(levels[height]) >= max(2, top * (2 / 3) ** (len(levels) - 1 - height)):
                if height + 1 == len(levels):
                    levels.append(_NOTHING)
                level = np.sort(levels[height])
                odd = len(level) % 2
                promoted = level[odd + (coins >> height & 1) :: 2]
                levels[height] = level[:odd].copy()
                levels[height + 1] = np.concatenate([levels[height + 1], promoted])
            height += 1
        return Compactors(levels)

    def at(self, ranks: Int64s) -> Floats:
        values, reached = self._sorted()
        return values[np.searchsorted(reached[1:], ranks)]

    def up_to(self, limits: Floats) -> Array:
        values, reached = self._sorted()
        return reached[np.searchsorted(values, limits, "right")]

    def _sorted(self) -> tuple[Floats, Int64s]:
        values = np.concatenate(self.levels)
        weights = np.repeat(1 << np.arange(len(self.levels)), list(map(len, self.levels)))
        order = np.argsort(values)
        return values[order], np.append(0, weights[order].cumsum())


def _seed(seed: int, total: int, numbers: Floats) -> int:
    """It depends on the numbers, so that two summaries to be merged do not toss the same coins."""
    glimpse = numbers[:: len(numbers) // 64 + 1].view(np.uint64)
    return hashing.scrambled(seed, total, int(glimpse.sum()))


class Brackets(NamedTuple):
    """GK (Greenwald and Khanna): some values in order, with each one's least and greatest rank.

    From one value's least rank to the next one's greatest is never more than twice the error.
    """

    values: Floats
    least: Int64s
    most: Int64s

    @staticmethod
    def exact_up_to() -> float:
        return 0.5

    def added(self, numbers: Floats, total: int, error: float, seed: int) -> "Brackets":
        step = max(1, int(len(numbers) * error / 8))
        ranks = np.append(np.arange(1, len(numbers), step), len(numbers))
        return self.merged(Brackets(np.sort(numbers)[ranks - 1], ranks, ranks), total, error, seed)

    def merged(self, other: "Brackets", total: int, error: float, seed: int) -> "Brackets":
        sides = zip(self._among(other, "left"), other._among(self, "right"), strict=True)
        values, least, most = Brackets._make(map(np.concatenate, sides))
        order = np.argsort(values, kind="stable")
        least, most = least[order], most[order]
        kept = thinned(least, most, np.full(len(order), 2 * error * total))
        return Brackets(values[order[kept]], least[kept], most[kept])

    def _among(self, other: "Brackets", side: str) -> "Brackets":
        """The ranks of these values once the other's are counted too."""
        before = np.searchsorted(other.values, self.values, side)  # type: ignore[call-overload]
        fewest, greatest = other._between()
        return Brackets(self.values, self.least + fewest[before], self.most + greatest[before])

    def _between(self) -> tuple[Int64s, Int64s]:
        """Bounds on how many values lie before a point in each gap, the two ends included."""
        fewest = np.append(0, self.least)
        return fewest, np.append(self.most - 1, fewest[-1])

    def at(self, ranks: Int64s) -> Floats:
        after = np.searchsorted(self.least + self.most, 2 * ranks)
        before = np.maximum(after - 1, 0)
        is_nearer = ranks - self.least[before] < self.most[after] - ranks
        return self.values[np.where(is_nearer, before, after)]

    def up_to(self, limits: Floats) -> Array:
        fewest, greatest = self._between()
        return (fewest + greatest)[np.searchsorted(self.values, limits, "right")] / 2


def thinned(least: Array, most: Array, widest: Floats) -> Mask:
    """The entries to keep: the ends, and each whose loss would open a gap past its `widest`."""
    kept = np.ones(len(least), np.bool_)
    _thin(for_kernel(least, np.float64), for_kernel(most, np.float64), widest, kept)
    return kept


@kernel
def _thin(least: Floats, most: Floats, widest: Floats, kept: Mask) -> None:
    following = len(least) - 1
    for i in range(len(least) - 2, 0, -1):
        if most[following] - least[i - 1] <= widest[i]:
            kept[i] = False
        else:
            following = i
