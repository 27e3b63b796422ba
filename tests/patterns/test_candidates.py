from itertools import combinations

import numpy as np
import pytest

from tests.oracle import itemsets as oracle
from tidemine.data.sets import Sets
from tidemine.patterns import candidates
from tidemine.patterns.candidates import level_wise, negative_border, next_level
from tidemine.patterns.counting import count_sets


def listed(pieces):
    return sorted(tuple(sorted(items)) for piece in pieces for items in piece.to_lists())


def border_of(family, items):
    family = {(), *family}
    every = (s for size in range(1, len(items) + 1) for s in combinations(sorted(items), size))
    return sorted(
        s for s in every if s not in family and family.issuperset(combinations(s, len(s) - 1))
    )


@pytest.fixture(params=["whole", "in pieces"])
def _pieces(request, monkeypatch):
    if request.param == "in pieces":
        monkeypatch.setattr(candidates, "PIECE", 40)
        monkeypatch.setattr(candidates, "_STEP", 12)


def test_join_then_prune():
    level = Sets.from_lists(["234", "123", "135", "124", "134"])
    assert listed(next_level(level)) == [tuple("1234")]


def test_no_sets_have_no_next_level():
    assert listed(next_level(Sets.from_lists([]))) == []


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("seed", range(12))
def test_negative_border(seed):
    lists = oracle.random_baskets(seed)
    labels = Sets.from_lists(lists).labels
    family = oracle.frequent(lists, 3 + 6 * seed)
    coded, expected = Sets.from_lists(family).coded_as(labels), border_of(family, labels.tolist())
    assert listed(negative_border(coded)) == expected
    middle = negative_border(coded, min_length=3, max_length=4)
    assert listed(middle) == [s for s in expected if len(s) in (3, 4)]


@pytest.mark.usefixtures("_pieces")
@pytest.mark.parametrize("seed", range(12))
def test_the_search_counts_just_the_frequent_sets_and_their_border(seed):
    lists = oracle.random_baskets(seed)
    baskets, asked = Sets.from_lists(lists), []

    def count(wanted):
        assert wanted.labels is baskets.labels
        asked.append(wanted)
        return count_sets(baskets, wanted)

    found = level_wise(baskets.labels, count, 2 + seed)
    expected = oracle.frequent(lists, 2 + seed)
    items = [tuple(sorted(s)) for s in found.sets.to_lists()]
    assert sorted(zip(items, found.counts.tolist(), strict=True)) == sorted(expected.items())
    assert listed(asked) == sorted([*expected, *border_of(expected, baskets.labels.tolist())])
    assert found.work["candidates"] == len(listed(asked))


def test_pairs_may_come_in_any_order():
    baskets = Sets.from_lists(["abcd"] * 2)
    pairs = Sets.from_lists(["cd", "ab", "bd", "ac", "bc", "ad"]).coded_as(baskets.labels)
    found = level_wise(
        baskets.labels,
        lambda wanted: count_sets(baskets, wanted),
        2,
        item_counts=baskets.item_counts,
        pairs=lambda items, limit: (pairs, np.full(6, 2)),
    )
    assert listed([found.sets]) == sorted(oracle.frequent(["abcd"], 1))
