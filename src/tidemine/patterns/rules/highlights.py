"""Picking the rules that are worth reading first.

Confidence favours best sellers, and lift favours big baskets, small counts and one customer's
habit. So a rule's strength is its confidence over that of its best more general rule, with the
effect of basket size divided out (for a pair, that is its adjusted lift), and marked down to a
lower bound for the distinct customers behind it. Rules are ranked by strength and reach together,
and each pick then stands for its near-duplicates.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.patterns.extending import Extended
from tidemine.patterns.rules import evidence
from tidemine.patterns.rules.improvement import general_confidence
from tidemine.patterns.rules.table import RuleTable
from tidemine.runtime.arrays import Array, Floats, Int64s, Mask

CANDIDATES = 15_000
"""The most rules that are weighed: the shortest, and of those the commonest."""

_LINES_PER_ITEM = 2
_STRONG = 2.0
_MOST = 0.8


class Highlights(NamedTuple):
    rows: Int64s
    stands_for: Int64s
    """The number of rules in each pick's group, itself included."""
    columns: dict[str, Array]
    """The measures that ranked the picks."""
    basis: str


def pick(table: RuleTable, n: int, asked: Mask) -> Highlights:
    """Up to `n` rows of `table`, the best first. Items that were `asked` for may recur freely."""
    rows = _shortest(table)
    _, a, _, k = table.counts(rows)
    gains = k / a / general_confidence(table.take(rows))
    rows, strengths, columns, basis = _weigh(table, rows[gains > 1], gains[gains > 1])
    rules = table.take(rows)
    reach = columns.get("customers", rules.counts().k)
    clear = strengths > 1
    if clear.any():
        scores = np.where(clear, np.log(strengths.clip(1)) * reach**0.4, 0)
    else:
        scores, basis = strengths, f"{basis}; none is clearly stronger than chance"
    picks, groups = _choose(rules, scores, strengths, n, asked)
    chosen = {name: values[picks] for name, values in columns.items()}
    return Highlights(rows[picks], _group_sizes(table, rows[picks], groups), chosen, basis)


def _shortest(table: RuleTable) -> Int64s:
    """Of the rules with the fewest items on the right, up to CANDIDATES."""
    family, lengths = table.family, table.family.sets.lengths
    on_right = lengths.take(table.right)
    rows = np.flatnonzero(on_right == on_right.min(initial=2**31))
    if len(rows) <= CANDIDATES:
        return rows
    keys = (lengths * (family.total + 1) - family.counts).take(table.whole[rows])
    last = np.partition(keys, CANDIDATES)[CANDIDATES]
    return np.concatenate([rows[keys < last], rows[keys == last]])[:CANDIDATES]


def _weigh(
    table: RuleTable, rows: Int64s, gains: Floats
) -> tuple[Int64s, Floats, dict[str, Array], str]:
    """The rows still in the running, their strengths, the measures behind those, and in words."""
    rules, source, rivals = table.take(rows), table.family.source, len(rows)
    total, a, c, k = rules.counts()
    if source is None or not source.loadable:
        basis = "a lower bound on lift, as the baskets are not at hand"
        return rows, gains * _share_certain(k, rivals), {}, basis

    lifts = evidence.adjusted_lift(rules)
    size_effect = k * total / (a * c) / lifts  # of which each item on the left takes a share
    gains = gains / size_effect ** (1 / table.family.sets.lengths.take(rules.left))
    strengths = gains * _share_certain(k, rivals)
    if not source.has_customers:
        return rows, strengths, {"adjusted_lift": lifts}, "adjusted lift and count"

    # Counting customers is slow and can only weaken a rule, so the weak ones go first.
    hopeful = (strengths > 1) | np.all(strengths <= 1)
    customers = evidence.customers(table.family, rules.whole[hopeful], "customers")
    strengths = gains[hopeful] * _share_certain(customers, rivals)
    columns: dict[str, Array] = {"adjusted_lift": lifts[hopeful], "customers": customers}
    return rows[hopeful], strengths, columns, "adjusted lift and distinct customers"


