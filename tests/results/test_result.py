"""The methods that every result shares."""

import datetime

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tidemine as tm
from tidemine.results.plain import PlainTable

TABLE = pa.table({"items": [["c"], ["a", "b"], ["b"], ["a"]], "count": [1, 3, 3, 2]})
RESULT = PlainTable.from_arrow(TABLE)


def names(result):
    return ["".join(row["items"]) for row in result]


def test_views_compose_and_leave_the_original_alone():
    assert names(RESULT.sort("count")) == ["ab", "b", "a", "c"]
    assert names(RESULT.sort("count").where("len(items) = 1")[1:]) == ["a", "c"]
    assert names(RESULT.sort("items").take([3, 0]).head(1)) == ["c"]
    assert RESULT.to_arrow().equals(TABLE)


def test_rows_and_columns_by_key():
    assert RESULT[-1] == {"items": ["a"], "count": 2}
    assert RESULT["count"].to_pylist() == [1, 3, 3, 2]
    with pytest.raises(tm.TidemineError, match="Did you mean 'count'"):
        RESULT["cuont"]


def test_a_mask_selects_rows_and_is_not_taken_for_positions():
    assert names(RESULT.take([False, True, False, True])) == ["ab", "a"]
    assert names(RESULT.take(pc.equal(RESULT["count"], 3))) == ["ab", "b"]
    for rows in ([True, False], [1.5], [[0, 1]]):
        with pytest.raises(tm.TidemineError, match="whole positions"):
            RESULT.take(rows)


def test_iteration_gives_what_arrow_would():
    rows = {
        "steps": [[["a", "b"], ["a"]], [], [["é"]], [[]]],
        "sets": [[1], None, [], [2**40, None]],
        "name": ["a", None, "", "a"],
        "whole": [1, 2, 3, -(2**63)],
        "share": [0.5, float("inf"), 2.0, 0.1],
        "gap": [1.5, None, 0.0, 1.0],
        "day": [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)],
        "exact": [True, False, True, True],
    }
    table = pa.table({name: values * 9000 for name, values in rows.items()})
    found = list(PlainTable.from_arrow(table))
    assert found == table.to_pylist()
    assert repr(found[-4:]) == repr(table[-4:].to_pylist())
    assert found[0]["steps"] is not found[4]["steps"]


def test_batches_hold_every_row_once():
    assert pa.concat_tables(RESULT.batches(3)).equals(TABLE)
    assert [batch.schema for batch in RESULT.head(0).batches()] == [TABLE.schema]


@pytest.mark.parametrize("position", [4, -5])
def test_a_position_out_of_range_is_named(position):
    with pytest.raises(tm.TidemineError, match=f"no row {position} among 4"):
        RESULT.take([0, position])
    with pytest.raises(IndexError, match=f"no row {position} among 4"):
        RESULT[position]
