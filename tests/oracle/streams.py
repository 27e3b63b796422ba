"""Streams to test with, and exact answers by brute force."""

from collections import Counter

import numpy as np

SHAPES = ("skewed", "uniform", "sorted", "reversed", "constant")


def stream(shape, seed, size):
    random = np.random.default_rng(seed)
    if shape == "skewed":
        return random.zipf(1.3, size) % 1_000_003
    if shape == "constant":
        return np.full(size, seed)
    numbers = random.integers(0, 10 * size, size)
    if shape == "uniform":
        return numbers
    return np.sort(numbers)[:: 1 if shape == "sorted" else -1]


def batches(values, seed, number=7):
    """Consecutive pieces of uneven sizes."""
    return np.split(values, np.sort(np.random.default_rng(seed).integers(0, len(values), number)))


def rank_errors(ordered, shares, answers):
    """How far each answer's nearest rank is from the one asked for, as a share of the values."""
    wanted = np.clip(np.ceil(np.round(np.asarray(shares) * len(ordered), 6)), 1, None)
    first, last = np.searchsorted(ordered, answers) + 1, np.searchsorted(ordered, answers, "right")
    return np.maximum(0, np.maximum(first - wanted, wanted - last)) / len(ordered)


def moment(values, order):
    return float((np.unique(values, return_counts=True)[1].astype(float) ** order).sum())


def join_size(left, right):
    counts = Counter(right.tolist())
    return sum(count * counts[value] for value, count in Counter(left.tolist()).items())


def least_squared_error(values, buckets):
    values = np.asarray(values, float) - np.mean(values)
    sums, squares = (np.append(0, np.cumsum(values**power)) for power in (1, 2))
    best = np.full((len(sums), buckets + 1), np.inf)
    best[0] = 0
    for end in range(1, len(sums)):
        spread = (
            squares[end] - squares[:end] - (sums[end] - sums[:end]) ** 2 / np.arange(end, 0, -1)
        )
        best[end, 1:] = (best[:end, :-1] + spread[:, None]).min(axis=0)
    return best[-1, -1]


def haar(values):
    """Every orthonormal coefficient of the values, padded with zeros."""
    level = np.zeros(1 << (len(values) - 1).bit_length())
    level[: len(values)] = values
    terms = []
    while len(level) > 1:
        terms.extend((level[::2] - level[1::2]) / 2**0.5)
        level = (level[::2] + level[1::2]) / 2**0.5
    return np.array([*terms, *level])
