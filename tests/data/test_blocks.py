"""When two blocks are the same, and which columns a model sees."""

import numpy as np
import pytest

import tidemine as tm
from tidemine.data.blocks import Binding, as_block


def orders(*ids):
    sales = {"order": list(ids), "item": ["tea"] * len(ids)}
    return as_block(tm.transactions(sales, basket="order", item="item"), "baskets")


def test_equal_baskets_are_a_repeat_only_if_their_keys_are_equal_too():
    assert orders(1, 2).repeats(orders(1, 2))
    assert not orders(1, 2).matches(orders(3, 4))
    monday, tuesday = (as_block([["tea"]], "baskets") for _ in range(2))
    assert (monday.matches(tuesday), monday.repeats(tuesday)) == (True, False)


def test_a_file_read_twice_is_a_repeat(tmp_path):
    (tmp_path / "day.dat").write_text("1 2\n2\n")
    first, second = (as_block(tmp_path / "day.dat", "baskets") for _ in range(2))
    assert first.repeats(second)


def test_a_binding_chooses_features_target_and_values():
    block = as_block({"age": [30], "plan": ["gold"], "left": [True]}, "table")
    assert block.bound(Binding.parse(target="LEFT")).features().column_names == ["age", "plan"]
    bound = block.bound(Binding.parse("plan", "left"))
    assert (bound.features().column_names, bound.target().to_pylist()) == (["plan"], [True])
    assert block.bound(Binding.parse(column="age")).values().to_pylist() == [30]
    assert bound.id == block.id
    for ask, option in ((block.target, "`target`"), (block.values, "`column`")):
        with pytest.raises(tm.TidemineError, match=option):
            ask()


def test_arrays_are_tables():
    assert as_block(np.ones((5, 3)), "table").features().shape == (5, 3)
    assert as_block(np.arange(3), "table").values().to_pylist() == [0, 1, 2]


def test_a_table_is_named_by_its_columns_and_their_values():
    ids = {as_block(data, "table").id for data in ({"a": [1]}, {"a": [1]}, {"a": [2]}, {"b": [1]})}
    assert len(ids) == 3
