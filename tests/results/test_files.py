"""A result file is whole or absent, and never takes the place of the input."""

import errno
import os

import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.results import files
from tidemine.results.plain import PlainTable
from tidemine.results.provenance import Provenance


def result(*inputs):
    return PlainTable.from_arrow(pa.table({"n": [1, 2]}), Provenance("", 0, 0, inputs=inputs))


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), tm.TidemineError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
@pytest.mark.parametrize("suffix", files.FORMATS)
def test_a_failed_write_leaves_the_old_file(folder, suffix, fault, raised):
    def failing(rows):
        if len(rows):
            raise fault
        return pa.array([], pa.int64())

    target = folder / f"out.{suffix}"
    target.write_text("old")
    with pytest.raises(raised):
        PlainTable({"n": failing}, 5, Provenance("", 0, 0)).write(target)
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_replaced(folder, link):
    sales = folder / "sales.csv"
    sales.write_text("sales")
    if link:
        link(sales, "alias.csv")
    with pytest.raises(tm.TidemineError, match="is the input"):
        result(str(sales)).write("alias.csv" if link else "./sales.csv")
    assert sales.read_text() == "sales"


def test_no_file_of_an_input_folder_is_replaced(folder):
    (folder / "shop").mkdir()
    (folder / "shop/block.parquet").write_text("rows")
    with pytest.raises(tm.TidemineError, match="is the input"):
        result("shop").write("shop/block.parquet")


def test_the_input_is_not_stored(folder):
    result("/secret/place.csv").write("out.parquet")
    assert b"secret" not in (folder / "out.parquet").read_bytes()


def test_replacing_keeps_permissions_and_links(folder):
    real = folder / "real.csv"
    real.touch(0o600)
    (folder / "link.csv").symlink_to(real)
    result().write("link.csv")
    assert real.read_text() == "n\n1\n2\n"
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("out.xlsx", "must end in .csv, .parquet or .jsonl"),
        ("out", "must end in"),
        ("missing/out.csv", "no folder missing"),
        ("taken.csv", "not an ordinary file"),
        ("x" * 300 + ".csv", "Cannot write"),
    ],
)
def test_bad_targets(folder, target, message):
    (folder / "taken.csv").mkdir()
    with pytest.raises(tm.TidemineError, match=message):
        result().write(target)
    assert [path.name for path in folder.iterdir()] == ["taken.csv"]
