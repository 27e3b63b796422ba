"""Files that format 1 wrote. They stay as they are, and every later release must read them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm

AGES = np.tile(np.arange(20, 70), 12)
PLANS = np.repeat(["basic", "plus"], 300)
ROWS = pa.table({"age": AGES, "plan": PLANS, "left": (AGES < 45) & (PLANS == "basic")})


@pytest.mark.parametrize("name", ["tree", "boat", "hoeffding", "linear", "proximal", "rbf"])
def test_a_stored_learner_still_predicts(name):
    model = tm.load(Path(__file__).parent / "stored" / f"{name}.model")
    new = pa.table({"age": [21, 68, 68], "plan": ["basic", "basic", "plus"]})
    assert model.predict(new).tolist() == [True, False, False]


def test_a_stored_window_knows_the_transactions_that_it_holds():
    def day(n):
        rows = {"order": [n, n, n + 1, n + 1], "item": list("abac"), "price": [1, n, 2, n + 1]}
        return tm.transactions(rows | {"dear": [False, True] * 2}, basket="order", item="item")

    window = tm.load(Path(__file__).parent / "stored" / "purchases.model")
    assert window.result().predict({"price": [2, 10]}).tolist() == [False, True]
    window.remove(day(10))
    assert window.result().tree_.nodes.counts[0].sum() == 4
