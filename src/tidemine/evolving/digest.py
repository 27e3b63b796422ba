"""What one change did to the frequent sets, with the noise taken out.

Thousands of sets lie near the threshold, and each block tips some of them over by luck. A set is
reported only if it crossed, and its support differs significantly between what came and what was
there. The tests are those of ``tm.compare``, over every set that was frequent before or after.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from tidemine.data.blocks import Block
from tidemine.data.labels import text_array
from tidemine.data.model import State
from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.evolving.changes import Changes, Side, changes_between
from tidemine.patterns.counting import count_sets
from tidemine.results.provenance import Provenance
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.messages import counted


class Moment(Protocol):
    """A model of patterns at one moment."""

    def since(self, before: Any) -> Changes: ...


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A model of itemsets at one moment."""

    frequent: Callable[[], Counted]
    total: int
    min_count: int
    blocks: Sequence[Block]

    def since(self, before: "Snapshot") -> Changes:
        return _between(before, self)


class Digest:
    """Worked out when it is first asked for, or saved. It reads only the blocks that changed."""

    def __init__(self, before: Moment | None = None, after: Moment | None = None) -> None:
        self._snapshots = before and after and (before, after)

    @cached_property
    def changes(self) -> Changes:
        changes = self._snapshots[1].since(self._snapshots[0]) if self._snapshots else _nothing()
        self._snapshots = None
        return changes

    def state(self) -> State:
        return {"rows": self.changes.to_arrow(), "provenance": self.changes.provenance.to_dict()}

    @classmethod
    def restored(cls, state: State) -> Self:
        digest = cls()
        provenance = Provenance.from_dict(state["provenance"])
        digest.changes = Changes.from_arrow(state["rows"], provenance)
        return digest


def _nothing() -> Changes:
    note = (
        "There is nothing to compare: a digest needs frequent patterns before and after a change."
    )
    none = Side(np.empty(0, np.int64), 0)
    provenance = Provenance("digest", 0, 0, notes=(note,))
    changes = changes_between(Sets.none(text_array([])), none, none, provenance)
    return _with_direction(changes, changes.provenance)


def _between(before: Snapshot, after: Snapshot) -> Changes:
    old, new = before.frequent(), after.frequent()
    sets, rows = distinct(Sets.concat([old.sets, new.sets]))
    was, now = np.full((2, len(sets)), -1)
    was[rows[: len(old.sets)]], now[rows[len(old.sets) :]] = old.counts, new.counts
    moves = (now >= 0).astype(np.int64) - (was >= 0)

    came, went = _side(sets, after, before), _side(sets, before, after)
    was = np.where(was < 0, now - came.counts + went.counts, was)
    stayed = Side(was - went.counts, before.total - went.total)
    if came.total and went.total:
        a, b, sides = went, came, "the baskets that left, and b those that came"
    elif went.total:
        a, b, sides = went, stayed, "the baskets that left, and b those that stay"
    else:
        a, b, sides = stayed, came, "the earlier baskets, and b the new ones"

    crossed = (moves != 0) & (moves == np.sign(b.supports - a.supports))
    provenance = Provenance("digest", after.total, after.min_count)
    changes = changes_between(sets, a, b, provenance, among=crossed)
    return described(changes, "itemset", moves, sides)


def _side(sets: Sets, ours: Snapshot, theirs: Snapshot) -> Side:
    """The counts in the blocks that only `ours` has."""
    counts, total = np.zeros(len(sets), np.int64), 0
    for at in only_in(ours.blocks, theirs.blocks):
        counts += count_sets(ours.blocks[at].baskets(), sets)
        total += len(ours.blocks[at])
    return Side(counts, total)


def only_in(ours: Sequence[Block], theirs: Sequence[Block]) -> list[int]:
    """The positions of those of `ours` that `theirs` lacks."""
    others, own = list(theirs), []
    for position, block in enumerate(ours):
        at = next((at for at, other in enumerate(others) if block.matches(other)), None)
        if at is None:
            own.append(position)
        else:
            del others[at]
    return own


def described(changes: Changes, noun: str, moves: Int64s, sides: str) -> Changes:
    """The significant crossings as a digest. `moves` is 1 for each that entered, -1 if it left."""
    entered, left = int(np.count_nonzero(moves > 0)), int(np.count_nonzero(moves < 0))
    note = (
        f"{counted(entered, noun)} entered and {left:,} left; {len(changes):,} of them moved "
        f"by more than chance. Side a is {sides}."
    )
    made = changes.provenance
    options = {**made.options, "entered": entered, "left": left}
    return _with_direction(changes, replace(made, options=options, notes=(note,)))


def _with_direction(changes: Changes, provenance: Provenance) -> Changes:
    table = changes.to_arrow()
    rose = [arrays.to_numpy(table[f"support_{side}"], np.float64) for side in "ab"]
    words = text_array(["left", "entered"]).take(arrays.to_arrow(1 * (rose[1] > rose[0])))
    return Changes.from_arrow(table.add_column(1, "change", words), provenance)
