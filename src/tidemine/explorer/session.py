"""The one source that an explorer was started on, and the statements that may run on it."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, Self

import pyarrow as pa

from tidemine.data.source import Source
from tidemine.explorer.categories import Categories
from tidemine.explorer.held import Held
from tidemine.explorer.outline import Outline
from tidemine.language import Plan, compile_statement, parse
from tidemine.language.plan import Call, Name
from tidemine.language.syntax import Origin, Place, Statement
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.passwords import without_passwords
from tidemine.warehouse import Slice, Warehouse

MAX_RESULTS = 3_000_000
"""A larger answer is refused, with a threshold that fits."""

_REMEMBERED = 32
_OWN = Origin(Place("source", is_name=True))
_ALLOWED = {
    *("itemsets", "rules", "sequences", "compare", "pinned", "where", "unexplained"),
    *("highlights", "with_measures", "sort", "head"),
}
"""The only calls that a page can cause. None opens or writes anything."""


def _pinned(source: Source) -> Source:
    """What to keep between questions. A database is read once, so that no lock is held on it."""
    if isinstance(source, Slice):
        return Held(source.pinned())
    return source.load() if source.loadable else source


class Session:
    def __init__(self, source: Source, origin: str, categories: Categories | None = None) -> None:
        self.categories = categories
        self.origin = without_passwords(origin)
        self.warehouse = source if isinstance(source, Warehouse) else None
        self.source = _pinned(source)
        self._origin = parse(f"MINE RULES FROM {self.origin}")[0].origin
        if categories is not None:
            categories.check(self.source)
        place = self._origin.place.text
        self.name = self._origin.options.get("table") or PurePath(place).name or place
        self._version = self._fingerprint()
        self._memory: OrderedDict[Hashable, Any] = OrderedDict()

    def current(self) -> Self:
        """Catch up with whatever has been appended to a warehouse, or deleted from it."""
        if self.warehouse is not None and (version := self._fingerprint()) != self._version:
            self._version, self.source = version, _pinned(self.warehouse)
            self._memory.clear()
            vars(self).pop("outline", None)
        return self

    def _fingerprint(self) -> object:
        return None if self.warehouse is None else self.warehouse.appends()

    @cached_property
    def outline(self) -> Outline:
        return Outline.of(self.source)

    def labels(self, categories: Categories | None) -> pa.Array:
        """The items, or what some of the taxonomy's levels make of them, as text and in order."""
        if categories is None:
            return self.outline.items
        return self.remembered(str(categories), lambda: categories.labels(self.source).sort())

    def plan(self, text: str) -> tuple[Statement, Plan]:
        """The plan of one statement, if it reads this source and does nothing else."""
        statement, *others = parse(text)
        if others:
            raise TidemineError("The explorer runs one statement at a time.")
        asked = statement.taxonomy
        taxonomy = self.categories.own(asked) if self.categories and asked else None
        if statement.into or (asked and not taxonomy) or statement.other or statement.stored:
            raise TidemineError(
                "The explorer reads its own source and writes nothing, so it runs no INTO, SELECT "
                "or second source, and no TAXONOMY but the one that it was started with. Use "
                "tidemine query for those."
            )
        if statement.origin not in (_OWN, self._origin):
            raise TidemineError(f"The explorer reads only its own source: FROM {self.origin}")
        if forbidden := statement.using.keys() & {"max_results", "method"}:
            raise TidemineError(f"The explorer sets {min(forbidden)} itself; leave it out.")
        using = {**statement.using, "max_results": MAX_RESULTS}
        own = replace(statement, origin=_OWN, taxonomy=taxonomy, using=using)
        plan = compile_statement(own, self._names)
        if any(call.function not in _ALLOWED for call in plan.calls):
            raise TidemineError("The explorer does not run this statement. Use tidemine query.")
        return statement, plan

    def run(self, plan: Plan) -> Any:
        return plan.run(self._names, self.remembered)

    def narrowed(self, condition: str) -> Source:
        """A slice, shared with the statements that have this WHERE."""
        if not condition:
            return self.source
        return self.run(Plan(Call("", Name("source"), "where", (condition,))))

    def remembered(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """So that sorting, paging and drawing do not mine again, nor a slider slice again."""
        if key not in self._memory:
            self._memory[key] = make()
        self._memory.move_to_end(key)
        for need in getattr(key, "needs", ()):  # what it came from is as fresh as it is
            if need in self._memory:
                self.remembered(need, make)
        value = self._memory[key]
        while len(self._memory) > _REMEMBERED:
            self._memory.popitem(last=False)
        return value

    @property
    def _names(self) -> dict[str, Any]:
        return {"source": self.source, "taxonomy": self.categories and self.categories.taxonomy}
