"""TOARM, NOM and LNOM (Wang, Tseng, Hong and Chu): mining a slice from a pattern relation.

The relation (MPR) has a row for each part, with its frequent sets and their counts. The extended
one (EMPR) adds each part's negative border. All three methods take as candidates the sets that are
frequent in some part, bound their counts, and count the survivors where they are unknown. They
differ in the bounds, and in how they reach them.

Rows are built in memory when they are first used, from the stored counts and the baskets.
"""

import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tidemine.data.set_index import SetIndex, distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.patterns.candidates import negative_border, singles
from tidemine.patterns.counting import count_sets, holders
from tidemine.patterns.pairs import frequent_pairs
from tidemine.runtime.arrays import Array, Int32s, Int64s
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.messages import counted
from tidemine.warehouse.ledgers import Ledger, mine_codes, summed
from tidemine.warehouse.parts import Part, Pick, gather
from tidemine.warehouse.selection import Baskets, Selection
from tidemine.warehouse.tallies import note_read, scan
from tidemine.warehouse.version import Version

METHODS = ("toarm", "nom", "lnom")

_MOST_KEPT = 20_000_000
"""The most sets in the rows that are kept for later questions."""

_kept: "weakref.WeakKeyDictionary[Part, dict[bool, _Row]]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Row:
    """Sets with their counts in one part. Any other set is in fewer baskets than `floor`."""

    sets: Sets
    counts: Array
    floor: int

    @cached_property
    def index(self) -> SetIndex:
        return SetIndex(self.sets)

    def under(self, version: Version) -> "_Row":
        """The same row for a version that may have more items."""
        if self.sets.labels is version.codes:
            return self
        return replace(self, sets=replace(self.sets, labels=version.codes))


def _row_of(version: Version, part: Part, extended: bool) -> _Row:
    rows = _kept.setdefault(part, {})
    if extended in rows:
        rows[extended] = rows[extended].under(version)
        return rows[extended]
    if extended:
        row = _with_border(_row_of(version, part, False), gather([Pick(part)], version.codes))
    else:
        counts = summed([part], part.counted)
        frequent = np.flatnonzero(counts >= part.floor)
        ledger = Ledger.of(version, part.ledger or "")
        row = _Row(ledger.sets.take(frequent), counts[frequent], part.floor)
    if sum(len(r.sets) for each in list(_kept.values()) for r in each.values()) < _MOST_KEPT:
        rows[extended] = row
    return row


def _with_border(row: _Row, baskets: Sets) -> _Row:
    """Of the border's items and pairs, only those that occur are listed."""
    tally = baskets.item_counts
    items = np.flatnonzero(tally >= row.floor).astype(np.int32)
    rare = np.flatnonzero((tally > 0) & (tally < row.floor))
    pieces = [(row.sets, row.counts), (singles(baskets.labels).take(rare), tally[rare])]
    if len(items):
        common, family = baskets.keep(items), row.sets.keep(items)
        pairs, counts = frequent_pairs(lambda: [common], len(common), common.labels, 1, 2**62)
        found = [(pairs.take(counts < row.floor), counts[counts < row.floor])]
        found += [
            (sets, count_sets(common, sets)) for sets in negative_border(family, min_length=3)
        ]
        pieces += [(Sets(s.offsets, items.take(s.codes), baskets.labels), c) for s, c in found]
    sets, counts = zip(*pieces, strict=True)
    return _Row(Sets.concat(sets), np.concatenate(counts).astype(np.uint32), row.floor)


class _Candidates:
    """A downward-closed family of sets, and the ways to bound their counts in one part."""

    def __init__(self, sets: Sets, work: Counter[str]) -> None:
        self.sets, self._work = sets, work

    @cached_property
    def _index(self) -> SetIndex:
        return SetIndex(self.sets)

    @cached_property
    def _levels(self) -> list[tuple[Int64s, Int32s]]:
        """The lattice: for each length from 2, its sets and their subsets one item shorter."""
        levels, lengths = [], self.sets.lengths
        for length in range(2, int(lengths.max(initial=0)) + 1):
            rows = np.flatnonzero(lengths == length)
            codes = self.sets.take(rows).codes.reshape(-1, length)
            subsets = (np.delete(codes, at, axis=1) for at in range(length))
            links = [self._index.find(Sets.from_matrix(each, self.sets.labels)) for each in subsets]
            levels.append((rows, np.array(links)))
        return levels

    def toarm(self, row: _Row) -> tuple[Int64s, Int64s]:
        """Each set's count, or -1 if that is unknown, and the most that it can be."""
        known = self._looked_up(row)
        return known, np.where(known < 0, row.floor - 1, known)

    def nom(self, row: _Row) -> tuple[Int64s, Int64s]:
        """Match each border set against every candidate that holds it."""
        known = self._with_zeros(self._looked_up(row), row.floor)
        upper = np.where(known < 0, row.floor - 1, known)
        unknown, border = (
            np.flatnonzero(known < 0),
            np.flatnonzero((known >= 0) & (known < row.floor)),
        )
        offsets, supersets = holders(self.sets.take(unknown), self.sets.take(border))
        np.minimum.at(upper, unknown[supersets], np.repeat(known[border], np.diff(offsets)))
        self._work["stored_visits"] += len(supersets)
        return known, upper

    def lnom(self, row: _Row) -> tuple[Int64s, Int64s]:
        """Hash each stored set once, and let the bounds flow up the lattice."""
        rows, known = self._index.find(row.sets), np.full(len(self.sets), -1, np.int64)
        known[rows[rows >= 0]] = row.counts[rows >= 0]
        known = self._with_zeros(self._visited(known), row.floor)
        upper = np.where(known < 0, row.floor - 1, known)
        for level, links in self._levels:
            upper[level] = np.minimum(upper[level], upper[links].min(axis=0))
        return known, upper

    def _looked_up(self, row: _Row) -> Int64s:
        rows, known = row.index.find(self.sets), np.full(len(self.sets), -1, np.int64)
        known[rows >= 0] = row.counts[rows[rows >= 0]]
        return self._visited(known)

    def _visited(self, known: Int64s) -> Int64s:
        used = int(np.count_nonzero(known >= 0))
        self._work.update(stored_sets_used=used, stored_visits=used)
        return known

    def _with_zeros(self, known: Int64s, floor: int) -> Int64s:
        """An item, or a pair of frequent items, that the border does not list never occurs."""
        sets, lengths = self.sets, self.sets.lengths
        is_frequent = np.zeros(len(sets.labels), bool)
        is_frequent[sets.codes[sets.offsets[:-1][(lengths == 1) & (known >= floor)]]] = True
        is_border = (lengths == 1) | ((lengths == 2) & (sets.number_of(is_frequent) == 2))
        return np.where(is_border & (known < 0), 0, known)


