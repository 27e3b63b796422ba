"""What the verbs on baskets share: opening the source, finding the threshold, and the record."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from tidemine.data.columns import is_number
from tidemine.data.loading import transactions
from tidemine.data.readers.table import fold
from tidemine.data.source import Counted, Source
from tidemine.data.transactions import Transactions
from tidemine.patterns.extending import Extended, named
from tidemine.patterns.finding import SetQuery, find_sets
from tidemine.patterns.items import Items, Names, check_known, names_of
from tidemine.patterns.ranges import RangeQuery, Ranges, record_columns
from tidemine.patterns.remote import ExtendedRemote, RemoteSource
from tidemine.patterns.rules.deriving import none_passes
from tidemine.patterns.taxonomy.taxonomy import Levels, Taxonomy
from tidemine.patterns.thresholds import Search, Size
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_RESULTS
from tidemine.runtime.messages import counted
from tidemine.runtime.places import is_warehouse

R = TypeVar("R", bound=Result)

RECORD_LENGTH = 3
"""The `max_length` on a table with ranges, where the caller has set no bound at all."""


def or_warehouse(data: Any) -> Any:
    """The warehouse, if `data` is the path of one."""
    if isinstance(data, str | os.PathLike) and is_warehouse(os.fspath(data)):
        from tidemine.warehouse import Warehouse

        return Warehouse(data)
    return data


@contextlib.contextmanager
def opened(data: Any, fetching: bool = False) -> Iterator[Source]:
    """One version of `data` as a source. With `fetching`, the baskets are wanted in this process,
    even from a cluster."""
    data = or_warehouse(data)
    if isinstance(data, Result):
        remedy = "Call their `rules` method" if data.kind == "itemsets" else "Pass the source"
        raise TidemineError(f"These are {data.kind}, not baskets. {remedy} instead.")
    source = (data if isinstance(data, Source) else transactions(data)).pinned()
    if fetching and isinstance(source, RemoteSource):
        source = source.fetching()
    try:
        yield source
    finally:
        source.release()


def extended(
    source: Source,
    size: Size,
    max_length: int | None,
    taxonomy: Taxonomy | None,
    level: Items,
    ranges: RangeQuery,
    method: str,
) -> Source:
    """The source with the categories of its items, or the ranges of its numbers, if it has any."""
    levels = levels_of(source, taxonomy, level)
    inputs: Names = ()
    if getattr(source, "layout", None) == "records" and _has_numbers(source, ranges):
        inputs, source = source.inputs, source.load()
    if isinstance(source, Transactions) and record_columns(source):
        least = size.threshold.of(len(source)) if size.threshold else None
        cut = Ranges(source, ranges, least, max_length)
        cut.inputs = inputs
        if levels is None:
            return Extended(source, cut)
        if cut.intervals:
            raise TidemineError(
                "Ranges and a `taxonomy` do not mix. Name the columns of numbers in `categorical`."
            )
    elif ranges.given and getattr(source, "layout", None) != "records":
        raise TidemineError(f'`{ranges.given[0]}` needs a table read with `layout="records"`.')
    if levels is None:
        return source
    if isinstance(source, RemoteSource) and (method != "auto" or not source.loadable):
        return ExtendedRemote(source, levels)
    return Extended(source, levels)


def levels_of(source: Source, taxonomy: Taxonomy | None, level: Items) -> Levels | None:
    """The chosen levels of any taxonomy, checked against the source's items."""
    if taxonomy is None:
        if level is not None:
            raise TidemineError("`level` needs a `taxonomy`.")
        return None
    levels = Levels(taxonomy, level)
    levels.check(source)
    return levels


def one_level(source: Source, taxonomy: Taxonomy | None, level: Items, task: str) -> Levels | None:
    """As `levels_of`, for a `task` that puts each item's category in the item's place."""
    levels = levels_of(source, taxonomy, level)
    if levels is not None and not levels.single:
        raise TidemineError(f"To {task}, choose one `level` of {', '.join(levels.tree.levels)}.")
    return levels


def why_nothing(min_count: int, best: int, total: int, unit: str) -> str:
    """The note on an empty answer, where `best` is the count of the commonest item."""
    if best < min_count:
        held = "is in" if unit == "basket" else "is bought by"
        return (
            f"Nothing reaches count {min_count:,}: the best item {held} {best:,} of "
            f"{counted(total, unit)}. Lower `min_support` or `min_count`."
        )
    return (
        f"Nothing at count {min_count:,} meets every condition. "
        "Lower `min_support` or `min_count`, or relax the others."
    )


def _has_numbers(records: Any, ranges: RangeQuery) -> bool:
    """Whether partitioned records have anything to cut into ranges, which needs them in memory."""
    if set(ranges.given) - {"categorical"}:
        return True
    if ranges.categorical is True:
        return False
    codes = {fold(name) for name in (*names_of(ranges.categorical or None), *records.roles.columns)}
    fields = [field for field in records.rows().schema if fold(field.name) not in codes]
    return any(is_number(field.type) or pa.types.is_temporal(field.type) for field in fields)


@dataclass(frozen=True)
class Question:
    """A question about the itemsets of a source."""

    source: Source
    size: Size
    sets: SetQuery
    notes: Names = ()

    @classmethod
    def of(
        cls, source: Source, size: Size, sets: SetQuery, include: Items, exclude: Items
    ) -> "Question":
        """With the constraints on items put in the source's terms."""
        extension = source.extension if isinstance(source, Extended) else None
        sets = replace(
            sets,
            include=named(source, "include", include, each=True) or (),
            exclude=named(source, "exclude", exclude) or (),
            apart=extension.apart if extension else None,
        )
        unbounded = not (size.threshold or size.top or sets.max_length) and sets.kind == "all"
        if not (unbounded and isinstance(extension, Ranges) and extension.intervals):
            return cls(source, size, sets)
        # Else long patterns of the commonest values would fill the answer before any range did.
        sets = sets.capped(max(RECORD_LENGTH, len(sets.include) + 1))
        return cls(
            source, size, sets, (f"No bound was given, so `max_length` is {sets.max_length}.",)
        )

    def __post_init__(self) -> None:
        self.source.expect(self.sets.method)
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
            inputs=self.source.inputs,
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
            chosen = notes if len(self.source) else ()
            notes = (*chosen, self._why_empty(min_count, result))
        if size.top and len(result) == size.top:
            min_count = result[-1]["count"]
        options, notes = dict(result.provenance.options), (*notes, *self.notes)
        if isinstance(self.source, Extended):
            more, remarks = self.source.extension.describe(min_count)
            options, notes = options | dict(more), (*remarks, *notes)
        seconds = time.perf_counter() - started
        result.provenance = replace(
            result.provenance, min_count=min_count, options=options, notes=notes, seconds=seconds
        )
        return result

    def _why_empty(self, min_count: int, result: Result) -> str:
        if tested := result.provenance.work.get("rules_tested"):
            return none_passes(tested, min_count)
        total = len(self.source)
        if not total:
            return "There are no baskets" + (" in this slice." if self.source.condition else ".")
        items = find_sets(self.source, 1, SetQuery(max_length=1), MAX_RESULTS)
        return why_nothing(min_count, int(np.max(items.counts, initial=0)), total, "basket")
