"""The ways to count one pass in SQL (Sarawagi, Thomas and Agrawal).

Each builds a query with the columns i1 to ik and n: the sets of the pass that reach the threshold,
and their counts. Items ascend within a set, and rarer items have lower codes, so a join starts from
the shortest list. In pass 2 every pair is a candidate, and none is listed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from tidemine.sql.baskets import BASKETS as T
from tidemine.sql.dialects import Dialect, literal
from tidemine.sql.scratch import Scratch

BATCH = 8192
"""The baskets that one call of a function takes."""

PACK = 1 << 31
"""Functions return a count as ``subject * PACK + count``."""

LISTS, BITMAPS = "tidemine_lists", "tidemine_bitmaps"


@dataclass(frozen=True)
class Pass:
    scratch: Scratch
    length: int
    min_count: int
    items: int
    """One more than the highest item code."""
    baskets: int
    """One more than the highest tid."""
    candidates: str | None
    """Their table, with the columns i1 to ik and id. None in pass 2."""

    @property
    def dialect(self) -> Dialect:
        return self.scratch.dialect

    def counted(self, items: str, rows: str, count: str = "count(*)") -> str:
        """The frequent groups of `rows`. `items` spells an item, given its position."""
        columns = [items.format(j) for j in range(1, self.length + 1)]
        named = ", ".join(f"{column} AS i{j}" for j, column in enumerate(columns, 1))
        return (
            f"SELECT {named}, {count} AS n\nFROM {rows}\n"
            f"GROUP BY {', '.join(columns)} HAVING {count} >= {self.min_count}"
        )


def columns(length: int, table: str = "") -> str:
    return ", ".join(f"{table}i{j}" for j in range(1, length + 1))


def same(first: str, second: str, length: int) -> str:
    return " AND ".join(f"{first}.i{j} = {second}.i{j}" for j in range(1, length + 1))


def candidates(dialect: Dialect, level: str, length: int) -> str:
    """Join the frequent sets that differ in their last item, and prune with a join a subset."""
    last = length - 1
    items = [*(f"a.i{j}" for j in range(1, length)), f"b.i{last}"]
    rows = f"{level} a {dialect.join} {level} b ON {same('a', 'b', last - 1)}"
    rows += f" AND a.i{last} < b.i{last}"
    for gone in range(length - 2):
        subset = enumerate(items[:gone] + items[gone + 1 :], 1)
        match = " AND ".join(f"p{gone}.i{j} = {item}" for j, item in subset)
        rows += f"\n{dialect.join} {level} p{gone} ON {match}"
    named = ", ".join(f"{item} AS i{j}" for j, item in enumerate(items, 1))
    return f"SELECT {named}, row_number() OVER (ORDER BY {', '.join(items)}) AS id\nFROM {rows}"


def kway(step: Pass) -> str:
    """Join the candidates with one copy of the baskets for each item."""
    join = step.dialect.join
    step.scratch.index(T, "item, tid")
    if step.candidates is None:
        step.scratch.index(T, "tid, item")
        rows = f"{T} t1 {join} {T} t2 ON t2.tid = t1.tid AND t1.item < t2.item"
        return step.counted("t{}.item", rows)
    return step.counted("c.i{}", holders(step.dialect, step.candidates, step.length))


def holders(dialect: Dialect, sets: str, length: int) -> str:
    """A join with a row for each set c of a table and each basket t1 that holds it."""
    rows = f"{sets} c {dialect.join} {T} t1 ON t1.item = c.i1"
    for j in range(2, length + 1):
        rows += f"\n{dialect.join} {T} t{j} ON t{j}.item = c.i{j} AND t{j}.tid = t1.tid"
    return rows


def subquery(step: Pass) -> str:
    """Find the baskets of each distinct prefix once, and extend those by one item at a time."""
    if step.candidates is None:
        return kway(step)
    join = step.dialect.join
    step.scratch.index(T, "item, tid")
    found = ""
    for j in range(1, step.length + 1):
        prefixes = f"(SELECT DISTINCT {columns(j)} FROM {step.candidates}) d"
        rows = f"{found} {join} {prefixes} ON {same('q', 'd', j - 1)}" if found else prefixes
        rows += f" {join} {T} t ON t.item = d.i{j}" + " AND t.tid = q.tid" * bool(found)
        # The limit, which is never reached, keeps the planner from merging the subqueries.
        found = f"(SELECT {columns(j, 'd.')}, t.tid\nFROM {rows} LIMIT {1 << 62}) q"
    return step.counted("d.i{}", rows)


def gather_join(step: Pass) -> str:
    """Gather each basket's items, emit all their combinations, and join the candidates."""
    return _combinations(step, f"({_lists(step)})")


