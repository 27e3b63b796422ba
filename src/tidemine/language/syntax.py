"""A statement as plain values, once it has been parsed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias


class Position(NamedTuple):
    line: int
    column: int

    def __str__(self) -> str:
        return f"Line {self.line}, column {self.column}"


@dataclass(frozen=True)
class Place:
    """A path or a URL; or, if it stood without quotes, the name of a Python object."""

    text: str
    is_name: bool = False


@dataclass(frozen=True)
class Origin:
    """A place, and the keywords that say how to read it."""

    place: Place
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sql:
    """A condition on rows."""

    text: str
    at: Position


@dataclass(frozen=True)
class Comparison:
    """``lift > 2``."""

    column: str
    operator: str
    value: Decimal
    at: Position


@dataclass(frozen=True)
class Size:
    """``SIZE(consequent) = 1``."""

    side: str
    operator: str
    value: int
    at: Position


@dataclass(frozen=True)
class Members:
    """``antecedent CONTAINS ('gin', 'lime')``."""

    side: str
    relation: str
    labels: tuple[str, ...]
    at: Position


@dataclass(frozen=True)
class Logic:
    """AND or OR of several tests, or NOT of one."""

    operator: str
    tests: tuple["Test", ...]


Test: TypeAlias = Comparison | Size | Members | Logic


@dataclass(frozen=True)
class Into:
    """A file; or a `table`, in the database at `place` or else in the one that was mined."""

    place: Place | None
    table: str | None = None
    replace: bool = False


@dataclass(frozen=True)
class Statement:
    kind: str
    """That of the result, such as ``"rules"``."""
    origin: Origin
    stored: bool = False
    """Whether it selects from stored results, rather than mining."""
    adjective: str | None = None
    """``"closed"``, ``"maximal"`` or ``"unexplained"``."""
    other: Origin | None = None
    where: Sql | None = None
    compare: tuple[Sql, Sql] | None = None
    taxonomy: Origin | None = None
    having: Test | None = None
    using: Mapping[str, Any] = field(default_factory=dict)
    highlights: int | None = None
    order: tuple[tuple[str, bool], ...] = ()
    """Each column, and whether it falls."""
    limit: int | None = None
    into: Into | None = None
    explain: bool = False
