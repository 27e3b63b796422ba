import pytest

import tidemine as tm
from tests.contract.members.evolving import purchases

TEA = purchases([(who, 1, "tea") for who in range(100)])
JAM = purchases([(who, 2, "jam") for who in range(60)] + [(who, 2, "gin") for who in range(2)])
NEW = purchases([(who, 1, "oats") for who in range(100, 150)])


def rows(model):
    digest = model.digest()
    return [(row["items"], row["change"], row["count_a"], row["count_b"]) for row in digest]


def test_returning_customers_are_compared_with_their_earlier_selves(tmp_path):
    model = tm.SequenceModel(0.02)
    model.update(TEA)
    assert not len(model.digest())
    model.update(JAM)
    assert rows(model) == [(["jam"], "entered", 0, 60), (["tea", "then jam"], "entered", 0, 60)]
    assert model.digest().provenance.options["entered"] == 6  # the four with gin are by chance
    assert "customer" in repr(model.digest())
    model.save(tmp_path / "model")
    assert rows(tm.load(tmp_path / "model")) == rows(model)
    model.remove(JAM)
    assert rows(model) == [(["jam"], "left", 60, 0), (["tea", "then jam"], "left", 60, 0)]


def test_new_customers_are_compared_with_the_earlier_ones():
    model = tm.SequenceModel(0.7)
    model.update(TEA)
    model.update(NEW)
    assert rows(model) == [(["tea"], "left", 100, 0)]


@pytest.mark.parametrize("method", ["gemm", "slide"])
def test_in_a_window_and_a_warehouse(method, tmp_path):
    shop = tm.Warehouse.create(tmp_path / "shop.tm", customer="who", time="when", item="what")
    shop.track("recent", tm.Window(tm.SequenceModel(0.5), 1, method=method))
    shop.append(TEA)
    shop.append(NEW)
    assert rows(shop.model("recent")) == [
        (["tea"], "left", 100, 0),
        (["oats"], "entered", 0, 50),
    ]


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl", "html"])
def test_it_can_be_written(suffix, tmp_path):
    model = tm.SequenceModel(0.02)
    model.update(TEA)
    model.update(JAM)
    model.digest().write(path := tmp_path / f"digest.{suffix}")
    if suffix == "html":
        assert "jam" in path.read_text(encoding="utf-8")
    else:
        assert tm.read(path)["items"].to_pylist() == model.digest()["items"].to_pylist()
