"""Clusters by their definitions."""

import itertools

import numpy as np


def blobs(seed, rows, count=5, width=3, apart=12.0):
    """Unit Gaussians on a line that wanders, `apart` from each other, and the blob of each row."""
    random = np.random.default_rng(seed)
    centres = random.normal(size=(count, width)) * apart / 4
    centres[:, 0] = np.arange(count) * apart
    labels = random.integers(count, size=rows)
    return centres[labels] + random.normal(size=(rows, width)), labels


def grid(seed, rows, side=10):
    """Unit Gaussians at the points of a square grid, 5 apart."""
    random = np.random.default_rng(seed)
    labels = random.integers(side**2, size=rows)
    return 5.0 * np.column_stack(divmod(labels, side)) + random.normal(size=(rows, 2)), labels


def feature(rows, weights):
    mean = np.average(rows, axis=0, weights=weights)
    return weights.sum(), mean, weights @ (rows - mean) ** 2


def squared_distances(rows, centres):
    return ((rows[:, None] - centres) ** 2).sum(axis=2)


def ward(rows, weights, count):
    """The groups that are left by always making the merge that adds least squared error."""

    def error(group):
        return feature(rows[group], weights[group])[2].sum()

    groups = [[row] for row in range(len(rows))]
    while len(groups) > count:
        pairs = itertools.combinations(groups, 2)
        a, b = min(pairs, key=lambda pair: error(pair[0] + pair[1]) - sum(map(error, pair)))
        groups = [group for group in groups if group not in (a, b)] + [a + b]
    return groups


def joint_densities(rows, shares, means, variances):
    gaps = (rows[:, None] - means) ** 2 / variances
    return shares * np.exp(-0.5 * (gaps + np.log(2 * np.pi * variances)).sum(axis=2))


def em_step(rows, weights, shares, means, variances):
    joint = joint_densities(rows, shares, means, variances)
    held = weights[:, None] * joint / joint.sum(axis=1, keepdims=True)
    sizes, means, scatter = map(np.array, zip(*(feature(rows, own) for own in held.T), strict=True))
    return sizes / sizes.sum(), means, scatter / sizes[:, None]