def horizontal(step: Pass) -> str:
    """As `gather_join`, from lists that are gathered once for all passes."""
    if LISTS not in step.scratch:
        step.scratch.store(LISTS, _lists(step))
    return _combinations(step, f"(SELECT items FROM {LISTS} WHERE size >= {step.length})")


def _lists(step: Pass) -> str:
    return (
        f"SELECT {step.dialect.gather.format('item')} AS items, count(*) AS size FROM {T} "
        f"GROUP BY tid HAVING count(*) >= {step.length}"
    )


def _combinations(step: Pass, rows: str) -> str:
    for j in range(1, step.length + 1):
        kept = "".join(f"i{i}, " for i in range(1, j)) + "items, " * (j < step.length)
        spread = step.dialect.spread.format(
            kept=kept, list="items", value=f"i{j}", rows=f"{rows} r"
        )
        rows = f"(SELECT * FROM ({spread}) s\nWHERE i{j - 1} < i{j})" if j > 1 else f"({spread})"
    rows += " g"
    if step.candidates is not None:
        step.scratch.index(step.candidates, columns(step.length))
        rows += f" {step.dialect.join} {step.candidates} c ON {same('g', 'c', step.length)}"
    return step.counted("g.i{}", rows)


def gather_count(step: Pass) -> str:
    """Count pairs in an array inside a function, which only the frequent ones leave.

    Longer sets fit no array, and are left to `gather_prune`.
    """
    if step.candidates is not None:
        return gather_prune(step)
    cells = step.dialect.cells.format(f"CAST(tid AS BIGINT) * {step.items} + item")
    found = _call(step, "pairs", str(step.min_count), f"SELECT {cells} AS cells FROM {T}")
    return _named(step, _unpacked(step, found))


def gather_prune(step: Pass) -> str:
    """Give the candidates to a function, which emits only their occurrences.

    In pass 2 nothing can be pruned, which leaves `gather_join`.
    """
    if step.candidates is None:
        return gather_join(step)
    found = _call(step, "occurrences", f"({_matrix(step)})", _batches(step))
    return _named(step, _summed(step, "packed", "count(*)", found))


def udf(step: Pass) -> str:
    """Count inside a function that the engine calls for each batch of baskets, and add up."""
    function, given = ("tally", f"({_matrix(step)})") if step.candidates else ("pairs", "1")
    found = _unpacked(step, _call(step, function, given, _batches(step)))
    return _named(step, _summed(step, "id", "sum(n)", found))


def procedure(step: Pass) -> str:
    """Call a stored procedure, which reads the baskets through a cursor inside the server."""
    step.scratch.session.define_functions()
    empty = pa.schema([("id", pa.int64()), ("n", pa.int64())]).empty_table()
    counts = step.scratch.upload(f"tidemine_n{step.length}", empty)
    matrix = literal(_matrix(step)) if step.candidates else "NULL"
    step.scratch.run(
        f"CALL {step.scratch.session.functions}pass({literal(_batches(step))},\n{matrix}, "
        f"{step.items}, {step.length}, {step.min_count}, '{counts}')"
    )
    return _named(step, counts)


def _batches(step: Pass) -> str:
    cells = step.dialect.cells.format(f"CAST(tid % {BATCH} AS BIGINT) * {step.items} + item")
    return f"SELECT {cells} AS cells FROM {T} GROUP BY {step.dialect.divide.format('tid', BATCH)}"


def _matrix(step: Pass) -> str:
    row = columns(step.length).replace(", ", step.dialect.comma)
    return f"SELECT {step.dialect.matrix.format(row)} FROM {step.candidates}"


def _call(step: Pass, function: str, given: str, batches: str) -> str:
    """A row, `packed`, for each number that a function returns."""
    session = step.scratch.session
    session.define_functions()
    call = f"{session.functions}{function}(cells, {given}, {step.items}, {step.length})"
    rows = f"({batches}) b"
    return f"({step.dialect.spread.format(kept='', list=call, value='packed', rows=rows)})"


