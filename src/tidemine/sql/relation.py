"""The user's table in one snapshot: its columns, its slice, and what its rows mean in SQL."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import is_number, is_text, joined
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.data.rows import Roles
from tidemine.data.sets import Sets
from tidemine.patterns.extending import Extension
from tidemine.runtime.arrays import Int64s, to_numpy
from tidemine.runtime.errors import TidemineError
from tidemine.sql.dialects import name
from tidemine.sql.engines.session import Session


class Relation:
    extension: Extension | None = None
    images: Sets | None = None
    """Under an `extension`, what each stored item stands for."""

    def __init__(self, session: Session, table: str, roles: Roles, condition: str | None) -> None:
        found = session.find(table)
        if found is None:
            raise TidemineError(
                f"{session.address} has no table {table!r:.100}.{session.listing(table)}"
            )
        self.session, self.dialect, self.table = session, session.dialect, found
        self._types = session.columns(found)
        self.columns = list(self._types)
        self.joined: dict[str, list[str]] = {}
        """A `time` such as "Date+Time", which is among the `columns`, and its two parts."""
        self.roles = self._resolved(roles)
        self.filter = "1 = 1"
        """The slice, in the database's own SQL."""
        self.log: list[str] = []
        """The statements that have read it."""
        if condition is not None:
            from tidemine.sql.conditions import translate

            self.filter = translate(condition, self)

    def _resolved(self, named: Roles) -> Roles:
        def resolve(column: str) -> str:
            if (found := find_column(column, self.columns)) is None:
                raise no_such_column(column, self.columns)
            if (kind := self._types[found]) is not None and pa.types.is_nested(kind):
                raise TidemineError(
                    f"Column {found!r} holds lists. Name a view that has a row for each item."
                )
            return found

        time = named.time
        if time and time.count("+") == 1 and find_column(time, self.columns) is None:
            parts = list(map(resolve, time.split("+")))
            named = replace(named, time="+".join(parts))
            self.joined["+".join(parts)], self._types["+".join(parts)] = parts, pa.string()
            self.columns = list(self._types)
        singles = (named.item, named.customer, named.time, named.quantity)
        item, customer, time, quantity = (None if n is None else resolve(n) for n in singles)
        basket = tuple(dict.fromkeys(map(resolve, named.basket)))
        if not basket and customer is not None and time is not None:
            basket = (customer, time)
        if item in basket:
            raise TidemineError(f"Column {item!r} cannot be both the `item` and the `basket`.")
        return Roles(basket, item, customer, time, quantity)

    def require_roles(self) -> None:
        if self.roles.item is None or not self.roles.basket:
            raise TidemineError(
                f"Name the `basket` and `item` columns of {self.table.name!r}. It has "
                f"{', '.join(map(repr, self.columns))}."
            )

    def type_of(self, column: str) -> pa.DataType:
        if self._types[column] is None:
            self._types[column] = self.session.type_of_values(self.table, column)
        return self._types[column]

    def read(self, columns: Sequence[str]) -> pa.Table:
        """These columns of the slice, in bulk. A joined time comes as its parts."""
        columns = list(dict.fromkeys(c for each in columns for c in self.joined.get(each, [each])))
        selection = {column: (name(column), self.type_of(column)) for column in columns}
        self.log.append(f"SELECT {', '.join(map(name, columns))} {self.rows}")
        return self.session.read(selection, self.table.sql, self.filter, self.table)

    @property
    def rows(self) -> str:
        return f"FROM {self.table.sql} WHERE {self.filter}"

    def text(self, column: str) -> str:
        if column in self.joined:
            date, clock = self.joined[column]
            day = self.text(date)
            day = day if is_text(self.type_of(date)) else f"substr({day}, 1, 10)"
            parts = (self.dialect.label.format(each) for each in (day, self.text(clock)))
            return "({} || ' ' || {})".format(*parts)
        return self.dialect.text.format(name(column))

    def label(self, column: str) -> str:
        """A column as ``transactions`` tells its values apart."""
        kind = self.type_of(column)
        if is_text(kind):
            return self.dialect.label.format(self.text(column))
        floats = pa.types.is_floating(kind)
        return self.dialect.number.format(name(column)) if floats else name(column)

    @cached_property
    def keys(self) -> list[str]:
        return [f"key{at}" for at in range(1, len(self.roles.basket) + 1)]

    def spelling_of(self, column: str) -> tuple[str, pa.DataType]:
        """A value just as it is stored, in a form that can be sent back and joined on."""
        if pa.types.is_signed_integer(self.type_of(column)):
            return f"CAST({name(column)} AS BIGINT)", pa.int64()
        return self.text(column), pa.string()

    @cached_property
    def purchases(self) -> str:
        """A subquery of the slice's rows that are in a basket: `keys`, spelling and quantity."""
        return self.marked(None)

    def marked(self, mark: str | None) -> str:
        """`purchases`, with any further expression as the column mark."""
        assert self.roles.item is not None
        named = zip(self.roles.basket, self.keys, strict=True)
        columns = [f"{self.label(column)} AS {key}" for column, key in named]
        columns.append(f"{self.spelling_of(self.roles.item)[0]} AS spelling")
        columns += [f"{mark} AS mark"] if mark else []
        if (quantity := self.roles.quantity) is not None:
            if not is_number(self.type_of(quantity)):
                raise TidemineError(
                    f"Column {quantity!r} is not all numbers, so the database cannot net it as the "
                    "`quantity`. Name a view that converts it."
                )
            amount = self.dialect.number.format(f"CAST({name(quantity)} AS DOUBLE PRECISION)")
            columns.append(f"coalesce({amount}, 1) AS quantity")
        keyed = " OR ".join(f"{key} IS NOT NULL" for key in self.keys)
        return f"(SELECT * FROM (SELECT {', '.join(columns)} {self.rows}) AS slice WHERE {keyed})"

    @cached_property
    def items(self) -> tuple[pa.Array, coding.Coded, Int64s]:
        """Each spelling in the slice, the item that it stands for, and its number of rows.

        Spellings become labels here, by the same rules as in any other source.
        """
        assert self.roles.item is not None
        return self.values(self.roles.item)

    @property
    def labels(self) -> pa.Array:
        """The items that sets are made of."""
        return self.items[1].labels if self.images is None else self.images.labels

    def extended(self, extension: Extension | None) -> Self:
        if extension is None:
            return self
        images, other = extension.images(self.items[1].labels), copy.copy(self)
        other.extension, other.images = extension, images.keep(np.flatnonzero(images.item_counts))
        return other

    def values(self, column: str) -> tuple[pa.Array, coding.Coded, Int64s]:
        """As `items`, for any column."""
        (spelling, spelt), kind = self.spelling_of(column), self.type_of(column)
        columns = {"spelling": ("spelling", spelt), "n": ("n", pa.int64())}
        typed = "" if kind == spelt else f", {name(column)}"
        if typed:
            columns["item"] = ("item", kind)
        present = spelling if column in self.joined else name(column)
        query = (
            f"SELECT {spelling} AS spelling{typed and typed + ' AS item'}, count(*) AS n "
            f"{self.rows} AND {present} IS NOT NULL GROUP BY {spelling}{typed}"
        )
        self.log.append(query)
        found = self.session.read(columns, f"({query}) AS items", "1 = 1", None)
        coded = coding.code(joined(found["item" if typed else "spelling"]), column)
        return joined(found["spelling"]).cast(spelt), coded, to_numpy(found["n"], np.int64)
