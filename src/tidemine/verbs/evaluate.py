"""``evaluate``: how often rules complete later baskets, beside suggesting the best sellers."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import truth
from tidemine.data.labels import match, text_array
from tidemine.data.set_index import SetIndex
from tidemine.data.sets import Sets
from tidemine.data.thresholds import Share, min_count, share, whole
from tidemine.data.transactions import Transactions, ticks
from tidemine.patterns.extending import Extended, with_owners
from tidemine.patterns.items import Items
from tidemine.patterns.taxonomy.taxonomy import Taxonomy
from tidemine.patterns.voting import SCORES, Ballot, best_sellers
from tidemine.results.plain import PlainTable
from tidemine.runtime.arrays import Int32s, Int64s, offsets_of, to_arrow
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted
from tidemine.verbs.asking import one_level, opened
from tidemine.verbs.rules import rules

MIN_COUNT = 5
"""The threshold of the pair rules that are learned unless the caller asks for others."""


class Evaluation(PlainTable):
    """A row for the rules and one for the best sellers, with ``carts``, ``hits``, ``hit_rate``,
    its standard ``error``, and ``mrr``, the mean of one over the hidden item's rank."""

    noun = "recommender"

    @property
    def hit_rate(self) -> float:
        return self[0]["hit_rate"]

    @property
    def baseline(self) -> float:
        """The hit rate of the best sellers."""
        return self[1]["hit_rate"]

    @property
    def ratio(self) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.float64(self.hit_rate) / self.baseline)


def for_recommending(options: dict[str, Any]) -> dict[str, Any]:
    """Options of ``rules``, completed with what serves recommendations best: many pair rules."""
    sized = any(options.get(name) is not None for name in ("min_support", "min_count", "top"))
    longest = options.get("min_length", 2)
    defaults = {"max_length": longest, "max_consequent": 1}
    return defaults | ({} if sized else {"min_count": MIN_COUNT}) | options


def evaluate(
    source: Any,
    n: int = 10,
    *,
    holdout: Share = 0.1,
    seed: int = 0,
    by: str = "votes",
    fill: bool = False,
    taxonomy: Taxonomy | None = None,
    level: Items = None,
    **options: Any,
) -> Evaluation:
    """Learn rules from earlier baskets, hide one item of each later one, and try to name it.

    Args:
        source: Any source. Without a `time` column, baskets are held out at random.
        n: The suggestions for each cart.
        holdout: The share of the baskets to test on. Those with under two items are passed over.
        seed: Decides which items are hidden.
        by: As for ``Rules.recommend``, and so is `fill`.
        taxonomy: With one `level`, evaluate on that level's items.
        options: Those of ``rules``. The default is every pair rule at count 5.
    """
    started, n = time.perf_counter(), whole("n", n)
    check_choice("by", by, SCORES)
    with opened(source) as pinned:
        levels = one_level(pinned, taxonomy, level, "evaluate")
        loaded = (Extended(pinned, levels) if levels else pinned).load()
    later = min_count(share("holdout", holdout), len(loaded))
    if not 0 < share("holdout", holdout) < 1 or later >= len(loaded):
        raise TidemineError(
            f"`holdout` must leave some of the {counted(len(loaded), 'basket')} to learn from and "
            f"some to test on; got {holdout}."
        )
    random = np.random.default_rng(whole("seed", seed, 0))
    baskets = loaded.baskets.alphabetical()
    order = _in_order(loaded, baskets, random)
    past, future = baskets.take(order[:-later]), baskets.take(order[-later:])
    future = future.take(future.lengths > 1)
    if not len(future):
        raise TidemineError("No held-out basket has two items. Raise `holdout`.")
    places = future.offsets[:-1] + random.integers(future.lengths)
    hidden, offsets = future.codes[places], future.offsets - np.arange(len(future) + 1)
    carts = Sets(offsets, np.delete(future.codes, places), future.labels)

    found = rules(with_owners(past, loaded, order[:-later]), **for_recommending(options))
    table = found.coded()
    labels = table.family.sets.labels
    votes = Ballot(table, by).count(carts.coded_as(labels), n, np.zeros(len(labels), bool), fill)
    hits = votes.ranks[match(labels, carts.labels)[votes.items] == hidden[votes.carts]]
    plain = _seller_ranks(best_sellers(past.item_counts), carts, hidden)

    result = Evaluation.from_arrow(_scores(len(carts), hits, plain[plain <= n]))
    split = "later" if loaded.times is not None else "random"
    note = (
        f"With one item hidden in each of {counted(len(carts), f'{split} basket')}, "
        f"{counted(len(found), 'rule')} name it among {n:,} suggestions {result.hit_rate:.1%} of "
        f"the time, and the best sellers {result.baseline:.1%}: {result.ratio:.2f} times as often."
    )
    asked = {"n": n, "holdout": float(share("holdout", holdout)), "seed": int(seed), "by": by}
    result.provenance = replace(
        found.provenance,
        slice=pinned.condition,
        inputs=(*pinned.inputs, *(levels.inputs if levels else ())),
        options={**found.provenance.options, **asked, "fill": bool(fill)},
        notes=(*found.provenance.notes, note),
        seconds=time.perf_counter() - started,
    )
    return result


def _in_order(loaded: Transactions, baskets: Sets, random: np.random.Generator) -> Int64s:
    """By time, and at random within one. The order of the rows plays no part."""
    order = random.permutation(np.argsort(SetIndex(baskets).table.keys, kind="stable"))
    if (times := loaded.times) is None:
        return order
    return order[np.lexsort((ticks(times)[order], truth(times.is_valid())[order]))]


def _seller_ranks(sellers: Int32s, carts: Sets, hidden: Int32s) -> Int64s:
    """The rank of each hidden item among the best sellers that its cart lacks."""
    places = np.full(len(carts.labels), 2**62 + len(carts.labels))
    places[sellers] = np.arange(len(sellers))
    ahead = places[carts.codes] < np.repeat(places[hidden], carts.lengths)
    return places[hidden] + 1 - np.diff(offsets_of(ahead)[carts.offsets])


def _scores(carts: int, *ranks: Int64s) -> pa.Table:
    hits = np.array([len(each) for each in ranks])
    rates = hits / carts
    numbers = {
        "carts": np.full(len(ranks), carts),
        "hits": hits,
        "hit_rate": rates,
        "error": np.sqrt(rates * (1 - rates) / carts),
        "mrr": np.array([np.sum(1 / each) / carts for each in ranks]),
    }
    made = [text_array(["rules", "best sellers"]), *map(to_arrow, numbers.values())]
    return pa.Table.from_arrays(made, ["recommender", *numbers])
