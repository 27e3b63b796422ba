"""`Wavelet`: a series as its largest Haar coefficients."""

import numpy as np

from tidemine.data.thresholds import whole
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.streams import values
from tidemine.streams.answers import Steps
from tidemine.streams.series import NO_FIT, Fit, SeriesSummary


class Wavelet(SeriesSummary):
    """The best few terms of the Haar transform of a series, padded with zeros to a power of two.

    Args:
        size: The number of coefficients to keep.
    """

    _stored = ("unpaired", "terms", "middles", "dropped")

    def __init__(self, size: int = 64) -> None:
        super().__init__()
        self.size = whole("size", size)
        self._unpaired = np.zeros(64)
        """For each bit that is set in `count`, the sum of that many values, awaiting a partner."""
        self._terms = np.empty(0)
        self._middles: Int64s = np.empty(0, np.int64)
        """Where each term changes sign. Its lowest bit is half the term's width; 0 is the mean."""
        self._dropped = 0.0

    @property
    def guarantee(self) -> str:
        return (
            f"The squared error is {self.squared_error:,.6g} with the padding, the least that "
            f"{self.size:,} Haar terms allow."
        )

    def result(self) -> Steps:
        """The steps that the terms add up to. Columns: ``start``, ``end`` and ``mean``."""
        return self._steps("haar")

    def coefficients(self) -> PlainTable:
        """The terms, largest first. Columns: ``start``, ``middle``, ``end`` and ``coefficient``.

        A term adds coefficient / sqrt(end - start) up to its middle, and takes it away after.
        """
        names = ("start", "middle", "end", "coefficient")
        return self._table("haar", dict(zip(names, self._padded()._spans(self.count), strict=True)))

    def _add(self, present: Floats) -> None:
        values.check_summable(present)
        sums, position, level = present, self.count - len(present), 0
        unpaired = self._unpaired.copy()
        while len(sums):
            if position & 1:
                sums, position = np.append(unpaired[level], sums), position - 1
            unpaired[level] = sums[-1] if len(sums) & 1 else 0
            left, right = sums[:-1:2], sums[1::2]
            self._offer(
                (left - right) / 2 ** ((level + 1) / 2), (position + 1) << level, 2 << level
            )
            sums, position, level = left + right, position >> 1, level + 1
        self._unpaired = unpaired

    def _offer(self, terms: Floats, first: int, stride: int) -> None:
        """Keep the largest of the terms held and these, whose middles are `stride` apart."""
        floor = np.abs(self._terms).min() if len(self._terms) == self.size else 0
        rows = np.flatnonzero(np.abs(terms) > floor)
        if len(rows):
            held = np.append(self._terms, terms[rows])
            middles = np.append(self._middles, first + rows * stride)
            kept = np.argpartition(-np.abs(held), min(self.size, len(held)) - 1)[: self.size]
            self._terms, self._middles = held[kept], middles[kept]
            held[kept] = terms[rows] = 0
            self._dropped += float(np.einsum("i,i", held, held))
        self._dropped += float(np.einsum("i,i", terms, terms))

    def _padded(self) -> "Wavelet":
        """With the terms that the end of the series leaves open."""
        ended, levels, partial = self.copy(), max(self.count - 1, 0).bit_length(), 0.0
        for level in range(levels):
            position = self.count >> level
            left, right = (self._unpaired[level], partial) if position & 1 else (partial, 0.0)
            term = (left - right) / 2 ** ((level + 1) / 2)
            ended._offer(np.array([term]), (position | 1) << level, 0)
            partial = left + right
        ended._offer(np.array([(partial + self._unpaired[levels]) / 2 ** (levels / 2)]), 0, 0)
        return ended

    def _spans(self, count: int) -> tuple[Int64s, Int64s, Int64s, Floats]:
        order = np.lexsort([self._middles, -np.abs(self._terms)])
        middles, padded = self._middles[order], 1 << max(count - 1, 0).bit_length()
        halves, is_mean = middles & -middles, middles == 0
        ends = np.where(is_mean, padded, middles + halves)
        return middles - halves, np.where(is_mean, padded, middles), ends, self._terms[order]

    def _fit(self) -> Fit:
        if not self.count:
            return NO_FIT
        ended = self._padded()
        starts, middles, ends, terms = ended._spans(self.count)
        heights = terms / np.sqrt(ends - starts)
        places = np.minimum(np.concatenate([[0, self.count], starts, middles, ends]), self.count)
        cuts, at = np.unique(places, return_inverse=True)
        jumps = np.bincount(at, np.concatenate([[0, 0], heights, -2 * heights, heights]))
        return Fit(cuts, jumps.cumsum()[:-1], ended._dropped)
