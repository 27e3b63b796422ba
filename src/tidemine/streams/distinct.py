"""`Distinct`: how many values differ, by HyperLogLog."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.thresholds import Share
from tidemine.runtime.arrays import Array, Words, u64
from tidemine.runtime.intrinsics import lowest_bit
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans
from tidemine.streams import counters, hashing
from tidemine.streams.answers import Estimate
from tidemine.streams.summary import ValueSummary, error_of, percent, seed_of

_TAKEN = 1 << 63
"""Set in every hash that is listed, so that 0 can mark a free slot. Registers ignore this bit."""

_DEVIATIONS = 2.576
"""Standard errors either side that hold the truth 99 times in 100."""


class Distinct(ValueSummary):
    """The number of different values. It is exact while their hashes fit in the same memory.

    Args:
        error: The greatest relative standard error.
        seed: Of the hashes.
    """

    _stored = ("listed", "registers")
    _hashes_values = True

    def __init__(self, error: Share = 0.01, *, seed: int = 0) -> None:
        super().__init__()
        self.error, self.seed = error_of(error, 3e-4), seed_of(seed)
        self._bits = max(7, math.ceil(2 * math.log2(1.04 / self.error)))
        self._listed: Words = np.empty(0, np.uint64)
        """Every hash so far, until there are too many."""
        self._registers: Array | None = None

    @property
    def standard_error(self) -> float:
        """Of the estimate now, as a share of it."""
        return 0.0 if self._registers is None else 1.04 / math.sqrt(1 << self._bits)

    @property
    def guarantee(self) -> str:
        if self._registers is None:
            return "The count is exact."
        return (
            f"The standard error is {percent(round(self.standard_error, 4))}; the bounds hold 99 "
            "times in 100."
        )

    def result(self) -> Estimate:
        """The estimate: a float, with `low` and `high`."""
        if self._registers is None:
            size = len(self._listed)
            return Estimate(size, size, size, self.guarantee)
        estimate, margin = _cardinality(self._registers), _DEVIATIONS * self.standard_error
        low, high = math.floor(estimate / (1 + margin)), math.ceil(estimate / (1 - margin))
        value, low, high = (min(each, self.count) for each in (round(estimate), low, high))
        return Estimate(value, low, high, self.guarantee)

    def _add(self, present: pa.Array) -> None:
        if narrow := counters.narrowed(present):
            self._absorb(hashing.chunks(narrow[0], self.seed))
            return

        def part(first: int, last: int) -> Any:
            own = self.copy()
            own._absorb(hashing.chunks(present[first:last], self.seed))
            return own

        first, *others = over_spans(part, len(present))
        self._become(first)
        for other in others:
            self._merge(other)

    def _merge(self, other: Self) -> None:
        if other._registers is None:
            self._absorb([other._listed])
        else:
            self._registers = np.maximum(self._as_registers(self._listed), other._registers)
            self._listed = other._listed

    def _absorb(self, chunks: Iterable[Words]) -> None:
        chunks, listed = iter(chunks), self._listed
        if self._registers is None:
            most = 1 << (self._bits - 3)
            slots, room = np.zeros(4 * most, np.uint64), most
            for hashes in itertools.chain([listed], chunks):
                if (room := _list(hashes, slots, room)) < 0:
                    listed = np.concatenate([slots[slots != 0], hashes])
                    break
            else:
                self._listed = np.sort(slots[slots != 0])
                return
        registers = self._as_registers(listed)
        for hashes in chunks:
            _raise(hashes, self._bits, registers)
        self._listed, self._registers = np.empty(0, np.uint64), registers

    def _as_registers(self, hashes: Words) -> Array:
        """New registers, of these hashes and of what the registers hold now."""
        held = self._registers
        registers = np.zeros(1 << self._bits, np.uint8) if held is None else held.copy()
        _raise(hashes, self._bits, registers)
        return registers


def _cardinality(registers: Array) -> float:
    """Ertl's estimator, which has no bias where the original hands over to linear counting."""
    size, counts = len(registers), np.bincount(registers)
    total = float(counts[1:] @ 0.5 ** np.arange(1, len(counts)))
    free = float(counts[0]) / size
    total += size * (free + sum(free**2.0**k * 2 ** (k - 1) for k in range(1, 40)))
    return 0.7213 / (1 + 1.079 / size) * size**2 / total


@kernel
def _list(hashes: Words, slots: Words, room: int) -> int:
    """Put hashes in an open table, and return the room left; -1 if it ran out."""
    wrap = u64(len(slots) - 1)
    for i in range(len(hashes)):
        word = hashes[i] | u64(_TAKEN)
        slot = word & wrap
        while slots[slot] != word:
            if slots[slot] == 0:
                if room == 0:
                    return -1
                slots[slot] = word
                room -= 1
            else:
                slot = (slot + u64(1)) & wrap
    return room


@kernel
def _raise(hashes: Words, bits: int, registers: Array) -> None:
    wrap = u64(len(registers) - 1)
    for i in range(len(hashes)):
        rank = lowest_bit((hashes[i] | u64(_TAKEN)) >> u64(bits)) + 1
        if rank > registers[hashes[i] & wrap]:
            registers[hashes[i] & wrap] = rank
