import random

import numpy as np
import pytest

from tests.oracle import itemsets as oracle
from tidemine.data.sets import Sets
from tidemine.patterns import counting
from tidemine.patterns.counting import count_groups, count_sets, holders


def check(baskets, wanted, seed=0):
    held = [set(basket) for basket in baskets]
    expected = [[i for i, basket in enumerate(held) if basket.issuperset(s)] for s in wanted]
    coded, sets = Sets.from_lists(baskets), Sets.from_lists(wanted)
    assert count_sets(coded, sets).tolist() == [len(rows) for rows in expected]
    offsets, numbers = holders(coded, sets)
    assert [numbers[offsets[i] : offsets[i + 1]].tolist() for i in range(len(sets))] == expected
    groups = np.random.default_rng(seed).integers(-1, 1 + seed % 7 * 9, len(baskets))
    distinct = [len({groups[i] if groups[i] >= 0 else ~i for i in rows}) for rows in expected]
    assert count_groups(coded, sets, groups).tolist() == distinct


def random_sets(seed, items, number=60):
    rng = random.Random(seed)
    names = [f"i{i}" for i in range(items)] + ["twin", "unknown"]
    return [rng.sample(names, rng.randrange(6)) for _ in range(number)]


@pytest.mark.parametrize("seed", range(30))
def test_equals_brute_force(seed):
    check(oracle.random_baskets(seed), random_sets(seed, 9), seed)


@pytest.mark.parametrize("shared", [0, 3, 99])
@pytest.mark.parametrize("seed", range(4))
def test_chunks_lanes_and_tiles_change_nothing(monkeypatch, seed, shared):
    monkeypatch.setenv("TIDEMINE_THREADS", "3")
    monkeypatch.setattr(counting, "GRAIN", 10)
    monkeypatch.setattr(counting, "_CHUNK", [50, 5000][seed % 2])
    monkeypatch.setattr(counting, "_BITMAP_WORDS", 1)
    monkeypatch.setattr(counting, "_shared_branches", lambda counts, *_: min(shared, len(counts)))
    check(oracle.random_baskets(seed, 2000, 12), random_sets(seed, 12), seed)


@pytest.mark.parametrize("size", [1, 63, 64, 65, 512, 513, 15_872, 15_873])
def test_word_and_tile_edges(size):
    check([["a", "b"]] * size, [["a"], ["a", "b"], [], ["b", "a"], ["c"]], size)


@pytest.mark.parametrize("baskets", [[], [[]], [[], []], [[], ["a"], []]])
@pytest.mark.parametrize("wanted", [[], [[]], [["a"]], [["b"], [], ["a", "b"]]])
def test_nothing_much(baskets, wanted):
    check(baskets, wanted)


def test_sets_longer_than_the_sort_looks():
    lengths = [50, 40, 45, 40, 33, 32, 60]
    wanted = [list(range(100 - length, 100)) for length in lengths]
    check([list(range(start, 100)) for start in range(40, 70)] + [list(range(99))] * 40, wanted)
    check([list(range(100))], wanted)


def test_labels_meet_by_their_text():
    baskets = Sets.from_lists([[7, 8], [7]])
    assert count_sets(baskets, Sets.from_lists([["7"], ["007"], ["8", "7"]])).tolist() == [2, 0, 1]


def test_sets_under_the_same_labels():
    lists = oracle.random_baskets(1)
    baskets = Sets.from_lists(lists)
    assert count_sets(baskets, baskets).tolist() == [oracle.count(lists, s) for s in lists]
