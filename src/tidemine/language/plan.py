"""A plan: calls of the public library, which can be run or printed as Python."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import tidemine
from tidemine.language import spelling
from tidemine.language.syntax import Position
from tidemine.patterns.extending import Extended
from tidemine.patterns.items import check_known
from tidemine.patterns.rules.measures import MEASURES
from tidemine.patterns.taxonomy.taxonomy import Levels
from tidemine.results import files
from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.messages import printable
from tidemine.runtime.passwords import without_passwords

_WIDTH = 100


@dataclass(frozen=True)
class Name:
    """An object that the caller passed."""

    variable: str


@dataclass(frozen=True)
class Call:
    """``tm.function(...)``, or ``on.function(...)``. Equal calls have equal results."""

    variable: str = field(compare=False)
    """What the printed plan calls the result."""
    on: "Value | None"
    function: str
    arguments: tuple[Any, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()
    at: Position | None = field(default=None, compare=False)
    """Where in the statement to lay the blame, if it fails."""

    @property
    def needs(self) -> list["Call"]:
        # Keywords first, as one may read a variable that the making of an argument then reuses.
        given = (self.on, *(value for _, value in self.keywords), *self.arguments)
        values = (value.of if isinstance(value, Attribute) else value for value in given)
        return [value for value in values if isinstance(value, Call)]

    def __str__(self) -> str:
        start = f"{self.variable} = " if self.variable else ""
        start += f"{self.on.variable if self.on else 'tm'}.{self.function}("
        parts = [*map(_python, self.arguments), *(f"{k}={_python(v)}" for k, v in self.keywords)]
        if len(line := f"{start}{', '.join(parts)})") <= _WIDTH:
            return line
        return "\n".join([start, *(f"    {part}," for part in parts), ")"])


Value: TypeAlias = Name | Call


@dataclass(frozen=True)
class Attribute:
    """Such as ``source.roles.item``, of a value that the plan makes before it."""

    of: Value
    path: str


Memory: TypeAlias = Callable[[Call, Callable[[], Any]], Any]
"""Gives the result of a call, from what it remembers or else by making it."""


def _python(value: Any) -> str:
    if isinstance(value, Name | Call):
        return value.variable
    if isinstance(value, Attribute):
        return f"{value.of.variable}.{value.path}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_python, value))}]"
    return printable(repr(without_passwords(value) if isinstance(value, str) else value))


def _blamed(call: Call, problem: str) -> str:
    if call.at is None:
        return problem
    if re.match(rf"There is no column '({'|'.join(MEASURES)})'", problem, re.IGNORECASE):
        problem = f"{problem.partition('.')[0]}. WHERE tests rows; tests on patterns go in HAVING."
    return f"{call.at}: {problem}"


@dataclass(frozen=True, repr=False)
class Plan:
    """What a statement does. Its text is Python that does the same."""

    answer: Value
    write: Call | None = None
    inputs: tuple[str, ...] = ()
    """The files and folders that it reads."""
    labels: tuple[str, ...] = ()
    """Items that no verb will check."""
    catalogue: tuple[Any, ...] = ()
    """What must know them: a source, and any taxonomy and level."""

    @property
    def calls(self) -> list[Call]:
        """Every call, after those that it needs."""

        def walk(call: Call) -> Iterator[Call]:
            for need in call.needs:
                yield from walk(need)
            yield call

        last = self.write or self.answer
        found = walk(last) if isinstance(last, Call) else ()
        return list({(call, call.variable): call for call in found}.values())

    def __repr__(self) -> str:
        return "\n".join(map(str, self.calls)) or self.answer.variable

    def run(self, names: Mapping[str, Any], memory: Memory | None = None) -> Any:
        """Make the calls, and return the answer."""
        made: dict[Call, Any] = {}

        def value_of(value: Any) -> Any:
            if isinstance(value, Name):
                return names[value.variable]
            if isinstance(value, Attribute):
                return operator.attrgetter(value.path)(value_of(value.of))
            if not isinstance(value, Call):
                return list(value) if isinstance(value, tuple) else value
            if value not in made:
                made[value] = memory(value, lambda: make(value)) if memory else make(value)
            return made[value]

        def make(call: Call) -> Any:
            function = getattr(tidemine if call.on is None else value_of(call.on), call.function)
            arguments = [value_of(each) for each in call.arguments]
            keywords = {name: value_of(each) for name, each in call.keywords}
            try:
                return function(*arguments, **keywords)
            except TooManyResults as error:
                raise TooManyResults(spelling.respell(str(error)), error.min_count) from None
            except TidemineError as error:
                raise TidemineError(_blamed(call, spelling.respell(str(error)))) from None

        if self.write and isinstance(target := self.write.arguments[0], str):
            files.format_of(target)
            files.check_target(target, self.inputs)
        if self.labels:
            source, taxonomy, level = map(value_of, self.catalogue)
            seen = Extended(source, Levels(taxonomy, level)) if taxonomy else source
            check_known("HAVING", self.labels, seen.catalogue())
        answer = value_of(self.answer)
        value_of(self.write)
        return answer
