from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.data import conditions

TABLE = pa.table(
    {
        "store": [3, 10, None],
        "code": ["7", "007", "12"],
        "Bought On": [date(2017, 3, 31), date(2017, 4, 1), date(2017, 4, 2)],
        "items": [["tea"], ["jam", "tea"], []],
        "at": pa.array(
            [datetime(2017, 3, 31, 23, tzinfo=UTC)] * 3, pa.timestamp("s", "Europe/Paris")
        ),
        "iso": ["2017-03-31", "2017-04-01", None],
        "written": ["31-03-2017", "01-04-2017", None],
    }
)


def passing(condition):
    return conditions.mask(condition, TABLE.column_names, TABLE.column).nonzero()[0].tolist()


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("STORE > 7", [1]),
        ("NOT store > 7 -- null is neither", [0]),
        ("store IS NULL OR store IN (3, -1)", [0, 2]),
        ("\"bought on\" BETWEEN '2017-04-01' AND DATE '2017-04-01' + 1", [1, 2]),
        ('month("Bought On") = 3', [0]),
        ("list_contains(items, 'tea') AND len(items) = 2", [1]),
        ("len(list_filter(items, lambda x: x LIKE 'j%')) > 0", [1]),
        ("items = ['tea']", [0]),
        ("code.length() = 3", [1]),
        ("code = 7", [0]),
        ("code NOT IN (7, 12)", [1]),
        ("code > 8", [2]),
        ("\"at\" >= '2017-04-01'", [0, 1, 2]),
        ("CASE WHEN store = 3 THEN true END", [0]),
        ("iso >= '2017-04-01' AND written = '01-04-2017'", [1]),
        ("true", [0, 1, 2]),
    ],
)
def test_rows(condition, rows):
    assert passing(condition) == rows


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("store", "not true or false"),
        ("store = 3 OR 7", "not true or false"),
        ("\"Bought On\" >= '04/01/17'", "year-month-day"),
        ("\"Bought On\" IN (DATE '17-04-01')", "year-month-day"),
        ("\"Bought On\" >= '2017-13-01'", "2017-13-01"),
        ('"Bought On" >= 2017-04-01', "Cannot compare"),
        ("written >= '2017-04-01'", "holds text"),
        ("written >= '01-04-2017'", "holds text"),
        ("iso >= '04/01/17'", "Write dates in full"),
        ("iso = '2017-4-1'", "Write dates in full"),
        ("store IN (SELECT 3)", "subquery"),
        ("random() < 0.5", "volatile"),
        ('"Bought On" < current_date', "from run to run"),
        ('"Bought On" < now()', "from run to run"),
        ("store = max(store)", "row's own values"),
        ("unnest(items) = 'tea'", "row's own values"),
        ("row_number() OVER () = 1", "window"),
        ("store = 3; SELECT 1", "Cannot use"),
        ("store = 3, store = 10", "single expression"),
        ("store = 3 north", "stray word"),
        ("stor = 3", "Did you mean 'store'"),
        ('code = "tea"', "single quotes"),
        ("", "takes SQL text"),
        pytest.param("NOT " * 5000 + "true", "Cannot use", id="deep"),
        pytest.param("(" * 5000, "at most 500 deep", id="brackets"),
    ],
)
def test_refusals(condition, cause):
    with pytest.raises(tm.TidemineError, match=cause):
        passing(condition)


def test_only_mentioned_columns_are_fetched():
    condition, fetched = "code = 'store' OR Store = 3 AND code <> ''", []
    conditions.mask(condition, TABLE.column_names, lambda name: fetched.append(name) or TABLE[name])
    assert fetched == conditions.mentioned(condition, TABLE.column_names) == ["code", "store"]


def test_joined_conditions_keep_their_meaning():
    assert passing(conditions.both("store = 3 OR store = 10 -- two", "code = '007'")) == [1]


def test_quoted_brackets_and_long_chains_are_not_too_deep():
    condition = f"code <> '{'(' * 600}' -- {'[' * 600}"
    for _ in range(100):
        condition = conditions.both(condition, "store = 3")
    assert conditions.mentioned(condition, TABLE.column_names) == ["code", "store"]
