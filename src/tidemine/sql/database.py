"""``database``: a table or view as a source, and a database as a place for results."""

import contextlib
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import pyarrow as pa

from tidemine.data import conditions
from tidemine.data.aggregates import Question, Totals, add_up
from tidemine.data.loading import column_names, transactions
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.data.records import BATCH_ROWS, Columns
from tidemine.data.rows import Roles
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.data.thresholds import whole
from tidemine.data.transactions import Transactions
from tidemine.patterns import engine
from tidemine.patterns.counting import count_sets
from tidemine.patterns.extending import Extension
from tidemine.patterns.remote import RemoteSource
from tidemine.patterns.tallies import Tally
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import printable
from tidemine.sql import baskets, levels, tallies
from tidemine.sql.address import Address
from tidemine.sql.engines import connect
from tidemine.sql.engines.session import Session
from tidemine.sql.relation import Relation

if TYPE_CHECKING:
    from tidemine.results.result import Result


def database(
    url: str,
    table: str | None = None,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    quantity: str | None = None,
    in_database: bool = False,
) -> "Database":
    """A table or view with a row for each item of each basket. Nothing is read until it is asked.

    Args:
        url: ``postgresql://user@host/name``, ``duckdb:///file`` or ``sqlite:///file``.
        table: Its name, or ``schema.name``. Leave it out if you only write results here.
        basket: The column, or columns, that tell baskets apart. Without it, `customer` and `time`
            do so together.
        item: The column of items.
        customer: The column that says whose basket it is.
        time: A column of dates, timestamps or numbers. Or one of dates and one of times of day,
            as a list or as ``"Date+Time"``.
        quantity: A column of amounts. An item counts if its net amount in the basket is above 0.
        in_database: Let no transaction leave the database: only items, itemsets and their counts.
    """
    when = "+".join(map(str, column_names(time))) or None
    roles = Roles(column_names(basket), item, customer, when, quantity)
    if table is not None and not isinstance(table, str):
        raise TidemineError(f"`table` must be the name of a table or view; got {table!r:.60}.")
    address, label = Address.parse(url), None
    with connect(address) as session:
        if table is not None:
            relation = Relation(session, table, roles, None)
            roles, label = relation.roles, f"{address.url}#{relation.table.sql}"
    return Database(address, table, roles, not in_database, label)


