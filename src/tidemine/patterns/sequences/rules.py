"""Sequential rules: a sequence cut in two, as what came first and what followed."""

from fractions import Fraction
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data.thresholds import reaches
from tidemine.patterns.sequences.counting import Tracer
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.timing import Timing
from tidemine.results.columns import Column, numbers, stored
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.limits import MAX_RESULTS


class SequenceRules(Result):
    """Sequential rules: customers who show `antecedent` go on to `consequent`.

    The other columns are `count`, `support`, `confidence`, `lift`, `median_gap`,
    `antecedent_count` and `consequent_count`.
    """

    kind = "sequence_rules"
    noun = "sequential rule"
    unit = "customer"
    detail = ("antecedent_count", "consequent_count")

    @classmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance) -> Self:
        columns = {name: stored(table[name]) for name in table.column_names}
        return cls(columns, len(table), provenance)


class Evidence:
    """Some counted patterns, and the histories that they came from if those are at hand."""

    def __init__(
        self, patterns: Patterns, counts: Int64s, histories: Histories | None, timing: Timing
    ) -> None:
        self.patterns, self.counts = patterns, counts
        self.histories, self.timing = histories, timing

    @cached_property
    def _tracer(self) -> Tracer:
        if self.histories is None:
            raise TidemineError(
                "Rules need the counts of the parts of each sequence, and some are not among "
                "these. Mine the sequences again, and call `rules` on that result."
            )
        return Tracer(self.histories, self.patterns.labels, self.timing)

    def count(self, parts: Patterns) -> Int64s:
        """Looked up, or counted where a constraint has kept a part out of the answer."""
        rows = self.patterns.find(parts)
        counts = self.counts.take(rows)
        if (missing := rows < 0).any():
            counts[missing] = self._tracer.count(parts.take(missing))
        return counts

    def median_gaps(self, rows: Int64s, cuts: Int64s) -> Column:
        """A column for patterns `rows` cut at tokens `cuts`, worked out when it is looked at."""
        if self.histories is None:
            return numbers(np.full(len(rows), np.nan))
        tick, known = self.histories.clock.tick, np.full(len(rows), np.nan)

        def column(rules: Int64s) -> pa.Array:
            if len(new := rules[np.isnan(known[rules])]):
                starts = self.patterns.offsets[rows[new]]
                whole = self.patterns.take(rows[new])
                known[new] = self._tracer.median_pause(whole, cuts[new] - starts)
            if tick is None:
                return to_arrow(known[rules])
            unit, size = ("us", 1000) if tick >= 1000 else ("ns", 1)
            gaps = np.rint(known[rules] * (tick // size)).astype(np.int64)
            return to_arrow(gaps).view(pa.duration(unit))

        return column


def derive(
    evidence: Evidence, rows: Int64s, total: int, min_confidence: Fraction, min_lift: Fraction
) -> tuple[dict[str, Column], int]:
    """The columns and number of the rules of patterns `rows`, in that order."""
    patterns = evidence.patterns
    rows, cuts = patterns.cuts(rows)
    if len(rows) > MAX_RESULTS:
        raise TooManyResults(
            f"These sequences have {len(rows):,} rules, and the limit is {MAX_RESULTS:,}. "
            "Raise `min_support`, or set `top` or `max_length`."
        )
    starts, ends = patterns.offsets[:-1], patterns.offsets[1:]
    before = evidence.count(patterns.pieces(starts[rows], cuts))
    kept = reaches(evidence.counts[rows], before, min_confidence)
    rows, cuts, before = rows[kept], cuts[kept], before[kept]
    after = evidence.count(patterns.pieces(cuts, ends[rows]))
    kept = reaches(evidence.counts[rows] * total, before * after, min_lift)
    rows, cuts, before, after = rows[kept], cuts[kept], before[kept], after[kept]
    both = evidence.counts[rows]
    columns: dict[str, Column] = {
        "antecedent": lambda i: patterns.pieces(starts[rows[i]], cuts[i]).to_arrow(),
        "consequent": lambda i: patterns.pieces(cuts[i], ends[rows[i]]).to_arrow(),
        "count": numbers(both),
        "support": numbers(lambda i: both[i] / max(1, total)),
        "confidence": numbers(lambda i: both[i] / before[i]),
        "lift": numbers(lambda i: both[i] * total / (before[i] * after[i])),
        "median_gap": evidence.median_gaps(rows, cuts),
        "antecedent_count": numbers(before),
        "consequent_count": numbers(after),
    }
    return columns, len(rows)
