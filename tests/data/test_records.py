import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tidemine as tm
from tidemine.data.records import RowSource


@pytest.fixture
def folder(tmp_path):
    pq.write_table(pa.table({"n": [1, 2, 3], "s": ["a", "b", None]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"s": ["c", "a"], "n": [4.5, 5.0]}), tmp_path / "2.parquet")
    return tmp_path


def test_files_meet_by_column_name_and_in_the_wider_type(folder):
    rows = tm.records(folder / "*.parquet")
    assert isinstance(rows, RowSource)
    assert len(rows) == 5
    assert rows.to_arrow("N").to_pydict() == {"n": [1, 2, 3, 4.5, 5]}


def test_it_narrows_and_streams_again_and_again(folder):
    rows = tm.records(sorted(folder.iterdir())).where("n > 1").where("s IS NOT NULL")
    assert rows.row_count == 3
    for _ in range(2):
        assert [batch.to_pydict() for batch in rows.rows(["s"], 1)] == [{"s": [s]} for s in "bca"]
    assert rows.where("n > 9").to_arrow().shape == (0, 2)


def test_text_files_and_frames_are_typed(tmp_path):
    (tmp_path / "a.csv").write_text("n;s\n10;x\n9;\n")
    for data in (tmp_path / "a.csv", {"n": [10, 9], "s": ["x", None]}):
        assert tm.records(data).where("n < 10").to_arrow().to_pylist() == [{"n": 9, "s": None}]


def test_mistakes_are_named(folder):
    with pytest.raises(tm.TidemineError, match="No file matches"):
        tm.records(folder / "*.csv")
    with pytest.raises(tm.TidemineError, match="no column 'm'"):
        tm.records(folder / "1.parquet").where("m > 1")
    pq.write_table(pa.table({"s": [1], "n": [1]}), folder / "3.parquet")
    with pytest.raises(tm.TidemineError, match="one type"):
        tm.records(folder / "*.parquet").to_arrow()
    pq.write_table(pa.table({"s": ["a"]}), folder / "3.parquet")
    with pytest.raises(tm.TidemineError, match="lacks the column 'n'"):
        tm.records(folder / "*.parquet")


@pytest.mark.parametrize(
    ("far", "other"),
    [
        (pa.array([253402214400], pa.timestamp("s")), pa.array([0], pa.timestamp("ns"))),
        (pa.array([2**63 + 5], pa.uint64()), pa.array([-1])),
    ],
)
def test_a_value_that_the_type_of_another_file_cannot_hold_is_refused(far, other, tmp_path):
    for name, column in (("a", far), ("b", other)):
        pq.write_table(pa.table({"until": column}), tmp_path / f"{name}.parquet")
    with pytest.raises(tm.TidemineError, match=r"'until' of a\.parquet .* one type"):
        tm.records(tmp_path / "*.parquet").to_arrow()


def test_a_file_that_two_patterns_match_counts_once(tmp_path):
    for day in (1, 2):
        pq.write_table(pa.table({"day": [day]}), tmp_path / f"{day}.parquet")
    rows = tm.records([tmp_path / "2.parquet", tmp_path / "*.parquet"])
    assert rows.to_arrow()["day"].to_pylist() == [2, 1]
