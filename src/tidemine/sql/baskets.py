"""The baskets as the table that every strategy starts from: tid and item, both small numbers."""

import numpy as np
import pyarrow as pa

from tidemine.data.coding import translate
from tidemine.data.columns import pick
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.sql.relation import Relation
from tidemine.sql.scratch import Scratch

BASKETS = "tidemine_t"

_BOUGHT = "sum(quantity) > 1e-12 * sum(abs(quantity))"
"""A positive net quantity, beyond what rounding could leave."""


def count_baskets(relation: Relation) -> int:
    keys = ", ".join(relation.keys)
    with Scratch(relation.session) as scratch:
        query = f"SELECT {keys} FROM {relation.purchases} AS p GROUP BY {keys}"
        if relation.roles.quantity is not None:
            # A basket stays if it holds an item, or if it never named one.
            codes = _upload_codes(relation, scratch, np.arange(len(relation.items[1].labels)))
            query = (
                f"SELECT {keys} FROM (SELECT {keys}, item, {_BOUGHT} AS bought "
                f"FROM {relation.purchases} AS p LEFT JOIN {codes} USING (spelling) "
                f"GROUP BY {keys}, item) AS netted GROUP BY {keys} "
                "HAVING count(item) = 0 OR count(CASE WHEN bought THEN item END) > 0"
            )
        total = scratch.fetch(f"SELECT count(*) AS n FROM ({query}) AS baskets", "n")
    return int(total[0, 0])


def worth_counting(relation: Relation, min_count: int) -> Int64s:
    """The items that have enough rows to be frequent, from the rarest to the commonest."""
    _, items, rows = relation.items
    totals = np.bincount(items.codes + 1, rows, len(items.labels) + 1)[1:]
    order = np.argsort(totals, kind="stable")
    return order[totals[order] >= min_count]


def store_baskets(relation: Relation, scratch: Scratch, items: Int64s, table: str = BASKETS) -> str:
    """A row for each of `items` in each basket. An item's code is its position in `items`."""
    keys, codes = ", ".join(relation.keys), _upload_codes(relation, scratch, items)
    netting = "" if relation.roles.quantity is None else f" HAVING {_BOUGHT}"
    return scratch.store(
        table,
        f"SELECT CAST(dense_rank() OVER (ORDER BY {keys}) - 1 AS INTEGER) AS tid, item "
        f"FROM {relation.purchases} AS p {relation.dialect.join} {codes} USING (spelling) "
        f"GROUP BY {keys}, item{netting}",
    )


def _upload_codes(relation: Relation, scratch: Scratch, items: Int64s) -> str:
    spellings, coded, _ = relation.items
    positions = np.full(len(coded.labels), -1, np.int32)
    positions[items] = np.arange(len(items))
    codes = translate(coded.codes, positions)
    used = np.flatnonzero(codes >= 0)
    rows = pa.Table.from_arrays(
        [pick(spellings, used), to_arrow(codes[used])], ["spelling", "item"]
    )
    return scratch.index(scratch.upload("tidemine_codes", rows), "spelling, item")
