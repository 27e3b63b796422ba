"""Every method against brute force, and what earns each its name."""

import random

import numpy as np
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.data.blocks import MemoryBlock
from tidemine.evolving.itemsets import ceilings, model, tree
from tidemine.evolving.itemsets.model import METHODS


def table(result):
    return {tuple(row["items"]): row["count"] for row in result}


def work(kept):
    return kept.result().provenance.work


def letters(*baskets):
    return tm.transactions([list(basket) for basket in baskets])


def drifting(rng, size):
    """Baskets over a few items that come and go, some of them empty."""
    first = rng.randrange(6)
    chance = {f"i{i:02}": rng.uniform(0.05, 0.8) for i in [0, 1, *range(first + 2, first + 7)]}
    return [[item for item, p in chance.items() if rng.random() < p] for _ in range(size)]


class Watched(MemoryBlock):
    """Counts its readings, as a warehouse could."""

    reads_made = 0

    def baskets(self):
        self.reads_made += 1
        return super().baskets()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(12))
def test_any_run_of_changes_equals_fresh_mining(method, seed, tmp_path):
    rng = random.Random(seed)
    asked = {"min_count": rng.randint(1, 25)} if seed % 4 == 0 else {}
    asked = asked or {"min_support": rng.choice([0.03, 0.07, 0.15, 0.3])}
    longest = rng.choice([None, None, None, 1, 2, 3])
    kept, held = tm.ItemsetModel(method=method, max_length=longest, **asked), []
    for turn in range(30):
        lists = drifting(rng, rng.choice([0, 1, 3, 8, 8, 20, 60]))
        action = rng.choice(["add", "add", "add", "remove", "replace"]) if held else "add"
        if action != "add":
            old_lists, old = held.pop(rng.randrange(len(held)))
            lists = old_lists[1:] + lists[:2] if rng.random() < 0.5 else lists
        block = tm.transactions(lists)
        if action == "remove":
            kept.remove(old)
        else:
            kept.update(block) if action == "add" else kept.replace(old, block)
            held.append((lists, block))
        if turn % 11 == 10:
            kept.save(tmp_path / "model")
            kept = tm.load(tmp_path / "model")
        baskets = [basket for lists, _ in held for basket in lists]
        least = asked.get("min_count") or oracle.min_count(asked["min_support"], len(baskets))
        found = kept.result()
        assert list(table(found).items()) == oracle.ordered(
            oracle.frequent(baskets, least, longest)
        )
        assert (found.provenance.baskets, found.provenance.min_count) == (len(baskets), least)


