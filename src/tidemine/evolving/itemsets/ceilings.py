"""The default method: a prefix tree of the sets near the threshold, and a ceiling on all others.

Sets are grouped by their rarest item, their root. Each group is tracked down to a floor below the
threshold, and one number bounds the count of every set in it that is not tracked. A new block adds
to the counts, and raises each ceiling by the most that it gives any untracked set. A group whose
ceiling reaches the threshold is mined again, from the baskets that hold its root.

Where the sets outnumber the data, as in a first few baskets, tracking more of them would cost more
than it saves. The method then only mines again, and starts to track once the data has grown.
"""

import contextlib
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.evolving.itemsets import tree as trees
from tidemine.evolving.itemsets.ledger import Ledger
from tidemine.evolving.itemsets.tree import Tree
from tidemine.evolving.itemsets.upkeep import Step, Upkeep
from tidemine.patterns import engine
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s, Mask
from tidemine.runtime.errors import TooManyResults

_DEPTH, _DEEPEST, _SHALLOWEST = 0.5, 0.35, 0.75
"""The floor as a share of the threshold: at first; for a group that has had to be mined again; and
the highest that is worth having, where the budget allows no lower."""

_SMALL_TREE = 4096
"""So many sets may be tracked however little data there is."""

_ITEMS_PER_SET = 16
"""Beyond that, one set may be tracked for so many items in the baskets."""

_LARGE_CHANGE = 0.4
"""The share of the baskets past which a change is dearer to count than all of them are to mine."""

_FAST_TURNOVER = 0.2
"""The share past which an exchange of blocks, as in a short window, uses up every margin."""


@dataclass(frozen=True, eq=False)
class Tracked:
    """Items are known by their rank, which only a full rescan changes. New ones rank last."""

    codes: Int64s
    """The ledger's code of each rank."""
    ceilings: Int64s
    tree: Tree
    depth: float
    """The floor, as a share of the threshold."""


@dataclass(frozen=True, eq=False)
class Ceilings(Upkeep):
    known: Tracked | Counted
    """Just the frequent sets, where tracking does not pay."""

    @classmethod
    def start(cls, step: Step, depth: float | None = _DEPTH) -> Self:
        if depth is not None:
            with contextlib.suppress(TooManyResults):
                return cls(_checked(_rebuilt(step, depth), step))
        return cls(step.mine(step.min_count))

    def advance(self, step: Step) -> Self:
        known = self.known
        changed = sum(len(entry.block) for entry in (*step.added, *step.removed))
        if step.added and step.removed and changed > _FAST_TURNOVER * step.after.total:
            return self.start(step, None)
        if isinstance(known, Counted):
            return self.start(step, _affordable_depth(known.counts, step))
        if changed > _LARGE_CHANGE * step.after.total:
            return self.start(step, _affordable_depth(known.tree.counts, step))
        try:
            known = _counted(known, step)
            if (stale := _stale(known, step)) is not None:
                known = _mended(known, stale, step)
            return type(self)(_checked(known, step))
        except TooManyResults:
            return self.start(step, None)

    def frequent(self, ledger: Ledger, min_count: int) -> Counted:
        known = self.known
        if isinstance(known, Counted):
            passing = known.counts >= min_count
            return known if passing.all() else known.take(passing)
        alphabet = ledger.alphabet(min_count)
        labels = ledger.labels.take(arrays.to_arrow(alphabet))
        names, counts = ledger.names(alphabet)[known.codes], ledger.counts[known.codes]
        return trees.spell(known.tree, counts, min_count, names, labels)

    def state(self) -> dict[str, Any]:
        if isinstance(self.known, Counted):
            return {"sets": self.known.sets, "counts": self.known.counts}
        return vars(self.known) | {"tree": self.known.tree._asdict()}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        if "tree" not in state:
            return cls(Counted(**state))
        return cls(
            Tracked(state["codes"], state["ceilings"], Tree(**state["tree"]), state["depth"])
        )


