"""Sorting is total and stable, and agrees with Python's own order."""

import datetime
import math
import random

import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.results.sorting import sort_order

VALUES = {
    "float": lambda r: r.choice([math.nan, math.inf, -math.inf, None, 0.0, -0.0, 1.5, r.random()]),
    "int": lambda r: r.choice([None, -(2**63), 2**63 - 1, r.randrange(5)]),
    "text": lambda r: r.choice([None, "", "a", "B", "é", "ab"]),
    "wait": lambda r: r.choice([None, datetime.timedelta(hours=r.randrange(30))]),
    "set": lambda r: r.choice([None, r.choices(["a", "b", "ab"], k=r.randrange(4))]),
    "long": lambda r: [7] * r.randrange(60) + [r.randrange(1000)],
    "sequence": lambda r: [r.choices([2, 10], k=r.randint(1, 2)) for _ in range(r.randint(1, 3))],
}


def naive(columns, descending):
    order = list(range(len(next(iter(columns.values())))))
    for values in reversed(columns.values()):
        last = [row for row in order if values[row] is None or values[row] != values[row]]
        rest = [row for row in order if row not in last]
        order = sorted(rest, key=values.__getitem__, reverse=descending) + last
    return order


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("second", [None, "float", "set"])
@pytest.mark.parametrize("first", VALUES)
def test_agrees_with_python(first, second, descending):
    r = random.Random(1)
    columns = {name: [VALUES[name](r) for _ in range(200)] for name in (first, second) if name}
    arrow = {name: pa.array(values) for name, values in columns.items()}
    chunked = {name: pa.chunked_array([column[:70], column[70:]]) for name, column in arrow.items()}
    assert sort_order(chunked, descending).tolist() == naive(columns, descending)


@pytest.mark.parametrize(
    ("name", "values", "order"),
    [
        ("lift", [1.0, math.nan, math.inf], [2, 0, 1]),
        ("support", [0.1, 0.3, 0.2], [1, 2, 0]),
        ("q_value", [0.1, 0.3, 0.2], [0, 2, 1]),
        ("fisher_p", [0.1, 0.3, 0.2], [0, 2, 1]),
        ("items", [["b"], ["a", "c"], ["a"]], [2, 1, 0]),
        ("count", [], []),
    ],
)
def test_the_best_come_first_by_default(name, values, order):
    assert sort_order({name: pa.array(values)}).tolist() == order


def test_needs_a_column():
    with pytest.raises(tm.TidemineError, match="at least one column"):
        sort_order({})
