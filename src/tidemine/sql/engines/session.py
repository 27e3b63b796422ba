"""A connection in one transaction. Closing it rolls back, which takes all working objects along."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import pyarrow as pa

from tidemine.data.columns import is_text
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.messages import printable
from tidemine.sql.address import Address
from tidemine.sql.dialects import Dialect, name

R = TypeVar("R")
Row: TypeAlias = tuple[Any, ...]
Selection: TypeAlias = Mapping[str, tuple[str, pa.DataType]]
"""Columns to read: for each name, an expression and its type."""

FETCH = 200_000
"""The rows that a cursor takes at a time."""


@dataclass(frozen=True)
class Table:
    """A table or view, as the catalog spells it."""

    schema: str
    name: str
    is_view: bool = False

    @property
    def sql(self) -> str:
        return f"{name(self.schema)}.{name(self.name)}"


class Session(ABC):
    dialect: Dialect
    errors: tuple[type[BaseException], ...]
    """What the driver raises."""
    can_store = True
    """Whether the user may make temporary tables and functions."""
    functions = "tidemine_"
    """What the names of the counting functions start with."""

    def __init__(self, address: Address, writing: bool) -> None:
        self.address, self.writing, self.closed = address, writing, False
        self._lock = threading.RLock()
        with self._explained(f"Cannot open {address}"):
            self.connection = self._connect()

    @abstractmethod
    def _connect(self) -> Any:
        """The driver's connection, with the transaction begun."""

    @abstractmethod
    def tables(self) -> list[tuple[Table, bool]]:
        """Every table and view, and whether its name alone finds it."""

    @abstractmethod
    def columns(self, table: Table) -> dict[str, pa.DataType | None]:
        """The type of each column, or None where only its values can tell."""

    @abstractmethod
    def read(self, columns: Selection, rows: str, condition: str, table: Table | None) -> pa.Table:
        """Columns in bulk, from the `rows` of a FROM clause. `table` is what they are, if one."""

    @abstractmethod
    def insert(self, table: str, rows: pa.Table) -> None: ...

    @abstractmethod
    def define_functions(self) -> None:
        """Make the counting functions callable until the session ends."""

    def type_of_values(self, table: Table, column: str) -> pa.DataType:
        raise NotImplementedError

    def constant(self, rows: pa.Table) -> str:
        """A query that gives these rows. Needed only where `can_store` may be false."""
        raise NotImplementedError

    def interrupt(self) -> None:
        self.connection.interrupt()

    def run(self, sql: str) -> list[Row]:
        def fetch() -> list[Row]:
            cursor = self.connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

        return self.attend(fetch)

    def value(self, sql: str) -> Any:
        return self.run(sql)[0][0]

    def stream(self, sql: str) -> Iterator[list[Row]]:
        """A query's rows through a cursor."""
        cursor = self.attend(lambda: self.connection.execute(sql))
        while rows := self.attend(lambda: cursor.fetchmany(FETCH)):
            yield rows

    def create(self, table: str, schema: pa.Schema, temporary: bool = False) -> None:
        kinds = (_sql_type(kind) for kind in schema.types)
        columns = ", ".join(
            f"{name(column)} {self.dialect.types.get(kind, kind)}"
            for column, kind in zip(schema.names, kinds, strict=True)
        )
        self.run(f"CREATE {'TEMPORARY ' * temporary}TABLE {table} ({columns})")

    def find(self, wanted: str) -> Table | None:
        """The table named `wanted` or `schema.wanted`: as spelt, or else in any case."""
        known = self.tables()
        for fold in (str, str.lower):
            found = [t for t, visible in known if visible and fold(t.name) == fold(wanted)]
            found = found or [t for t, _ in known if fold(f"{t.schema}.{t.name}") == fold(wanted)]
            if len(found) > 1:
                raise TidemineError(f"Several tables are named {wanted!r}; spell its case exactly.")
            if found:
                return found[0]
        return None

    def listing(self, wanted: str = "") -> str:
        """Sentences, led by a space, that name the tables and any that `wanted` may have meant."""
        names = [t.name if visible else f"{t.schema}.{t.name}" for t, visible in self.tables()]
        shown = ", ".join(map(printable, sorted(names)[:20])) + ", ..." * (len(names) > 20)
        hint = suggest(wanted[:100], names) if wanted else ""
        return f"{hint} The tables are: {shown}." if names else " It has no tables."

    def attend(self, work: Callable[[], R]) -> R:
        return self.attend_all([(self, work)])[0]

    def attend_all(self, jobs: Sequence[tuple["Session", Callable[[], R]]]) -> list[R]:
        """Run each job on a thread while this one waits, so that Ctrl-C can stop the queries."""
        pool = futures.ThreadPoolExecutor(len(jobs), "tidemine-sql")
        with self._lock, self._explained(f"{self.dialect.name} reports"), pool:
            running: list[futures.Future[R]] = []
            try:
                running.extend(pool.submit(work) for _, work in jobs)
                for future in running:
                    # Once Polars is imported, a signal no longer breaks a wait with no timeout.
                    while not futures.wait([future], 0.1).done:
                        pass
                    future.result()
                return [future.result() for future in running]
            finally:
                for (session, _), future in zip(jobs, running, strict=False):
                    while not future.done():  # again, in case its query had not yet begun
                        with contextlib.suppress(*self.errors):
                            session.interrupt()
                        futures.wait([future], 0.05)

    @contextlib.contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        try:
            yield
            return
        except self.errors as error:
            cause = " ".join(str(error).split("\nLINE")[0].split())[:400]
        # Raised out here so as not to carry the driver's error, which knows the password.
        raise TidemineError(f"{what}: {printable(cause).rstrip('.')}.") from None

    def close(self) -> None:
        self.closed = True
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind):
        return "INTEGER" if kind == pa.int32() else "BIGINT"
    if pa.types.is_floating(kind):
        return "DOUBLE PRECISION"
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    if pa.types.is_timestamp(kind):
        return "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
    if is_text(kind):
        return "TEXT"
    return {pa.bool_(): "BOOLEAN", pa.date32(): "DATE", pa.binary(): "BLOB"}.get(kind, "TEXT")


def select_list(columns: Selection) -> str:
    return ", ".join(f"{sql} AS {name(column)}" for column, (sql, _) in columns.items())
