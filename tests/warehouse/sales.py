"""Random sales, and the right answer about any of their rows."""

import datetime
import random

import duckdb
import pyarrow as pa

from tests.oracle import baskets as grouping
from tests.oracle import itemsets as oracle

ROLES = {"basket": "id", "item": "item", "customer": "who", "time": "moment", "quantity": "qty"}
START = datetime.datetime(2025, 1, 6)


def sales(seed, baskets=600, days=(0, 28), taste=0):
    """Rows in no order, with returns, missing values, and baskets that run past midnight."""
    rng, liking, rows = random.Random(seed), random.Random(taste), []
    chances = {f"i{i}": liking.uniform(0.02, 0.6) ** 1.5 for i in range(10)} | {f"s{seed}": 0.1}
    for number in range(baskets):
        moment = START + datetime.timedelta(minutes=rng.randrange(days[0] * 1440, days[1] * 1440))
        store = rng.choice([1, 2, 3, 4, 5, None])
        shared = {"id": seed * 100_000 + number, "store": store, "who": rng.randrange(40)}
        shared["region"] = "west" if store and store > 3 else "east"
        for item in [item for item, p in chances.items() if rng.random() < p] or [None]:
            own = {"item": item, "moment": moment, "price": rng.choice([0.5, 1.5, 4.0, None])}
            rows.append(shared | own | {"qty": 1})
            if rng.random() < 0.05:
                rows.append(shared | own | {"qty": -1})
            if seed % 2 and rng.random() < 0.05:
                moment += datetime.timedelta(hours=9)
    rng.shuffle(rows)
    return pa.Table.from_pylist(rows)


def passing(rows, condition):
    return duckdb.from_arrow(rows).filter(condition or "true").to_arrow_table()


def baskets_of(rows):
    columns = (rows[name].to_pylist() for name in ("id", "item", "qty"))
    return grouping.of_rows([((key,), item, qty) for key, item, qty in zip(*columns, strict=True)])


def expected(rows, least, max_length=None):
    return oracle.ordered(oracle.frequent(baskets_of(rows), least, max_length))


def listed(itemsets):
    return [(tuple(row["items"]), row["count"]) for row in itemsets]


def contents(table):
    """The rows, whatever their order and that of the columns."""
    return sorted(map(repr, table.select(sorted(table.column_names)).to_pylist()))


def condition(rng):
    def day():
        return (START + datetime.timedelta(rng.randrange(-2, 32))).date()

    atoms = [
        lambda: f"moment {rng.choice(['<', '<=', '>', '>='])} '{day()}'",
        lambda: f"moment BETWEEN DATE '{day()}' AND '{day()} 12:00:00'",
        lambda: f"'{day()}' < moment",
        lambda: f"store {rng.choice(['=', '<>', '<', '>='])} {rng.randrange(7)}",
        lambda: f"store {rng.choice(['IN', 'NOT IN'])} ({rng.randrange(6)}, {rng.randrange(6)})",
        lambda: f"who BETWEEN {rng.randrange(20)} AND {rng.randrange(20, 45)}",
        lambda: f"region {rng.choice(['=', '<>', '>'])} '{rng.choice(['east', 'west'])}'",
        lambda: rng.choice(["region LIKE 'w%'", "store IS NULL", "dayofweek(moment) < 3"]),
        lambda: rng.choice(["price > 1", "qty > 0", "item <> 'i3'", "id % 3 > 0", "id > 150000"]),
    ]
    match rng.randrange(6):
        case 0:
            return f"({condition(rng)}) AND ({condition(rng)})"
        case 1:
            return f"({condition(rng)}) OR ({condition(rng)})"
        case 2:
            return f"NOT ({condition(rng)})"
    return rng.choice(atoms)()
