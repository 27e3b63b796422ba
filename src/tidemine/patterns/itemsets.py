"""Frequent itemsets as an answer."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.labels import as_text
from tidemine.data.order import pattern_order
from tidemine.data.sets import Sets
from tidemine.data.source import Counted, Source
from tidemine.data.thresholds import Share, result_limit
from tidemine.patterns.finding import SetQuery
from tidemine.patterns.rules import Rules
from tidemine.patterns.rules.deriving import derive, none_passes
from tidemine.patterns.rules.query import SIDE_OPTIONS, RuleQuery
from tidemine.patterns.rules.table import Family, RuleTable
from tidemine.results import columns
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TooManyResults, suggest
from tidemine.runtime.limits import MAX_RESULTS


class Itemsets(Result):
    """Columns: ``items``, ``count`` and ``support``. By falling count, then length, then items."""

    kind = "itemsets"
    noun = "itemset"

    def __init__(
        self,
        sets: Sets,
        counts: Int64s,
        provenance: Provenance,
        *,
        source: Source | None = None,
        complete: bool = False,
    ) -> None:
        """`complete` promises that every subset of a set is here. `source` can count the others."""
        sets = sets.alphabetical()
        self._family = Family(sets, counts, provenance.baskets, source, complete)
        made = {
            "items": columns.item_lists(sets),
            "count": columns.numbers(counts),
            "support": columns.numbers(lambda rows: counts.take(rows) / provenance.baskets),
        }
        super().__init__(made, len(sets), provenance)

    @classmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance) -> Self:
        counts = arrays.to_numpy(table["count"], np.int64)
        result = cls(columns.coded_lists(table["items"]), counts, provenance)
        result._columns |= {
            name: columns.stored(table[name]) for name in table.column_names if name != "items"
        }
        return result._view(np.arange(len(table)))

    def _first_order(self) -> Int64s:
        sets = self._family.sets
        return pattern_order(sets.offsets, sets.codes, self._family.counts)

    def coded(self) -> Counted:
        """The rows as coded sets, in order."""
        return Counted(self._family.sets, self._family.counts).take(self._rows)

    def rules(
        self, min_confidence: Share = 0, *, max_results: int = MAX_RESULTS, **options: Any
    ) -> Rules:
        """The rules that split these itemsets. Takes the rule options of ``tidemine.rules``.

        Rules need the counts of subsets. Any that these itemsets lack are counted in their source;
        without one, as after ``read``, the call is refused.
        """
        started = time.perf_counter()
        family, limit = self._family, result_limit(max_results)
        query = RuleQuery.parse(family.source, min_confidence=min_confidence, **options)
        wanted = query.narrow(SetQuery(min_length=2)).passing(family.sets)
        if "_rows" in vars(self):  # a view, perhaps of only some
            wanted &= np.bincount(self._rows, minlength=len(wanted)) > 0
        try:
            table = derive(family, np.flatnonzero(wanted), query, limit)
        except TooManyResults:
            raise TooManyResults(
                f"These itemsets split into more than {limit:,} rules. Raise `min_confidence`, set "
                "`max_consequent=1`, keep fewer itemsets, or raise `max_results`."
            ) from None
        provenance = replace(
            self.provenance,
            options={**self.provenance.options, **query.given},
            work={**self.provenance.work, **table.work},
            notes=(*self.provenance.notes, *self._hints(query, table)),
            seconds=self.provenance.seconds + time.perf_counter() - started,
        )
        return Rules(table, provenance).with_measures(query.measures)

    def _hints(self, query: RuleQuery, table: RuleTable) -> Iterator[str]:
        if self._family.source is None:  # a name that they lack may be a typo, or only too rare
            known = as_text(self._family.sets.labels).to_pylist()
            for option in SIDE_OPTIONS:
                if lacking := sorted(set(getattr(query, option)).difference(known)):
                    hint = suggest(lacking[0], known)
                    yield f"`{option}` names {lacking[0]!r}, which is in no itemset here.{hint}"
        if len(self) and not len(table):
            yield (
                none_passes(table.tested, self.provenance.min_count)
                if table.tested
                else "No itemset here has two or more items and meets every condition."
            )
