import numpy as np
import pytest

import tidemine as tm
from tests.oracle import itemsets as oracle
from tidemine.streams import LossyItemsets


def baskets_of(shape, seed):
    random = np.random.default_rng(seed)
    chances = np.full(7, 0.3) if shape == "uniform" else 0.8 / np.arange(1, 8)
    rows = [np.flatnonzero(row).tolist() for row in random.random((2500, 7)) < chances]
    if shape == "constant":
        return [[1, 2]] * len(rows)
    return sorted(rows, reverse=shape == "reversed") if shape in ("sorted", "reversed") else rows


def test_nothing_frequent_is_missed_and_counts_are_nearly_right(shape):
    for seed in range(6):
        baskets, summary = baskets_of(shape, seed), LossyItemsets(0.1, 0.05)
        for first in range(0, len(baskets), step := 350 + 100 * seed):
            part = summary.fresh() if seed % 2 else summary
            part.update(baskets[first : first + step])
            if part is not summary:
                summary.merge(part)
        truth = {frozenset(s): count for s, count in oracle.frequent(baskets, 1).items()}
        found = {frozenset(row["items"]): row["count"] for row in summary.result()}
        assert all(items in found for items, count in truth.items() if count >= 250)
        assert all(125 <= count <= truth[items] <= count + 125 for items, count in found.items())
        assert all(0 < rule["confidence"] <= 1 for rule in summary.result().rules())


def test_neither_baskets_nor_rare_items_are_kept():
    summary = LossyItemsets(0.2, 0.1)
    for day in range(20):
        summary.update([["tea", "jam", f"receipt {day}-{n}"] for n in range(200)])
    assert (len(summary._sets), len(summary._sets.labels), len(summary._waiting)) == (3, 2, 0)
    assert summary.result()["count"].to_pylist() == [4000] * 3


def test_what_cannot_be_promised_is_refused():
    with pytest.raises(tm.TidemineError, match="below `min_support`"):
        LossyItemsets(0.01, 0.02)
    with pytest.raises(tm.TidemineError, match="above the `error`"):
        LossyItemsets(0.1).result(0.01)
    summary = LossyItemsets(0.5, 0.4, max_results=100)
    with pytest.raises(tm.TooManyResults, match="max_length"):
        summary.update([list(range(12))] * 100)
    assert summary.count == 0
