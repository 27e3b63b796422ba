"""The rows of both sides together, by customer: what chance could have made of them.

One customer's baskets are alike, so the customer is the unit of chance. A customer may have rows
on both sides, as when two quarters are compared.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from tidemine.data import labels as naming
from tidemine.data.coding import Coded, translate
from tidemine.data.sets import ranges
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, Mask
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans


class Pool:
    """Rows are numbered by their place in `order`, which puts each customer's side by side."""

    order: Int64s
    """The position of each row among those of a followed by those of b."""
    in_b: Mask
    customers: Int32s
    """Each row's customer, from 0 up. A row that names none is a customer of its own."""

    def __init__(
        self, sizes: Sequence[int], customers: Sequence[Coded | None], keys: Sequence[Array] = ()
    ) -> None:
        """`keys` sort the rows of one customer and side; the last key sorts first."""
        self.sizes = tuple(sizes)
        self._b_is_smaller = sizes[1] < sizes[0]
        in_b, named = np.repeat([False, True], sizes), _met(sizes, customers)
        self.order = np.lexsort((*keys, in_b != self._b_is_smaller, named))
        self.in_b, named = in_b[self.order], named[self.order]
        is_first = (np.diff(named, prepend=-2) != 0) | (named < 0)
        self.customers = np.cumsum(is_first, dtype=np.int32) - np.int32(1)
        self._starts = np.flatnonzero(is_first)
        in_smaller = self.in_b == self._b_is_smaller
        self._smaller = np.bincount(self.customers[in_smaller], minlength=len(self._starts))
        self._larger = np.diff(self._starts, append=len(named)) - self._smaller

    @property
    def has_customers(self) -> bool:
        """Whether any customer has more than one row."""
        return len(self._starts) < len(self.order)

    @property
    def sides(self) -> tuple[Int64s, Int64s]:
        return np.flatnonzero(~self.in_b), np.flatnonzero(self.in_b)

    def draw(self, random: "np.random.Generator", replace: bool) -> tuple[Int64s, Int64s]:
        """Two sides between which nothing has changed.

        They have the sizes of the real ones: exactly without customers, and else on average.
        """
        units = len(self._starts)
        while True:
            drawn = random.integers(units, size=units) if replace else random.permutation(units)
            if not self.has_customers:
                return np.sort(drawn[: self.sizes[0]]), np.sort(drawn[self.sizes[0] :])
            smaller, larger = self._deal(np.sort(drawn), random)
            if len(smaller) and len(larger):
                return (larger, smaller) if self._b_is_smaller else (smaller, larger)

    def _deal(self, drawn: Int64s, random: "np.random.Generator") -> tuple[Int64s, Int64s]:
        """Each customer gives the smaller side its own rows there, or a run of its others, or none.

        Every row gets there with the same chance, and runs are as long as keeps that side as lumpy
        as it really is. So sides of one size swap a customer's two parts on the toss of a coin,
        customers of one side only move whole, and a week against a year gets any other week.
        """
        share = min(self.sizes) / sum(self.sizes)
        lumpiness = np.square(self._smaller).sum() / np.square(self._larger).sum()
        run = np.clip(lumpiness * (1 - share) / share, share / (1 - share), 1)
        own, other = self._smaller[drawn], self._larger[drawn]
        luck, rounding, place = random.random((3, len(drawn)))
        stays, gives = luck < share, (luck >= share) & (luck < share + share / run)
        length = gives * (run * other + rounding).astype(np.int64)
        first = (place * other).astype(np.int64)
        wrapped = np.maximum(first + length - other, 0)

        # A customer's rows are five stretches, and its run wraps from the last to the second.
        cuts = [0 * own, own, own + wrapped, own + first, own + first + length - wrapped]
        lengths = np.diff(np.column_stack([*cuts, own + other])).ravel()
        starts = (np.column_stack(cuts) + self._starts[drawn, None]).ravel()
        chosen = np.tile([False, True, False, True, False], len(drawn))
        chosen[::5] = stays
        smaller, larger = (
            ranges(starts[each], arrays.offsets_of(lengths[each])) for each in (chosen, ~chosen)
        )
        return smaller, larger

    def inflation(self, offsets: Int64s, rows: Int32s) -> Floats:
        """How many times the variance of a difference in support exceeds that of independent rows.

        Pattern ``i`` is held by ``rows[offsets[i]:offsets[i + 1]]``, which rise. The variance is
        the sum of the squares of what each customer adds to the difference.
        """
        supports = np.diff(offsets) / len(self.order)

        def variance(units: Int32s, weights: Floats) -> Floats:
            totals, out = np.bincount(units, weights), np.empty(len(supports))
            over_spans(_squares, offsets, offsets, rows, units, weights, totals, supports, out)
            return out + supports**2 * np.square(totals).sum()

        # A real change raises the sum of squares too, and does so for single rows as well.
        binomial = supports * (1 - supports) * sum(1 / size for size in self.sizes)
        alone, ratios = np.arange(len(self.order), dtype=np.int32), np.ones(len(supports))
        for weights in self._weightings:
            independent = np.maximum(variance(alone, weights), binomial)
            independent[binomial == 0] = np.inf
            np.maximum(ratios, variance(self.customers, weights) / independent, out=ratios)
        return np.round(ratios, 6)  # so that 1.0000001 costs no count

    @cached_property
    def _weightings(self) -> list[Floats]:
        """What each row adds to the difference.

        A small side may have missed the few customers who buy an item often. So in a second
        weighting, those with rows on one side only could have been on either.
        """
        weights = np.where(self.in_b, 1 / self.sizes[1], -1 / self.sizes[0])
        loose = (self._smaller * self._larger == 0)[self.customers]
        if not loose.any():
            return [weights]
        return [weights, np.where(loose, np.sqrt(np.square(weights[loose]).mean()), weights)]


def _met(sizes: Sequence[int], customers: Sequence[Coded | None]) -> Int32s:
    """The customers of both sides under one code, which follows their text; -1 where none."""
    labels, codes = pa.nulls(0, pa.string()), []
    for size, coded in zip(sizes, customers, strict=True):
        if coded is None:
            codes.append(np.full(size, -1, np.int32))
            continue
        labels, mapping = naming.extend(labels, naming.as_text(coded.labels))
        codes.append(translate(arrays.for_kernel(coded.codes, np.int32), mapping))
    return Coded(np.concatenate(codes), labels).alphabetical().codes


@kernel
def _squares(
    first: int,
    last: int,
    offsets: Int64s,
    rows: Int32s,
    customers: Int32s,
    weights: Floats,
    totals: Floats,
    supports: Floats,
    out: Floats,
) -> None:
    """The sum of (held - due)² - due² over the customers who hold each pattern."""
    for pattern in range(first, last):
        total, held, customer = 0.0, 0.0, 0
        twice = 2 * supports[pattern]
        for row in rows[offsets[pattern] : offsets[pattern + 1]]:
            if customers[row] != customer:
                total += held * (held - twice * totals[customer])
                held, customer = 0.0, customers[row]
            held += weights[row]
        out[pattern] = total + held * (held - twice * totals[customer])
