"""One safe boolean SQL expression, evaluated by DuckDB over Arrow columns."""

import re
from collections.abc import Callable, Sequence

import pyarrow as pa

from tidemine.data.columns import Column, truth
from tidemine.runtime.arrays import Mask
from tidemine.runtime.errors import TidemineError


def both(first: str | None, second: str) -> str:
    """The condition that holds where both do."""
    return second if first is None else f"({first}) AND ({second})"


def mentioned(condition: str, columns: Sequence[str]) -> list[str]:
    """The columns that a condition reads."""
    return [name for name in columns if re.search(re.escape(name), condition, re.IGNORECASE)]


def mask(
    condition: str, columns: Sequence[str], fetch: Callable[[str], Column], rows: int | None = None
) -> Mask:
    """Where the condition is true. `fetch` is called only for the columns that it mentions."""
    import duckdb

    names = mentioned(condition, columns) or columns[:1]
    table = pa.Table.from_arrays([fetch(name) for name in names], names=names)
    try:
        connection = duckdb.connect(config={"enable_external_access": False})
        found = connection.from_arrow(table).select(duckdb.SQLExpression(condition))
        return truth(found.to_arrow_table().column(0))
    except duckdb.Error as error:
        raise TidemineError(str(error)) from None
