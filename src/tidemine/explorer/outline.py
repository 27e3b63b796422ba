"""What the page can offer of a source: its dates, its items and the columns worth filtering on."""

import datetime
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import is_text, plain
from tidemine.data.labels import as_text
from tidemine.data.rows import Roles
from tidemine.data.source import Source
from tidemine.runtime.errors import TidemineError

MOST_VALUES = 1_000
"""A column with more distinct values gets no list to choose from."""


@dataclass(frozen=True)
class Facet:
    values: list[str]
    is_number: bool


@dataclass(frozen=True)
class Outline:
    roles: Roles
    columns: tuple[str, ...]
    items: pa.Array
    """Every label as text, in order."""
    dates: tuple[datetime.date, datetime.date] | None
    facets: dict[str, Facet]

    @classmethod
    def of(cls, source: Source) -> Self:
        if not source.loadable:  # its columns can be filtered on, but not looked through
            known = getattr(source, "roles", Roles())
            known = replace(known, item=known.item or "item")
            return cls(known, (), _in_order(as_text(source.catalogue())), None, {})
        # A source that can describe itself is not loaded.
        rows: Any = source if hasattr(source, "distinct") else _Loaded(source)
        roles: Roles = rows.roles
        if roles.item is None:
            return cls(roles, tuple(rows.columns), pa.nulls(0, pa.string()), None, {})
        unsuited = {roles.item, roles.time, roles.quantity, *roles.basket[-1:]}
        facets = {}
        for name in (name for name in rows.columns if name not in unsuited):
            try:
                values = rows.distinct(name, MOST_VALUES)
            except TidemineError:  # a column of lists, or one that cannot be typed unasked
                continue
            if values is not None and len(values) > 1 and _is_nominal(values.type):
                facets[name] = Facet(as_text(values).to_pylist(), pa.types.is_integer(values.type))
        first, last = rows.time_range()
        dates = (_day(first), _day(last)) if isinstance(first, datetime.date) else None
        items = _in_order(as_text(source.catalogue()))
        return cls(roles, tuple(rows.columns), items, dates, facets)


class _Loaded:
    """Baskets in memory, described as a warehouse describes itself."""

    def __init__(self, source: Source) -> None:
        self._loaded = source.load()
        self.roles, self.columns = self._loaded.roles, self._loaded.columns

    def distinct(self, column: str, limit: int) -> pa.Array | None:
        values = plain(self._loaded.column(column))
        if not _is_nominal(values.type) or len(pc.unique(values[: 20 * limit])) > limit + 1:
            return None
        found = pc.unique(values).drop_null()
        return _in_order(found) if len(found) <= limit else None

    def time_range(self) -> tuple[Any, Any]:
        if self.roles.time is None:
            return None, None
        ends = pc.min_max(self._loaded.column(self.roles.time))
        return ends[0].as_py(), ends[1].as_py()


def _in_order(values: pa.Array) -> pa.Array:
    return values.take(pc.array_sort_indices(values))


def _is_nominal(kind: pa.DataType) -> bool:
    return is_text(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _day(moment: datetime.date) -> datetime.date:
    return datetime.date(moment.year, moment.month, moment.day)
