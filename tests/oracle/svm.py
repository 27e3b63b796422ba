"""Support vector machines by their definitions, on small data."""

import numpy as np


def blobs(seed, rows=300, width=4, classes=2):
    """Overlapping classes with a bent border."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, width))
    score = x[:, 0] + x[:, -1] ** 2 / 2 + random.normal(0, 0.5, rows)
    return x, np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)


def extended(x):
    return np.column_stack([x, np.ones(len(x))])


def squared_hinge(z, x, signs, penalties):
    """The value and the gradient of |z|^2 / 2 + sum of penalty * max(0, 1 - margin)^2."""
    short = np.maximum(0, 1 - signs * (extended(x) @ z))
    return z @ z / 2 + np.sum(penalties * short**2), z - 2 * (penalties * short * signs) @ extended(
        x
    )


def proximal(x, signs, penalties):
    e = extended(x)
    return np.linalg.solve(np.eye(e.shape[1]) + (e.T * penalties) @ e, (e.T * penalties) @ signs)


def rbf(a, b, gamma):
    return np.exp(-gamma * ((a[:, None] - b[None]) ** 2).sum(axis=2))


def violation(b, gram, signs, penalties):
    """How far b = y * alpha is from the dual's optimality conditions."""
    alpha, slope = b * signs, signs - gram @ b
    assert abs(b.sum()) < 1e-8
    assert np.all((alpha >= 0) & (alpha <= penalties))
    can_rise = np.where(signs > 0, alpha < penalties, alpha > 0)
    can_fall = np.where(signs > 0, alpha > 0, alpha < penalties)
    return slope[can_rise].max() - slope[can_fall].min()


def residual_trace(gram, basis):
    across = gram[:, basis]
    return np.trace(gram - across @ np.linalg.solve(gram[np.ix_(basis, basis)], across.T))
