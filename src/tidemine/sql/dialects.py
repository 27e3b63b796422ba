"""What differs between the engines' SQL, as data. Each engine's module fills in its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tidemine.data.columns import BLANKS


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


TRIMMED = literal(BLANKS.replace("\0", ""))
"""The characters that `Dialect.label` takes off the ends."""


@dataclass(frozen=True)
class Dialect:
    """Templates take their operands by position."""

    name: str
    text: str
    """A value as text that compares byte by byte, whatever its collation."""
    label: str
    """Such text as ``transactions`` reads it: trimmed, composed, and null if empty."""
    scramble: str
    """The first 28 bits of the MD5 of some text, as a whole number."""
    gather: str
    """An aggregate that makes a list of whole numbers."""
    matrix: str
    """An aggregate over rows of whole numbers, which `comma` joins. Rows are numbered by id."""
    cells: str
    """`gather`, in ascending order if the functions need that."""
    bitmap: str
    """A bitmap of {size} bits for each item and block of {rows}(item, block, place)."""
    bitmap_size: int
    costs: Mapping[str, tuple[float, float, float]]
    """For each way to count, nanoseconds for each of the three terms of ``costs.terms``."""
    spread: str = "SELECT {kept}unnest({list}) AS {value} FROM {rows}"
    """A row for each value of a list."""
    comma: str = ", "
    meet: str = "({} & {})"
    ones: str = "bit_count({} & {})"
    """The number of bits that two bitmaps share."""
    divide: str = "({} / {})"
    """The whole part of a quotient."""
    join: str = "JOIN"
    """A join that is made in the order written, where the planner cannot be trusted to find it."""
    number: str = "nullif({}, 'NaN')"
    """A float, or null if it is not a number."""
    timestamp: str = "CAST({} AS TIMESTAMP)"
    date: str = "CAST({} AS DATE)"
    part: str = "extract({part} FROM {0})"
    parts: Mapping[str, str] = field(default_factory=dict)
    """Its own spellings of year, month, day, hour, minute and dow."""
    like: str = "({} LIKE {})"
    globs: bool = False
    """Whether `like` takes a pattern with * and ?."""
    position: str = "strpos({}, {})"
    native: bool = False
    """Whether it is the language of `where`, so that any function means what it should."""
    tuning: Mapping[str, str] = field(default_factory=dict)
    """Settings that hold while working tables are joined."""
    analyzes: bool = False
    indexes: bool = False
    """Whether joins need indexes, for want of hashing."""
    has_procedures: bool = False
    types: Mapping[str, str] = field(default_factory=dict)
