"""Comparing from the counts of lots: its level, its power, and its likeness to the full test."""

import numpy as np
import pyarrow as pa
import pytest

import tidemine as tm
from tidemine.data.sets import Sets
from tidemine.data.thresholds import Threshold
from tidemine.evolving.changes.baskets import Fitting, compare_counts
from tidemine.evolving.changes.focus import Focus


def side(random, tastes, who, named=True):
    held = random.random((len(who), tastes.shape[1])) < tastes[who]
    labels = pa.array(range(tastes.shape[1]))
    sets = Sets(np.append(0, held.sum(axis=1).cumsum()), held.nonzero()[1], labels)
    return tm.Transactions.from_baskets(sets, who if named else None)


def from_lots(a, b, seed=0, fdr=0.05):
    fitting = Fitting(Threshold.parse(0.03, None), None, 10**6)
    return compare_counts(a, b, fitting, Focus("sum", False, 19, "permutation", seed, fdr))


SPLITS = {
    "shared": (np.repeat(np.arange(150), 6), np.repeat(np.arange(150), 6), True),
    "apart": (np.repeat(np.arange(75), 12), np.repeat(np.arange(75, 150), 12), True),
    "few apart": (np.repeat(np.arange(15), 12), np.repeat(np.arange(15, 150), 12), True),
    "few baskets": (np.arange(60), np.arange(60, 3000), False),
}


@pytest.mark.parametrize(("ours", "theirs", "named"), SPLITS.values(), ids=SPLITS)
def test_false_alarms_are_rare(ours, theirs, named):
    alarms = np.zeros(2)
    for seed in range(60):
        random = np.random.default_rng(seed)
        tastes = random.random((3000, 8)) ** 3
        found = from_lots(*(side(random, tastes, who, named) for who in (ours, theirs)), seed)
        alarms += found.p_value <= 0.05, len(found) > 0
    assert alarms.max() <= 7


@pytest.mark.parametrize("split", ["shared", "apart"])
def test_a_change_is_found_as_it_is_in_memory(split):
    random, (ours, theirs, _) = np.random.default_rng(0), SPLITS[split]
    tastes = random.random((150, 8)) ** 3
    a, b = side(random, tastes, ours), side(random, tastes + 0.4 * (np.arange(8) == 2), theirs)
    found = from_lots(a, b)
    assert found.p_value == 0.05
    assert found[0]["items"] == tm.compare(a, b, 0.03, resamples=0)[0]["items"] == [2]


def test_without_customers_the_table_is_that_in_memory():
    random, who = np.random.default_rng(0), np.arange(500)
    a, b = (side(random, np.full((500, 6), rate), who, named=False) for rate in (0.2, 0.3))
    assert list(from_lots(a, b, fdr=1)) == list(tm.compare(a, b, 0.03, fdr=1))
