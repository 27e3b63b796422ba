"""NaN is null in a condition, as it is in memory."""

import pyarrow as pa

import tidemine as tm


def test_nan_is_null(place):
    price = pa.array([1.1, float("nan"), 3.0, None])
    rows = pa.table({"tid": [1, 2, 3, 4], "item": list("abcd"), "price": price})
    place.fill("sales", rows)
    table = tm.database(place.url, "sales", basket="tid", item="item")
    for condition, baskets in {"price > 2": 1, "price IS NULL": 2, "price <> 3": 1}.items():
        assert len(table.where(condition)) == baskets
