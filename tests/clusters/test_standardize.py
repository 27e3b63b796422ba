"""Clusterers that bring their columns to one scale."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import tidemine as tm

KINDS = {"kmeans": partial(tm.KMeans, 2), "birch": partial(tm.Birch, 2), "dbscan": tm.DBSCAN}


def rows(size):
    """The first column parts them, the second is large noise, and the third is constant."""
    random, labels = np.random.default_rng(0), np.arange(size) % 3 == 0
    columns = random.normal(labels, 0.05), random.uniform(1e6, 2e6, size), np.full(size, 0.1)
    return np.column_stack(columns), labels


@pytest.mark.parametrize("size", [600, 20_000])
@pytest.mark.parametrize("name", KINDS)
def test_it_clusters_on_one_scale_and_answers_in_the_users_units(name, size):
    x, labels = rows(size)
    assert adjusted_rand_score(labels, KINDS[name]().fit_predict(x)) < 0.1
    model = KINDS[name](standardize=True).fit(x)
    assert adjusted_rand_score(labels, model.labels_) == 1
    assert np.array_equal(model.copy().predict(x), model.labels_)
    means = np.array([x[model.labels_ == label].mean(axis=0) for label in (0, 1)])
    for table in (model.to_arrow(), model.tabulate(x)):
        assert pytest.approx(means) == np.array(table.columns[4:]).T
    assert getattr(model, "cluster_centers_", means) == pytest.approx(means)
    assert min(model.plot(x, "x1", "x0").data[0].x) > 1e6 - 1e3


def test_dbscan_forgets_on_the_scale_that_it_has():
    x = rows(600)[0]
    model = tm.DBSCAN(standardize=True).fit(x[:300]).partial_fit(x[300:]).forget(x[:300])
    assert model.components_ == pytest.approx(x[300:][model.core_sample_indices_])


@pytest.mark.parametrize("name", ["kmeans", "dbscan"])
def test_a_stored_scale_is_read(name):
    """Each was fitted on ``rows(90)``. These files stay as they are."""
    model = tm.load(Path(__file__).with_name("stored") / f"{name}-standardized.model")
    x = rows(90)[0]
    assert adjusted_rand_score(KINDS[name](standardize=True).fit_predict(x), model.predict(x)) == 1
