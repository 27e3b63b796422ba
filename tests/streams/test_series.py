"""V-optimal histograms and wavelets."""

import numpy as np
import pytest

import tidemine as tm
from tests.oracle import streams as oracle
from tidemine.streams import Histogram, Wavelet, histogram

EXAMPLE = [2, 2, 0, 2, 3, 5, 4, 4]


def v_optimal(buckets, **options):
    return Histogram(buckets, method="v-optimal", **options)


@pytest.mark.parametrize(
    ("summary", "error"), [(v_optimal(2), 5), (v_optimal(3), 11 / 3), (Wavelet(2), 5)]
)
def test_the_worked_examples(summary, error):
    summary.update(EXAMPLE)
    assert summary.squared_error == pytest.approx(error)
    assert np.sum((summary.reconstruct() - EXAMPLE) ** 2) == pytest.approx(error)
    assert summary.sum(4, 8) == pytest.approx(summary.reconstruct(4).sum())
    with pytest.raises(tm.TidemineError, match="in order"):
        summary.sum(0, 9)


def test_a_short_series_gets_the_best_buckets(shape, fed):
    for seed in range(12):
        values = oracle.stream(shape, seed, 2 + 9 * seed) % 1000
        summary = fed(v_optimal(1 + seed % 6), values, seed)
        best = oracle.least_squared_error(values, summary.buckets)
        assert summary.squared_error == pytest.approx(best, 1e-9, 1e-4)


def test_a_long_series_stays_within_the_error(shape, fed, monkeypatch):
    monkeypatch.setattr(histogram, "_EXACT", 20)
    for seed in range(15):
        values = oracle.stream(shape, seed, 600) % 5000 + 1e9 * (seed % 2)
        summary = fed(v_optimal(2 + seed % 5, error=0.3), values, seed)
        actual = np.sum((summary.reconstruct() - values) ** 2)
        assert len(summary.result()) <= summary.buckets
        assert summary.squared_error == pytest.approx(actual, rel=1e-6, abs=1e-4)
        assert actual <= 1.3 * oracle.least_squared_error(values, summary.buckets) + 1e-4


@pytest.mark.parametrize("noise", [0, 0.1])
def test_v_optimal_finds_the_steps_in_little_memory(noise):
    summary, random = v_optimal(4), np.random.default_rng(0)
    for level in np.repeat([0.1, 7.3, -2.7, 4.9], 25):
        summary.update(level + random.normal(0, noise, 3000))
    assert summary.result()["end"].to_pylist() == pytest.approx(
        [75_000, 150_000, 225_000, 300_000], abs=30
    )
    assert sum(map(len, summary._levels)) < 3000


def test_a_wavelet_keeps_the_largest_terms(shape, fed):
    for seed, size in enumerate([1, 2, 3, 7, 64, 65, 100, 1000, 1024, 3001]):
        values = oracle.stream(shape, seed + 1, size)
        summary = fed(Wavelet(12), values, seed)
        terms = np.sort(np.abs(oracle.haar(values)))[::-1]
        kept = np.abs(summary.coefficients()["coefficient"].to_numpy())
        assert kept == pytest.approx(terms[: len(kept)])
        assert summary.squared_error == pytest.approx(np.sum(terms[12:] ** 2), 1e-9, 1e-6)
        actual = np.sum((summary.reconstruct() - values) ** 2)
        assert actual <= summary.squared_error * (1 + 1e-9) + 1e-6
        if size in (64, 1024):
            assert actual == pytest.approx(summary.squared_error, 1e-9, 1e-6)


@pytest.mark.parametrize("exact", [20, 2048])
@pytest.mark.parametrize("at", [0, 45, 300])
@pytest.mark.parametrize("is_leap", [False, True])
def test_a_spike_or_a_leap_does_not_drown_the_other_steps(fed, monkeypatch, exact, at, is_leap):
    monkeypatch.setattr(histogram, "_EXACT", exact)
    values = np.repeat([3.0, 9.0, 4.0], 101) + np.random.default_rng(0).normal(0, 0.1, 303)
    values[at : None if is_leap else at + 1] += 999_999_999
    runs = np.split(values, np.unique([at, at + 1, 101, 202]))
    planted = sum(len(run) * np.var(run - run[0]) for run in runs if len(run))
    summary = fed(v_optimal(5), values)
    assert summary.squared_error <= planted * (1.1 if exact == 20 else 1.0001)
    assert summary.squared_error == pytest.approx(np.sum((summary.reconstruct() - values) ** 2))
