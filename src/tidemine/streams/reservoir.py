"""`Reservoir`: a uniform sample of a stream."""

import itertools
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.columns import pick
from tidemine.data.thresholds import whole
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Words
from tidemine.streams import hashing, values
from tidemine.streams.summary import ValueSummary, seed_of


class Reservoir(ValueSummary):
    """A sample without replacement, in which every choice of `size` positions is equally likely.

    Each value draws a random ticket, and the lowest tickets stay. So the t-th value gets in with a
    chance of size / t, and a merge takes from each side in the right, hypergeometric, proportion.

    Args:
        size: The number of values to keep.
        seed: Of the tickets.
    """

    _stored = ("tickets", "values")

    def __init__(self, size: int = 1000, *, seed: int = 0) -> None:
        super().__init__()
        self.size, self.seed = whole("size", size), seed_of(seed)
        self._tickets, self._values = np.empty(0, np.uint64), values.NO_VALUES

    @property
    def guarantee(self) -> str:
        if self.count <= self.size:
            return "The sample holds every value."
        return (
            f"A uniform sample of {self.size:,}: a share measured on it has a standard error of at "
            f"most {0.5 / self.size**0.5:.2%}."
        )

    def result(self) -> PlainTable:
        """One column, ``value``, in the order of arrival."""
        return self._table("reservoir", {"value": self._values})

    def _catch_up(self, backlog: list[Any]) -> None:
        """Numbers stay numbers for as long as no text is in the sample."""
        for _, run in itertools.groupby(backlog, lambda value: isinstance(value, str)):
            super()._catch_up(list(run))

    def _add(self, present: pa.Array) -> None:
        seed = hashing.seed_for(present, self.seed, self.count)
        self._admit(hashing.random_words(seed, len(present)), present)

    def _merge(self, other: Self) -> None:
        self._admit(other._tickets, other._values)

    def _admit(self, tickets: Words, offered: pa.Array) -> None:
        held = len(self._tickets)
        is_full = held == self.size
        rows = np.flatnonzero(tickets < self._tickets.max()) if is_full else np.arange(len(tickets))
        tickets = np.concatenate([self._tickets, tickets[rows]])
        kept = np.arange(len(tickets))
        if len(tickets) > self.size:
            highest = np.partition(tickets, self.size - 1)[self.size - 1]
            kept = np.flatnonzero(tickets <= highest)[: self.size]
        old, new = kept[kept < held], rows[kept[kept >= held] - held]
        self._values = values.chained([pick(self._values, old), pick(offered, new)])
        self._tickets = tickets[kept]
