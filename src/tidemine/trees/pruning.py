"""Pruning by cost and complexity, and by description length. Nodes are in depth-first order."""

import numpy as np
from scipy.special import gammaln

from tidemine.runtime.arrays import Floats, Int64s, Mask
from tidemine.runtime.kernels import kernel
from tidemine.trees.nodes import AMONG, NO, TESTED, YES, Nodes

_ROUNDING = 1e-9


def by_cost(nodes: Nodes, alpha: float) -> Nodes:
    """The smallest subtree that minimises its error rate plus `alpha` for each leaf."""
    leaves = _errors(nodes) + alpha * nodes.counts[0].sum()
    return _cheapest(nodes, leaves, np.zeros(len(leaves)))


def by_length(nodes: Nodes, features: int) -> Nodes:
    """The smallest subtree that describes itself and the classes in the fewest bits."""
    rows, seen = nodes.counts.sum(axis=1), nodes.table[:, AMONG]
    subsets = seen - 1 + np.log2(1 - 0.5 ** np.maximum(seen - 1, 1))
    tests = np.where(seen > 0, subsets, np.log2(np.maximum(rows - 1, 1)))
    return _cheapest(nodes, leaf_bits(nodes.counts), 1 + np.log2(features) + tests)


def leaf_bits(counts: Int64s) -> Floats:
    """The length of each leaf, with its classes in the Krichevsky-Trofimov code."""
    half = counts.shape[1] / 2
    whole = gammaln(counts.sum(axis=1) + half) - gammaln(half)
    return 1 + (whole - (gammaln(counts + 0.5) - gammaln(0.5)).sum(axis=1)) / np.log(2)


def path(nodes: Nodes, held_out: Int64s | None = None) -> tuple[Floats, Int64s, Int64s]:
    """The nested subtrees: the alpha from which each is best, its leaves and its errors.

    The errors are on `held_out` rows, counted by leaf and class, or else on the training rows.
    """
    errors = _errors(nodes)
    judged = errors
    if held_out is not None:
        _sum_up(nodes.table, held_out)
        right = held_out[np.arange(len(errors)), nodes.counts.argmax(axis=1)]
        judged = held_out.sum(axis=1) - right
    own = np.column_stack([errors, np.ones_like(errors), judged])
    is_leaf, steps, alpha = nodes.table[:, TESTED] < 0, [], 0.0
    below = np.empty_like(own)
    while True:
        weakest = _collapse(nodes.table, own, alpha, is_leaf, below)
        steps.append((alpha, *below[0, 1:]))
        if is_leaf[0]:
            alphas, leaves, wrong = map(np.array, zip(*steps, strict=True))
            return alphas / nodes.counts[0].sum(), leaves, wrong
        alpha = weakest


def _errors(nodes: Nodes) -> Int64s:
    return nodes.counts.sum(axis=1) - nodes.counts.max(axis=1)


def _cheapest(nodes: Nodes, as_leaf: Floats, as_split: Floats) -> Nodes:
    collapsed = np.zeros(len(as_leaf), np.bool_)
    _choose(nodes.table, as_leaf.astype(np.float64), as_split, collapsed)
    return nodes.ordered(collapsed)


@kernel
def _choose(table: Int64s, cost: Floats, as_split: Floats, collapsed: Mask) -> None:
    for node in range(len(table) - 1, -1, -1):
        if table[node, TESTED] >= 0:
            split = as_split[node] + cost[table[node, YES]] + cost[table[node, NO]]
            collapsed[node] = cost[node] <= split + _ROUNDING * (1 + split / 1000)
            cost[node] = min(cost[node], split)


@kernel
def _sum_up(table: Int64s, counts: Int64s) -> None:
    for node in range(len(table) - 1, -1, -1):
        for label in range(counts.shape[1] if table[node, TESTED] >= 0 else 0):
            counts[node, label] = counts[table[node, YES], label] + counts[table[node, NO], label]


@kernel
def _collapse(table: Int64s, own: Int64s, alpha: float, is_leaf: Mask, below: Int64s) -> float:
    """Collapse the links that save at most `alpha` errors a leaf. Returns the weakest one left.

    `own` and `below` hold the errors, leaves and judged errors of a node alone and of its subtree.
    """
    for node in range(len(table) - 1, -1, -1):
        if not is_leaf[node]:
            for at in range(3):
                below[node, at] = below[table[node, YES], at] + below[table[node, NO], at]
            is_leaf[node] = (own[node, 0] - below[node, 0]) / (below[node, 1] - 1) <= alpha
        for at in range(3 if is_leaf[node] else 0):
            below[node, at] = own[node, at]
    weakest, node = np.inf, 0
    while node < len(table):
        if is_leaf[node]:
            while table[node, TESTED] >= 0:  # skip what lies below
                node = table[node, NO]
        else:
            weakest = min(weakest, (own[node, 0] - below[node, 0]) / (below[node, 1] - 1))
        node += 1
    return weakest
