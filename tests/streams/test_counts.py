"""Distinct counts, heavy hitters, moments and samples."""

import itertools
from collections import Counter

import numpy as np
import pytest

import tidemine as tm
from tests.oracle import streams as oracle
from tidemine.streams import Distinct, HeavyHitters, Moments, Reservoir


def of(summary, values):
    summary.update(values)
    return summary


def test_distinct_has_its_standard_error(shape, fed):
    errors, inside = [], 0
    for seed in range(40):
        values = oracle.stream(shape, seed, 20_000)
        truth, found = len(np.unique(values)), fed(Distinct(0.04, seed=seed), values).result()
        errors.append(found / truth - 1)
        inside += found.low <= truth <= found.high
    assert np.sqrt(np.mean(np.square(errors))) < 1.3 * 1.04 / 32
    assert inside >= 38


@pytest.mark.parametrize("size", [129, 1000, 2600, 5000, 100_000])
@pytest.mark.parametrize("spell", [int, "user-{}".format], ids=["numbers", "text"])
def test_distinct_is_unbiased_on_consecutive_ids(size, spell):
    ids = tm.streams.values.as_column([spell(n) for n in range(size) for _ in range(2)])
    found = [of(Distinct(0.04, seed=seed), ids).result() / size for seed in range(60)]
    assert np.mean(found) == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize("size", [0, 1, 2048, 2049, 3000, 50_000])
def test_distinct_ignores_repeats_order_and_how_it_was_merged(size, fed):
    twice = np.random.default_rng(0).permutation(np.repeat(np.arange(size), 3))
    once = of(Distinct(), twice[::-1]).result()
    assert once == size if size <= 2048 else once == pytest.approx(size, rel=0.03)
    if size:
        assert fed(Distinct(), np.tile(twice, 2), merged=True).result() == once
        assert of(Distinct(), [0]).merge(of(Distinct(), twice)).result() == once


def test_misra_gries_never_counts_too_many_and_misses_nothing(shape, fed):
    for seed in range(15):
        values = oracle.stream(shape, seed, 20_000)
        truth, summary = Counter(values.tolist()), fed(HeavyHitters(0.02), values, seed, seed % 2)
        rows = {row["value"]: row for row in summary.result()}
        assert len(rows) <= 50
        assert all(value in rows for value, count in truth.items() if count > 400)
        for value, row in rows.items():
            assert row["count"] == row["low"] <= truth[value] <= row["high"] <= row["low"] + 400


def test_count_min_never_counts_too_few_and_misses_nothing(shape, fed):
    beyond = []
    for seed in range(15):
        values = oracle.stream(shape, seed, 20_000)
        truth = Counter(values.tolist())
        summary = fed(HeavyHitters(0.02, method="count-min", seed=seed), values, seed, seed % 2)
        counts = {row["value"]: row["count"] for row in summary.result()}
        assert all(value in counts for value, count in truth.items() if count > 400)
        counts |= {value: summary.estimate(value) for value in values[:20].tolist()}
        assert all(count >= truth[value] for value, count in counts.items())
        beyond += [count - truth[value] > 400 for value, count in counts.items()]
    assert np.mean(beyond) <= 0.01


@pytest.mark.parametrize("method", ["misra-gries", "count-min"])
def test_a_long_batch_gives_one_answer_on_any_number_of_threads(method, monkeypatch):
    values, answers = oracle.stream("skewed", 0, 1_200_000), []
    for threads in "13":
        monkeypatch.setenv("TIDEMINE_THREADS", threads)
        answers.append(list(of(HeavyHitters(method=method), values).result("1%")))
    assert answers[0] == answers[1]
    counts = np.bincount(values)
    assert {row["value"] for row in answers[0]} >= set(np.flatnonzero(counts >= 12_000).tolist())
    assert all(row["low"] <= counts[row["value"]] <= row["high"] for row in answers[0])


def test_heavy_hitters_are_listed_by_count_then_value():
    summary = of(HeavyHitters(), ["b", "c", "a", "c", None])
    assert summary.result()["value"].to_pylist() == ["c", "a", "b"]
    assert len(summary.result(top=2)) == 2
    assert [summary.estimate(value) for value in ("c", "z", None)] == [2, 0, 1]
    with pytest.raises(tm.TidemineError, match="could be missed"):
        of(HeavyHitters(0.1), np.repeat(range(50), 20)).result("1%")


