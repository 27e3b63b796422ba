"""The baskets as the table that every strategy starts from: tid and item, both small numbers."""

import numpy as np
import pyarrow as pa

from tidemine.data.coding import translate
from tidemine.data.columns import pick
from tidemine.patterns.candidates import singles
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.sql.relation import Relation
from tidemine.sql.scratch import Scratch

BASKETS = "tidemine_t"

BOUGHT = "sum(quantity) > 1e-12 * sum(abs(quantity))"
"""A positive net quantity, beyond what rounding could leave."""


def count_baskets(relation: Relation) -> int:
    keys = ", ".join(relation.keys)
    with Scratch(relation.session) as scratch:
        query = f"SELECT {keys} FROM {relation.purchases} AS p GROUP BY {keys}"
        if relation.roles.quantity is not None:
            # A basket stays if it holds an item, or if it never named one.
            codes = upload_codes(relation, scratch, np.arange(len(relation.items[1].labels)))
            query = (
                f"SELECT {keys} FROM (SELECT {keys}, item, {BOUGHT} AS bought "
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
    if (images := relation.images) is not None:
        totals = np.bincount(images.codes, np.repeat(totals, images.lengths), len(images.labels))
    order = np.argsort(totals, kind="stable")
    return order[totals[order] >= min_count]


def store_baskets(relation: Relation, scratch: Scratch, items: Int64s, table: str = BASKETS) -> str:
    """A row for each of `items` in each basket. An item's code is its position in `items`."""
    is_plain = relation.images is None
    bought = items if is_plain else np.arange(len(relation.items[1].labels))
    keys, codes = ", ".join(relation.keys), upload_codes(relation, scratch, bought)
    netting, join = (
        "" if relation.roles.quantity is None else f" HAVING {BOUGHT}",
        relation.dialect.join,
    )
    query = (
        f"SELECT CAST(dense_rank() OVER (ORDER BY {keys}) - 1 AS INTEGER) AS tid, item "
        f"FROM {relation.purchases} AS p {join} {codes} USING (spelling) "
        f"GROUP BY {keys}, item{netting}"
    )
    if not is_plain:  # returns are netted first, item by item
        images = upload_images(relation, scratch, items)
        query = f"SELECT DISTINCT tid, image AS item FROM ({query}) b {join} {images} USING (item)"
    return scratch.store(table, query)


def upload_images(relation: Relation, scratch: Scratch, items: Int64s) -> str:
    """For each stored item, the positions in `items` of those that it stands for."""
    images = (relation.images or singles(relation.labels)).keep(items)
    owners = np.repeat(np.arange(len(images), dtype=np.int32), images.lengths)
    rows = pa.Table.from_arrays([to_arrow(owners), to_arrow(images.codes)], ["item", "image"])
    return scratch.index(scratch.upload("tidemine_images", rows), "item, image")


def upload_codes(relation: Relation, scratch: Scratch, items: Int64s) -> str:
    spellings, coded, _ = relation.items
    positions = np.full(len(coded.labels), -1, np.int32)
    positions[items] = np.arange(len(items))
    codes = translate(coded.codes, positions)
    used = np.flatnonzero(codes >= 0)
    rows = pa.Table.from_arrays(
        [pick(spellings, used), to_arrow(codes[used])], ["spelling", "item"]
    )
    return scratch.index(scratch.upload("tidemine_codes", rows), "spelling, item")
