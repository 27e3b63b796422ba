"""The warehouse's own reading of a condition selects exactly the rows that DuckDB's does."""

import datetime
import itertools

import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.data import conditions
from tidemine.warehouse.filters import Filter

DAYS = [datetime.datetime(2025, 1, day, hour) for day, hour in ((1, 0), (1, 12), (2, 0), (3, 0))]
TABLE = pa.table(
    {
        "n": pa.array([-7, 0, 7, 120, None], "int8"),
        "wide": [-(2**63), 0, 7, 2**63 - 1, 8],
        "text": ["7", "007", "a AND b", "É", None],
        "t": pa.array([*DAYS, None], pa.timestamp("ns")),
        "utc": pa.array([*DAYS, None], pa.timestamp("s", "UTC")),
        "d": [*(day.date() for day in DAYS), None],
    }
)
LITERALS = [
    *("7", "-7", "7.5", "007", "1e1", "1000", "NULL", "'7'", "'007'", "'a AND b'", "''", "'it''s'"),
    *("'2025-01-02'", "'2025-01-01 12:00:00'", "DATE '2025-01-02'", "'2025-13-01'", "'1/2/2025'"),
]
FORMS = [
    "{c} = {v}",
    "{c}<{v}",
    "NOT {v} <= {c}",
    '"{c}" IN ({v}, {v}) and wide <> 0',
    "{c} NOT BETWEEN {v} AND {v}",
]


@pytest.mark.parametrize("column", TABLE.column_names)
def test_plain_tests_agree_with_duckdb(column):
    fields, compared = {field.name: field for field in TABLE.schema}, 0
    for form, value in itertools.product(FORMS, LITERALS):
        condition = form.format(c=column, v=value)
        try:
            ours = Filter(condition, fields)
        except tm.TidemineError:
            with pytest.raises(tm.TidemineError):
                conditions.mask(condition, list(fields), TABLE.column)
            continue
        if ours._test.is_plain:
            right = conditions.mask(condition, list(fields), TABLE.column)
            assert ours.passes(TABLE.column, len(TABLE)).tolist() == right.tolist(), condition
            compared += 1
    assert compared >= 10
