"""Taxonomies, ranges and recommendations, the slow and obvious way."""

import math
from collections import defaultdict
from itertools import combinations

from tests.oracle import itemsets


def without_clashes(sets, groups):
    return {
        items: n
        for items, n in sets.items()
        if not any(len(set(items) & set(group)) > 1 for group in groups)
    }


def of_kind(sets, kind):
    def beaten(a):
        larger = [b for b in sets if len(b) == len(a) + 1 and set(a) < set(b)]
        return any(kind == "maximal" or sets[b] == sets[a] for b in larger)

    return {a: n for a, n in sets.items() if kind == "all" or not beaten(a)}


def generalised(baskets, chains, least):
    """Each chain is an item followed by some of its ancestors."""
    wider = [{*b, *(node for chain in chains if chain[0] in b for node in chain)} for b in baskets]
    return without_clashes(itemsets.frequent(wider, least), chains)


def ancestors(edges, node):
    parents = {parent for child, parent in edges if child == node}
    return parents.union(*(ancestors(edges, parent) for parent in parents))


def holds(label, row):
    """Whether a row has an item such as ``cars=2``, ``age 30..39`` or ``pay 1.5..<2``."""
    if "=" in label:
        name, value = label.split("=")
        return row[name] is not None and type(row[name])(value) == row[name]
    name, span = label.split(" ")
    low, high = span.split("..")
    if row[name] is None or row[name] < float(low):
        return False
    return row[name] < float(high[1:]) if high[0] == "<" else row[name] <= float(high)


def every_span(values):
    return [(a, a) for a in set(values)] + list(combinations(sorted(set(values)), 2))


def suggestions(rules, total, cart, by):
    """{item: score} from rules with one item on the right, as ``itemsets.rules`` gives them."""
    votes = defaultdict(list)
    for (left, (item,)), (k, a, c) in rules.items():
        if set(left) <= set(cart) and item not in cart:
            shrunk = k / (a + 50)
            vote = shrunk * (shrunk * total / c) ** 0.6
            votes[item].append({"votes": vote, "confidence": k / a, "lift": k * total / a / c}[by])
    return {item: math.hypot(*each) if by == "votes" else max(each) for item, each in votes.items()}
