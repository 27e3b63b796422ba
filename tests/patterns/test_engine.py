import math
import random

import numpy as np
import pytest

from tests.oracle import itemsets as oracle
from tidemine import TooManyResults
from tidemine.data.sets import Sets
from tidemine.patterns.engine import layout, mine
from tidemine.patterns.engine.workspace import Workspace
from tidemine.runtime import threads

ORACLES = {"all": oracle.frequent, "closed": oracle.closed, "maximal": oracle.maximal}


def found(baskets, min_count, **options):
    result = mine(Sets.from_lists(baskets), min_count, **options)
    sets = dict(zip(map(tuple, result.sets.to_lists()), result.counts.tolist(), strict=True))
    assert len(sets) == len(result.sets)
    return sets


@pytest.fixture(params=[0, 2, 10**6], ids=["projected", "mixed", "bitmaps"])
def route(request, monkeypatch):
    monkeypatch.setattr(layout, "COMMON", request.param)
    monkeypatch.setattr(threads, "GRAIN", 20)


@pytest.mark.parametrize("kind", ORACLES)
def test_equals_the_oracle(route, kind):
    for seed in range(40):
        rng = random.Random(seed)
        baskets = oracle.random_baskets(seed, baskets=rng.choice([3, 20, 70]), items=8)
        least = rng.randint(1, max(1, len(baskets) // 3))
        shortest, longest = rng.choice([(1, 99), (1, 99), (1, 1), (1, 2), (2, 3), (4, 99), (3, 3)])
        expected = ORACLES[kind](baskets, least)
        expected = {s: n for s, n in expected.items() if shortest <= len(s) <= longest}
        options = {"kind": kind, "min_length": shortest, "max_length": longest}
        assert found(baskets, least, **options) == expected, seed


@pytest.mark.parametrize("kind", ORACLES)
def test_bitmaps_of_several_vectors(route, kind):
    baskets = oracle.random_baskets(1, baskets=1500, items=6, density=0.7)
    assert found(baskets, 40, kind=kind) == ORACLES[kind](baskets, 40)


def test_baskets_and_sets_longer_than_a_vector(route):
    rng = random.Random(0)
    baskets = [rng.sample(range(60), rng.randint(0, 50)) for _ in range(30)]
    assert found(baskets, 4, max_length=3) == oracle.frequent(baskets, 4, 3)
    items = list(range(40))
    expected = {tuple(i for i in items if i != gone): 2 for gone in [*items, None]}
    assert found([items, items], 2, min_length=39) == expected


@pytest.mark.parametrize("kind", ORACLES)
def test_a_task_is_run_again_when_memory_runs_short(route, kind, monkeypatch):
    make = Workspace.for_layout

    def cramped(plan):
        work = make(plan)
        return work._replace(
            branches=work.branches[: plan.frequent + 2],
            bitmaps=work.bitmaps[: (plan.common + 1) * plan.words],
            records=work.records[:3],
        )

    monkeypatch.setattr(Workspace, "for_layout", cramped)
    baskets = oracle.random_baskets(5, density=0.7)
    assert found(baskets, 3, kind=kind) == ORACLES[kind](baskets, 3)


def test_roots_select_sets_by_their_highest_code(route):
    baskets = oracle.random_baskets(2)
    coded = Sets.from_lists(baskets)
    labels = coded.labels.to_pylist()
    roots = np.arange(len(labels)) % 2 == 1
    result = mine(coded, 4, roots=roots)
    expected = [s for s in oracle.frequent(baskets, 4) if roots[max(map(labels.index, s))]]
    assert sorted(map(tuple, result.sets.to_lists())) == sorted(expected)


def test_an_explosion_is_measured_without_being_spelt_out():
    twins = [list(range(45))] * 3
    with pytest.raises(TooManyResults):
        found(twins, 2)
    assert len(found(twins, 2, max_length=2)) == 45 + math.comb(45, 2)
    assert found(twins, 2, kind="closed") == {tuple(range(45)): 3}


def test_the_limit_is_inclusive():
    baskets = oracle.random_baskets(3)
    size = len(oracle.frequent(baskets, 2))
    assert len(found(baskets, 2, max_results=size)) == size
    with pytest.raises(TooManyResults):
        found(baskets, 2, max_results=size - 1)


def test_look_ahead_finds_a_long_maximal_set_with_few_counts():
    # Each basket lacks another item, so that no item is implied by the others.
    items = set(range(30))
    baskets = [items] * 5 + [items - {item} for item in items]
    result = mine(Sets.from_lists(baskets), 5, kind="maximal")
    assert result.sets.to_lists() == [sorted(items)]
    assert result.work["candidates"] < 1000
