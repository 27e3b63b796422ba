"""``time="Date+Time"`` in a table means what it does in a file."""

import pyarrow as pa
import pytest

import tidemine as tm

ROWS = pa.table(
    {
        "Date": ["2025-01-31", "2025-01-31", "2025-01-31", "2025-02-01"],
        "Time": ["09:58:11", "14:05:00", "14:05:00", "08:00:00"],
        "Id": [1, 2, 2, 3],
        "Who": [7, 7, 7, 8],
        "Item": ["tea", "jam", "tea", "jam"],
    }
)
LATE = """ "Date+Time" >= '2025-01-31 12:00' """


@pytest.mark.parametrize(("typed", "basket"), [(False, "Id"), (True, None)])
def test_it_is_the_time_of_every_verb(place, typed, basket):
    types = {"Date": "DATE", "Time": "TIME"} if typed else {}
    place.fill("sales", ROWS, **types)
    roles = {"basket": basket, "item": "Item", "customer": "Who"}
    memory = tm.transactions(ROWS, **roles, time="Date+Time")
    read = tm.database(place.url, "sales", **roles, time=["date", "time"])
    inside = tm.database(place.url, "sales", **roles, time="Date+Time", in_database=True)
    assert list(tm.sequences(read, min_count=1)) == list(tm.sequences(memory, min_count=1))
    for source in (read, inside):
        assert (len(source), len(source.where(LATE))) == (3, 2)
        assert list(tm.itemsets(source, min_count=1)) == list(tm.itemsets(memory, min_count=1))
        assert list(tm.trend(source, "tea")) == list(tm.trend(memory, "tea"))


def test_a_condition_is_refused_on_a_clock_that_might_be_misread(place):
    place.fill("sales", ROWS.set_column(1, "Time", pa.array(["02:05 PM"] * 4)))
    with pytest.raises(tm.TidemineError, match="a time like 14:30"):
        tm.database(place.url, "sales", basket="Id", item="Item", time="Date+Time").where(LATE)