@pytest.mark.parametrize("method", METHODS)
def test_larger_drifting_data_equals_the_engine(method):
    kept, held = tm.ItemsetModel(0.005, method=method), []
    for day in range(14):
        size = 20_000 if day == 0 else 1_500
        block = tm.synthetic.quest(size, items=300, patterns=100, seed=day, pattern_seed=day // 5)
        held.append(block)
        kept.update(block)
        if day in (6, 9):
            kept.remove(held.pop(2 if day == 6 else 0))
        if day % 3 == 0 or day == 13:
            whole = tm.Transactions.from_baskets(
                type(block.baskets).concat([each.baskets for each in held])
            )
            assert kept.result().to_arrow().equals(tm.itemsets(whole, 0.005).to_arrow())


@pytest.mark.parametrize("method", METHODS)
def test_sets_that_no_single_block_finds_frequent(method):
    a = letters("T", "T", "T", "J")
    b = letters("JK", "JK", "J", "T")
    kept = tm.ItemsetModel(0.5, method=method)
    kept.update(a)
    assert table(kept.result()) == {("T",): 3}
    kept.update(b)
    kept.update(b)
    assert table(kept.result()) == {("J",): 4, ("T",): 4}
    kept.remove(a)
    assert table(kept.result()) == {("J",): 3, ("K",): 2, ("J", "K"): 2}


def test_rules_need_no_scan():
    lists = oracle.random_baskets(3)
    blocks = [Watched(tm.transactions(part)) for part in (lists[:50], lists[50:])]
    kept = tm.ItemsetModel(min_count=9)
    kept.change(add=blocks)
    before = [block.reads_made for block in blocks]
    found = kept.result().rules(0.6)
    assert found.to_arrow().equals(tm.rules(lists, min_count=9, min_confidence=0.6).to_arrow())
    assert [block.reads_made for block in blocks] == before


def test_items_meet_by_their_text():
    kept = tm.ItemsetModel(min_count=2)
    kept.update([[7, 10], [7, 10], [7]] * 3)
    kept.update([["7", "10"], ["007"]])
    assert table(kept.result()) == {("7",): 10, ("10",): 7, ("10", "7"): 7}


def test_fup_counts_in_old_blocks_only_what_the_change_could_lift():
    kept = tm.ItemsetModel(0.5, method="fup")
    old = Watched(letters("ACD", "BCE", "ABCE", "BE"))
    kept.update(old)
    reads = old.reads_made
    kept.update(letters("ABD", "CD"))
    expected = {"A": 3, "B": 4, "C": 4, "D": 3, "E": 3, "BE": 3}
    assert table(kept.result()) == {tuple(items): n for items, n in expected.items()}
    assert (work(kept)["candidates"], old.reads_made) == (0, reads)
    kept.update(letters("AB", "AB"))  # of all the pairs, only AB gains enough
    assert (work(kept)["candidates"], old.reads_made) == (1, reads + 1)
    assert table(kept.result())["A", "B"] == 4


def test_fup2_spares_the_sets_that_lose_with_the_deleted_baskets():
    kept = tm.ItemsetModel(0.5, method="fup")
    gone = letters("AB", "AB", "C", "")
    kept.change(add=[letters("AC", "AC", "BC", "B"), gone])
    kept.remove(gone)
    assert work(kept)["candidates"] == 2  # AC and BC, but not AB
    assert table(kept.result()) == {("C",): 3, ("A",): 2, ("B",): 2, ("A", "C"): 2}


@pytest.mark.parametrize("method", ["borders", "ecut", "ecut+"])
def test_borders_reads_old_blocks_only_after_a_promotion(method):
    kept = tm.ItemsetModel(0.5, method=method)
    kept.update(letters("ACD", "BCE", "ABCE", "BE"))
    kept.update(letters("ACD", "BCE", "ABCE", "BE"))
    assert work(kept)["blocks_read"] == 0
    kept.update(letters("AB", "AB", "AB", "ABC", "ABC", "ABC"))  # AB turns frequent: ABC is new
    assert (work(kept)["blocks_read"], work(kept)["candidates"]) == (2, 1)


def test_borders_stores_only_the_pairs_that_occur():
    kept = tm.ItemsetModel(min_count=2, method="borders")
    kept.update([[i, i + 1] for i in range(0, 4000, 2)] * 2)
    assert len(kept._upkeep.pairs) == 2000


@pytest.mark.parametrize("method", METHODS)
def test_state_does_not_grow_with_the_square_of_the_frequent_items(method, tmp_path):
    def size(items):
        kept = tm.ItemsetModel(min_count=4, method=method)
        for copies in (4, 1):
            kept.update([[i, i + 1] for i in range(0, items, 2)] * copies)
        kept.save(tmp_path / "model")
        return (tmp_path / "model").stat().st_size

    assert size(10_000) <= 10 * size(1_000)


def test_ecut_reads_only_the_lists_of_its_candidates_and_ecut_plus_fewer():
    read = {}
    for method in ("ecut", "ecut+"):
        kept = tm.ItemsetModel(min_count=10, method=method)
        old = Watched(letters(*["AB"] * 10, *["AC"] * 10, *["BC"] * 9, *["XY"] * 500))
        kept.update(old)
        reads = old.reads_made
        kept.update(letters("BC"))
        assert (old.reads_made, work(kept)["scans"]) == (reads, 0)
        read[method] = work(kept)["list_entries"]
    assert read == {"ecut": 20 + 19 + 19, "ecut+": 10 + 10}


@pytest.mark.parametrize(("kind", "bound"), [("insert", 25), ("delete", 16), ("modify", 10)])
def test_prelarge_reads_no_old_block_within_its_bound(kind, bound):
    kept = tm.ItemsetModel(0.6, method="prelarge", lower_support=0.5)
    blocks = [letters("AB" if i % 2 else "A") for i in range(100)]
    kept.change(add=blocks)
    scans = []
    for i in range(bound + 3):
        kept.change([letters("C")] * (kind != "delete"), [blocks[i]] * (kind != "insert"))
        scans.append(work(kept)["scans"])
    assert sum(scans[:bound]) == 0
    assert sum(scans) == 1


def test_prelarge_derives_its_lower_threshold_but_never_below_half():
    def floor(**options):
        kept = tm.ItemsetModel(0.6, method="prelarge", **options)
        kept.update([["a"]] * 100)
        return kept._upkeep.ceiling + 1

    assert (floor(block_size=10), floor(block_size=1000)) == (56, 30)


def test_prelarge_sees_that_a_corrected_block_is_mostly_unchanged():
    lists = oracle.random_baskets(1, baskets=200)
    kept = tm.ItemsetModel(0.3, method="prelarge")
    kept.change(add=[lists[:100], lists[100:]])
    kept.replace(lists[:100], [["new"], *lists[1:100]])
    assert work(kept)["scans"] == 0


def quest(size, seed, pattern_seed=0):
    return tm.synthetic.quest(size, items=200, patterns=50, seed=seed, pattern_seed=pattern_seed)


def test_auto_reads_no_old_block_while_the_data_is_steady():
    old = Watched(quest(100_000, 0))
    kept = tm.ItemsetModel(0.02)
    kept.update(old)
    reads = old.reads_made
    for seed in range(1, 15):
        kept.update(quest(2_000, seed))
    assert old.reads_made == reads


def test_auto_mines_again_only_the_groups_that_moved():
    kept = tm.ItemsetModel(0.02)
    kept.update(quest(100_000, 0))
    kept.update([[1000, 1001, 1002]] * 2_500)
    assert work(kept)["groups_mined"] == 2
    assert table(kept.result())[1000, 1001, 1002] == 2_500


def test_auto_counts_a_root_with_more_baskets_than_a_tile():
    size = 64 * tree._WIDEST + 700
    kept = tm.ItemsetModel(0.3)
    kept.update([["a", "b", "c"], ["a", "b"]] * 2 * size)
    kept.update([["a", "b", "c"]] * size)
    assert work(kept)["scans"] == 0
    assert table(kept.result())["a", "b", "c"] == 3 * size


def test_auto_lets_go_of_sets_and_items_that_died(monkeypatch):
    monkeypatch.setattr(model, "_IDLE_ITEMS", 20)
    window = tm.Window(tm.ItemsetModel(0.05), size=12)
    for day in range(100):
        window.update([[day, day + 1000, day + 2000]] * 10)
    kept = window.current
    assert len(kept.result()) == 12 * 7
    assert len(kept._ledger.labels) <= 75
    assert len(kept._upkeep.known.tree.items) <= 18 * 4


def test_auto_only_mines_while_sets_outnumber_the_data(monkeypatch):
    monkeypatch.setattr(ceilings, "_SMALL_TREE", 10)
    lists = oracle.random_baskets(5, density=0.7)
    kept, tracking = tm.ItemsetModel(0.2), []
    for copies in range(1, 90):
        kept.update(list(lists))
        tracking.append(isinstance(kept._upkeep.known, ceilings.Tracked))
        if copies in (1, 2, 89):
            assert table(kept.result()) == table(tm.itemsets(lists * copies, 0.2))
    assert (tracking[0], tracking[-1]) == (False, True)


def test_a_higher_threshold_is_answered_and_a_lower_one_refused():
    lists = oracle.random_baskets(2)
    kept = tm.ItemsetModel(0.2)
    kept.update(lists)
    assert table(kept.result(0.4)) == table(tm.itemsets(lists, 0.4))
    assert table(kept.result(min_count=30)) == oracle.frequent(lists, 30)
    with pytest.raises(tm.TidemineError, match="down to count 15, and cannot answer for count 8"):
        kept.result(0.1)


@pytest.mark.parametrize("method", METHODS)
def test_a_block_that_explodes_is_refused_and_changes_nothing(method):
    kept = tm.ItemsetModel(min_count=2, method=method, max_results=1000)
    kept.update([[1, 2], [1, 2]] * 20)
    with pytest.raises(tm.TooManyResults, match="The block was not added"):
        kept.update([list(range(40))] * 2)
    assert table(kept.result()) == {(1,): 40, (2,): 40, (1, 2): 40}


@pytest.mark.parametrize("method", METHODS)
def test_a_model_may_start_with_too_few_baskets_for_its_support(method, caplog):
    kept = tm.ItemsetModel(0.1, method=method)
    kept.update([np.arange(40).tolist()])
    assert "will try again" in caplog.text
    with pytest.raises(tm.TooManyResults, match="at count 1 in 1 basket"):
        kept.result()
    kept.update([[1, 2]] * 30)
    assert table(kept.result()) == {(1,): 31, (2,): 31, (1, 2): 31}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`min_support` or `min_count`"),
        ({"min_support": 5}, "use `min_count`"),
        ({"min_support": 0.1, "method": "magic"}, "must be one of auto, fup"),
        ({"min_support": 0.1, "lower_support": 0.05}, "prelarge"),
        ({"min_support": 0.1, "method": "prelarge", "lower_support": 0.1}, "above it"),
        ({"min_count": 3, "method": "prelarge", "block_size": 0}, "`block_size` must be"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(tm.TidemineError, match=message):
        tm.ItemsetModel(**options)
