"""HAVING, divided between the options of a verb and a filter on its answer.

A test goes to the verb, where it narrows the search, if it is joined to the others by AND and an
option means exactly the same. What is left becomes one SQL expression over the result's columns.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from tidemine.language import spelling
from tidemine.language.syntax import Comparison, Logic, Members, Position, Size, Test
from tidemine.patterns.rules.measures import MEASURES
from tidemine.runtime.errors import TidemineError, suggest

_COUNTED = ("count", "support")
_SIDE_COUNTS = ("antecedent_count", "consequent_count")

COLUMNS = {
    "itemsets": _COUNTED,
    "rules": MEASURES,
    "sequences": _COUNTED,
    "sequence_rules": (*_COUNTED, "confidence", "lift", *_SIDE_COUNTS),
    "changes": (*_COUNTED, "count_a", "count_b", "support_a", "support_b", "ratio", "q_value"),
}
"""The numbers that each kind of result can be tested on."""

_LOWER_BOUNDS = {
    "itemsets": _COUNTED,
    "rules": (*_COUNTED, "confidence", "improvement", "customers"),
    "sequences": _COUNTED,
    "sequence_rules": (*_COUNTED, "confidence", "lift"),
    "changes": _COUNTED,
}
_UPPER_BOUNDS = {("rules", "adjusted_p"): "max_p", ("changes", "q_value"): "fdr"}
_ITEM_OPTIONS = {("items", "contains"): "include", ("items", "excludes"): "exclude"}
_SIDE_OPTIONS = {
    (side, relation): side + suffix
    for side in ("antecedent", "consequent")
    for relation, suffix in (("in", ""), ("contains", "_contains"))
}


@dataclass
class Having:
    """What the tests on one kind of result come to."""

    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    filters: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    """The columns that the tests name."""
    filtered_labels: list[str] = field(default_factory=list)
    """The items that `filters` name."""

    def add(self, test: Test, searching: bool) -> None:
        """Take in a test. Only if `searching` may any of it become options."""
        # The strongest bounds first, since each option takes only one.
        for each in sorted(_conjuncts(test), key=_strength):
            self._check(each)
            if not (searching and self._as_options(each)):
                self.filters.append(self._sql(each))

    def _check(self, test: Test) -> None:
        if isinstance(test, Logic):
            for each in test.tests:
                self._check(each)
        elif isinstance(test, Comparison):
            known = COLUMNS[self.kind]
            if test.column not in known:
                hint = suggest(test.column, known) or " Conditions on rows go in WHERE."
                raise self._refusal(test.at, f"measure {test.column!r}; expected one of "
                                    f"{', '.join(known)}.{hint}")  # fmt: skip
            if test.column in ("support", "confidence") and test.value > 1:
                raise TidemineError(
                    f"{test.at}: {test.column} is a share; expected one such as 0.05 or 5%."
                )
            self.measures.append(test.column)
        elif test.side != "items" and not self.kind.endswith("rules"):
            raise self._refusal(test.at, f"{test.side}; expected items.")

    def _refusal(self, at: Position, lack: str) -> TidemineError:
        return TidemineError(f"{at}: {self.kind.replace('e_', 'tial ')} have no {lack}")

    def _as_options(self, test: Test) -> bool:
        """Narrow the search by a test, and say whether that leaves nothing to filter."""
        if isinstance(test, Comparison):
            return self._bound(test)
        if isinstance(test, Size):
            return self._length(test)
        if isinstance(test, Logic):
            negated = test.tests[0] if test.operator == "NOT" else None
            if not isinstance(negated, Members) or len(negated.labels) > 1:
                return False
            opposite = "excludes" if negated.relation == "contains" else ""
            test = Members(negated.side, opposite, negated.labels, negated.at)
        return self._items(test)

    def _bound(self, test: Comparison) -> bool:
        column, operator, value = test.column, test.operator, test.value
        if operator in ("<", "<=") and (option := _UPPER_BOUNDS.get((self.kind, column))):
            return 0 < value <= 1 and self._set(option, float(value)) and operator == "<="
        if operator not in (">", ">=", "=") or column not in _LOWER_BOUNDS[self.kind]:
            return False
        if column in _COUNTED and self.options.keys() & {"min_support", "min_count"}:
            return False
        if column in ("count", "customers"):
            least = math.floor(value) + 1 if operator == ">" else math.ceil(value)
            return self._set(f"min_{column}", max(1, least)) and operator != "="
        if column == "support" and value <= 0:
            return self._set("min_count", 1) and operator != "="
        if column == "improvement" and value == 0:  # the option is strict at 0
            return operator == ">" and self._set("min_improvement", 0)
        return value >= 0 and self._set(f"min_{column}", _exactly(value)) and operator == ">="

    def _length(self, test: Size) -> bool:
        operator = test.operator
        most = test.value - (operator == "<") if operator in ("<", "<=", "=") else None
        least = test.value + (operator == ">") if operator in (">", ">=", "=") else None
        if (self.kind, test.side) == ("rules", "consequent") and most:
            return self._set("max_consequent", most) and (least or 1) == 1
        if test.side != "items" or most is least is None:
            return False
        shortest = 2 if self.kind.endswith("rules") else 1
        below = most is None or (most >= shortest and self._set("max_length", most))
        if least is None or least <= shortest:
            return below
        return self.kind != "changes" and self._set("min_length", least) and below

    def _items(self, test: Members) -> bool:
        known = _ITEM_OPTIONS | (_SIDE_OPTIONS if self.kind == "rules" else {})
        if self.kind == "changes":
            return False
        if (self.kind, test.relation) == ("rules", "is") and (test.side, "in") in known:
            parts = [Members(test.side, each, test.labels, test.at) for each in ("contains", "in")]
            return all([self._items(part) for part in parts])  # noqa: C419
        if (option := known.get((test.side, test.relation))) is None:
            return False
        if test.relation == "in":
            return self._set(option, test.labels)
        self.options[option] = tuple(dict.fromkeys((*self.options.get(option, ()), *test.labels)))
        return True

    def _set(self, option: str, value: Any) -> bool:
        return bool(self.options.setdefault(option, value) == value)

    def _sql(self, test: Test) -> str:
        if isinstance(test, Logic):
            parts = [self._sql(each) for each in test.tests]
            joined = f" {test.operator} ".join(parts)
            return f"NOT ({joined})" if test.operator == "NOT" else f"({joined})"
        if isinstance(test, Comparison):
            column = test.column
            if self.kind == "changes" and column in _COUNTED:
                column = f"greatest({column}_a, {column}_b)"
            return f"{column} {test.operator} {test.value}"
        items = self._list(test.side)
        if isinstance(test, Size):
            return f"len({items}) {test.operator} {test.value}"
        self.filtered_labels += test.labels
        items, labels = f"{items}::VARCHAR[]", f"[{', '.join(map(spelling.text, test.labels))}]"
        contains, within = f"list_has_all({items}, {labels})", f"list_has_all({labels}, {items})"
        return {
            "contains": contains,
            "in": within,
            "is": f"({contains} AND {within})",
            "excludes": f"NOT list_has_any({items}, {labels})",
        }[test.relation]

    def _list(self, side: str) -> str:
        """SQL for the items of one side, or of the whole pattern."""
        if side == "items" and self.kind.endswith("rules"):
            side = "list_concat(antecedent, consequent)"
        elif self.kind == "sequences":
            side = "sequence"
        return f"flatten({side})" if self.kind.startswith("sequence") else side


def _conjuncts(test: Test) -> Iterator[Test]:
    if isinstance(test, Logic) and test.operator == "AND":
        for each in test.tests:
            yield from _conjuncts(each)
    else:
        yield test


def _strength(test: Test) -> tuple[int, Decimal]:
    if not isinstance(test, Comparison):
        return len(MEASURES), Decimal(0)
    rank = (*_COUNTED[::-1], test.column).index(test.column)
    return rank, test.value if "<" in test.operator else -test.value


def _exactly(value: Decimal) -> float | str:
    """A float if its text spells the same number, which is how the verbs read it."""
    return float(value) if Decimal(str(float(value))) == value else str(value)
