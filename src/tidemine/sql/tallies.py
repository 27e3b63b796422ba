"""Tallies in SQL. Each basket is given a part, and only the counts of each part come back."""

import datetime

import numpy as np
import pyarrow as pa

from tidemine.data.columns import pick
from tidemine.data.sets import Sets
from tidemine.patterns.tallies import LOTS, Tally
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.sql import baskets, strategies
from tidemine.sql.baskets import BASKETS, BOUGHT
from tidemine.sql.relation import Relation
from tidemine.sql.scratch import Scratch

_NETTED, _HEADS = "tidemine_netted", "tidemine_heads"
_DRAWS = 1 << 20
"""A scrambled number is a lot times this, and a draw below it."""

_EPOCH = datetime.date(1970, 1, 1)


def basket_sizes(relation: Relation) -> Int64s:
    sizes, counts = _tally(relation, Sets.none(relation.labels), "size")
    return np.bincount(sizes, counts[:, 0]).astype(np.int64)


def by_lot(relation: Relation, wanted: Sets, share: float) -> Int64s:
    dialect, customer = relation.dialect, relation.roles.customer
    own = dialect.scramble.format(dialect.text.format("tid"))
    lot = dialect.divide.format(f"coalesce({dialect.scramble.format('mark')}, {own})", _DRAWS)
    rest = f"CASE WHEN {own} % {_DRAWS} < {round(share * _DRAWS)} THEN 0 ELSE {LOTS} END"
    mark = dialect.text.format(relation.label(customer) if customer else "NULL")
    rows, counts = _tally(relation, wanted, f"{lot} + {rest}", mark)
    every = np.zeros((2 * LOTS, 1 + len(wanted)), np.int64)
    every[rows] = counts
    return every


def by_day(relation: Relation, wanted: Sets) -> Tally:
    from tidemine.sql.conditions import day_number

    numbers, counts = _tally(relation, wanted, "coalesce(mark, -1)", day_number(relation))
    days = [datetime.date(n // 10_000, n // 100 % 100, n % 100) for n in numbers[numbers >= 0]]
    since = to_arrow(np.array([(each - _EPOCH).days for each in days], np.int32)).view(pa.date32())
    return Tally(pick(since, np.cumsum(numbers >= 0) - 1), counts)


def by_column(relation: Relation, column: str, wanted: Sets) -> Tally:
    spellings, coded, _ = relation.values(column)
    used = np.flatnonzero(coded.codes >= 0)
    columns = [pick(spellings, used), to_arrow(coded.codes[used])]
    values, mark = pa.Table.from_arrays(columns, ["spelt", "code"]), relation.spelling_of(column)[0]
    codes, counts = _tally(relation, wanted, "coalesce(mark, -1)", mark, values)
    return Tally(pick(coded.labels, codes), counts)


def _tally(
    relation: Relation, wanted: Sets, part: str, mark: str = "0", values: pa.Table | None = None
) -> tuple[Int64s, Int64s]:
    """The parts that have baskets, in order, and their tally.

    `part` is a whole number, made from a basket's tid, its size and the least `mark` of its rows.
    With `values`, a mark is looked up there, and rows that differ in it are different baskets.
    """
    known = wanted.coded_as(relation.labels)
    items = baskets.worth_counting(relation, 0)
    items = items[known.item_counts[items] > 0]
    known, lengths = known.keep(items), wanted.lengths
    present = known.lengths == lengths
    with Scratch(relation.session) as scratch:
        _store_heads(relation, scratch, part, mark, values)
        query = f"SELECT part, count(*) AS n FROM {_HEADS} GROUP BY part"
        found = scratch.fetch(query, "part", "n")
        parts, totals = found[np.argsort(found[:, 0])].T
        counts = np.zeros((len(parts), 1 + len(wanted)), np.int64)
        counts[:, 0] = totals
        if not (len(parts) and present.any()):
            return parts, counts
        images, join = baskets.upload_images(relation, scratch, items), scratch.dialect.join
        scratch.store(
            BASKETS,
            f"SELECT DISTINCT tid, image AS item, part FROM {_NETTED} {join} {images} USING (item) "
            f"{join} {scratch.index(_HEADS, 'tid, part')} USING (tid) WHERE bought",
        )
        scratch.index(BASKETS, "item, tid, part")
        scratch.tune()
        for length in np.unique(lengths[present]).tolist():
            rows = np.flatnonzero(present & (lengths == length))
            ids, at, held = _held(scratch, known.take(rows), rows).T
            counts[np.searchsorted(parts, at), 1 + ids] = held
    return parts, counts


def _store_heads(
    relation: Relation, scratch: Scratch, part: str, mark: str, values: pa.Table | None
) -> None:
    """Make a row for each item of each basket, bought or not, and one with each basket's part."""
    keys, rows = ", ".join(relation.keys), f"{relation.marked(mark)} AS p"
    codes = baskets.upload_codes(relation, scratch, np.arange(len(relation.items[1].labels)))
    mark = "mark"
    if values is not None:
        table = scratch.index(scratch.upload("tidemine_marks", values), "spelt, code")
        keys, rows, mark = f"{keys}, code", f"{rows} LEFT JOIN {table} ON spelt = mark", "code"
    bought = "1 = 1" if relation.roles.quantity is None else BOUGHT
    scratch.store(
        _NETTED,
        f"SELECT CAST(dense_rank() OVER (ORDER BY {keys}) AS INTEGER) AS tid, item, "
        f"{bought} AS bought, min({mark}) AS mark "
        f"FROM {rows} LEFT JOIN {codes} USING (spelling) GROUP BY {keys}, item",
    )
    size = "count(CASE WHEN bought THEN item END)"
    heads = (
        f"SELECT tid, min(mark) AS mark, {size} AS size FROM {_NETTED} GROUP BY tid "
        f"HAVING count(item) = 0 OR {size} > 0"
    )
    scratch.store(_HEADS, f"SELECT tid, CAST({part} AS INTEGER) AS part FROM ({heads}) AS heads")


def _held(scratch: Scratch, sets: Sets, ids: Int64s) -> Int64s:
    """For sets of one length, rows of a set's id, a part, and its baskets that hold the set."""
    matrix = sets.codes.reshape(len(sets), -1)
    length = matrix.shape[1]
    names = [*strategies.columns(length).split(", "), "id"]
    columns = [to_arrow(np.ascontiguousarray(each)) for each in (*matrix.T, ids)]
    table = scratch.upload(f"tidemine_c{length}", pa.Table.from_arrays(columns, names))
    rows = strategies.holders(scratch.dialect, table, length)
    query = f"SELECT c.id, t1.part, count(*) AS n FROM {rows} GROUP BY c.id, t1.part"
    return scratch.fetch(query, "id", "part", "n")
