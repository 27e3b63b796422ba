"""A column, or an SQL expression over a row, under the same rules as a condition."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import pyarrow as pa

from tidemine.data import conditions
from tidemine.data.columns import Column, joined, plain
from tidemine.data.conditions import Evaluation, sandbox, walk, without_nan
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.runtime.errors import TidemineError

Fetch = Callable[[str], Column]


class Term(NamedTuple):
    """Something with a value in each row."""

    text: str
    """A column's own name, or else SQL."""
    columns: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, columns: Sequence[str]) -> Self:
        name = quoted[1] if (quoted := re.fullmatch(r'"([^"]+)"', text)) else text
        if (column := find_column(name, columns)) is not None:
            return cls(column, (column,))
        if quoted or (text.isidentifier() and text.lower() not in ("true", "false", "null")):
            raise no_such_column(name, columns)
        try:
            return cls(text, tuple(conditions.mentioned(text, columns)))
        except TidemineError as error:
            raise _reworded(error) from None

    @property
    def is_column(self) -> bool:
        return self.columns == (self.text,)

    def values(self, fetch: Fetch, rows: int) -> Column:
        """Its value in some rows. NaN is a missing value."""
        data = {name: without_nan(joined(plain(fetch(name)))) for name in self.columns}
        if self.is_column:
            return data[self.text]
        table = pa.Table.from_arrays(list(data.values()) or [pa.nulls(rows)], list(data) or ["row"])
        try:
            with conditions.explained(self.text), sandbox(os.getpid()).cursor() as cursor:
                return without_nan(Values(cursor, table).of(conditions.parse(self.text)))
        except TidemineError as error:
            raise _reworded(error) from None


class Values(Evaluation):
    def of(self, tree: conditions.Node) -> Column:
        for node, bound in reversed(list(walk(tree))):
            if not bound:
                self._check(node)
        return joined(plain(self._select(tree).to_arrow_table().column(0)))


def _reworded(error: TidemineError) -> TidemineError:
    return TidemineError(re.sub(r"\b(the|a) condition\b", "the expression", str(error), count=1))
