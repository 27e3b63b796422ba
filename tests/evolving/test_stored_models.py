"""Files of model format 1, which every later release must open. Never write them again."""

from pathlib import Path

import pytest

import tidemine as tm
from tests.contract.members.evolving import purchases

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("name", ["auto", "fup", "borders", "prelarge", "window"])
def test_itemsets_carry_on(name):
    model = tm.load(STORED / f"{name}.model")  # at support 0.5, of ACD, BCE, ABCE and BE
    assert len(model.result()) == 9
    model.update([list("ABD"), list("CD")])
    found = {"".join(row["items"]): row["count"] for row in model.result()}
    assert found == {"A": 3, "B": 4, "C": 4, "D": 3, "E": 3, "BE": 3}


def test_sequences_carry_on():
    model = tm.load(STORED / "sequences.model")  # at count 2, of two customers who bought tea
    model.update(purchases([(1, 2, "jam"), (2, 3, "jam")]))
    assert [row["sequence"] for row in model.result()] == [[["jam"]], [["tea"]], [["tea"], ["jam"]]]


def test_a_digest_of_sequences_is_kept():
    assert not len(tm.load(STORED / "sequences.model").digest())  # its state had none
    digest = tm.load(STORED / "sequences-2.model").digest()  # 20 who bought tea came back for jam
    assert [(row["change"], row["count_b"]) for row in digest] == [("entered", 20)] * 2
