"""SQLite, in this process. It has no table functions, so lists cross as text and return as JSON."""

import functools
import hashlib
import sqlite3
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import blanked, is_number, truth
from tidemine.data.labels import text_array
from tidemine.runtime.arrays import Int64s, to_numpy
from tidemine.sql.dialects import TRIMMED, Dialect, name
from tidemine.sql.engines.session import Row, Selection, Session, Table, select_list

_SEPARATOR, _NULL = "\x1f", "\x1e"

DIALECT = Dialect(
    name="SQLite",
    text="(CAST({} AS TEXT) COLLATE BINARY)",
    label=f"nullif(tidemine_compose(trim({{}}, {TRIMMED})), '')",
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


class Connection(Session):
    dialect = DIALECT
    errors = (sqlite3.Error,)

    def _connect(self) -> Any:
        assert self.address.path is not None
        # This mode creates nothing. Read-only mode would leave a WAL database's side files behind.
        uri = f"{self.address.path.as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        for function, operands in ((compose, 1), (scramble, 1), (bitmap, 2), (meet, 2), (ones, 2)):
            called = f"tidemine_{function.__name__}"
            connection.create_function(called, operands, function, deterministic=True)
        try:
            connection.execute("PRAGMA cache_size = -262144")
            connection.execute("PRAGMA temp.cache_size = -262144")
            connection.execute("BEGIN IMMEDIATE" if self.writing else "BEGIN")
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def tables(self) -> list[tuple[Table, bool]]:
        found = self.run("SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')")
        return [(Table("main", table, kind == "view"), True) for table, kind in found]

    def columns(self, table: Table) -> dict[str, pa.DataType | None]:
        cursor = self.attend(lambda: self.connection.execute(f"SELECT * FROM {table.sql} LIMIT 0"))
        return {column[0]: None for column in cursor.description}

    def type_of_values(self, table: Table, column: str) -> pa.DataType:
        """Any column may hold any value here. Numbers among text are read as text."""
        kind = f"typeof({name(column)})"
        others = "'null', 'integer'"
        found = pa.int64()
        while rows := self.run(
            f"SELECT {kind} FROM {table.sql} WHERE {kind} NOT IN ({others}) LIMIT 1"
        ):
            if rows[0][0] != "real":
                return pa.string() if rows[0][0] == "text" else pa.binary()
            found, others = pa.float64(), others + ", 'real'"
        return found

    def read(self, columns: Selection, rows: str, condition: str, table: Table | None) -> pa.Table:
        source, kinds = f"FROM {rows} WHERE {condition}", [kind for _, kind in columns.values()]
        if all(kind in (pa.int64(), pa.string()) for kind in kinds):
            read = self.attend(lambda: self._as_text(columns, source))
            if read is not None:
                return read
        casts = {pa.string(): "CAST({} AS TEXT)", pa.binary(): "CAST({} AS BLOB)"}
        typed = {n: (casts.get(k, "{}").format(sql), k) for n, (sql, k) in columns.items()}
        schema = pa.schema(zip(columns, kinds, strict=True))
        pieces = self.stream(f"SELECT {select_list(typed)} {source}")
        return pa.Table.from_batches([_batch(piece, schema) for piece in pieces], schema)

    def _as_text(self, columns: Selection, source: str) -> pa.Table | None:
        """Each column as one string, which is several times quicker than a tuple for each row.

        None if the strings would be too long, or if a value holds a separator.
        """
        joins = (
            f"group_concat(ifnull({c}, '{_NULL}'), '{_SEPARATOR}')" for c, _ in columns.values()
        )
        try:
            count, *texts = self.connection.execute(
                f"SELECT count(*), {', '.join(joins)} {source}"
            ).fetchone()
        except sqlite3.DataError:
            return None
        made = []
        for text, (_, kind) in zip(texts, columns.values(), strict=True):
            values = pc.split_pattern(text_array([text or ""]), _SEPARATOR).values
            if len(values) != max(count, 1):
                return None
            if _NULL in (text or ""):
                values = blanked(values, ~truth(pc.equal(values, text_array([_NULL])[0])))
            made.append(values[:count].cast(kind))
        return pa.Table.from_arrays(made, names=list(columns))

    def insert(self, table: str, rows: pa.Table) -> None:
        def native(column: pa.ChunkedArray) -> list[Any]:
            kind = column.type
            as_is = kind in (pa.bool_(), pa.binary()) or is_number(kind)
            as_is = as_is and not pa.types.is_decimal(kind)
            return (column if as_is else column.cast(pa.string())).to_pylist()

        sql = f"INSERT INTO {table} VALUES ({', '.join('?' * rows.num_columns)})"
        values = zip(*map(native, rows.columns), strict=True)
        self.attend(lambda: self.connection.executemany(sql, values))

    def define_functions(self) -> None:
        from tidemine.sql.functions import FUNCTIONS

        for function in FUNCTIONS:
            called = self.functions + function.__name__
            self.connection.create_function(called, 4, _on_text(function), deterministic=True)


def _batch(rows: list[Row], schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch(list(zip(*rows, strict=True)), schema=schema)


def _numbers(text: str) -> Int64s:
    return to_numpy(pc.split_pattern(text_array([text]), ",").values.cast(pa.int64()), np.int64)


def _on_text(function: Callable[..., Int64s]) -> Callable[..., str]:
    parse = functools.lru_cache(2)(_numbers)  # each batch comes with the same candidates

    def call(*operands: Any) -> str:
        return str(function(*(parse(o) if isinstance(o, str) else o for o in operands)).tolist())

    return call


def compose(text: str | None) -> str | None:
    return text and unicodedata.normalize("NFC", text)


def scramble(text: str | None) -> int | None:
    if text is None:
        return None
    return int(hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:7], 16)


def bitmap(places: str, size: int) -> bytes:
    bits = np.zeros(size, np.bool_)
    bits[_numbers(places)] = True
    return np.packbits(bits).tobytes()


def meet(first: bytes, second: bytes) -> bytes:
    return (np.frombuffer(first, np.uint64) & np.frombuffer(second, np.uint64)).tobytes()


def ones(first: bytes, second: bytes) -> int:
    shared = np.frombuffer(first, np.uint64) & np.frombuffer(second, np.uint64)
    return int(np.add.reduce(np.bitwise_count(shared), dtype=np.int64))
