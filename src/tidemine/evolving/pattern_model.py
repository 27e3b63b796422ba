"""What the models of itemsets and of sequences share."""

import copy
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from tidemine.data.blocks import Block, positions, unseen
from tidemine.data.model import Model
from tidemine.data.thresholds import Share, Threshold
from tidemine.evolving.goal import Goal
from tidemine.results.provenance import Provenance
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.messages import counted, log


class PatternModel(Model):
    """Its attributes are replaced and never written to, so a copy can share them all."""

    can_remove = True

    noun: ClassVar[str]
    unit: ClassVar[str]
    method: str

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        self._work: Mapping[str, int] = {}
        self._seconds = 0.0

    @property
    @abstractmethod
    def blocks(self) -> list[Block]:
        """The blocks held, oldest first."""

    @property
    @abstractmethod
    def _total(self) -> int:
        """What support is a share of."""

    @property
    @abstractmethod
    def _is_known(self) -> bool:
        """False while there are no patterns to give: no data, or too many of them."""

    @abstractmethod
    def _advance(self, added: Sequence[Block], removed: Sequence[int]) -> None:
        """Add blocks, and drop those at some positions. Past `max_results`, keep no patterns."""

    def copy(self) -> Self:
        return copy.copy(self)

    def _change(self, added: Sequence[Block], removed: Sequence[Block]) -> None:
        started, held = time.perf_counter(), self.blocks
        gone = positions(held, removed)
        added = unseen([block for at, block in enumerate(held) if at not in gone], added)
        if not added and not gone:
            return
        draft = self.copy()
        draft._advance(added, gone)
        if draft._total and not draft._is_known:
            # A few baskets can hold more patterns than many. So a model may start out too full,
            # and may always give data back, but no new block is allowed to cost it its answer.
            if self._is_known and not gone:
                raise TooManyResults(f"{draft._too_many()} The block was not added.")
            log.warning("%s The model keeps its blocks, and will try again.", draft._too_many())
        draft._seconds = time.perf_counter() - started
        self._become(draft)

    def _too_many(self) -> str:
        return (
            f"There are more than {self._goal.max_results:,} {self.noun}s at count "
            f"{self._goal.threshold.of(self._total):,} in {counted(self._total, self.unit)}. Use "
            "a higher threshold, `max_length` or a higher `max_results`."
        )

    def _asked(self, min_support: Share | None, min_count: int | None) -> Threshold:
        """The threshold of a question, if the model can answer it."""
        own = self._goal.threshold
        asked = Threshold.parse(min_support, min_count) or own
        if self._total and not self._is_known:
            raise TooManyResults(self._too_many())
        if asked.of(self._total) < own.of(self._total):
            raise TidemineError(
                f"This model holds the {self.noun}s down to count {own.of(self._total):,}, and "
                f"cannot answer for count {asked.of(self._total):,}. Ask at a higher threshold, or "
                f"mine the data with tm.{self.noun}s."
            )
        return asked

    def _provenance(
        self, asked: Threshold, notes: Sequence[str] = (), **options: Any
    ) -> Provenance:
        support = asked.support and float(asked.support)
        options = {"min_support": support, "max_length": self._goal.max_length, **options}
        return Provenance(
            self.method,
            self._total,
            asked.of(self._total),
            seconds=self._seconds,
            options={name: value for name, value in options.items() if value is not None},
            work=dict(self._work),
            notes=tuple(notes) if self._total else (f"The model holds no {self.unit}s.",),
        )

    def __repr__(self) -> str:
        threshold = self._goal.threshold
        level = f"count {threshold.count:,}" if threshold.count else None
        level = level or f"support {float(threshold.support or 0):g}"
        size = f"{counted(self._total, self.unit)} in {counted(len(self.blocks), 'block')}"
        return f"<{type(self).__name__}: {size}, minimum {level}, method {self.method}>"
