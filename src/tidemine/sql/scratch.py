"""The working tables of one run.

They are temporary tables. For a user who may not make those, each is a WITH clause that is put
before every query that needs it: slower, since it is worked out again, but the same SQL.
"""

import contextlib
import re
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.runtime.arrays import Array, to_arrow, to_numpy
from tidemine.runtime.errors import TidemineError
from tidemine.sql.engines.session import Session


class Scratch:
    def __init__(self, session: Session) -> None:
        self.session, self.dialect = session, session.dialect
        self.log: list[str] = []
        """The statements run, for the plan."""
        self.rows = self.peak_rows = 0
        """The rows held in working tables: now, and at most."""
        self._sizes: dict[str, int] = {}
        self._clauses: dict[str, str] = {}
        self._indexed: set[tuple[str, str]] = set()
        self._tuned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(TidemineError):  # a failed transaction is rolled back instead
            for table in list(self._sizes):
                self.drop(table)
            for setting in self.dialect.tuning if self._tuned else ():
                self.session.run(f"SET LOCAL {setting} TO DEFAULT")

    def __contains__(self, table: str) -> bool:
        return table in self._sizes

    def run(self, sql: str) -> None:
        self.log.append(sql)
        self.session.run(sql)

    def tune(self) -> None:
        self._tuned = True
        for setting, value in self.dialect.tuning.items():
            self.run(f"SET LOCAL {setting} = {value}")

    def store(self, table: str, query: str) -> str:
        size = 0
        if self.session.can_store:
            self.run(f"CREATE TEMPORARY TABLE {table} AS {query}")
            size = self.session.value(f"SELECT count(*) FROM {table}")
        else:
            self.log.append(f"WITH {table} AS ({query})")
            self._clauses[table] = query
        return self._made(table, size)

    def upload(self, table: str, rows: pa.Table) -> str:
        self.log.append(f"-- {table}({', '.join(rows.column_names)}): {len(rows):,} rows, sent")
        if self.session.can_store:
            self.session.create(table, rows.schema, temporary=True)
            self.session.insert(table, rows)
        else:
            self._clauses[table] = self.session.constant(rows)
        return self._made(table, len(rows) * self.session.can_store)

    def _made(self, table: str, size: int) -> str:
        self._sizes[table] = size
        self.rows += size
        self.peak_rows = max(self.peak_rows, self.rows)
        if self.dialect.analyzes and self.session.can_store:
            self.session.run(f"ANALYZE {table}")
        return table

    def index(self, table: str, columns: str) -> str:
        if self.dialect.indexes and (table, columns) not in self._indexed:
            self._indexed.add((table, columns))
            self.run(f"CREATE INDEX temp.{table}_{len(self._indexed)} ON {table} ({columns})")
        return table

    def drop(self, table: str) -> None:
        """Free a table that no later one is made from."""
        self.rows -= self._sizes.pop(table)
        if self._clauses.pop(table, None) is None:
            self.session.run(f"DROP TABLE {table}")

    def fetch(self, query: str, *columns: str) -> Array:
        """Columns of whole numbers, as the rows of a matrix."""
        needed: list[str] = []
        for table, clause in reversed(self._clauses.items()):
            if any(re.search(rf"\b{table}\b", sql) for sql in (query, *needed)):
                needed.insert(0, f"{table} AS MATERIALIZED ({clause})")
        clauses = f"WITH {', '.join(needed)} " if needed else ""
        selection = {column: (f"CAST({column} AS BIGINT)", pa.int64()) for column in columns}
        found = self.session.read(selection, f"({clauses}{query}) AS wanted", "1 = 1", None)
        return np.stack([to_numpy(column, np.int64) for column in found.columns], axis=1)

    def keep(self, table: str, query: str, *columns: str) -> Array:
        """Store a query's rows, and fetch them too."""
        if self.session.can_store:
            return self.fetch(f"SELECT * FROM {self.store(table, query)}", *columns)
        self.log.append(query)
        rows = self.fetch(query, *columns)
        values = [to_arrow(column.astype(np.int32)) for column in rows.T]
        self.upload(table, pa.Table.from_arrays(values, names=list(columns)))
        return rows
