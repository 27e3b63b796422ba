"""The cluster feature, and the parts that work on features."""

import numpy as np
import pytest

from tests.oracle import clusters as oracle
from tidemine.clusters import em, lloyd
from tidemine.clusters.features import Features
from tidemine.clusters.nearest import Centres
from tidemine.clusters.tree import HEIGHT, ROOT, Tree
from tidemine.clusters.ward import agglomerate

every_width = pytest.mark.parametrize("width", [1, 2, 7, 16, 37])


def weighted(seed, rows, width):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, width)), random.uniform(0.1, 3, rows)


def assert_feature(found, rows, weights):
    for part, expected in zip(found, oracle.feature(rows, weights), strict=True):
        np.testing.assert_allclose(part, expected, rtol=1e-9, atol=1e-12)


def test_scatter_survives_far_from_the_origin():
    rows = Features.rows(1e9 + np.array([[0.0], [1], [2]]))
    assert rows.total().scatter.item() == 2
    assert rows.merged([0, 1, 1], 2).total().scatter.item() == 2


@every_width
def test_merged_features_are_those_of_their_rows(width):
    rows, weights = weighted(width, 70_000, width)
    labels = np.random.default_rng(0).integers(-1, 12, len(rows))
    merged = Features.of(rows, labels, 12, weights).merged(np.arange(12) % 3, 4)
    for group in range(3):
        own = (labels >= 0) & (labels % 3 == group)
        assert_feature(merged.take(group), rows[own], weights[own])
    assert not any(part.any() for part in merged.take(3))


@every_width
@pytest.mark.parametrize("count", [1, 16, 17, 50])
def test_the_nearest_centre_is_the_first_among_equals(width, count):
    random = np.random.default_rng(count)
    rows, centres = (random.integers(4, size=(n, width)) + 1e8 for n in (500, count))
    labels, costs = Centres.of(centres).nearest(rows)
    expected = oracle.squared_distances(rows, centres)
    assert labels.tolist() == expected.argmin(axis=1).tolist()
    assert costs.tolist() == expected.min(axis=1).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_ward_makes_the_cheapest_merges(seed):
    rows, weights = weighted(seed, 20, seed + 1)
    found = agglomerate(Features.rows(rows, weights), 2 + seed)
    groups = sorted(oracle.ward(rows, weights, 2 + seed), key=min)
    assert found.size == len(groups)
    for at, group in enumerate(groups):
        assert_feature(found.take(at), rows[group], weights[group])


def test_ward_ends_on_ties():
    lattice = np.indices((9, 9)).reshape(2, -1).T
    found = agglomerate(Features.rows(np.tile(lattice, (2, 1))), 9)
    assert (found.size, found.weights.sum()) == (9, 162)


def test_seeds_are_drawn_by_weight_times_squared_distance():
    entries, random = Features.rows(np.arange(40.0)[:, None]), np.random.default_rng(0)
    entries.weights[35], closest = 3, np.zeros(40)
    closest[[2, 35]] = 2, 2
    firsts = [lloyd.seeds(entries, closest, 5, random).tolist() for _ in range(400)]
    assert firsts.count([35, 2]) == pytest.approx(300, abs=30)
    assert firsts.count([35, 2]) + firsts.count([2, 35]) == 400


@pytest.mark.parametrize(("width", "count"), [(1, 2), (3, 20), (19, 3)])
def test_a_step_on_plain_rows_is_a_step_of_em(width, count):
    rows, weights = weighted(1, 300, width)
    start = em.Mixture(np.full(count, 1 / count), rows[:count], np.full((count, width), 2.0))
    fit = em.climb(Features.rows(rows, weights), start, em.Shape(False, 0.0), 1, 0)
    for found, expected in zip(fit.mixture, oracle.em_step(rows, weights, *start), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)
    logs = np.log(oracle.joint_densities(rows, *start).sum(axis=1))
    assert fit.likelihood == pytest.approx(np.average(logs, weights=weights))


def test_em_counts_the_scatter_within_features():
    rows, _ = weighted(2, 1000, 2)
    entries = Features.of(rows, np.arange(1000) % 4, 4)
    start = em.Mixture(np.ones(1), np.zeros((1, 2)), np.ones((1, 2)))
    fit = em.climb(entries, start, em.Shape(False, 0.0), 5, 1e-9)
    np.testing.assert_allclose(fit.mixture.variances[0], rows.var(axis=0))
    logs = np.log(oracle.joint_densities(rows, *fit.mixture))
    assert fit.likelihood == pytest.approx(logs.mean())


@pytest.mark.parametrize("order", ["random", "sorted", "doubling"])
@pytest.mark.parametrize(("width", "branching"), [(1, 3), (2, 63), (9, 15), (20, 16)])
def test_the_tree_is_balanced_bounded_and_loses_nothing(order, width, branching):
    rows, weights = weighted(3, 6000, width)
    if order != "random":
        rows = rows[np.argsort(rows[:, 0])]
    if order == "doubling":
        rows *= 1.01 ** np.arange(len(rows))[:, None]
    tree = Tree(width, 300, branching, 0.0)
    tree.add(Features.rows(rows, weights))
    entries, nodes = tree.entries(), tree.nodes
    assert 1 < entries.size <= 300
    assert entries.radii.max() <= tree.threshold * (1 + 1e-9)
    assert_feature(entries.total().take(0), rows, weights)
    level, children = [nodes.counters[ROOT]], nodes.children.reshape(len(nodes.sizes), -1)
    for _ in range(nodes.counters[HEIGHT]):
        level = [child for node in level for child in children[node, : nodes.sizes[node]]]
        assert min(level) >= 0
    assert (children[level] < 0).all()
    assert nodes.sizes[level].sum() == entries.size
    assert nodes.sizes.max() <= branching
