"""Model files: whole, checked, versioned, and never a way to run code."""

import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.data import model_files


@pytest.fixture
def saved(tmp_path):
    model = tm.ItemsetModel(0.5)
    model.update([["tea", "jam"], ["tea"]])
    model.save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    edit(manifest, members)
    members["model.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def test_damage_anywhere_is_named_or_harmless(saved):
    whole, expected, refused = saved.read_bytes(), tm.load(saved).result().to_arrow(), 0
    for at in range(0, len(whole), 13):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            try:
                model = model_files.read(io.BytesIO(damaged), "the file")
            except tm.TidemineError as error:
                refused += str(error).startswith("the file is damaged")
            else:
                assert model.result().to_arrow().equals(expected)
    assert refused > 1.5 * len(whole) / 13


@pytest.mark.parametrize(
    "edit",
    [
        lambda manifest, _: manifest.update(format=2),
        lambda manifest, _: manifest["model"].update(version=99),
        lambda manifest, _: manifest["model"].update(name="os.system"),
    ],
)
def test_a_newer_file_is_refused_by_name(saved, edit):
    rewrite(saved, edit)
    with pytest.raises(tm.TidemineError, match=r"model was written by a newer tidemine"):
        tm.load(saved)


def test_pickled_arrays_are_not_read(saved):
    stream = io.BytesIO()
    np.save(stream, np.array([{}], object))
    rewrite(saved, lambda _, members: members.update({"0.npy": stream.getvalue()}))
    with pytest.raises(tm.TidemineError, match="damaged"):
        tm.load(saved)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before, model = saved.read_bytes(), tm.load(saved)
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(tm.TidemineError, match="No space left"):
        model.save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


def test_only_a_model_is_overwritten(saved):
    sales = saved.with_name("sales.csv")
    sales.write_text("order,item\n")
    with pytest.raises(tm.TidemineError, match=r"sales\.csv is not a model"):
        tm.load(saved).save(sales)
    assert sales.read_text() == "order,item\n"


def test_the_wrong_file_is_named(saved):
    with pytest.raises(tm.TidemineError, match="type ItemsetModel, not Window"):
        tm.Window.load(saved)
    with pytest.raises(tm.TidemineError, match=r"Cannot read .*absent"):
        tm.load(saved.with_name("absent"))
    with saved.open("rb") as stream:
        model = model_files.read(stream, "model")
    model_files.write(model, bare := io.BytesIO())
    with pytest.raises(tm.TidemineError, match="belongs to a warehouse"):
        model_files.read(bare, "model")


def test_a_file_holds_no_column_that_its_model_does_not_read(tmp_path):
    sales = {"order": [1, 1], "item": ["tea", "jam"], "card": ["4111-secret"] * 2}
    model = tm.ItemsetModel(0.5)
    model.update(tm.transactions(sales, basket="order", item="item"))
    model.save(tmp_path / "model")
    assert b"secret" not in (tmp_path / "model").read_bytes()


def _labelled_baskets(prices):
    rows = {"items": [["tea", "milk"], ["tea"]], "price": prices, "dear": [False, True]}
    return tm.transactions(pa.table(rows), item="items")


@pytest.mark.parametrize("saved", [False, True])
def test_days_with_the_same_baskets_keep_their_own_prices(saved, tmp_path):
    def window(*days):
        model = tm.Window(tm.TreeClassifier(), size=3, features=["price"], target="dear")
        for prices in days:
            model.update(_labelled_baskets(prices))
        return model

    model = window([1, 2], [40, 30])
    if saved:
        model.save(tmp_path / "model")
        model = tm.load(tmp_path / "model")
    model.update(_labelled_baskets([7, 8]))
    assert model.result().tree_ == window([1, 2], [40, 30], [7, 8]).result().tree_
    model.remove(_labelled_baskets([40, 30]))
    assert model.result().tree_ == window([1, 2], [7, 8]).result().tree_


def test_a_loaded_model_of_tables_knows_the_orders_that_it_holds(tmp_path):
    def orders():
        rows = {"order": [1, 1, 2], "item": list("aba"), "price": [1, 2, 3], "dear": [0, 0, 1]}
        return tm.transactions(pa.table(rows), basket="order", item="item")

    model = tm.Window(tm.TreeClassifier(), size=3, features=["price"], target="dear")
    model.update(orders())
    model.save(tmp_path / "model")
    loaded = tm.load(tmp_path / "model")
    loaded.update(orders())
    assert loaded.result().tree_ == model.result().tree_
