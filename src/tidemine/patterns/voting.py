"""Rules indexed by their antecedents, and the count of their votes for a cart."""

from typing import NamedTuple

import numpy as np

from tidemine.data.columns import pick
from tidemine.data.set_kernels import position
from tidemine.data.sets import Sets, gather
from tidemine.patterns.rules.table import RuleTable
from tidemine.patterns.trie import trie_of
from tidemine.results import columns
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, Mask, u32, u64
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

SCORES = ("votes", "confidence", "lift")

CAUTION = 50
"""A vote takes confidence as if the antecedent had this many more baskets, all of them misses."""

SURPRISE = 0.6
"""The power of lift in a vote. Without it, every item of a cart would vote for the best sellers."""

MOST_PLACES = 200_000_000
_CHUNK = 512

_SOUGHT = 16
"""A binary search costs about as much as reading so many votes."""


class Votes(NamedTuple):
    """An entry for each suggestion. A best seller has rule -1."""

    carts: Int64s
    ranks: Int64s
    items: Int32s
    rules: Int32s
    scores: Floats


class _Index(NamedTuple):
    """A prefix tree of the antecedents. Node ``i`` votes from ``starts[i]`` to the next start."""

    nodes: Int32s
    skips: Int32s
    branches: Int64s
    starts: Int64s
    items: Int32s
    rules: Int32s
    weights: Floats
    pooled: bool
    every_item: Int32s


class _Tally(NamedTuple):
    """A cell for each item. `held`, `picked` and `sums` are zero between carts."""

    held: Mask
    picked: Mask
    sums: Floats
    strongest: Int64s
    nodes: Int32s
    """The antecedents in the cart."""


