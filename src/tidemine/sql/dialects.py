"""What differs between the engines' SQL, as data. Nothing else asks which engine it is on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tidemine.data.columns import BLANKS


def name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


_BLANKS = literal(BLANKS.replace("\0", ""))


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


DUCKDB = Dialect(
    name="DuckDB",
    text='(CAST({} AS VARCHAR) COLLATE "binary")',
    label=f"nullif(nfc_normalize(trim({{}}, {_BLANKS})), '')",
    scramble="CAST('0x' || substr(md5({}), 1, 7) AS INTEGER)",
    gather="list({})",
    matrix="flatten(list([{}]))",
    cells="list({})",
    bitmap="SELECT item, block, bitstring_agg(place, 0, {size} - 1) AS bits FROM {rows} "
    "GROUP BY item, block",
    bitmap_size=1 << 14,
    divide="({} // {})",
    native=True,
    costs={
        "gather-count 2": (0.0, 16.0, 13.0),
        "gather-prune": (100.0, 6.1, 120.0),
        "horizontal": (140.0, 7.5, 0.0),
        "horizontal 2": (160.0, 20.0, 0.0),
        "kway": (44.0, 3.8, 75.0),
        "kway 2": (0.0, 24.0, 42.0),
        "subquery": (11.0, 250.0, 8.6),
        "udf": (94.0, 0.5, 90.0),
        "udf 2": (0.76, 18.0, 66.0),
        "vertical": (77.0, 0.27, 0.0),
    },
)

POSTGRESQL = Dialect(
    name="PostgreSQL",
    text='(CAST({} AS text) COLLATE "C")',
    label=f"nullif(normalize(btrim({{}}, {_BLANKS}), NFC), '')",
    scramble="CAST(CAST('x' || substr(md5({}), 1, 7) AS bit(28)) AS integer)",
    gather="array_agg({})",
    matrix="array_agg(ARRAY[{}] ORDER BY id)",
    cells="array_agg({0} ORDER BY {0})",
    bitmap="""SELECT item, block, CAST('x' || rpad(string_agg(
    repeat('0', 16 * gap) || lpad(to_hex(bits), 16, '0'), '' ORDER BY word), {size} / 4, '0')
    AS varbit) AS bits
FROM (SELECT *, word - 1 - lag(word, 1, -1) OVER (PARTITION BY item, block ORDER BY word) AS gap
    FROM (SELECT item, block, place / 64 AS word, bit_or(CAST(1 AS bigint) << place % 64) AS bits
        FROM {rows} GROUP BY 1, 2, 3) AS words) AS spaced
GROUP BY item, block""",
    bitmap_size=15_360,  # a row of more than 2 kB would be compressed
    like="({} LIKE {} ESCAPE '')",
    tuning={"join_collapse_limit": "1", "enable_nestloop": "off"},
    analyzes=True,
    has_procedures=True,
    types={"BLOB": "bytea"},
    costs={
        "gather-count 2": (240.0, 110.0, 100.0),
        "gather-prune": (430.0, 500.0, 150.0),
        "horizontal": (510.0, 65.0, 0.0),
        "horizontal 2": (900.0, 26.0, 0.0),
        "kway": (63.0, 330.0, 0.0),
        "kway 2": (430.0, 93.0, 74.0),
        "subquery": (50.0, 100.0, 630.0),
        "udf": (430.0, 390.0, 660.0),
        "udf 2": (900.0, 110.0, 320.0),
        "vertical": (200.0, 0.23, 5.1),
    },
)

SQLITE = Dialect(
    name="SQLite",
    text="(CAST({} AS TEXT) COLLATE BINARY)",
    label=f"nullif(tidemine_compose(trim({{}}, {_BLANKS})), '')",
    scramble="tidemine_scramble({})",
    gather="json_group_array({})",
    matrix="group_concat({})",
    comma=" || ',' || ",
    cells="group_concat({})",
    spread="SELECT {kept}each.value AS {value} FROM {rows}, json_each({list}) AS each",
    bitmap="SELECT item, block, tidemine_bitmap(group_concat(place), {size}) AS bits FROM {rows} "
    "GROUP BY item, block",
    bitmap_size=1 << 18,
    meet="tidemine_meet({}, {})",
    ones="tidemine_ones({}, {})",
    join="CROSS JOIN",
    number="{}",
    timestamp="strftime('%Y-%m-%d %H:%M:%f', {})",
    date="strftime('%Y-%m-%d 00:00:00.000', {})",
    part="CAST(strftime('{part}', {0}) AS INTEGER)",
    parts={"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "dow": "%w"},
    like="({} GLOB {})",
    globs=True,
    position="instr({}, {})",
    indexes=True,
    types={"DATE": "TEXT", "TIMESTAMP": "TEXT", "TIMESTAMPTZ": "TEXT"},
    costs={
        "gather-count 2": (140.0, 0.0, 1.4),
        "gather-prune": (220.0, 120.0, 0.0),
        "horizontal": (1500.0, 54.0, 0.0),
        "horizontal 2": (190.0, 180.0, 0.0),
        "kway": (4.2, 200.0, 380.0),
        "kway 2": (680.0, 200.0, 0.0),
        "subquery": (3.5, 220.0, 630.0),
        "udf": (210.0, 0.0, 220.0),
        "udf 2": (200.0, 0.0, 180.0),
        "vertical": (260.0, 0.21, 0.88),
    },
)
