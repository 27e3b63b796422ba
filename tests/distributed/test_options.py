"""The command line's options for many files."""

import pytest

import tidemine as tm
from tidemine.cli.partitioned import PartitionOptions


def test_which_sources_are_partitions(folder):
    (folder / "lake").mkdir()
    (folder / "sales[1].csv").touch()
    tm.Warehouse.create("shop", basket="basket", item="item")
    sources = ["*.csv", "lake", "sales[1].csv", "shop", "missing.tm", "sqlite:///a.db?x=1"]
    assert list(filter(PartitionOptions().applies_to, sources)) == ["*.csv", "lake"]
    assert PartitionOptions(memory="1GB").applies_to("sales[1].csv")
    with pytest.raises(tm.TidemineError, match="`workers` is for files"):
        PartitionOptions(workers=2).applies_to("shop")


def test_options_reach_the_source(files):
    options = PartitionOptions(memory="50kB")
    source = options.open(files, {"basket": ["basket"], "item": "item", **options.given()})
    assert (len(source), source.loadable) == (1500, False)