def frequent(
    selection: Selection, min_count: int, max_length: int | None, method: str, max_results: int
) -> Counted:
    version, everything = selection.version, selection.baskets
    work = Counter[str](scans=0, blocks_read=0, baskets_read=0, recounts=0)

    def local(part: Part) -> int:
        return -(-min_count * part.baskets // everything.count)

    usable = [part for part in everything.whole if part.ledger and local(part) >= part.floor]
    parts, rest, mined = _mine_rest(everything, usable, local, min_count, max_length, max_results)
    if rest.count:
        note_read(rest, work)
    families = [mined.sets]
    for part in parts:
        row = _row_of(version, part, False)
        families.append(row.sets.take((row.counts >= local(part)) & _fits(row.sets, max_length)))
    candidates = _Candidates(distinct(Sets.concat(families))[0], work)
    sets = candidates.sets
    bound = {"toarm": candidates.toarm, "nom": candidates.nom, "lnom": candidates.lnom}[method]

    def places() -> Iterator[tuple[Baskets, Int64s, Int64s]]:
        for part in parts:
            row = _row_of(version, part, method != "toarm")
            yield Baskets(version.codes, [part]), *bound(row)
        if rest.count:
            yield rest, *candidates.toarm(mined)

    counts, most, open_in = np.zeros(len(sets), np.int64), np.zeros(len(sets), np.int64), []
    for baskets, known, upper in places():
        counts += np.maximum(known, 0)
        most += upper
        open_in.append((baskets, np.packbits((known < 0) & (upper > 0))))
    alive = most >= min_count
    for baskets, bits in open_in:
        rows = np.flatnonzero(np.unpackbits(bits, count=len(sets)) & alive)
        counts[rows] += scan(baskets, sets.take(rows), work)
        work["recounts"] += len(rows)
    found = np.flatnonzero(counts >= min_count)
    if len(found) > max_results:
        raise TooManyResults(f"There are more than {max_results:,} itemsets.")
    work.update(candidates=len(sets), blocks_stored=len(parts))
    plan = (
        f"Bounded {counted(len(sets), 'candidate')} by the relation's rows for "
        f"{counted(everything.count - rest.count, 'basket')}, and filled in "
        f"{counted(work['recounts'], 'missing count')}."
    )
    if rest.count:
        plan += f" Mined {rest.count:,} again, from blocks that are cut or not stored so low."
    return Counted(version.labelled(sets.take(found)), counts[found], method, dict(work), plan)


def _fits(sets: Sets, max_length: int | None) -> Array:
    return sets.lengths <= (max_length or 2**62)


def _mine_rest(
    everything: Baskets,
    parts: Sequence[Part],
    local: Callable[[Part], int],
    min_count: int,
    max_length: int | None,
    max_results: int,
) -> tuple[Sequence[Part], Baskets, _Row]:
    """The parts to take from the relation, and all the other baskets, mined as one more row.

    A few baskets at their share of the threshold can hold far more sets than the answer. Parts
    then join them until they do not.
    """
    while True:
        taken = set(parts)
        rest = replace(everything, whole=[part for part in everything.whole if part not in taken])
        floor = min_count - sum(local(part) - 1 for part in parts)
        baskets = rest.gather()
        limit = min(max_results, max(100_000, 10 * len(baskets.codes))) if parts else max_results
        try:
            mined = mine_codes(baskets, floor, limit, max_length)
            return parts, rest, _Row(mined.sets, mined.counts, floor)
        except TooManyResults:
            if not parts:
                raise
            parts = parts[max(1, rest.parts) :]
