"""``transactions``: from a file, a frame or lists to baskets."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data import coding
from tidemine.data.columns import filled
from tidemine.data.grouping import Grouper, Groups
from tidemine.data.readers.files import File
from tidemine.data.readers.lines import read_lines, read_spmf
from tidemine.data.readers.lists import code_lists
from tidemine.data.readers.opening import open_table
from tidemine.data.readers.options import Reading
from tidemine.data.rows import Roles, Rows
from tidemine.data.transactions import Transactions, long_rows
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.threads import parallel

LAYOUTS = ("long", "lines", "onehot", "records", "spmf")


class LayoutNeeded(TidemineError):
    """Nothing says how a table holds its baskets.

    `choices` pairs a description of each layout with the options that select it.
    """

    def __init__(self, path: Any, lines: Sequence[str]) -> None:
        self.path, self.lines = path, tuple(lines)
        self.choices: tuple[tuple[str, dict[str, str]], ...] = (
            ("a row for each item of a basket", {"basket": "COLUMN", "item": "COLUMN"}),
            ("a basket on each line, with no header", {"layout": "lines"}),
        )
        self.preamble = f"Say how {path} holds its baskets. It starts:\n" + "\n".join(lines)
        super().__init__(self.preamble)


def transactions(
    data: Any,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    customer: str | None = None,
    time: str | None = None,
    quantity: str | None = None,
    layout: str | None = None,
    separator: str | None = None,
    ignore_case: bool = False,
    encoding: str = "utf-8",
    day_first: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
) -> Transactions:
    """Read baskets from a file, a frame or lists."""
    if isinstance(data, Transactions):
        return data
    if isinstance(data, str | os.PathLike):
        data = File(data)
    if item is None:
        if not isinstance(data, File):
            return Transactions(long_rows(*code_lists(data, separator)), Roles(("basket",), "item"))
        if layout == "spmf":
            offsets, items, who, when = read_spmf(data, encoding)
            extra = {"customer": to_arrow(who), "time": to_arrow(when)}
            rows = long_rows(offsets, items, extra, data.path)
            return Transactions(rows, Roles(("basket",), "item", "customer", "time"))
        if layout != "lines" and data.suffix not in (".dat", ".basket"):
            raise LayoutNeeded(data.path, [])
        rows = long_rows(*read_lines(data, encoding, separator), path=data.path)
        return Transactions(rows, Roles(("basket",), "item"))
    keys = [basket] if isinstance(basket, str) else list(basket or (customer, time))
    needs = [name for name in (*keys, item, customer, time, quantity) if name]
    table = open_table(data, needs, Reading(encoding, day_first, decimal, sheet))
    roles = Roles(
        tuple(map(table.resolve, keys)),
        *(name and table.resolve(name) for name in (item, customer, time, quantity)),
    )
    pieces = table.pieces([*roles.basket, roles.item])
    grouper = Grouper(roles.basket)
    parallel(grouper.add, pieces)
    amounts = quantity and filled(table.column(quantity), 1, np.float64)
    items = coding.code_pieces(pieces, roles.item)
    return Transactions(Rows(table, grouper.finish(len(table)), items, None, amounts), roles)
