"""The digest shows real crossings, and leaves out those that luck makes."""

import pytest

import tidemine as tm
from tidemine.data.sets import Sets


def quest(size, seed, extra=()):
    baskets = tm.synthetic.quest(size, items=200, patterns=50, seed=seed, pattern_seed=0).baskets
    return tm.Transactions.from_baskets(Sets.concat([baskets, Sets.from_lists(extra)]))


def moves(changes):
    return {tuple(row["items"]): row["change"] for row in changes}


def test_noise_is_counted_but_not_listed():
    kept, crossed, alarms = tm.ItemsetModel(0.005), 0, 0
    kept.update(quest(10_000, 0))
    for seed in range(1, 11):
        kept.update(quest(2_000, seed))
        options = kept.digest().provenance.options
        crossed += options["entered"] + options["left"]
        alarms += len(kept.digest()) > 0
    assert crossed > 1000
    assert alarms <= 1


def test_a_planted_pattern_enters_and_leaves(tmp_path):
    kept, planted = tm.ItemsetModel(0.01), quest(2_000, 1, [[900, 901]] * 200)
    kept.update(quest(10_000, 0))
    assert "nothing to compare" in kept.digest().provenance.notes[0]
    kept.update(planted)
    kept.save(tmp_path / "model")
    for digest in (kept.digest(), tm.load(tmp_path / "model").digest()):
        assert moves(digest) == dict.fromkeys([(900,), (901,), (900, 901)], "entered")
        assert (digest[0]["count_a"], digest[0]["count_b"]) == (0, 200)
    kept.remove(planted)
    assert moves(kept.digest())[900, 901] == "left"


@pytest.mark.parametrize("method", ["gemm", "slide"])
def test_a_window_compares_what_came_with_what_went(method):
    window, seen = tm.Window(tm.ItemsetModel(0.01), 2, method=method), []
    for day in range(5):
        window.update(quest(2_000, day, [[900, 901]] * 200 * (day == 2)))
        seen.append(moves(window.digest()).get((900, 901)))
    assert seen == [None, None, "entered", None, "left"]
