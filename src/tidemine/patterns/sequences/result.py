"""`Sequences`: the answer to a question about sequential patterns."""

import time
from dataclasses import replace
from typing import Self

import pyarrow as pa

from tidemine.data.thresholds import Share, exact, share
from tidemine.patterns.sequences.histories import Histories
from tidemine.patterns.sequences.patterns import Patterns
from tidemine.patterns.sequences.rules import Evidence, SequenceRules, derive
from tidemine.patterns.sequences.timing import Timing
from tidemine.results.columns import numbers, stored
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.arrays import Int64s, to_numpy


class Sequences(Result):
    """Sequential patterns: `sequence` (a list of steps, each a list of items), `count` (the
    customers who show it) and `support`. The commonest come first, then the shortest.
    """

    kind = "sequences"
    noun = "sequence"
    unit = "customer"

    def __init__(
        self,
        patterns: Patterns,
        counts: Int64s,
        provenance: Provenance,
        histories: Histories | None = None,
        timing: Timing | None = None,
    ) -> None:
        """With the `histories` that were mined and their `timing`, rules get their `median_gap`."""
        self._evidence = Evidence(patterns, counts, histories, timing or Timing())
        columns = {
            "sequence": lambda rows: patterns.take(rows).to_arrow(),
            "count": numbers(counts),
            "support": numbers(lambda rows: counts.take(rows) / max(1, provenance.baskets)),
        }
        super().__init__(columns, len(counts), provenance)

    @classmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance) -> Self:
        counts = to_numpy(table["count"], "int64")
        found = cls(Patterns.from_arrow(table["sequence"]), counts, provenance)
        found._columns = {name: stored(table[name]) for name in table.column_names}
        found._rows = Result._first_order(found)
        return found

    def _first_order(self) -> Int64s:
        return self._evidence.patterns.order(self._evidence.counts)

    def rules(self, min_confidence: Share = 0, *, min_lift: Share = 0) -> SequenceRules:
        """After this, then that: each of these sequences, cut between any two of its steps.

        `confidence` is the share of the customers with the first part who go on to the second.
        `lift` divides it by the share of all customers who show the second part. `median_gap` is
        the time between the two parts where a customer first completes the sequence.
        """
        started = time.perf_counter()
        least = share("min_confidence", min_confidence), exact("min_lift", min_lift)
        columns, size = derive(self._evidence, self._rows, self.provenance.baskets, *least)
        made = self.provenance
        options = {"min_confidence": float(least[0]), "min_lift": float(least[1])}
        notes = []
        if self._evidence.histories is None:
            notes.append("There is no `median_gap` without the data. Mine it again for that.")
        if len(self) and not size:
            notes.append(
                "No rule passes. Rules need sequences of two steps or more: lower `min_support`, "
                "`min_confidence` or `min_lift`, or raise `top`."
            )
        made = replace(
            made,
            notes=(*made.notes, *notes),
            seconds=made.seconds + time.perf_counter() - started,
            options={**made.options, **options},
        )
        return SequenceRules(columns, size, made)