def _budget(step: Step) -> int:
    return max(_SMALL_TREE, int(step.after.counts.sum()) // _ITEMS_PER_SET)


def _affordable_depth(counts: Int64s, step: Step, lowest: float = _DEPTH) -> float | None:
    """How far below the threshold the budget reaches, if sets go on multiplying as they do here."""
    least, higher = step.old_count, math.ceil(1.5 * step.old_count)
    held, above = (int(np.count_nonzero(counts >= count)) for count in (least, higher))
    power = math.log((held + 1) / (above + 1)) / math.log(higher / least)
    depth = max(lowest, ((held + 1) / _budget(step)) ** (1 / max(power, 1)))
    return depth if depth <= _SHALLOWEST else None


def _floor(step: Step, depth: float) -> int:
    return math.ceil(depth * step.min_count)


def _checked(tracked: Tracked, step: Step) -> Tracked:
    counts = (step.after.counts, tracked.tree.counts)
    step.goal.check_size(sum(int(np.count_nonzero(each >= step.min_count)) for each in counts))
    return tracked


def _rebuilt(step: Step, depth: float) -> Tracked:
    ledger, floor = step.after, _floor(step, depth)
    codes = ledger.ranking()
    tree = _mined(step, codes, floor, None)
    return Tracked(codes, np.minimum(ledger.counts[codes], floor - 1), tree, depth)


def _mined(step: Step, codes: Int64s, floor: int, roots: Mask | None) -> Tree:
    """The groups of some roots, or all, down to `floor`. Ranks stand in for the labels."""
    ledger = step.after
    counts = ledger.counts[codes]
    if roots is not None:
        counts[np.flatnonzero(roots)[-1] :][1:] = 0
    ranks = np.flatnonzero(counts >= floor)
    labels = arrays.to_arrow(ranks)
    wanted = None if roots is None else roots[ranks]
    if not len(ranks) or step.goal.max_length == 1:
        return trees.plant(Sets.none(labels), counts[:0], len(codes))
    step.note_scan()
    baskets = ledger.gather(ledger.entries, ledger.names(codes[ranks]), labels, wanted)
    if roots is None:
        baskets = baskets.with_item_counts(counts[ranks])
    found = engine.mine(
        baskets,
        floor,
        min_length=2,
        max_length=step.goal.max_length,
        max_results=2 * _budget(step),
        roots=np.ones(len(ranks), np.bool_) if wanted is None else wanted,
    )
    if step.kept:
        step.work["candidates"] += found.work["candidates"]
        step.work["groups_mined"] += len(ranks) if wanted is None else int(wanted.sum())
    return trees.plant(found.sets, found.counts, len(codes))


def _counted(tracked: Tracked, step: Step) -> Tracked:
    """With the change counted in. Ceilings may have reached the threshold."""
    ledger = step.after
    new = np.arange(len(tracked.codes), len(ledger.labels))
    codes, ceilings = np.append(tracked.codes, new), np.append(tracked.ceilings, 0 * new)
    tree = trees.widened(tracked.tree, len(codes))
    tree = tree._replace(counts=tree.counts.copy())
    ranks, longest = ledger.names(codes), step.goal.max_length or len(codes)
    floor = _floor(step, tracked.depth)
    for entries, sign in ((step.removed, -1), (step.added, 1)):
        if entries and longest > 1:
            baskets = ledger.gather(entries, ranks, ledger.labels)
            trees.count(tree, baskets, sign, longest, ceilings, floor)
    np.minimum(ceilings, ledger.counts[codes], out=ceilings)
    dead = tree.counts < floor // 2
    if 4 * np.count_nonzero(dead) > len(dead):
        tree = trees.pruned(tree, dead, ceilings)
    return replace(tracked, codes=codes, ceilings=ceilings, tree=tree)


def _stale(tracked: Tracked, step: Step) -> Mask | None:
    """If any group must be mined again, those that must and those that soon would."""
    least = step.min_count
    if tracked.ceilings.max(initial=0) < least:
        return None
    return tracked.ceilings >= least - (least - _floor(step, tracked.depth)) // 5


def _mended(tracked: Tracked, stale: Mask, step: Step) -> Tracked:
    counts = step.after.counts[tracked.codes]
    if 2 * counts[stale].sum() > counts[counts >= _floor(step, tracked.depth)].sum():
        return _rebuilt(step, _affordable_depth(tracked.tree.counts, step) or tracked.depth)
    depth = _affordable_depth(tracked.tree.counts, step, _DEEPEST) or tracked.depth
    floor = _floor(step, depth)
    tree = trees.grafted(tracked.tree, _mined(step, tracked.codes, floor, stale), stale)
    return Tracked(tracked.codes, np.where(stale, floor - 1, tracked.ceilings), tree, depth)
