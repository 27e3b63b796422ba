"""Decision trees by brute force, over lists of rows. None is a missing value."""

import itertools
import math
from fractions import Fraction


def impurity(counts, criterion):
    total = sum(counts)
    if criterion == "gini":
        return total - Fraction(sum(count * count for count in counts), total)
    return math.fsum(count * math.log2(total / count) for count in counts if count)


def subsets(values, labels):
    """The sets of categories that are tried, in order."""
    seen = sorted(set(values), key=lambda value: (value is None, value))
    present = sorted(set(labels))
    if len(present) > 2 and len(seen) <= 10:
        for mask in range(1, 2 ** (len(seen) - 1)):
            yield {value for at, value in enumerate(seen) if mask >> at & 1}
        return
    pairs = list(zip(values, labels, strict=True))
    for label in present[: 1 if len(present) == 2 else None]:
        share = {
            value: Fraction(pairs.count((value, label)), values.count(value)) for value in seen
        }
        order = sorted(seen, key=share.get)
        yield from (set(order[:size]) for size in range(1, len(seen)))


def sides(values, labels):
    """For each test of one feature, whether each row passes it."""
    if not any(isinstance(value, str) for value in values):
        for cut in sorted(set(values) - {None}):
            yield [value is not None and value <= cut for value in values]
        return
    first = min(value for value in values if value is not None)
    for subset in subsets(values, labels):
        inside = [value in subset for value in values]
        excess = 2 * sum(inside) - len(inside)
        flip = excess > 0 or (excess == 0 and first not in subset)
        yield [each != flip for each in inside]


def grow(rows, labels, criterion="gini", max_depth=None, min_samples_leaf=1, min_samples_split=2):
    """Depth first, each node's (depth, feature or -1, class counts, row numbers)."""
    classes = sorted(set(labels))

    def count(ids):
        return [sum(labels[id] == label for id in ids) for label in classes]

    def visit(ids, depth):
        best, own = None, [labels[id] for id in ids]
        if depth != max_depth and len(set(own)) > 1 and len(ids) >= min_samples_split:
            for feature in range(len(rows[0])):
                for passes in sides([rows[id][feature] for id in ids], own):
                    left = list(itertools.compress(ids, passes))
                    right = sorted(set(ids) - set(left))
                    if min(len(left), len(right)) >= min_samples_leaf:
                        cost = impurity(count(left), criterion) + impurity(count(right), criterion)
                        if best is None or best[0] - cost > (1e-11 if criterion != "gini" else 0):
                            best = cost, feature, left, right
        yield depth, best[1] if best else -1, count(ids), ids
        for side in best[2:] if best else ():
            yield from visit(side, depth + 1)

    return list(visit(list(range(len(rows))), 0))


def prunings(nodes, at=0):
    """Every subtree, as a list of (node, whether it is a leaf). `nodes` come from `grow`."""
    found = [[(at, True)]]
    if nodes[at][1] >= 0:
        right = next(n for n in range(at + 2, len(nodes)) if nodes[n][0] == nodes[at][0] + 1)
        for yes, no in itertools.product(prunings(nodes, at + 1), prunings(nodes, right)):
            found.append([(at, False), *yes, *no])
    return found
