"""Baskets from stored rows, whose columns are typed and clean already."""

import numpy as np
import pyarrow as pa

from tidemine.data import layouts
from tidemine.data.columns import filled
from tidemine.data.readers.table import MemoryTable, Table
from tidemine.data.rows import Roles, Rows


def as_table(rows: pa.Table) -> Table:
    return MemoryTable(dict(zip(rows.column_names, rows.columns, strict=True)), len(rows))


def basket_columns(roles: Roles) -> list[str]:
    """The columns that decide what is in each basket."""
    return list(dict.fromkeys(filter(None, (*roles.basket, roles.item, roles.quantity))))


def coded_rows(table: Table, roles: Roles) -> Rows:
    """What ``transactions`` would make of the rows, without the notes that their append gave."""
    offsets, items = layouts.item_column(table, roles, None)
    quantities = None
    if roles.quantity is not None:
        numbers = table.column(roles.quantity).cast(pa.float64(), safe=False)
        quantities = np.nan_to_num(filled(numbers, 1, np.float64), nan=1)
    return Rows(table, layouts.group_rows(table, roles), items, offsets, quantities)