def _share_certain(events: Array, rivals: int) -> Floats:
    """The lower bound of a Poisson rate as a share of its estimate (Byar's approximation).

    It takes off as many standard errors as the luckiest of so many rivals would gain by chance.
    """
    z = np.sqrt(2 * np.log(rivals + 3))
    return np.maximum(1 - 1 / (9 * events) - z / (3 * np.sqrt(events)), 0.01) ** 3


def _choose(
    rules: RuleTable, scores: Floats, strengths: Floats, n: int, asked: Mask
) -> tuple[Int64s, list[set[int]]]:
    """The picks, and each one's group: its items, and any that go strongly with two of them."""
    wholes = rules.family.sets.take(rules.whole)

    def items_of(row: int) -> list[int]:
        return wholes.codes[wholes.offsets[row] : wholes.offsets[row + 1]].tolist()

    ties: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for row in np.flatnonzero((wholes.lengths == 2) & (strengths >= _STRONG)).tolist():
        one, other = items_of(row)
        ties[one][other] = ties[other][one] = strengths[row]

    source = rules.family.source
    apart = source.extension.apart if isinstance(source, Extended) else None
    apart = Sets.none(wholes.labels) if apart is None else apart.coded_as(wholes.labels)
    picks: list[int] = []
    groups: list[set[int]] = []
    lines: Counter[int] = Counter()
    for row in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)].tolist():
        items = items_of(row)
        if len(picks) == n:
            break
        if any(lines[item] >= _LINES_PER_ITEM for item in items):
            continue
        if any(len(group.intersection(items)) > 1 for group in groups):
            continue
        picks.append(_best_reading(rules, wholes, row, scores, strengths))
        items = items_of(picks[-1])
        lines.update(item for item in items if not asked[item])
        least = strengths[row] ** 0.5
        near = Counter(other for item in items for other, tie in ties[item].items() if tie >= least)
        tied = (other for other, links in near.items() if links > 1)
        groups.append({*items, *tied, *_kin(apart, items)})
    return np.array(picks, np.int64), groups


def _kin(apart: Sets, items: list[int]) -> list[int]:
    """Other ways to say these items: their ancestors, descendants, or columns' other values."""
    return apart.take(apart.holding(_mask(items, apart))[0]).codes.tolist()


def _mask(items: Collection[int], sets: Sets) -> Mask:
    mask = np.zeros(len(sets.labels), bool)
    mask[list(items)] = True
    return mask


def _best_reading(
    rules: RuleTable, wholes: Sets, row: int, scores: Floats, strengths: Floats
) -> int:
    """The rule to show for `row`: a clearly better one on a larger itemset, if that accounts for
    most of its baskets; and of the equally good ways to split the itemset, the most confident."""
    _, a, _, k = rules.counts()
    items = _mask(wholes.codes[wholes.offsets[row] : wholes.offsets[row + 1]], wholes)
    larger = (wholes.number_of(items) == items.sum()) & (wholes.lengths > items.sum())
    larger &= (strengths > 1) & (k >= _MOST * k[row])
    if larger.any():
        row = int(np.argmax(scores * larger))
    alike = (rules.whole == rules.whole[row]) & (scores >= _MOST * scores[row])
    return int(np.argmax(alike * k / a))


def _group_sizes(table: RuleTable, picks: Int64s, groups: list[set[int]]) -> Int64s:
    """A rule belongs to the first group that holds two of its items, or to its own if picked."""
    sets = table.family.sets
    owners = np.full(len(sets), len(groups))
    for number, group in reversed(list(enumerate(groups))):
        rows, held = sets.holding(_mask(group, sets))
        owners[rows[held > 1]] = number
    owners[table.whole[picks]] = np.arange(len(groups))
    rules_of_set = np.bincount(table.whole, minlength=len(sets))
    return np.bincount(owners, rules_of_set, len(groups) + 1)[:-1].astype(np.int64)