class Ballot:
    """One vote for each antecedent and item that it suggests."""

    def __init__(self, table: RuleTable, by: str) -> None:
        sets = table.family.sets
        self.table = table
        n, a, c, k = table.counts()
        weights = k / a if by == "confidence" else k * n / (a * c)
        if by == "votes":
            confidence = k / (a + CAUTION)
            weights = (confidence * (confidence * n / c) ** SURPRISE) ** 2

        used = np.bincount(table.left, minlength=len(sets)) > 0
        trie, ends = trie_of(sets.take(used))
        offsets, items = gather(sets.offsets, sets.codes, table.right)
        sizes = np.diff(offsets)
        rules = np.repeat(np.arange(len(table), dtype=np.int32), sizes)
        keys = ends[(np.cumsum(used) - 1)[table.left[rules]]] << 32 | items
        if len(rules) == len(table):
            order = np.argsort(keys)
        else:  # X => a + b speaks for a only where X => a is missing
            order = np.lexsort((-weights[rules], sizes[rules], keys))
            order = order[np.diff(keys[order], prepend=-1) > 0]
        rules = rules[order]
        starts = arrays.offsets_of(np.bincount(keys[order] >> 32, minlength=len(trie.items)))
        skips = np.empty(len(trie.items), np.int32)
        _find_skips(trie.depths, skips)
        votes = items[order], rules, weights[rules].astype(np.float64), by == "votes"
        every_item = np.arange(len(sets.labels), dtype=np.int32)
        self._index = _Index(trie.items, skips, trie.branches, starts, *votes, every_item)

        single = sets.lengths == 1
        self.sales = np.zeros(len(sets.labels), np.int64)
        self.sales[sets.codes[sets.offsets[:-1][single]]] = table.family.counts[single]
        self._sellers = best_sellers(self.sales)

    def count(self, carts: Sets, n: int, barred: Mask, fill: bool) -> Votes:
        """The best `n` items of each cart, which must be coded as the rules are."""
        size = len(carts.labels)
        n = max(1, min(n, size))
        if n * len(carts) > MOST_PLACES:
            raise TidemineError(
                f"That is over {MOST_PLACES:,} suggestions. Lower `n`, or split the batch."
            )
        sellers = self._sellers[: None if fill else 0]
        items, rules = (np.full(n * len(carts), -1, np.int32) for _ in range(2))
        scores = np.zeros(n * len(carts))

        def run(first: int) -> None:
            nodes = arrays.empty(len(self._index.nodes), np.int32)
            held, picked = np.zeros((2, size), bool)
            tally = _Tally(held, picked, np.zeros(size), np.empty(size, np.int64), nodes)
            offsets, at = carts.offsets[first : first + _CHUNK + 1], first * n
            given = self._index, tally, offsets, carts.codes, barred, sellers, n
            _vote(*given, items[at:], rules[at:], scores[at:])

        parallel(run, range(0, len(carts), _CHUNK))
        places = np.flatnonzero(items >= 0)
        scores = np.sqrt(scores[places]) if self._index.pooled else scores[places]
        return Votes(places // n, places % n + 1, items[places], rules[places], scores)

    def columns(self, votes: Votes) -> dict[str, columns.Column]:
        """Each suggestion with its strongest rule. A best seller has an empty antecedent."""
        family, ruled = self.table.family, votes.rules >= 0
        behind = self.table.take(votes.rules[ruled])

        def spread(values: Array, others: Array | int) -> Array:
            spread = np.zeros(len(ruled), np.int64) + others
            spread[ruled] = values
            return spread

        n, a, c, k = behind.counts()
        sales = self.sales[votes.items]
        a, c, k = spread(a, n), spread(c, sales), spread(k, sales)
        sides = family.sets.take(behind.left)
        lefts = Sets(arrays.offsets_of(spread(sides.lengths, 0)), sides.codes, sides.labels)
        return {
            "item": lambda rows: pick(sides.labels, votes.items[rows]),
            "score": columns.numbers(votes.scores),
            "antecedent": columns.item_lists(lefts),
            "count": columns.numbers(k),
            "confidence": columns.numbers(k / a),
            "lift": columns.numbers(k * n / (a * c)),
        }


def best_sellers(sales: Int64s) -> Int32s:
    """The codes that sold, from the best seller down."""
    return np.argsort(-sales, kind="stable")[: np.count_nonzero(sales)].astype(np.int32)


@kernel
def _find_skips(depths: Int32s, skips: Int32s) -> None:
    """For each node, the first one after all that lie below it."""
    for node in range(len(skips) - 1, -1, -1):
        after = node + 1
        while depths[after] > depths[node]:
            after = skips[after]
        skips[node] = after


@kernel
def _vote(
    index: _Index,
    tally: _Tally,
    offsets: Int64s,
    codes: Int32s,
    barred: Mask,
    sellers: Int32s,
    n: int,
    items: Int32s,
    rules: Int32s,
    scores: Floats,
) -> None:
    held, picked, sums = tally.held, tally.picked, tally.sums
    for row in range(len(offsets) - 1):
        cart, ours = codes[offsets[row] : offsets[row + 1]], slice(row * n, row * n + n)
        best, points, size = items[ours], scores[ours], 0
        for item in cart:
            held[item] = True
        nodes = tally.nodes[: _applying(index, held, cart, tally.nodes)]
        if 8 * _add_votes(index, nodes, sums) > len(sums):
            size = _rank(index.every_item, tally, barred, best, points, size)
        else:
            for node in nodes:
                voted = index.items[index.starts[node] : index.starts[node + 1]]
                size = _rank(voted, tally, barred, best, points, size)
        for item in best[:size]:
            picked[item] = True
        _find_strongest(index, nodes, tally, best[:size])
        for at in range(size):
            rules[row * n + at] = index.rules[tally.strongest[best[at]]]
        for item in sellers:
            if size == n:
                break
            best[size] = -1 if held[item] or picked[item] or barred[item] else item
            size += best[size] >= 0
        for item in cart:
            held[item] = False
        for item in best[:size]:
            picked[item] = False


@inlined
def _applying(index: _Index, held: Mask, cart: Int32s, nodes: Int32s) -> int:
    """List the antecedents in a cart that have votes, and return their number."""
    size = 0
    for root in cart:
        node = index.branches[root]
        while node < index.branches[root + 1]:
            if held[u32(index.nodes[node])]:
                nodes[size] = node
                size += index.starts[node] < index.starts[node + 1]
                node += 1
            else:
                node = index.skips[node]
    return size


@inlined
def _add_votes(index: _Index, nodes: Int32s, sums: Floats) -> int:
    """Returns the number of votes."""
    votes = 0
    for node in nodes:
        first, end = index.starts[u32(node)], index.starts[u32(node + 1)]
        votes += end - first
        for vote in range(first, end):
            item, weight = u32(index.items[u64(vote)]), index.weights[u64(vote)]
            sums[item] = sums[item] + weight if index.pooled else max(sums[item], weight)
    return votes


@inlined
def _rank(
    voted: Int32s, tally: _Tally, barred: Mask, best: Int32s, scores: Floats, size: int
) -> int:
    """Clear the sums of some items, and merge them into the `size` best. Returns the new size."""
    for item in voted:
        score, tally.sums[u32(item)], at = tally.sums[u32(item)], 0.0, size
        if score < scores[-1] or score == 0 or tally.held[item] or barred[item]:
            continue
        while at and (score > scores[at - 1] or (score == scores[at - 1] and item < best[at - 1])):
            if at < len(best):
                best[at], scores[at] = best[at - 1], scores[at - 1]
            at -= 1
        if at < len(best):
            best[at], scores[at] = item, score
            size = min(size + 1, len(best))
    return size


@inlined
def _find_strongest(index: _Index, nodes: Int32s, tally: _Tally, best: Int32s) -> None:
    """Note the weightiest vote for each of `best`, which are sought in a long list of votes."""
    for item in best:
        tally.strongest[item] = -1
    for node in nodes:
        first, end = index.starts[u32(node)], index.starts[u32(node + 1)]
        if end - first > _SOUGHT * len(best):
            for item in best:
                at = position(index.items[first:end], item)
                if at >= 0:
                    _note(index, tally, first + at)
        else:
            for vote in range(first, end):
                if tally.picked[u32(index.items[u64(vote)])]:
                    _note(index, tally, vote)


@inlined
def _note(index: _Index, tally: _Tally, vote: int) -> None:
    item = u32(index.items[u64(vote)])
    known = vote if tally.strongest[item] < 0 else tally.strongest[item]
    tally.strongest[item] = vote if index.weights[u64(vote)] > index.weights[u64(known)] else known
