"""What the verbs on baskets share: opening the source, finding the threshold, and the record."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from tidemine.data.loading import transactions
from tidemine.data.source import Counted, Source
from tidemine.patterns.finding import SetQuery, find_sets
from tidemine.patterns.items import check_known
from tidemine.patterns.thresholds import Search, Size
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.messages import counted

R = TypeVar("R", bound=Result)


def as_source(data: Any) -> Source:
    """One version of a source, or of anything that ``transactions`` reads without options."""
    return (data if isinstance(data, Source) else transactions(data)).pinned()


@dataclass(frozen=True)
class Question:
    """A question about the itemsets of a source."""

    source: Source
    size: Size
    sets: SetQuery

    def __post_init__(self) -> None:
        for option in ("include", "exclude"):
            if names := getattr(self.sets, option):
                check_known(option, names, self.source.catalogue())

    def provenance(
        self, found: Counted, min_count: int, options: Mapping[str, Any], **work: int
    ) -> Provenance:
        threshold, sets = self.size.threshold, self.sets
        asked = {
            "min_support": float(threshold.support) if threshold and threshold.support else None,
            "top": self.size.top,
            "kind": sets.kind,
            "min_length": sets.min_length,
            "max_length": sets.max_length,
            "include": list(sets.include) or None,
            "exclude": list(sets.exclude) or None,
        }
        return Provenance(
            found.method,
            len(self.source),
            min_count,
            self.source.condition,
            options={name: value for name, value in asked.items() if value is not None}
            | dict(options),
            work={**found.work, **work},
            plan=found.plan,
        )

    def answer(self, search: Search[R], fixed: str = "") -> R:
        """Run `search`. `fixed` names any option whose meaning depends on the threshold."""
        started, size = time.perf_counter(), self.size
        fixed = '`kind="maximal"`' if self.sets.kind == "maximal" else fixed
        if size.top and fixed:
            if size.threshold is None:
                raise TidemineError(f"With {fixed}, `top` needs `min_support` or `min_count` too.")
            size = replace(size, top=None)
        result, min_count, notes = search.run(size)
        if self.size.top:
            result = result.head(self.size.top)
        if not len(result):
            notes = (*notes, self._why_empty(min_count, result))
        if size.top and len(result) == size.top:
            min_count = result[-1]["count"]
        seconds = time.perf_counter() - started
        result.provenance = replace(
            result.provenance, min_count=min_count, notes=notes, seconds=seconds
        )
        return result

    def _why_empty(self, min_count: int, result: Result) -> str:
        if tested := result.provenance.work.get("rules_tested"):
            return (
                f"None of the {counted(tested, 'rule')} at count {min_count:,} passes. "
                "Lower `min_confidence`, relax the other conditions, or lower the threshold."
            )
        total = len(self.source)
        if not total:
            return "There are no baskets" + (" in this slice." if self.source.condition else ".")
        items = find_sets(self.source, 1, SetQuery(max_length=1), MAX_RESULTS)
        best = int(np.max(items.counts, initial=0))
        if best < min_count:
            return (
                f"Nothing reaches count {min_count:,}: the best item is in {best:,} of "
                f"{counted(total, 'basket')}. Lower `min_support` or `min_count`."
            )
        return (
            f"Nothing at count {min_count:,} meets every condition. "
            "Lower `min_support` or `min_count`, or relax the others."
        )
