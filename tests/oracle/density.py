"""DBSCAN and CLIQUE by their definitions."""

import itertools
from collections import Counter

import numpy as np


def squared_distances(left, right):
    total = np.zeros((len(left), len(right)))
    for column in range(left.shape[1]):
        total += (left[:, column, None] - right[:, column]) ** 2
    return total


def components(members, neighbours):
    """Connected sets, in the order of their first members."""
    left, found = dict.fromkeys(members), []
    while left:
        group = [next(iter(left))]
        del left[group[0]]
        for member in group:
            for other in neighbours(member):
                if other in left:
                    del left[other]
                    group.append(other)
        found.append(group)
    return found


def dbscan(points, eps, min_samples, asked=None):
    """The cores, and the label of each point, or of each that is `asked` about."""
    near = squared_distances(points, points) <= eps * eps
    cores = np.flatnonzero(near.sum(axis=1) >= min_samples)
    asked = points if asked is None else asked
    if not len(cores):
        return [], [-1] * len(asked)
    labels = np.full(len(points), -1)
    groups = components(cores.tolist(), lambda core: np.flatnonzero(near[core]).tolist())
    for label, group in enumerate(groups):
        labels[group] = label
    gaps = squared_distances(asked, points[cores])
    nearest = labels[cores[gaps.argmin(axis=1)]]
    return cores.tolist(), np.where(gaps.min(axis=1) <= eps * eps, nearest, -1).tolist()


def clique(intervals, min_count):
    """Every cluster of rows of interval numbers, as (columns, cells, rows)."""

    def touching(cell):
        for at, step in itertools.product(range(len(cell)), (-1, 1)):
            yield (*cell[:at], cell[at] + step, *cell[at + 1 :])

    found = set()
    for length in range(1, intervals.shape[1] + 1):
        for columns in itertools.combinations(range(intervals.shape[1]), length):
            counts = Counter(map(tuple, intervals[:, columns].tolist()))
            dense = [cell for cell, count in counts.items() if count >= min_count]
            for cells in components(dense, touching):
                found.add((columns, frozenset(cells), sum(counts[cell] for cell in cells)))
    return found


def planted(seed, rows, columns, subspaces, share=0.1):
    """Uniform rows, some of which gather in the columns of one subspace; and which, or -1."""
    random = np.random.default_rng(seed)
    points = random.random((rows, columns))
    truth = (random.random(rows) / share).astype(int)
    truth[truth >= len(subspaces)] = -1
    for number, subspace in enumerate(subspaces):
        own = np.flatnonzero(truth == number)
        centre = random.uniform(0.2, 0.8, len(subspace))
        points[np.ix_(own, subspace)] = centre + random.uniform(
            -0.07, 0.07, (len(own), len(centre))
        )
    return points, truth


def table_rows(seed, rows=150):
    """Two blobs and some strays, as named columns."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(rows, 2)) * 0.4 + 4 * random.integers(2, size=(rows, 1))
    points[::10] = random.uniform(-2, 6, points[::10].shape)
    return {"east": points[:, 0], "north": points[:, 1]}
