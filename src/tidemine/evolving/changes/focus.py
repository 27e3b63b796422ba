"""The deviation between two models, and how often chance alone brings one as large (FOCUS)."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np

from tidemine.data.thresholds import whole
from tidemine.evolving.changes.pool import Pool
from tidemine.evolving.changes.significance import Side
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted
from tidemine.runtime.threads import DONE, STOP, cooperate

R = TypeVar("R")

MAX_RESAMPLES = 1_000_000
_TIE = 1e-9


@dataclass(frozen=True)
class Focus:
    """The settings that a comparison has whatever its model."""

    aggregate: str
    scaled: bool
    resamples: int
    resampling: str
    seed: int
    fdr: float

    def __post_init__(self) -> None:
        check_choice("aggregate", self.aggregate, ("sum", "max"))
        check_choice("resampling", self.resampling, ("bootstrap", "permutation"))
        if self.scaled not in (True, False):
            raise TidemineError(f"`scaled` must be True or False; got {self.scaled!r}.")
        for name in ("resamples", "seed"):
            object.__setattr__(self, name, whole(name, getattr(self, name), least=0))
        if self.resamples > MAX_RESAMPLES:
            raise TidemineError(f"`resamples` can be at most {MAX_RESAMPLES:,}; 999 is plenty.")

    def deviation(self, a: Side, b: Side) -> float:
        return float(self.combined(self.gaps(a.supports, b.supports)))

    def gaps(self, a: Floats, b: Floats) -> Floats:
        """The difference that each pattern makes, given its two supports."""
        gaps = np.abs(a - b)
        return np.divide(2 * gaps, a + b, out=gaps, where=gaps > 0) if self.scaled else gaps

    def combined(self, gaps: Floats) -> Floats:
        """The deviation that the last axis makes."""
        if self.aggregate == "max":
            return gaps.max(axis=-1, initial=0)
        # Sorted, so that the rounding does not depend on the order in which threads found them.
        return np.sort(gaps).sum(axis=-1)

    def resample(self, pool: Pool, refit: Callable[[Int64s, Int64s], R]) -> list[R]:
        """``refit(rows_a, rows_b)`` for each pair of sides drawn from the pool, on all cores."""
        waiting, results = iter(range(self.resamples)), {}

        def work(control: Int64s) -> None:
            for number in waiting:
                if control[STOP]:
                    return
                random = np.random.default_rng([self.seed, number])
                results[number] = refit(*pool.draw(random, self.resampling == "bootstrap"))
                control[DONE] = len(results)

        cooperate(work, self.resamples, "Resampling")
        return [results[number] for number in range(self.resamples)]

    def verdict(
        self, observed: float, by_chance: Sequence[float], unit: str
    ) -> tuple[dict[str, Any], str]:
        """What a result records of the comparison, and the same in words."""
        recorded = asdict(self) | {"deviation": observed}
        if not by_chance:
            return recorded, f"The deviation is {observed:,.4g}."
        p_value = p_value_of(observed, by_chance)
        return recorded | {"p_value": p_value}, (
            f"The deviation is {observed:,.4g}, where chance gives {np.median(by_chance):,.4g}: "
            f"p = {p_value:.2g} from {counted(len(by_chance), 'resample')} of {unit}s."
        )


def p_value_of(observed: float, by_chance: Sequence[float]) -> float:
    as_large = sum(each >= observed * (1 - _TIE) for each in by_chance)
    return (1 + as_large) / (1 + len(by_chance))