def _unpacked(step: Pass, rows: str) -> str:
    subject = step.dialect.divide.format("packed", PACK)
    return f"(SELECT {subject} AS id, packed % {PACK} AS n\nFROM {rows} u)"


def _summed(step: Pass, subject: str, count: str, rows: str) -> str:
    return (
        f"(SELECT {subject} AS id, {count} AS n\nFROM {rows} s\n"
        f"GROUP BY {subject} HAVING {count} >= {step.min_count})"
    )


def _named(step: Pass, counts: str) -> str:
    """The sets that the ids in a table of counts stand for."""
    if step.candidates is None:
        lower, higher = step.dialect.divide.format("id", step.items), f"id % {step.items}"
        items = f"CAST({lower} AS INTEGER) AS i1, CAST({higher} AS INTEGER) AS i2"
        return f"SELECT {items}, n\nFROM {counts} f"
    step.scratch.index(step.candidates, "id")
    rows = f"{counts} f {step.dialect.join} {step.candidates} c ON c.id = f.id"
    return f"SELECT {columns(step.length, 'c.')}, n\nFROM {rows}"


def vertical(step: Pass) -> str:
    """Keep each item's baskets as bitmaps, and intersect them. A shared prefix is met once."""
    dialect, join, last = step.dialect, step.dialect.join, step.length
    if BITMAPS not in step.scratch:
        used = (f"SELECT i{j} FROM {step.candidates}" for j in range(1, last + 1))
        store_bitmaps(step, " UNION ".join(used) if step.candidates else None)
    if step.candidates is None:
        rows = f"{BITMAPS} v1 {join} {BITMAPS} v2 ON v2.block = v1.block AND v1.item < v2.item"
        return step.counted("v{}.item", rows, f"sum({dialect.ones.format('v1.bits', 'v2.bits')})")
    step.scratch.index(step.candidates, columns(last))
    bits = "v1.bits"
    rows = f"(SELECT DISTINCT {columns(last - 1)} FROM {step.candidates}) d"
    for j in range(1, last):
        rows += f"\n{join} {BITMAPS} v{j} ON v{j}.item = d.i{j}"
        if j > 1:
            rows += f" AND v{j}.block = v1.block"
            bits = dialect.meet.format(bits, f"v{j}.bits")
    prefixes = f"SELECT {columns(last - 1, 'd.')}, v1.block, {bits} AS bits\nFROM {rows}"
    shared = (
        f"SELECT {columns(last, 'c.')}, {dialect.ones.format('p.bits', 'v.bits')} AS shared\n"
        f"FROM ({prefixes} LIMIT {1 << 62}) p\n"
        f"{join} {step.candidates} c ON {same('p', 'c', last - 1)}\n"
        f"{join} {BITMAPS} v ON v.item = c.i{last} AND v.block = p.block LIMIT {1 << 62}"
    )
    return step.counted("i{}", f"({shared}) s", "sum(shared)")


def store_bitmaps(step: Pass, items: str | None) -> None:
    """The bitmaps of the `items` that a query lists, or of all, in blocks of equal size."""
    blocks = max(1, -(-step.baskets // step.dialect.bitmap_size))
    size = 64 * max(1, -(-step.baskets // (64 * blocks)))
    rows = (
        f"(SELECT item, {step.dialect.divide.format('tid', size)} AS block, tid % {size} AS place "
        f"FROM {T}{f' WHERE item IN ({items})' if items else ''}) b"
    )
    step.scratch.store(BITMAPS, step.dialect.bitmap.format(rows=rows, size=size))
    step.scratch.index(BITMAPS, "item, block")


STRATEGIES: dict[str, Callable[[Pass], str]] = {
    "kway": kway,
    "subquery": subquery,
    "gather-join": gather_join,
    "gather-count": gather_count,
    "gather-prune": gather_prune,
    "horizontal": horizontal,
    "vertical": vertical,
    "udf": udf,
    "procedure": procedure,
}

NEED_FUNCTIONS = ("gather-count", "gather-prune", "udf", "procedure")

MOST_ITEMS = {"gather-count": 65_535, "udf": 65_535, "procedure": 8_192}
"""The most frequent items whose pairs these can number, or hold counters for."""
