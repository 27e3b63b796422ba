"""From a statement to the calls that answer it. Nothing is read here, and nothing is mined."""

import inspect
import os
import re
from collections.abc import Mapping
from typing import Any

import tidemine
from tidemine.data.source import Sink, Source
from tidemine.language.having import Having
from tidemine.language.plan import Attribute, Call, Name, Plan, Value
from tidemine.language.syntax import Into, Origin, Place, Sql, Statement
from tidemine.patterns.rules.measures import MEASURES, STANDARD
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.places import is_many_files, is_warehouse

_NOT_FOR_USING = {"source", "a", "b", "model", "target", "features", "customer", "taxonomy", "cuts"}
_OF_SEQUENCE_RULES = ("min_confidence", "min_lift")


def compile_statement(statement: Statement, names: Mapping[str, Any]) -> Plan:
    """The plan of a statement, in which a bare name stands for one of `names`."""
    return _Compiler(statement, names).plan()


def is_url(text: str) -> bool:
    return re.match(r"[\w+]+://", text) is not None


def _call(variable: str, on: Value | None, function: str, /, *given: Any, **keywords: Any) -> Call:
    return Call(variable, on, function, given, tuple(keywords.items()))


def _narrowed(variable: str, source: Value, condition: Sql | None) -> Value:
    if condition is None:
        return source
    return Call(variable, source, "where", (condition.text,), at=condition.at)


