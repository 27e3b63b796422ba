import numpy as np
import pyarrow as pa
import pytest

from tidemine.data.coding import Coded
from tidemine.evolving.changes.pool import Pool


def pool_of(*sides):
    labels = pa.array(range(1000))
    return Pool([len(each) for each in sides], [Coded(np.int32(each), labels) for each in sides])


def draws(pool, replace=False, times=400):
    return [pool.draw(np.random.default_rng(seed), replace) for seed in range(times)]


@pytest.mark.parametrize("replace", [True, False])
def test_without_customers_sides_keep_their_sizes(replace):
    for a, b in draws(Pool([30, 70], [None, None]), replace, 5):
        assert (len(a), len(b)) == (30, 70)
        assert (len({*a, *b}) < 100) == replace


def test_customers_of_one_side_move_whole():
    pool = pool_of(np.repeat(np.arange(10), 4), np.repeat(np.arange(10, 50), 4))
    for a, b in draws(pool, times=20):
        assert not {*pool.customers[a]} & {*pool.customers[b]}


def test_customers_of_both_sides_swap_their_parts():
    pool = pool_of(np.repeat(np.arange(20), 3), np.repeat(np.arange(20), 3))
    for a, _ in draws(pool, times=20):
        assert pool.customers[a].tolist() == np.repeat(np.arange(20), 3).tolist()
        assert set(pool.in_b[a].reshape(20, 3).sum(axis=1)) == {0, 3}


def test_a_short_period_gets_a_short_run_of_each_customer():
    pool = pool_of(np.repeat(np.arange(20), 18), np.repeat(np.arange(20), 2))
    for _, b in draws(pool, times=20):
        assert np.bincount(pool.customers[b]).tolist() == [2] * 20


def test_every_row_has_the_same_chance_of_the_smaller_side():
    random = np.random.default_rng(0)
    pool = pool_of(random.integers(-1, 40, 100), random.integers(20, 60, 300))
    drawn = draws(pool, times=2000)
    assert all(sorted([*a, *b]) == list(range(400)) for a, b in drawn[:20])
    shares = np.bincount(np.concatenate([a for a, _ in drawn])) / 2000
    assert shares == pytest.approx(0.25, abs=0.045)


def test_customers_meet_by_their_text():
    codes = np.int32([0, 1])
    sides = Coded(codes, pa.array([7, 8])), Coded(codes, pa.array(["007", "7"]))
    assert np.bincount(Pool([2, 2], sides).customers).tolist() == [1, 2, 1]


def test_inflation_sums_the_squares_of_what_customers_add():
    random = np.random.default_rng(1)
    pool = pool_of(np.arange(200) % 20, np.arange(300) % 20)
    held = random.random(500) < random.random((20, 2))[pool.customers, pool.in_b * 1]
    p = held.mean()
    adds = (held - p) * np.where(pool.in_b, 1 / 300, -1 / 200)
    independent = max((adds**2).sum(), p * (1 - p) * (1 / 200 + 1 / 300))
    expected = (np.bincount(pool.customers, adds) ** 2).sum() / independent
    rows = np.flatnonzero(held).astype(np.int32)
    found = pool.inflation(np.array([0, 0, len(rows)]), rows)
    assert expected > 2
    assert found == pytest.approx([1, expected])


def test_a_rise_among_many_customers_of_a_small_side_is_not_taken_for_their_habit():
    pool = pool_of(np.arange(20_000) % 1000, np.arange(1000))
    rows = np.flatnonzero(pool.in_b)[:100].astype(np.int32)
    assert pool.inflation(np.array([0, 100]), rows) == pytest.approx([1], abs=0.01)
