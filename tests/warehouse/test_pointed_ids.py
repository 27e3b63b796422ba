"""Ids that pandas wrote as floats, because one of them was missing."""

import pytest

import tidemine as tm

ROLES = {"basket": "id", "item": "item", "customer": "who"}


@pytest.fixture
def pointed(tmp_path):
    (tmp_path / "later.csv").write_text("id,item,who,store\n3.0,7.0,17.0,1.0\n4.0,8.0,,2.0\n")
    return tmp_path / "later.csv"


def test_a_condition_finds_them(pointed):
    assert len(tm.transactions(pointed, **ROLES).where("who = 17")) == 1


@pytest.mark.parametrize("items", [[7, 9], ["7", "A9"]])
def test_they_join_the_stored_ones_and_are_deleted_with_them(tmp_path, pointed, items):
    shop = tm.Warehouse.create(tmp_path / "shop.tm", split_by="store", **ROLES)
    shop.append({"id": [1, 2], "item": items, "who": [17, 18], "store": [1, 2]})
    shop.append(pointed)
    assert len(shop.where("item = 7 AND store = 1")) == 2
    assert shop.delete("who = 17").rows == 2


def test_an_overlap_is_seen(tmp_path, pointed):
    shop = tm.Warehouse.create(tmp_path / "shop.tm", **ROLES)
    shop.append({"id": [3], "item": [7], "who": [17]})
    with pytest.raises(tm.TidemineError, match="stored already"):
        shop.append(pointed)


def test_items_that_were_stored_with_a_point_keep_it(tmp_path, pointed):
    shop = tm.Warehouse.create(tmp_path / "shop.tm", **ROLES)
    shop.append({"id": [1, 2], "item": ["7.0", "7.1"], "who": [17, 18]})
    shop.append(pointed)
    assert len(shop.where("item = '7.0'")) == 2


def test_a_first_append_with_points_meets_later_ones_without(tmp_path, pointed):
    shop = tm.Warehouse.create(tmp_path / "shop.tm", **ROLES)
    shop.append(pointed)
    (tmp_path / "plain.csv").write_text("id,item,who\n5,7,17\n")
    shop.append(tmp_path / "plain.csv")
    assert [row["items"] for row in tm.itemsets(shop, min_count=2)] == [["7"]]