def test_second_moments_and_joins_keep_to_their_error(shape, fed):
    for seed in range(15):
        left, right = oracle.stream(shape, seed, 8000), oracle.stream(shape, seed, 5000)
        ours = fed(Moments(0.1, seed=seed), left, seed, seed % 2)
        found, truth = ours.result(), oracle.moment(left, 2)
        assert abs(found - truth) <= 0.1 * truth
        assert found.low <= truth <= found.high
        joined, size = ours.join_size(of(ours.fresh(), right)), oracle.join_size(left, right)
        assert abs(joined - size) <= 0.1 * (truth * oracle.moment(right, 2)) ** 0.5
        assert joined.low <= size <= joined.high


def test_the_worked_example_of_moments():
    left, right = of(Moments(), list("aaabcc")), of(Moments(), list("abbcc"))
    assert (left.moment(1), left.result(), left.join_size(right)) == (6, 14, 9)
    with pytest.raises(tm.TidemineError, match="order=3"):
        left.moment(3)
    with pytest.raises(tm.TidemineError, match="seed"):
        left.join_size(Moments(seed=1))


def test_deletions_cancel_exactly():
    values = oracle.stream("skewed", 0, 30_000)
    summary = of(Moments(), values)
    summary.remove(values[::3].astype(np.float32))
    rest = of(Moments(), np.delete(values, np.s_[::3]))
    assert np.array_equal(summary._grid, rest._grid)
    with pytest.raises(tm.TidemineError, match="never added"):
        summary.remove(["stranger", "another"])
    assert (summary.count, summary.result()) == (rest.count, rest.result())


@pytest.mark.parametrize("order", [0.5, 3])
def test_other_moments_lie_within_their_bounds(shape, fed, order):
    inside = 0
    for seed in range(15):
        values = oracle.stream(shape, seed, 5000)
        found = fed(Moments(0.1, order=order, seed=seed), values, seed).result()
        inside += found.low <= oracle.moment(values, order) <= found.high
    assert inside >= 13


@pytest.mark.parametrize("merged", [False, True])
def test_every_sample_is_equally_likely(merged):
    seen, parts = Counter(), [np.arange(2), np.arange(2, 4), np.arange(4, 5)]
    for seed in range(1000):
        summary = Reservoir(2, seed=seed)
        for part in parts:
            summary.merge(of(summary.fresh(), part)) if merged else summary.update(part)
        seen[tuple(summary._values.to_pylist())] += 1
    assert set(seen) == set(itertools.combinations(range(5), 2))
    assert sum((count - 100) ** 2 / 100 for count in seen.values()) < 27.9  # chi-squared, 0.1%


def test_a_sample_is_like_its_stream(shape, fed):
    for seed in range(10):
        values = oracle.stream(shape, seed, 20_000)
        sample = fed(Reservoir(400, seed=seed), values, seed, seed % 2).result()["value"].to_numpy()
        assert len(sample) == 400
        middle = np.median(values)
        assert np.mean(sample <= middle) == pytest.approx(np.mean(values <= middle), abs=0.1)


@pytest.mark.parametrize(
    ("order", "values"),
    [(4, np.append(np.arange(20_000), [0] * 25)), (0.5, np.append(np.arange(25), [0] * 20_000))],
)
def test_other_moments_allow_for_what_the_sample_missed(order, values):
    truth = oracle.moment(values, order)
    for seed in range(30):
        found = of(Moments(0.2, order=order, seed=seed), values).result()
        assert found.low <= truth <= found.high


@pytest.mark.parametrize("stride", [1, 1000, 2**32])
def test_signs_have_the_variance_of_four_wise_independent_ones(stride):
    keys = np.arange(3000) * stride
    summaries = [of(Moments(0.5, seed=seed), keys) for seed in range(200)]
    rows = np.concatenate([(summary._signed() ** 2).sum(axis=1) for summary in summaries])
    assert rows.mean() == pytest.approx(3000, rel=0.02)
    assert rows.var() == pytest.approx(2 * (3000**2 - 3000) / 64, rel=0.15)


@pytest.mark.parametrize("start", [-50, 2**62 - 9000, -(2**63), 2**63 - 9000])
@pytest.mark.parametrize("stray", [None, 2**63 - 1, -(2**63), 10**6])
def test_whole_numbers_in_a_narrow_span_count_like_any_others(start, stray):
    values = start + np.random.default_rng(0).integers(0, 90, 120_001) ** 2
    values[-2] = values[0] if stray is None else stray
    truth = Counter(values.tolist())
    assert {row["value"]: row["count"] for row in of(HeavyHitters(), values).result()} == truth
    assert of(of(Distinct(), values), list(map(str, truth))).result() == len(truth)
    assert of(Moments(), values).result() == of(Moments(), list(map(str, values))).result()


def test_streams_that_barely_differ_are_sampled_independently():
    values, other = np.arange(5000), np.append(np.arange(4999), -1)
    ours, theirs = (set(of(Reservoir(50), each)._values.to_pylist()) for each in (values, other))
    assert len(ours & theirs) < 5
