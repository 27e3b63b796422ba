"""``estimate`` on a database: added up there, to the answer that memory gives."""

import datetime

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm

RANDOM, SIZE = np.random.default_rng(0), 300
START = datetime.datetime(2025, 1, 30)
ROWS = pa.table(
    {
        "id": np.arange(SIZE) // 3,
        "item": RANDOM.choice(["tea", "Tea", "jam"], SIZE),
        "at": [START + datetime.timedelta(hours=n // 3 * 7) for n in range(SIZE)],
        "store": pa.array(RANDOM.integers(0, 3, SIZE), mask=RANDOM.random(SIZE) < 0.1),
        "price": pa.array(RANDOM.integers(1, 9, SIZE) / 4, mask=RANDOM.random(SIZE) < 0.1),
    }
)
ROLES = {"basket": "id", "item": "item", "time": "at"}


def opened(place, **options):
    place.fill("sales", ROWS)
    return tm.database(place.url, "sales", **ROLES, **options)


def same(db, condition, aggregates, by):
    found, right = (
        tm.estimate(source.where(condition), aggregates, by=by) for source in (db, tm.records(ROWS))
    )
    assert list(found) == list(right)
    return found


def test_the_database_adds_up(place):
    db = opened(place, in_database=True)
    for question in [
        ("true", "count(*), count(price), avg(price), sum(store)", None),
        ("store = 9", "count(*), sum(price)", None),
        ("store = 9", "count(*)", 'item, CAST("at" AS DATE)'),
        ("store <> 1", "sum(price * store), avg(price > 1), count(item)", "item, store"),
        ("item = 'tea'", "sum(price / 2)", 'month("at"), price > 1, price'),
        ("id < 9", "count(*)", 'CAST("at" AS DATE), at'),
    ]:
        assert "count(*)" in same(db, *question).provenance.plan


def test_what_it_cannot_be_trusted_with_is_added_up_here_if_rows_may_leave(place):
    question = "true", "sum(round(price))", "upper(item)"
    assert ("here" in same(opened(place), *question).provenance.plan) != (place.engine == "duckdb")
    inside = tm.database(place.url, "sales", **ROLES, in_database=True)
    if place.engine != "duckdb":
        with pytest.raises(tm.TidemineError, match="leave out `in_database=True`"):
            same(inside, *question)
    with pytest.raises(tm.TidemineError, match="keeps them in the database"):
        tm.estimate(inside, by=["id", "item"])
    with pytest.raises(tm.TidemineError, match="needs numbers"):
        tm.estimate(inside, "sum(item)")
