"""Results as pandas and Polars frames."""

import datetime
import sys

import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.results.plain import PlainTable

TABLE = pa.table(
    {
        "items": [["a", "b"], ["c"], [], None, ["a", "b"]],
        "sequence": [[[1, 2], [3]], [[1]], [[2], [2]], [[3], [1]], [[1, 2], [1, 2]]],
        "count": [5, 4, 3, 2, 1],
        "wait": [datetime.timedelta(days=1)] * 5,
    }
)
RESULT = PlainTable.from_arrow(TABLE)


def test_pandas_gets_tuples_that_it_can_work_with():
    frame = RESULT.to_pandas()
    assert frame["items"].tolist() == [("a", "b"), ("c",), (), None, ("a", "b")]
    assert frame["sequence"].tolist()[:2] == [((1, 2), (3,)), ((1,),)]
    assert frame[frame["items"] == ("c",)]["count"].tolist() == [4]
    assert frame.groupby("items")["count"].sum().to_dict() == {(): 3, ("a", "b"): 6, ("c",): 4}
    assert frame["wait"].dt.days.tolist() == [1] * 5


def test_polars_gets_lists():
    assert RESULT.to_polars().to_dicts() == TABLE.to_pylist()


def test_empty_frames_keep_their_columns():
    assert list(RESULT.head(0).to_pandas().columns) == TABLE.column_names
    assert RESULT.head(0).to_polars().schema == RESULT.to_polars().schema


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_missing_library_names_its_install_command(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(tm.TidemineError, match=f"pip install {library}"):
        getattr(RESULT, f"to_{library}")()
