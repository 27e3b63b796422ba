"""PostgreSQL, through psycopg.

Rows are slow to send one by one, so the server packs each column into one binary value. A large
table is cut into ranges of pages, which several connections read from the same snapshot.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from importlib import resources
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data.columns import blanked, pick, truth
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import thread_count
from tidemine.sql.dialects import TRIMMED, Dialect, literal, name
from tidemine.sql.engines.session import FETCH, Row, Selection, Session, Table, select_list

try:
    import psycopg
except ImportError:
    raise TidemineError('PostgreSQL needs psycopg: pip install "tidemine[postgres]"') from None

PAGES = 4096
"""The most pages of 8 kB that one query packs."""

_FEWEST_PAGES = 1024
"""What repays a further connection."""

_CONNECTIONS = 4
_PACKED_ROWS = 1 << 18
_DAYS_TO_2000 = 10_957
_NUMERIC = pa.decimal256(76, 38)
"""Stands for a numeric of no declared scale, until its values are seen."""

_TYPES = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
_SENDERS = {
    pa.bool_(): ("boolsend", "?"),
    pa.int16(): ("int2send", ">i2"),
    pa.int32(): ("int4send", ">i4"),
    pa.int64(): ("int8send", ">i8"),
    pa.float32(): ("float4send", ">f4"),
    pa.float64(): ("float8send", ">f8"),
    pa.date32(): ("date_send", ">i4"),
    pa.timestamp("us"): ("timestamp_send", ">i8"),
    pa.timestamp("us", "UTC"): ("timestamptz_send", ">i8"),
}
_SETTINGS = (
    "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL jit = off; "
    "SET LOCAL standard_conforming_strings = on; SET LOCAL extra_float_digits = 3; "
    "SET LOCAL work_mem = '128MB'; SET LOCAL temp_buffers = '256MB'"
)

DIALECT = Dialect(
    name="PostgreSQL",
    text='(CAST({} AS text) COLLATE "C")',
    label=f"nullif(normalize(btrim({{}}, {TRIMMED}), NFC), '')",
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


class Connection(Session):
    dialect = DIALECT
    errors = (psycopg.Error,)
    functions = "pg_temp.tidemine_"
    _defined = False

    def _connect(self) -> Any:
        options: dict[str, Any] = {"connect_timeout": 15, "application_name": "tidemine"}
        options |= psycopg.conninfo.conninfo_to_dict(self.address.url) | self.address.secrets
        options["client_encoding"] = "UTF8"
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        if connection.info.server_version < 140000:
            connection.close()
            raise TidemineError(f"{self.address} is older than PostgreSQL 14; upgrade it.")
        with contextlib.suppress(psycopg.Error):  # ends the query if this process is killed
            connection.execute("SET client_connection_check_interval = 1000")
        connection.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; {_SETTINGS}")
        return connection

    def interrupt(self) -> None:
        self.connection.cancel_safe(timeout=5)

    def close(self) -> None:
        with contextlib.suppress(psycopg.Error):
            self.connection.execute("ROLLBACK")
        super().close()

    @functools.cached_property
    def can_store(self) -> bool:  # type: ignore[override]
        return self.value(
            "SELECT has_database_privilege(current_database(), 'TEMPORARY') "
            "AND current_setting('transaction_read_only') = 'off'"
        )

    def tables(self) -> list[tuple[Table, bool]]:
        found = self.run(
            "SELECT nspname, relname, relkind IN ('v', 'm'), pg_table_is_visible(c.oid) "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'"
        )
        return [(Table(*row[:3]), row[3]) for row in found]

    def columns(self, table: Table) -> dict[str, pa.DataType | None]:
        found = self.run(
            "SELECT attname, b.typname, b.typcategory, atttypmod - 4 FROM pg_attribute "
            "JOIN pg_type t ON t.oid = atttypid "
            "JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid) "
            f"WHERE attrelid = {literal(table.sql)}::regclass AND attnum > 0 AND NOT attisdropped "
            "ORDER BY attnum"
        )
        return {column: _arrow_type(*kind) for column, *kind in found}

    def read(self, columns: Selection, rows: str, condition: str, table: Table | None) -> pa.Table:
        pages = 0 if table is None else self._pages(table)
        lanes = max(1, min(_CONNECTIONS, thread_count(), pages // _FEWEST_PAGES))
        ranges = lanes * -(-pages // (PAGES * lanes))
        cuts = [f"'({pages * part // ranges},0)'" for part in range(1, ranges)]
        bounds = zip(
            ["", *(f" AND ctid >= {cut}" for cut in cuts)],
            [*(f" AND ctid < {cut}" for cut in cuts), ""],
            strict=True,
        )
        queue = iter(list(enumerate(f"{rows} WHERE ({condition}){a}{b}" for a, b in bounds)))
        packer, parts = _Packer(columns), {}

        def work(connection: Any) -> None:
            for number, source in queue:
                parts[number] = packer.read(connection, source)

        with contextlib.ExitStack() as stack:
            jobs: list[Any] = [(self, lambda: work(self.connection))]
            if lanes > 1:
                snapshot = literal(self.value("SELECT pg_export_snapshot()"))
            for _ in range(1, lanes):
                with contextlib.suppress(TidemineError):  # the user may have no more connections
                    helper = stack.enter_context(Connection(self.address, False))
                    helper.run(f"SET TRANSACTION SNAPSHOT {snapshot}")
                    # Never queue behind someone who is waiting for this session's own lock.
                    helper.run(f"SET LOCAL lock_timeout = 200; SELECT FROM {rows} LIMIT 0")
                    jobs.append((helper, functools.partial(work, helper.connection)))
            self.attend_all(jobs)
        return packer.table([piece for number in sorted(parts) for piece in parts[number]])

    def _pages(self, table: Table) -> int:
        """The size of a table whose rows this user can select by position; otherwise 0."""
        return self.value(
            "SELECT CASE WHEN relkind IN ('r', 'm') AND has_table_privilege(oid, 'SELECT') "
            "THEN pg_relation_size(oid) / current_setting('block_size')::int ELSE 0 END "
            f"FROM pg_class WHERE oid = {literal(table.sql)}::regclass"
        )

    def stream(self, sql: str) -> Iterator[list[Row]]:
        cursor = f"tidemine_cursor{next(_CURSORS)}"
        self.run(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}")
        while rows := self.run(f"FETCH {FETCH} FROM {cursor}"):
            yield rows
        self.run(f"CLOSE {cursor}")

    def insert(self, table: str, rows: pa.Table) -> None:
        def copy() -> None:
            with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as stream:
                for row in zip(*(column.to_pylist() for column in rows.columns), strict=True):
                    stream.write_row(row)

        self.attend(copy)

    def constant(self, rows: pa.Table) -> str:
        def array(column: pa.ChunkedArray) -> str:
            if column.type == pa.string():
                return f"ARRAY[{', '.join(map(literal, column.to_pylist()))}]::text[]"
            kind = "int" if column.type == pa.int32() else "bigint"
            return f"'{{{','.join(map(str, column.to_pylist()))}}}'::{kind}[]"

        names = ", ".join(map(name, rows.column_names))
        return f"SELECT * FROM unnest({', '.join(map(array, rows.columns))}) AS given({names})"

    def define_functions(self) -> None:
        if not self._defined:
            self.run(resources.files("tidemine.sql").joinpath("functions.sql").read_text("utf-8"))
            self._defined = True


_CURSORS = itertools.count(1)


def _arrow_type(kind: str, category: str, modifier: int) -> pa.DataType:
    if kind == "numeric":
        precision, scale = modifier >> 16, modifier & 0xFFFF
        declared = modifier >= 0 and scale <= precision <= 38
        return pa.decimal128(precision, scale) if declared else _NUMERIC
    return pa.list_(pa.string()) if category == "A" else _TYPES.get(kind, pa.string())


class _Packer:
    """Reads columns as one value each: numbers back to back, and text with a NUL after each."""

    def __init__(self, columns: Selection) -> None:
        self.columns = columns
        self.has_nulls: frozenset[str] = frozenset()
        """Packing skips nulls. Once a column is seen to have any, their places are sent too."""

    def read(self, connection: Any, source: str) -> list[list[pa.Array]]:
        while True:
            marked = self.has_nulls
            pieces = [self._unpack(row, marked) for row in self._fetch(connection, source, marked)]
            if all(part is not None for piece in pieces for part in piece):
                return pieces

    def _fetch(self, connection: Any, source: str, marked: frozenset[str]) -> list[Row]:
        packed = ["count(*)"]
        for column, (_, kind) in self.columns.items():
            if kind in _SENDERS:
                packed.append(f"string_agg({_SENDERS[kind][0]}({name(column)}), NULL)")
            else:
                packed.append(f"string_agg(textsend({name(column)}::text), '\\x00')")
            nulls = f"string_agg(boolsend({name(column)} IS NULL), NULL)"
            packed.append(nulls if column in marked else "NULL")
        query = f"SELECT {', '.join(packed)} FROM (SELECT {select_list(self.columns)}"
        try:
            with connection.transaction():
                return connection.execute(f"{query} FROM {source}) r", binary=True).fetchall()
        except psycopg.errors.ProgramLimitExceeded:  # a value may not pass 1 GB
            piece = f"row_number() OVER () / {_PACKED_ROWS} AS tidemine_piece"
            query = f"{query}, {piece} FROM {source}) r GROUP BY tidemine_piece"
            return connection.execute(query, binary=True).fetchall()

    def _unpack(self, row: Row, marked: frozenset[str]) -> list[pa.Array | None]:
        parts: list[pa.Array | None] = []
        for (column, (_, kind)), data, nulls in zip(
            self.columns.items(), row[1::2], row[2::2], strict=True
        ):
            values = _fixed(data or b"", kind) if kind in _SENDERS else _texts(data)
            if kind == pa.string():  # here, while the server still works for other connections
                values = values.dictionary_encode()
            if len(values) == row[0]:
                parts.append(values)
            elif column in marked:
                missing = np.frombuffer(nulls, np.bool_)
                parts.append(pick(values, np.where(missing, -1, np.cumsum(~missing) - 1)))
            else:
                self.has_nulls |= {column}
                parts.append(None)
        return parts

    def table(self, pieces: list[list[pa.Array]]) -> pa.Table:
        made = []
        for (_, kind), chunks in zip(self.columns.values(), zip(*pieces, strict=True), strict=True):
            column = pa.chunked_array(chunks)
            made.append(_decimals(column, kind) if pa.types.is_decimal(kind) else column)
        return pa.Table.from_arrays(made, names=list(self.columns))


def _fixed(data: bytes, kind: pa.DataType) -> pa.Array:
    sent = np.frombuffer(data, _SENDERS[kind][1])
    values = sent.astype(sent.dtype.newbyteorder("="))
    if not pa.types.is_temporal(kind):
        return to_arrow(values)
    limits = np.iinfo(values.dtype)
    finite = (values > limits.min) & (values < limits.max)
    values += _DAYS_TO_2000 * (1 if kind == pa.date32() else 86_400_000_000)
    return blanked(to_arrow(values), finite).view(kind)


def _texts(data: bytes | None) -> pa.Array:
    if data is None:
        return pa.nulls(0, pa.string())
    bounds = pa.py_buffer(np.array([0, len(data)], np.int32))
    whole = pa.Array.from_buffers(pa.string(), 1, [None, bounds, pa.py_buffer(data)])
    return pc.split_pattern(whole, "\0").values


def _decimals(texts: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    texts = blanked(texts, truth(pc.match_substring_regex(texts, r"\d")))  # NaN and infinities
    if kind != _NUMERIC:
        return texts.cast(kind)
    fractions = pc.replace_substring_regex(texts, r"^[^.]*\.?", "")
    scale = pc.max(pc.binary_length(fractions)).as_py() or 0
    for exact in [pa.int64()] * (not scale) + [pa.decimal128(38, min(scale, 38))]:
        with contextlib.suppress(pa.ArrowInvalid):
            return texts.cast(exact)
    return texts.cast(pa.float64())
