"""What TOARM, NOM and LNOM each claim, by their counters."""

import pytest

import tidemine as tm
from tests.warehouse.sales import listed
from tidemine.warehouse import ledgers


def work(source, support, method):
    return tm.itemsets(source, support, method=method).provenance.work


@pytest.fixture(scope="module")
def quest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relation") / "quest.tm"
    shop = tm.Warehouse.create(folder, item="items", stored_support=0.02)
    for seed in range(6):
        shop.append(
            tm.synthetic.quest(500, items=200, patterns=150, seed=seed, pattern_seed=seed // 2)
        )
    return shop


def test_the_border_spares_a_read(make, monkeypatch):
    monkeypatch.setattr(ledgers, "LEAST_BASKETS", 1)
    shop = make(roles={"item": "items"}, stored_support=0.4)
    shop.append([["A", "B"]] * 7 + [["C"]] * 3)
    shop.append([["A", "B"]] + [["B"]] * 5 + [["C"]] * 4)
    for method, reads in (("toarm", 1), ("nom", 0), ("lnom", 0)):
        found = tm.itemsets(shop, 0.5, method=method)
        assert listed(found) == [(("B",), 13)]
        assert (found.provenance.method, found.provenance.work["blocks_read"]) == (method, reads)
    assert work(shop, 0.5, "toarm")["recounts"] == 2  # A and AB, in the second block alone


def test_toarm_reads_no_unmatched_block_and_counts_no_stored_set(quest):
    assert work(quest.where("_block = 3"), 0.03, "toarm")["blocks_read"] == 0
    counters = work(quest.where("_block <= 3"), 0.03, "toarm")
    assert 0 < counters["blocks_read"] <= 3
    assert counters["recounts"] <= 3 * counters["candidates"] - counters["stored_sets_used"]


def test_nom_counts_less_than_toarm(quest):
    toarm, nom = (work(quest, 0.03, method) for method in ("toarm", "nom"))
    assert nom["candidates"] == toarm["candidates"]
    assert 0 < nom["recounts"] < toarm["recounts"]


def test_lnom_reaches_the_bounds_of_nom_with_one_visit_to_a_stored_set(quest):
    nom, lnom = (work(quest, 0.03, method) for method in ("nom", "lnom"))
    assert lnom["recounts"] == nom["recounts"]
    assert lnom["stored_visits"] == lnom["stored_sets_used"] == nom["stored_sets_used"]
    assert nom["stored_visits"] > 2 * nom["stored_sets_used"]


@pytest.mark.parametrize("method", ["toarm", "nom", "lnom"])
def test_below_the_stored_support_blocks_are_mined_again(quest, method):
    found = tm.itemsets(quest, 0.01, method=method)
    assert listed(found) == listed(tm.itemsets(quest, 0.01, method="direct"))
    assert "Mined 3,000 again" in found.provenance.plan