class _Compiler:
    def __init__(self, statement: Statement, names: Mapping[str, Any]) -> None:
        self.statement, self.names = statement, names
        self.inputs: list[str] = []
        self.source: Value | None = None
        self.tree: dict[str, Any] = {}
        self.having = Having(statement.kind)
        if statement.having is not None:
            self.having.add(statement.having, searching=not statement.stored)
        self.ordering = [column for column, _ in statement.order]
        early = self.ordering if statement.highlights is None else []
        self.measures = self._further([*self.having.measures, *early])

    def _further(self, columns: list[str]) -> tuple[str, ...]:
        """Those of some columns that rules have only on request."""
        extra = [name for name in columns if name in MEASURES and name not in STANDARD]
        return tuple(dict.fromkeys(extra)) if self.statement.kind == "rules" else ()

    def plan(self) -> Plan:
        statement, having = self.statement, self.having
        found = self._selected() if statement.stored else self._mined()
        if having.filters:
            found = _call("found", found, "where", " AND ".join(having.filters))
        if statement.highlights is not None:
            self._need("HIGHLIGHTS", "rules")
            found = _call("found", found, "highlights", statement.highlights)
            if late := self._further(self.ordering):
                found = _call("found", found, "with_measures", late)
        for column, falls in reversed(statement.order):  # ties keep their order
            found = _call("found", found, "sort", column, descending=falls)
        if statement.limit is not None:
            found = _call("found", found, "head", statement.limit)
        write = self._written(found, statement.into) if statement.into else None
        labels = dict.fromkeys(
            having.filtered_labels if self.source and not statement.other else ()
        )
        catalogue = self.source, self.tree.get("taxonomy"), self.tree.get("level")
        return Plan(found, write, tuple(self.inputs), tuple(labels), catalogue)

    def _need(self, clause: str, *kinds: str) -> None:
        if self.statement.kind not in kinds:
            raise TidemineError(f"{clause} goes only with {' or '.join(kinds).upper()}.")

    def _selected(self) -> Value:
        kind, place = self.statement.kind, self._given(self.statement.origin.place)
        if isinstance(place, str):
            found: Value = _call("found", None, "read", place, kind=kind)
        elif isinstance(given := self.names[place.variable], Result) and given.kind == kind:
            found = place
        else:
            raise TidemineError(
                f"{place.variable} is not a result that holds {kind.replace('_', ' ')}. "
                "To find some in data, use MINE."
            )
        return _call("found", found, "with_measures", self.measures) if self.measures else found

    def _mined(self) -> Value:
        statement = self.statement
        kind = statement.kind
        verb = {"changes": "compare", "sequence_rules": "sequences"}.get(kind, kind)
        options = self._options(verb)
        self.source = self._opened("source", statement.origin)
        if statement.taxonomy is not None:
            self.tree = self._taxonomy(statement.taxonomy)
            options |= self.tree
        if statement.other or statement.compare:
            self._need("AGAINST", "changes")
        if kind == "changes":
            found = _call("found", None, verb, *self._sides(self.source), **options)
            return _call("found", found, "unexplained") if statement.adjective else found
        source = _narrowed("source", self.source, statement.where)
        if kind != "sequence_rules":
            return _call("found", None, verb, source, **options)
        least = {name: options.pop(name) for name in _OF_SEQUENCE_RULES if name in options}
        return _call("found", _call("found", None, verb, source, **options), "rules", **least)

    def _options(self, verb: str) -> dict[str, Any]:
        statement, options = self.statement, dict(self.having.options)
        if statement.adjective in ("closed", "maximal"):
            options["kind"] = statement.adjective
        known = inspect.signature(getattr(tidemine, verb)).parameters.keys() - _NOT_FOR_USING
        for name, value in statement.using.items():
            if name not in known:
                hint = suggest(name, known) or f" It takes {', '.join(sorted(known))}."
                raise TidemineError(f"USING has no option {name!r} here.{hint}")
            if name in options:
                raise TidemineError(f"USING sets {name}, and so does another clause. Drop one.")
            options[name] = value
        if self.measures or "measures" in options:
            asked = options.get("measures", ())
            asked = map(str, asked if isinstance(asked, tuple) else [asked])
            options["measures"] = tuple(dict.fromkeys((*asked, *self.measures)))
        return options

    def _sides(self, source: Value) -> tuple[Value, Value]:
        statement, other = self.statement, self.statement.other
        if other is None and statement.compare is None:
            raise TidemineError(
                "CHANGES need two sides: FROM one source AGAINST another, or COMPARE one "
                "condition AGAINST another."
            )
        if other is None:
            a = b = _narrowed("source", _call("source", source, "pinned"), statement.where)
        else:
            if not other.options and not self._knows_its_columns(other.place):
                other = Origin(other.place, statement.origin.options)
            a = _narrowed("source", source, statement.where)
            b = _narrowed("other", self._opened("other", other), statement.where)
        first, second = statement.compare or (None, None)
        return _narrowed("side_a", a, first), _narrowed("side_b", b, second)

    def _given(self, place: Place) -> str | Name:
        """A path or a URL, or a name that is known to stand for something."""
        if not place.is_name:
            if not is_url(place.text):
                self.inputs.append(os.path.expanduser(place.text))  # noqa: PTH111
            return place.text
        if place.text not in self.names:
            raise TidemineError(
                f"Nothing is called {place.text}.{suggest(place.text, self.names)} "
                "The name of a file goes in 'single quotes'."
            )
        self.inputs += getattr(self.names[place.text], "inputs", ()) if self._is(place) else ()
        return Name(place.text)

    def _is(self, place: Place, kind: type = Source) -> bool:
        return place.is_name and isinstance(self.names.get(place.text), kind)

    def _knows_its_columns(self, place: Place) -> bool:
        return self._is(place) or (not place.is_name and is_warehouse(place.text))

    def _opened(self, variable: str, origin: Origin) -> Value:
        given, options = self._given(origin.place), dict(origin.options)
        if self._knows_its_columns(origin.place):
            if options:
                raise TidemineError(
                    f"{origin.place.text} knows its own columns; leave out "
                    f"{next(iter(options)).upper().replace('_', ' ')}."
                )
            return given if isinstance(given, Name) else _call(variable, None, "Warehouse", given)
        table = options.pop("table", None)
        if isinstance(given, str) and is_url(given):
            if table is None:
                raise TidemineError("Name the database's TABLE after its URL.")
            return _checked(_call(variable, None, "database", given, table, **options))
        if table is not None:
            raise TidemineError("TABLE goes with a database URL, such as 'sqlite:///shop.db'.")
        if isinstance(given, str) and is_many_files(given):
            return _checked(_call(variable, None, "partitions", given, **options))
        return _checked(_call(variable, None, "transactions", given, **options))

    def _taxonomy(self, origin: Origin) -> dict[str, Any]:
        tree, shape = self._given(origin.place), dict(origin.options)
        options: dict[str, Any] = {
            name: shape.pop(name) for name in ("level", "across") if name in shape
        }
        if "across" in options:
            self._need("ACROSS", "rules")
        if self._is(origin.place, tidemine.Taxonomy):
            if shape:
                raise TidemineError(f"{origin.place.text} is a taxonomy; give only AT or ACROSS.")
            return {"taxonomy": tree, **options}
        item, ignore_case = self._items()
        if item and not shape.keys() & {"item", "child", "parent"}:
            shape = {"item": item, **shape}
        shape |= {"ignore_case": ignore_case} if ignore_case else {}
        return {"taxonomy": _call("taxonomy", None, "Taxonomy", tree, **shape), **options}

    def _items(self) -> tuple[Any, Any]:
        """The source's column of items, and whether it ignores their case."""
        origin = self.statement.origin
        if not self._knows_its_columns(origin.place):
            return origin.options.get("item"), origin.options.get("ignore_case")
        if isinstance(source := self.source, Call):
            return Attribute(source, "roles.item"), Attribute(source, "settings.ignore_case")
        given = self.names[origin.place.text]
        roles, settings = (getattr(given, name, None) for name in ("roles", "settings"))
        return getattr(roles, "item", None), getattr(settings, "ignore_case", None)

    def _written(self, found: Value, into: Into) -> Call:
        if into.table is None:
            assert into.place is not None
            if into.place.is_name or is_url(into.place.text):
                raise TidemineError("INTO takes a file's name in 'single quotes', or a TABLE.")
            return _call("", found, "write", into.place.text)
        place = into.place or self.statement.origin.place
        given = self._given(place)
        if isinstance(given, str) and is_url(given):
            sink: Value = _call("database", None, "database", given)
        elif isinstance(given, Name) and self._is(place, Sink):
            sink = given
        else:
            raise TidemineError("INTO TABLE needs a database: mine one, or add IN and its URL.")
        return _call("", found, "write", sink, table=into.table, replace=into.replace)


def _checked(call: Call) -> Call:
    """Refuse the reading options that a kind of source does not take."""
    known = inspect.signature(getattr(tidemine, call.function)).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for name, _ in call.keywords:
            if name not in known:
                raise TidemineError(f"{name.upper().replace('_', ' ')} is not for this source.")
    return call
