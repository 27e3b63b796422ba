"""Appending the files that a pattern matches."""

import pytest

import tidemine as tm


def test_a_pattern_appends_each_file_once(make, tmp_path):
    shop, pattern = make(roles={}), tmp_path / "day*.csv"
    for day in (2, 1):
        (tmp_path / f"day{day}.csv").write_text(f"day,n\n{day},5\n{day},6\n")
    receipt = shop.append(pattern, context={"chain": "north"})
    assert (receipt.rows, receipt.blocks) == (4, ("1", "2"))
    assert shop.appends()["file"].to_pylist() == ["day1.csv", "day2.csv"]
    assert not shop.append(str(pattern), context={"chain": "north"})
    with pytest.raises(tm.TidemineError, match="`name` names one append"):
        shop.append(pattern, "both")
    with pytest.raises(tm.TidemineError, match="No file matches"):
        shop.append(tmp_path / "*.parquet")


def test_a_file_whose_name_looks_like_a_pattern_is_that_file(make, tmp_path):
    (tmp_path / "a1.csv").write_text("n\n1\n")
    (path := tmp_path / "a[1].csv").write_text("n\n1\n2\n")
    assert make(roles={}).append(path).rows == 2
