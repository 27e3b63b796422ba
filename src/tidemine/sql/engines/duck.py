"""DuckDB, in this process."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from tidemine.data.columns import joined, plain
from tidemine.runtime.arrays import Int64s, offsets_of, to_arrow, to_numpy
from tidemine.runtime.errors import TidemineError
from tidemine.sql.dialects import TRIMMED, Dialect
from tidemine.sql.engines.session import Selection, Session, Table, select_list

_SESSIONS = itertools.count(1)

DIALECT = Dialect(
    name="DuckDB",
    text='(CAST({} AS VARCHAR) COLLATE "binary")',
    label=f"nullif(nfc_normalize(trim({{}}, {TRIMMED})), '')",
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


class Connection(Session):
    dialect = DIALECT
    errors = (duckdb.Error,)

    def _connect(self) -> Any:
        assert self.address.path is not None
        with self.address.path.open("rb") as file:
            if file.read(12)[8:] != b"DUCK":
                raise TidemineError(f"{self.address} is not a DuckDB database.")
        self._defined: list[str] = []
        try:
            connection = duckdb.connect(self.address.path, read_only=not self.writing)
        except duckdb.ConnectionException:  # this process has the file open for writing already
            connection = duckdb.connect(self.address.path)
        connection.execute("SET SESSION TimeZone = 'UTC'; SET enable_progress_bar = false; BEGIN")
        return connection

    def tables(self) -> list[tuple[Table, bool]]:
        found = self.run(
            "SELECT table_schema, table_name, table_type = 'VIEW' FROM information_schema.tables "
            "WHERE table_catalog = current_database()"
        )
        return [(Table(*row), row[0] == "main") for row in found]

    def columns(self, table: Table) -> dict[str, pa.DataType | None]:
        empty = self._arrow(f"SELECT * FROM {table.sql} LIMIT 0")
        return {column: plain(joined(empty[column])).type for column in empty.column_names}

    def read(self, columns: Selection, rows: str, condition: str, table: Table | None) -> pa.Table:
        return self._arrow(f"SELECT {select_list(columns)} FROM {rows} WHERE {condition}")

    def _arrow(self, sql: str) -> pa.Table:
        return self.attend(lambda: self.connection.sql(sql).to_arrow_table())

    def insert(self, table: str, rows: pa.Table) -> None:
        self.attend(lambda: self.connection.register("tidemine_incoming", rows))
        self.run(f"INSERT INTO {table} SELECT * FROM tidemine_incoming")
        self.connection.unregister("tidemine_incoming")

    def define_functions(self) -> None:
        from tidemine.sql.functions import FUNCTIONS

        if self._defined:
            return
        self.functions = f"tidemine{next(_SESSIONS)}_"  # connections to one file share functions
        for function in FUNCTIONS:
            second = "BIGINT" if function.__name__ == "pairs" else "INTEGER[]"
            self.connection.create_function(
                self.functions + function.__name__,
                _vectorised(function),
                ["BIGINT[]", second, "BIGINT", "BIGINT"],
                "BIGINT[]",
                type="arrow",
            )
            self._defined.append(self.functions + function.__name__)

    def close(self) -> None:
        with contextlib.suppress(duckdb.Error):
            self.connection.rollback()
        for function in self._defined:
            with contextlib.suppress(duckdb.Error):
                self.connection.remove_function(function)
        super().close()


def _vectorised(function: Callable[..., Int64s]) -> Callable[..., pa.Array]:
    def operand(value: pa.Scalar) -> Any:
        return to_numpy(value.values, np.int64) if hasattr(value, "values") else value.as_py()

    @functools.wraps(function, assigned=())
    def call(*columns: pa.ChunkedArray) -> pa.Array:
        lists = [function(*map(operand, row)) for row in zip(*columns, strict=True)]
        offsets = offsets_of(np.array([len(part) for part in lists])).astype(np.int32)
        return pa.ListArray.from_arrays(to_arrow(offsets), to_arrow(np.concatenate(lists)))

    return call
