import random

import numpy as np
import pytest

from tidemine.data import set_index
from tidemine.data.set_index import SetIndex, distinct
from tidemine.data.sets import Sets
from tidemine.runtime import threads


@pytest.fixture
def lists(monkeypatch):
    monkeypatch.setattr(threads, "GRAIN", 30)
    rng = random.Random(0)
    return [rng.choices(range(70), k=rng.choice([0, 1, 2, 5, 60])) for _ in range(200)]


def as_sets(sets):
    assert all(np.all(np.diff(run) > 0) for run in np.split(sets.codes, sets.offsets[1:]))
    return [set(labels) for labels in sets.to_lists()]


def test_recoding_keeps_the_sets(lists):
    sets, expected = Sets.from_lists(lists), [set(labels) for labels in lists]
    assert as_sets(sets) == as_sets(sets.ranked()) == as_sets(sets.alphabetical()) == expected
    assert np.all(np.diff(sets.ranked().item_counts) <= 0)
    assert sets.alphabetical().to_lists() == [sorted(labels) for labels in expected]


def test_rows_and_items_can_be_picked(lists):
    sets = Sets.from_lists(lists).alphabetical()
    rows, even = np.array([199, 3, 3, 0]), np.arange(70) % 2 == 0
    assert as_sets(sets.take(rows)) == [set(lists[row]) for row in rows]
    expected = [{label for label in labels if label % 2 == 0} for labels in lists]
    assert as_sets(sets.keep(np.flatnonzero(even))) == expected
    assert sets.number_of(even).tolist() == list(map(len, expected))


def test_labels_of_two_inputs_meet_by_their_text():
    joined = Sets.concat([Sets.from_lists([[7, 8]]), Sets.from_lists([["7", "007"]])])
    assert as_sets(joined) == [{"7", "8"}, {"7", "007"}]
    assert len(joined.labels) == 3


def test_the_index_finds_the_first_equal_set(lists):
    sets = [frozenset(labels) for labels in lists]
    index, wanted = SetIndex(Sets.from_lists(lists[:100])), [*lists, [lists[1][0], 99]]
    expected = [sets.index(frozenset(w)) if frozenset(w) in sets[:100] else -1 for w in wanted]
    assert index.find(Sets.from_lists(wanted)).tolist() == expected
    once, rows = distinct(Sets.from_lists(lists))
    assert (len(once), as_sets(once.take(rows))) == (len(set(sets)), sets)


def test_keys_are_drawn_again_when_two_sets_share_one(monkeypatch):
    draw = set_index._random_words
    monkeypatch.setattr(set_index, "_random_words", lambda seed, n: draw(seed, n) * seed)
    sets = Sets.from_lists([["a"], ["b"], ["a", "b"]])
    assert SetIndex(sets).find(sets).tolist() == [0, 1, 2]
