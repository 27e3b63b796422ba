import datetime
import random
import re

import pyarrow as pa
import pytest

import tidemine as tm
from tests.oracle import extensions as oracle
from tests.oracle import itemsets as naive


def people(seed, size=120):
    rng = random.Random(seed)
    return [
        {
            "age": rng.choice([None, 40, *range(18, 70, 3)]),
            "pay": rng.choice([0.0, round(rng.gauss(1, 3), 2), rng.random()]),
            "cars": rng.randrange(5),
            "town": rng.choice("ab"),
        }
        for _ in range(size)
    ]


def records(rows):
    return tm.transactions(pa.Table.from_pylist(rows), layout="records")


def labels(rows, **options):
    found = tm.itemsets(records(rows), min_count=1, max_length=1, **options)
    return {row["items"][0]: row["count"] for row in found}


@pytest.mark.parametrize("seed", range(8))
def test_counts_are_those_that_the_labels_state(seed):
    rows = people(seed)
    items = labels(rows)
    baskets = [[item for item in items if oracle.holds(item, row)] for row in rows]
    expected = {
        found: n
        for found, n in naive.frequent(baskets, 6, 4).items()
        if len({re.split("[ =]", item)[0] for item in found}) == len(found)
    }
    found = tm.itemsets(records(rows), min_count=6)
    assert {tuple(row["items"]): row["count"] for row in found} == expected


def test_adjacent_intervals_merge_up_to_the_cap():
    rows = [{"age": age} for age in range(20, 60)]
    tens = {f"age {low}..{low + 9}": 10 for low in range(20, 60, 10)}
    assert labels(rows, intervals=4) == tens
    twenties = {f"age {low}..{low + 19}": 20 for low in range(20, 50, 10)}
    assert labels(rows, intervals=4, max_range="50%") == tens | twenties


@pytest.mark.parametrize("seed", range(3))
def test_every_frequent_range_has_a_close_generalisation(seed):
    rng = random.Random(seed)
    values = [round(rng.gauss(50, 20)) for _ in range(200)]
    found = tm.itemsets(records([{"x": x} for x in values]), 0.2, completeness=1.5, max_range=1)
    level, mined = found.provenance.options["completeness"], list(found)
    assert 1 < level <= 1.5
    for low, high in oracle.every_span(values):
        if (count := sum(low <= x <= high for x in values)) >= 40:
            assert any(
                row["count"] <= level * count
                and all(oracle.holds(row["items"][0], {"x": x}) for x in (low, high))
                for row in mined
            )


def test_cuts_codes_dates_and_odd_numbers():
    rows = [{"age": 20 + i, "store": i % 2} for i in range(20)]
    found = labels(rows, cuts={"AGE": [5, 29.5, 99]}, categorical="store")
    assert found == {"age 20..29": 10, "age 30..39": 10, "store=0": 10, "store=1": 10}
    assert len(labels(rows, categorical=True)) == 22
    days = [{"day": datetime.date(2025, 1, day)} for day in range(1, 21)]
    assert all(name.startswith("day 2025-01-") for name in labels(days, intervals=2))
    odd = [-float("inf"), -0.0, 0.0, 1e-9, 0.5, 1e300, float("inf"), float("nan")]
    assert sum(labels([{"x": x} for x in odd], intervals=3, max_range=0).values()) == 7


def test_text_gives_the_answer_of_typed_columns(folder):
    rows = people(1)
    lines = [",".join("" if v is None else str(v) for v in row.values()) for row in rows]
    (folder / "people.csv").write_text("\n".join(["age,pay,cars,town", *lines]))
    found = tm.rules(tm.transactions("people.csv", layout="records"), 0.05, consequent="age")
    assert found.to_arrow() == tm.rules(records(rows), 0.05, consequent="age").to_arrow()
    assert {row["consequent"][0][:3] for row in found} == {"age"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intervals": 1}, "2 or more"),
        ({"completeness": 1}, "above 1"),
        ({"completeness": 2, "intervals": 4}, "not both"),
        ({"cuts": {"town": [1]}}, "not read as a column of numbers"),
        ({"cuts": {"age": ["old"]}}, "must be a number"),
        ({"categorical": "agee"}, "Did you mean 'age'"),
        ({"categorical": True, "intervals": 3}, "no column of numbers"),
        ({"intervals": 9999, "max_range": 1}, "too many ranges"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.rules(records(people(0, 600)), 0.1, **options)


def test_range_options_need_records():
    with pytest.raises(tm.TidemineError, match='layout="records"'):
        tm.rules([["age=3"]], intervals=4)
