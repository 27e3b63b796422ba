"""Mining histories, by whichever of two searches suits them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data.labels import label_order
from tidemine.data.thresholds import whole
from tidemine.patterns.items import Names, mask_of
from tidemine.patterns.sequences import plain, timed
from tidemine.patterns.sequences.answer import Answer, Part
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.timing import Timing
from tidemine.patterns.sequences.workspace import LONGEST_UNASKED, UNBOUNDED, Goal, spell
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.kernels import kernel
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.threads import parallel


@dataclass(frozen=True)
class Constraints:
    """What a pattern must be like, besides frequent. Lengths are in items."""

    timing: Timing = field(default_factory=Timing)
    min_length: int = 1
    max_length: int | None = None
    include: Names = ()
    """Items that a pattern must hold, all of them."""
    exclude: Names = ()

    def __post_init__(self) -> None:
        whole("min_length", self.min_length)
        if self.max_length is not None:
            whole("max_length", self.max_length, least=self.min_length)
        if both := [name for name in self.include if name in self.exclude]:
            raise TidemineError(f"{both[0]!r} is in both `include` and `exclude`; choose one.")

    def capped(self, length: int | None) -> Self:
        """With a further limit on length."""
        if length is None:
            return self
        longest = min(length, self.max_length or length)
        return replace(self, max_length=max(longest, self.min_length))


@dataclass(frozen=True, eq=False)
class Found:
    """Patterns with their exact counts, in no particular order."""

    patterns: Patterns
    counts: Int64s
    candidates: int = 0
    """The patterns that were counted. Each occurs in the data."""

    def __len__(self) -> int:
        return len(self.counts)


def mine(
    histories: Histories,
    min_count: int,
    constraints: Constraints | None = None,
    max_results: int = MAX_RESULTS,
) -> Found:
    """Every pattern that at least `min_count` customers show.

    Raises TooManyResults, without advice, as soon as there must be more than `max_results`.
    """
    constraints = constraints or Constraints()
    timing = constraints.timing if len(histories.steps) else Timing()  # no time, so no unit to fit
    is_timed = any(timing.on(histories.clock).values()) or timing.max_gap is not None
    histories = _narrowed(histories, constraints)
    # The plain search would copy such histories for each item of a long pattern, so dive first.
    are_long = np.count_nonzero(np.diff(histories.bounds) > LONGEST_UNASKED) >= min_count
    if is_timed or are_long or _has_sets(histories):
        counts = customer_counts(histories)
        frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        histories = histories.keep(frequent)
    labels = histories.steps.labels
    include = np.flatnonzero(mask_of(constraints.include, labels)).astype(np.int32)
    if len(include) < len(constraints.include):
        return _spell([], labels, frequent=np.empty(0, np.int64), candidates=0)
    bounds = min_count, constraints.min_length, constraints.max_length or UNBOUNDED
    least, shortest, longest = (min(int(bound), UNBOUNDED) for bound in bounds)
    answer = Answer(Goal(least, shortest, longest, include), max_results, bool(timing.max_gap))
    if is_timed or _has_sets(histories):
        candidates = timed.search(histories, counts[frequent], timing, answer)
        return _spell(answer.parts, labels, np.arange(len(labels)), candidates)
    if are_long and len(labels):
        timed.dive(histories, timing, answer)
    return _spell(answer.parts, labels, *plain.search(histories, answer))


def _has_sets(histories: Histories) -> bool:
    return len(histories.steps.codes) > len(histories.steps)


def _narrowed(histories: Histories, constraints: Constraints) -> Histories:
    """Without the items to exclude, and the customers who lack an item to include."""
    labels = histories.steps.labels
    for item in np.flatnonzero(mask_of(constraints.include, labels)):
        histories = histories.holding(int(item))
    if constraints.exclude:
        histories = histories.keep(np.flatnonzero(~mask_of(constraints.exclude, labels)))
    return histories


def customer_counts(histories: Histories) -> Int64s:
    """The number of customers who have each item."""
    steps = histories.steps
    counts, marks = np.zeros((2, len(steps.labels)), np.int64)
    _count_customers(steps.offsets[histories.bounds], steps.codes, marks, counts)
    return counts


@kernel
def _count_customers(bounds: Int64s, codes: Int32s, marks: Int64s, counts: Int64s) -> None:
    for customer in range(1, len(bounds)):
        for code in codes[bounds[customer - 1] : bounds[customer]]:
            counts[np.uint32(code)] += marks[np.uint32(code)] != customer
            marks[np.uint32(code)] = customer


def _spell(parts: list[Part], labels: pa.Array, frequent: Int64s, candidates: int) -> Found:
    names = np.empty(len(labels), np.int32)
    labels = labels.take(arrays.to_arrow(frequent))
    order = label_order(labels)
    names[frequent[order]] = np.arange(len(order))

    rows = arrays.offsets_of(np.array([part.patterns for part in parts], np.int64))
    starts = arrays.offsets_of(np.array([len(part.records) for part in parts], np.int64)) - 2 * rows
    offsets, counts = arrays.empty(rows[-1] + 1, np.int64), arrays.empty(rows[-1], np.int64)
    tokens = arrays.empty(starts[-1], np.int32)
    offsets[0] = 0

    def write(i: int) -> None:
        ours = slice(rows[i], rows[i + 1])
        out = offsets[1:][ours], tokens[starts[i] : starts[i + 1]], counts[ours]
        spell(parts[i].records, names, int(starts[i]), *out)

    parallel(write, range(len(parts)))
    return Found(Patterns(offsets, tokens, labels.take(arrays.to_arrow(order))), counts, candidates)
