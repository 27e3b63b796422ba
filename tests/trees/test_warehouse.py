import pyarrow as pa

import tidemine as tm
from tests.contract.members.trees import block


def test_a_tree_fits_a_slice_and_follows_a_warehouse(tmp_path):
    shop = tm.Warehouse.create(tmp_path / "shop.tm")
    shop.append(block(0), name="first")
    shop.track("churn", tm.TreeClassifier(max_depth=3), features=["age", "plan"], target="left")
    shop.append(block(1), name="second")
    expected = tm.TreeClassifier(max_depth=3).fit(pa.concat_tables([block(0), block(1)]), "left")
    assert shop.model("churn").result().tree_ == expected.tree_
    scanned = tm.TreeClassifier(max_depth=3, memory_mb=0.01).fit(shop.where("age > -99"), "left")
    assert scanned.tree_ == expected.tree_
    shop.drop("first")
    assert shop.model("churn").result().tree_ == expected.fit(block(1), "left").tree_
