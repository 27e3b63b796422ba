import math

import numpy as np
import pytest

from tidemine.data.sets import Sets
from tidemine.evolving.changes import Side, changes_between
from tidemine.evolving.changes.significance import chance_of_listing, p_values, q_values
from tidemine.results.provenance import Provenance


def tail(total, pooled, side, least):
    ways = sum(
        math.comb(side, k) * math.comb(total - side, pooled - k) for k in range(least, pooled + 1)
    )
    return ways / math.comb(total, pooled)


def between(counts, total=10_000, sizes=(None, None), min_count=0, **options):
    """The changes among sets given as ``{"ab": (count_a, count_b)}``."""
    columns = np.array(list(counts.values()), np.int64).reshape(-1, 2).T.copy()
    a, b = (Side(each, total, min_count, size) for each, size in zip(columns, sizes, strict=True))
    found = changes_between(Sets.from_lists(counts), a, b, Provenance("", 0, 0), **options)
    return [("".join(row["items"]), row["explained_by"]) for row in found]


def test_p_values_are_fishers():
    in_a, in_b = (each.ravel() for each in np.meshgrid(np.arange(13), np.arange(21)))
    expected = [
        min(1, 2 * tail(32, x + y, 12, x), 2 * tail(32, x + y, 20, y))
        for x, y in zip(in_a.tolist(), in_b.tolist(), strict=True)
    ]
    assert p_values(Side(in_a, 12), Side(in_b, 20)) == pytest.approx(expected)


def test_inflation_divides_the_evidence():
    a, b = Side(np.array([100]), 10_000), Side(np.array([200]), 10_000)
    quarter = p_values(Side(np.array([25]), 10_000), Side(np.array([50]), 10_000))
    assert p_values(a, b, 4.0) == pytest.approx(quarter)


def test_the_chance_of_being_listed():
    a, b = Side(np.array([10, 30]), 100, 10), Side(np.array([3, 30]), 100, 10)
    assert chance_of_listing(a, b) == pytest.approx([2 * tail(200, 13, 100, 10), 1])


def test_q_values():
    assert q_values(np.array([0.04, 0.01, 0.9, 0.03])) == pytest.approx(
        [0.16 / 3, 0.04, 0.9, 0.16 / 3]
    )


def test_sets_that_luck_lifts_over_the_threshold_are_no_discoveries():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(20):
        draws = random.poisson(8, (20_000, 2))
        listed = draws[draws.max(axis=1) >= 20]
        counts = {tuple(f"{i}{j}" for j in "abcd"): pair for i, pair in enumerate(listed)}
        alarms += bool(between(counts, min_count=20))
    assert alarms <= 2


def test_a_new_item_just_over_the_threshold_is_found():
    assert between({"a": (0, 100), "b": (500, 510)}, min_count=100) == [("a", None)]


def test_echoes_follow_the_change_that_explains_them():
    counts = {"a": (1000, 2000), "b": (3000, 3000), "c": (3000, 3000), "bc": (900, 1500)}
    counts |= {"ab": (300, 600), "ac": (300, 600)}
    assert between(counts) == [("a", None), ("bc", None), ("ab", "rise of a"), ("ac", "rise of a")]


def test_two_changed_items_explain_their_product():
    counts = {"a": (2000, 4000), "b": (2000, 3900), "ab": (400, 1560)}
    assert between(counts) == [("a", None), ("b", None), ("ab", "rise of a")]


def test_larger_baskets_explain_a_general_rise():
    sizes = np.array([0, 0, 0, 0, 10_000]), np.array([0, 0, 0, 0, 0, 10_000])
    found = between({"a": (2000, 2500), "b": (500, 1000), "c": (2000, 1700)}, sizes=sizes)
    assert found == [("b", None), ("c", None), ("a", "larger baskets")]


def test_among_selects_rows_and_an_fdr_of_one_keeps_all():
    counts = {"a": (100, 300), "b": (100, 101), "c": (300, 90)}
    assert between(counts, among=np.array([True, True, False])) == [("a", None)]
    assert [name for name, _ in between(counts, fdr=1)] == ["c", "a", "b"]
    assert between({}) == []
