"""Baskets from rows, the slow and obvious way."""

from collections import defaultdict


def of_rows(rows):
    """The sorted baskets of (key, item, quantity) rows, in which a key is a tuple."""
    net = defaultdict(lambda: defaultdict(int))
    for key, item, quantity in rows:
        if any(part is not None for part in key):
            net[key][item] += quantity
    baskets = []
    for amounts in net.values():
        amounts.pop(None, None)
        bought = sorted(item for item, amount in amounts.items() if amount > 0)
        if bought or not amounts:
            baskets.append(bought)
    return sorted(baskets)


def of(loaded):
    """What was loaded, in the same form."""
    return sorted(sorted(basket) for basket in loaded.baskets.to_lists())
