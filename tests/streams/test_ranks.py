"""Quantiles, equi-depth histograms and correlated aggregates."""

import math
import operator

import numpy as np
import pytest

import tidemine as tm
from tests.oracle import streams as oracle
from tidemine.streams import CorrelatedAggregate, Histogram, Quantiles

SHARES = np.linspace(0, 1, 201)


@pytest.mark.parametrize(("error", "size"), [(0.01, 20_000), (0.05, 100_000)])
def test_kll_keeps_to_its_error(shape, fed, error, size):
    errors = []
    for seed in range(20):
        values = oracle.stream(shape, seed, size)
        summary = fed(Quantiles(error, seed=seed), values, seed, merged=seed % 2)
        errors.extend(oracle.rank_errors(np.sort(values), SHARES, summary.quantile(SHARES)))
        assert sum(map(len, summary._sketch.levels)) <= 27 / error + 3
        assert summary.rank(values.max()) == 1
    assert np.mean(np.array(errors) > error) <= 0.01


def test_gk_always_keeps_to_its_error_whatever_the_seed(shape, fed):
    for seed in range(20):
        values = oracle.stream(shape, seed, 10_000)
        ordered = np.sort(values)
        one, two = (fed(Quantiles(method="gk", seed=s), values, seed, seed % 2) for s in (0, 1))
        assert oracle.rank_errors(ordered, SHARES, one.quantile(SHARES)).max() <= 0.01
        assert one.quantile(SHARES).tolist() == two.quantile(SHARES).tolist()
        truth = np.searchsorted(ordered, values[:200], "right") / len(values)
        assert np.abs(one.rank(values[:200]) - truth).max() <= 0.01


def test_kll_depends_on_its_seed(fed):
    values = oracle.stream("uniform", 0, 50_000)
    assert len({fed(Quantiles(seed=seed), values).quantile(0.5) for seed in range(5)}) > 1


@pytest.mark.parametrize("method", ["kll", "gk"])
def test_many_small_batches_stay_small_and_right(shape, method):
    values, summary = oracle.stream(shape, 1, 30_000), Quantiles(0.02, method=method)
    for batch in values.reshape(600, -1):
        summary.update(batch)
    assert oracle.rank_errors(np.sort(values), SHARES, summary.quantile(SHARES)).max() <= 0.02
    assert sum(map(len, summary._parts[0] if method == "kll" else summary._parts)) < 1400


@pytest.mark.parametrize("method", ["kll", "gk"])
def test_the_table_brackets_each_quantile(shape, fed, method):
    values = oracle.stream(shape, 3, 30_000)
    for row in fed(Quantiles(method=method), values).result():
        truth = np.quantile(values, row["percentile"] / 100, method="inverted_cdf")
        assert row["low"] <= truth <= row["high"]


def test_few_values_are_exact():
    summary = Quantiles()
    assert math.isnan(summary.quantile(0.5))
    summary.update([*range(1, 99), -math.inf, math.inf])
    assert summary.quantile([0, 0.07, 0.5, 1]).tolist() == [-math.inf, 6, 49, math.inf]
    assert summary.rank(49.5) == 0.5
    with pytest.raises(tm.TidemineError, match="from 0 to 1"):
        summary.quantile(95)


def test_equi_depth_buckets_are_level(shape, fed):
    for seed in range(10):
        values = oracle.stream(shape, seed, 20_000)
        rows = list(fed(Histogram(8, error=0.005), values, seed, seed % 2).result())
        assert (rows[0]["start"], rows[-1]["end"]) == (values.min(), values.max())
        assert sum(row["count"] for row in rows) == len(values)
        truths = np.diff([np.count_nonzero(values <= row["end"]) for row in rows], prepend=0)
        for row, truth in zip(rows, truths, strict=True):
            assert row["low"] <= truth <= row["high"]
        if shape not in ("skewed", "constant"):
            assert np.abs(truths - 2500).max() <= 2 * 0.005 * len(values) + 2


OPS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
QUESTIONS = [(">", "avg", 1), ("<=", "avg", 0.5), (">=", "max", 0.9), ("<", "min", 3)]


@pytest.mark.parametrize("aggregate", ["count", "sum", "avg"])
def test_correlated_bounds_always_hold(shape, aggregate):
    for seed in range(12):
        op, threshold, factor = QUESTIONS[seed % 4]
        x = oracle.stream(shape, seed, 20_000)
        y = np.random.default_rng(seed).integers(-5, 20, len(x))
        summary = CorrelatedAggregate(aggregate, op, threshold, factor)
        for pair in zip(oracle.batches(x, seed, 4), oracle.batches(y, seed, 4), strict=True):
            part = summary.fresh() if seed % 3 == 0 else summary
            part.update(*pair)
            if part is not summary:
                summary.merge(part)
        cutoff = factor * {"avg": x.mean(), "min": x.min(), "max": x.max()}[threshold]
        passing, found = y[OPS[op](x, cutoff)], summary.result()
        assert summary.cutoff == pytest.approx(cutoff)
        if aggregate == "avg" and not len(passing):
            assert math.isnan(found)
            continue
        truth = {"count": len, "sum": np.sum, "avg": np.mean}[aggregate](passing)
        assert found.low <= truth <= found.high
        assert found.low <= found <= found.high
        assert aggregate != "count" or found.high - found.low <= 0.01 * len(x)


def test_correlated_buckets_are_few_and_finest_at_the_threshold():
    summary, x = CorrelatedAggregate(), np.random.default_rng(0).normal(size=200_000)
    for batch in x.reshape(100, -1):
        summary.update(batch)
    found = summary.result()
    assert found.low <= np.count_nonzero(x > x.mean()) <= found.high < found.low + 0.001 * len(x)
    assert len(summary._totals[0]) < 2000


def test_a_drifting_threshold_does_not_pile_up_buckets():
    summary = CorrelatedAggregate()
    x = np.random.default_rng(0).normal(size=(200, 2000)) + np.arange(200)[:, None] / 100
    for batch in x:
        summary.update(batch)
        assert len(summary._totals[0]) <= 3000
    found = summary.result()
    assert found.low <= np.count_nonzero(x > x.mean()) <= found.high <= found.low + 0.01 * x.size


def test_rows_are_judged_by_the_last_threshold():
    summary = CorrelatedAggregate("sum")
    summary.update({"x": [1, 2, 3, None], "y": [10, 20, 30, 40]}, column="x", target="y")
    assert summary.result() == 30
    summary.update([100], [1])
    assert (summary.result(), summary.count, summary.missing) == (1, 4, 1)
    with pytest.raises(tm.TidemineError, match="must match"):
        summary.update([1, 2], [1])
