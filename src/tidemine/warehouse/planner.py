"""The choice between stored counts and mining, and the route that mixes them.

Parts that a slice covers whole give their stored counts. The rest of the slice is mined at a floor
of its own. A frequent set must stand out in one of these places, which gives the candidates; upper
bounds remove most of them, and the survivors are counted wherever their count is still unknown.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidemine.data.set_index import SetIndex, distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns.counting import count_sets
from tidemine.runtime.arrays import Array, Int64s
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.messages import counted
from tidemine.warehouse import direct
from tidemine.warehouse.ledgers import mine_codes
from tidemine.warehouse.parts import Part
from tidemine.warehouse.selection import Baskets, Selection
from tidemine.warehouse.tallies import Tally, note_read, scan, tallies_of

# Costs, in rough nanoseconds.
MINE = 10.0
"""To mine, for each item in the baskets; a quarter of this if the item is not frequent."""
COUNT = 3.0
"""To count a few sets, for each item in the baskets."""
ADD = 0.15
"""To add up one stored count."""
LEDGER = 700_000
"""To choose candidates from one ledger, and look the others up in it."""


class _Dearer(Exception):
    """Why direct mining is the better route."""


def frequent(
    selection: Selection, min_count: int, max_length: int | None, method: str, max_results: int
) -> Counted:
    reason = ""
    if method == "auto":
        try:
            return _Mixed(selection, min_count, max_length).run(max_results)
        except _Dearer as dearer:
            reason = f": {dearer}"
    baskets, work = selection.baskets, Counter[str]()
    found = direct.mine(selection, min_count, max_length, max_results)
    note_read(baskets, work)
    plan = f"Mined {counted(baskets.count, 'basket')} directly{reason}."
    return replace(found, method=method, work={**found.work, **work}, plan=plan)


def count(selection: Selection, wanted: Sets) -> Int64s:
    """The number of baskets that hold each set, from stored counts where that is cheaper."""
    version, work = selection.version, Counter[str]()
    coded = version.stored(wanted)
    possible = coded.lengths == wanted.lengths
    sets = coded.take(possible)
    stored, rest = _divided(selection.baskets)
    if _cost_of(stored) * 2 > COUNT * sum(part.size for part in stored):
        stored, rest = [], selection.baskets
    found = scan(rest, sets, work)
    for tally in tallies_of(version, stored):
        found += tally.exact(sets, tally.rows_of(sets), work)
    counts = np.zeros(len(wanted), np.int64)
    counts[possible] = found
    return counts


def _divided(baskets: Baskets) -> tuple[list[Part], Baskets]:
    """The whole parts that have stored counts, and all the other baskets."""
    others = [part for part in baskets.whole if part.ledger is None]
    return [part for part in baskets.whole if part.ledger], replace(baskets, whole=others)


def _cost_of(stored: Sequence[Part]) -> float:
    ledgers = len({part.ledger for part in stored})
    return LEDGER * ledgers + ADD * sum(part.counted for part in stored)


class _Mixed:
    """One question, answered from stored counts as far as they go."""

    def __init__(self, selection: Selection, min_count: int, max_length: int | None) -> None:
        self._version, self._all = selection.version, selection.baskets
        self._min_count, self._max_length = min_count, max_length
        self._stored, self._rest = _divided(self._all)
        mean_count = self._all.size / max(1, len(self._version.items))
        frequent_share = math.sqrt(min(1, mean_count / min_count))  # a fit to sales data
        self._mining = MINE * (1 + 3 * frequent_share) / 4
        self._work = Counter[str](scans=0, blocks_read=0, baskets_read=0, sets_recounted=0)

    def run(self, max_results: int) -> Counted:
        rest_floor, margin = self._share_out()
        tallies = tallies_of(self._version, self._stored)
        rest = self._rest.gather()
        try:
            mined = mine_codes(rest, rest_floor, max_results, self._max_length)
        except TooManyResults:
            raise _Dearer("the blocks that are cut, or small, have too many sets") from None
        sets, rows = self._candidates(tallies, margin, mined.sets)
        self._work["candidates"] = len(sets)

        # Each row of `bounds` is an upper bound in one place, until it is made exact.
        bounds = np.array([tally.upper(at) for tally, at in zip(tallies, rows, strict=True)])
        in_rest = self._count_rest(rest, mined, rest_floor, sets, bounds.sum(axis=0))
        alive = np.flatnonzero(bounds.sum(axis=0) + in_rest >= self._min_count)
        unread = [
            part for t, at in zip(tallies, rows, strict=True) for part in t.lacking(at[alive])
        ]
        scans = COUNT * sum(part.size for part in unread) + LEDGER * len({p.ledger for p in unread})
        if scans > self._mining * self._all.size:
            raise _Dearer("the stored counts leave too much open")
        for tally, at, bound in zip(tallies, rows, bounds, strict=True):
            if tally.lacking(at[alive]):
                bound[alive] = tally.exact(sets.take(alive), at[alive], self._work)
                alive = alive[bounds[:, alive].sum(axis=0) + in_rest[alive] >= self._min_count]
        if len(alive) > max_results:
            raise TooManyResults(f"There are more than {max_results:,} itemsets.")
        counts = bounds[:, alive].sum(axis=0) + in_rest[alive]
        self._work["blocks_stored"] = len(self._stored)
        answer = self._version.labelled(sets.take(alive))
        return Counted(answer, counts, work=dict(self._work), plan=self._plan())

    def _share_out(self) -> tuple[int, int]:
        """The floor for the rest, and how far a set below it must pass the ledgers' ceilings."""
        stored, rest, total = self._stored, self._rest, self._all
        if not stored:
            raise _Dearer("the slice covers no whole block that has stored counts")
        room = self._min_count - sum(part.floor - 1 for part in stored)
        due = self._min_count * rest.count / total.count
        if room <= due:
            raise _Dearer("the threshold is below what is stored")
        rest_cost = (self._mining + COUNT) * rest.size + LEDGER * bool(rest.count)
        filling = COUNT * (total.size - rest.size) * 2 / 3  # real blocks mostly lack some count
        if _cost_of(stored) + rest_cost + filling > self._mining * total.size:
            raise _Dearer("that costs less than using the stored counts")
        floor = min(math.ceil((due + room) / 2), rest.count + 1)
        return floor, room - (floor - 1)

    def _candidates(
        self, tallies: Sequence[Tally], margin: int, mined: Sets
    ) -> tuple[Sets, list[Array]]:
        """Every set that can be frequent, and its row in each tally."""
        total = sum(tally.baskets for tally in tallies)
        own = [
            tally.reaching(tally.ceiling - (-margin * tally.baskets // total), self._max_length)
            for tally in tallies
        ]
        pieces = [tally.ledger.sets.take(rows) for tally, rows in zip(tallies, own, strict=True)]
        if len(tallies) == 1 and not len(mined):
            return pieces[0], own
        sets = distinct(Sets.concat([*pieces, mined]))[0]
        return sets, [tally.rows_of(sets) for tally in tallies]

    def _count_rest(
        self, rest: Sets, mined: Counted, floor: int, sets: Sets, elsewhere: Int64s
    ) -> Int64s:
        """The count in the rest of each set that can still be frequent, and 0 for the others."""
        counts = np.zeros(len(sets), np.int64)
        if len(rest):
            if len(mined.sets):
                counts[SetIndex(sets).find(mined.sets)] = mined.counts
            unknown = np.flatnonzero((counts == 0) & (elsewhere + floor - 1 >= self._min_count))
            counts[unknown] = count_sets(rest, sets.take(unknown))
            note_read(self._rest, self._work)
        return counts

    def _plan(self) -> str:
        baskets, rest, work = self._all.count - self._rest.count, self._rest.count, self._work
        steps = [f"Summed the stored counts of {counted(baskets, 'basket')}"]
        if rest:
            steps.append(f"mined {rest:,} more from blocks that are cut or small")
        if undecided := work["sets_recounted"]:
            read = counted(work["baskets_read"] - rest, "basket")
            steps.append(f"filled in {counted(undecided, 'missing count')} from {read}")
        return "; ".join(steps) + "."