class Database(RemoteSource):
    """A table in a database. Make it with ``tidemine.database``.

    It holds no connection. A pinned one holds a snapshot until it is released.
    """

    methods = ("auto", *levels.METHODS, "cursor", "cache")

    def __init__(
        self, address: Address, table: str | None, roles: Roles, loadable: bool, label: str | None
    ) -> None:
        self.address, self.table, self._roles, self.loadable = address, table, roles, loadable
        self._label = label
        self._is_pinned = False
        self._session: Session | None = None
        self._closing: weakref.finalize[[], Self] | None = None
        self._holder: Database | None = None
        """The pinned source whose snapshot this one shares, and so keeps alive."""
        self._reads_baskets = loadable
        # What a pinned source has learnt.
        self._relation: Relation | None = None
        self._total: int | None = None
        self._baskets: Sets | None = None
        self._loaded: Transactions | None = None
        self._catalogue: pa.Array | None = None
        self._stored: dict[str, pa.ChunkedArray] = {}
        self._reading = ""
        self._rows_moved = 0

    def __repr__(self) -> str:
        table = "" if self.table is None else f"{self.table} in "
        condition = f" where {self.condition}" if self.condition else ""
        return printable(f"<Database: {table}{self.address}{condition}>")

    @property
    def roles(self) -> Roles:
        return self._roles

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that the table has."""
        with self._opened() as relation:
            return tuple(name for name in relation.columns if name not in relation.joined)

    def _copy(self, condition: str | None) -> Self:
        copy = type(self)(self.address, self.table, self.roles, self.loadable, self._label)
        copy.condition = condition
        if self._session is not None and not self._session.closed:
            copy._session, copy._is_pinned, copy._holder = self._session, True, self
        return copy

    def where(self, condition: str) -> Self:
        """The rows that pass one SQL expression, which the database runs."""
        with self._opened() as relation:
            conditions.mentioned(condition, relation.columns)
            narrowed = self._copy(conditions.both(self.condition, condition))
            narrowed._relation_in(relation.session)
        return narrowed

    def pinned(self) -> Self:
        pinned = self._copy(self.condition)
        if pinned._session is None:
            pinned._session, pinned._is_pinned = connect(self.address), True
            pinned._closing = weakref.finalize(pinned, pinned._session.close)
        return pinned

    def release(self) -> None:
        if self._closing is not None:
            self._closing()
        self._relation = None

    def expect(self, method: str) -> None:
        """Learn the method, so that the baskets are not read in bulk merely to be numbered."""
        self._reads_baskets = self.loadable and method not in (*levels.METHODS, "cursor")

    def _relation_in(self, session: Session) -> Relation:
        if self.table is None:
            raise TidemineError(f"Name the `table` to read from {self.address}.{session.listing()}")
        return Relation(session, self.table, self.roles, self.condition)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Relation]:
        """The slice in the pinned snapshot, or else in a new one that lasts for the block."""
        if self._session is not None and not self._session.closed:
            self._relation = self._relation or self._relation_in(self._session)
            yield self._relation
            return
        with connect(self.address) as session:
            relation = self._relation_in(session)
            if self._total is not None and self._total != baskets.count_baskets(relation):
                raise TidemineError(
                    f"{self.table!r} has changed since this result was made, so its counts would "
                    "not match. Ask the question again."
                )
            yield relation

    @contextlib.contextmanager
    def _rows(self) -> Iterator[Relation]:
        with self._opened() as relation:
            relation.require_roles()
            yield relation

    def __len__(self) -> int:
        if self._total is not None:
            return self._total
        if self._is_pinned and self._reads_baskets:
            return len(self.coded())
        with self._rows() as relation:
            total = baskets.count_baskets(relation)
        self._total = total if self._is_pinned else None
        return total

    def _need_loadable(self) -> None:
        if not self.loadable:
            raise TidemineError(
                "This needs the transactions themselves, and `in_database=True` keeps them in the "
                "database. Leave that out to let them be read."
            )

    @property
    def row_count(self) -> int:
        with self._opened() as relation:
            return int(relation.session.value(f"SELECT count(*) {relation.rows}"))

    def to_arrow(self, columns: Columns = None) -> pa.Table:
        """Some columns of the slice, or all, as they are stored. It needs no `basket` or `item`."""
        self._need_loadable()
        known = self.columns
        names = [_resolved(name, known) for name in column_names(columns)] or list(known)
        # A pinned source keeps one reading, since a second might give the rows in another order.
        stored = self._stored
        if not stored.keys() >= set(names):
            with self._opened() as relation:
                rows = relation.read(known if self._is_pinned and stored else names)
            stored = dict(zip(rows.column_names, rows.columns, strict=True))
            self._stored = stored if self._is_pinned else {}
        return pa.Table.from_arrays([stored[name] for name in names], names)

    def rows(self, columns: Columns = None, size: int = BATCH_ROWS) -> pa.RecordBatchReader:
        """`to_arrow`, in batches of at most `size` rows."""
        return self.to_arrow(columns).to_reader(whole("size", size))

    def totals(self, question: Question) -> tuple[Totals, str]:
        """For the verb ``estimate``: what the slice adds up to, and the statement that was run."""
        from tidemine.sql import totals
        from tidemine.sql.conditions import Untranslatable

        grouped = {column for term in question.by for column in term.columns}
        if not self.loadable and self.roles.basket and grouped.issuperset(self.roles.basket):
            self._need_loadable()  # the groups would be the transactions
        with self._opened() as relation:
            try:
                return totals.add_up(relation, question), f"{relation.log[-1]};"
            except Untranslatable as error:
                if not self.loadable:
                    raise TidemineError(
                        f"Cannot have {relation.dialect.name} add this up. {printable(str(error))} "
                        "Reword it, put it in a view, or leave out `in_database=True`."
                    ) from None
            rows = relation.read(question.columns or self.columns[:1])
        found = add_up(question, rows.schema, rows.to_batches(BATCH_ROWS))
        return found, f"-- Read once in bulk, and added up here\n{relation.log[-1]};"

    def _read(self, roles: Roles, every_column: bool) -> Transactions:
        self._need_loadable()
        with self._rows() as relation:
            wanted = relation.columns if every_column else list(dict.fromkeys(roles.columns))
            rows = relation.read(wanted)
        if any(key in relation.joined for key in roles.basket):
            roles = replace(self.roles, basket=())
        loaded = transactions(rows, **{role: value for role, value in vars(roles).items() if value})
        loaded.condition = self.condition
        self._reading, self._rows_moved = relation.log[-1], self._rows_moved + len(rows)
        if self._is_pinned:
            self._baskets, self._total = self._baskets or loaded.baskets, len(loaded)
        return loaded

    def load(self) -> Transactions:
        """The slice in memory, with all its columns."""
        loaded = self._loaded or self._read(self.roles, every_column=True)
        self._loaded = loaded if self._is_pinned else None
        return loaded

    def coded(self) -> Sets:
        if self._baskets is not None:
            return self._baskets
        return self._read(replace(self.roles, customer=None, time=None), every_column=False).baskets

    def batches(self) -> Iterator[Sets]:
        yield self.coded()

    def catalogue(self) -> pa.Array:
        labels = self._catalogue
        if labels is None and self.condition is None and self._baskets is not None:
            labels = self._baskets.labels
        if labels is None:
            with self._rows() as relation:
                if self.condition is not None:
                    relation = self._copy(None)._relation_in(relation.session)
                labels = relation.items[1].labels
        self._catalogue = labels if self._is_pinned else None
        return labels

    @property
    def has_customers(self) -> bool:
        return self.roles.customer is not None

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(str(place) for place in (self.address.path, self._label) if place)

    def frequent(
        self,
        min_count: int,
        *,
        max_length: int | None,
        method: str,
        max_results: int,
        extension: Extension | None = None,
    ) -> Counted:
        check_choice("method", method, self.methods)
        if method in ("cursor", "cache") and not self.loadable:
            raise TidemineError(
                f"`method={method!r}` takes the transactions out of the database, which "
                '`in_database=True` forbids. Use `method="auto"`.'
            )
        if method == "cache" or (method == "auto" and self.loadable):
            found = engine.mine(
                self._coded_by(extension),
                min_count,
                max_length=max_length,
                max_results=max_results,
                apart=extension.apart if extension else None,
            )
            plan = f"-- Read once in bulk, and mined here\n{self._reading};"
            found = replace(found, method="cache", plan=plan)
        elif method == "cursor":
            from tidemine.sql.cursor import Cursor

            with self._rows() as relation:
                cursor = Cursor(relation.extended(extension))
                found = cursor.mine(min_count, max_length, max_results)
            self._rows_moved += cursor.rows_moved
        else:
            with self._rows() as relation:
                relation = relation.extended(extension)
                found = levels.mine(relation, min_count, method, max_length, max_results)
        found = replace(found, work={**found.work, "rows_moved": self._rows_moved})
        self._rows_moved *= self._is_pinned
        return found

    def _coded_by(self, extension: Extension | None) -> Sets:
        return extension.extend(self.coded()) if extension else self.coded()

    def count(self, sets: Sets, extension: Extension | None = None) -> Int64s:
        if self._reads_baskets or self._baskets is not None:
            return count_sets(self._coded_by(extension), sets)
        with self._rows() as relation:
            total = len(self) if (sets.lengths == 0).any() else 0
            return levels.count_sets(relation.extended(extension), sets, total)

    def basket_sizes(self) -> Int64s:
        with self._rows() as relation:
            return tallies.basket_sizes(relation)

    def by_column(
        self, column: str | None, wanted: Sets, extension: Extension | None
    ) -> Sequence[Tally]:
        with self._rows() as relation:
            relation = relation.extended(extension)
            if column is None:
                return [tallies.by_day(relation, wanted)]
            return [tallies.by_column(relation, _resolved(column, relation.columns), wanted)]

    def by_lot(self, wanted: Sets, share: float) -> Int64s:
        with self._rows() as relation:
            return tallies.by_lot(relation, wanted, share)

    def store(self, result: "Result", table: str, replace: bool) -> None:
        """Write a result as `table`, and its items as `table`_items, in one transaction."""
        from tidemine.sql.storing import store

        with connect(self.address, writing=True) as session:
            store(session, result, table, replace, (*self.inputs, *result.provenance.inputs))


def _resolved(name: str, columns: Sequence[str]) -> str:
    if (found := find_column(name, columns)) is None:
        raise no_such_column(name, columns)
    return found
