"""``method="auto"``: the engine on each page, or else on each range of items.

Mining the pages (SON, by Savasere, Omiecinski and Navathe) moves no basket. A set that a page does
not report counts less than that page's threshold there, which bounds its total. With thresholds a
little lower than they need be, the bounds usually settle every set, and the verifying pass is left
with nothing to count.

That fails where a page's threshold is tiny or its baskets are unlike the rest, since the page then
has far more frequent sets than the whole. The baskets are projected instead: each task gets those
that hold one range of items, and finds the sets whose rarest item lies there. The few items
whose baskets would not fit a task are the commonest, and their sets are counted level by level.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.distributed import grid
from tidemine.distributed.packing import ItemCounts, Packed, page_of
from tidemine.distributed.pages import Page, added, count_everywhere, pages_of
from tidemine.distributed.runner import Runner
from tidemine.distributed.staging import Staged
from tidemine.patterns import engine
from tidemine.patterns.candidates import singles
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, u32
from tidemine.runtime.errors import TooManyResults
from tidemine.runtime.kernels import kernel
from tidemine.runtime.messages import counted

_LEAST_THRESHOLD = 20
"""Below this, chance alone makes too many sets frequent in a page."""

_AMPLE_THRESHOLD = 1000
"""Pages grow until their threshold reaches this. Smaller ones stay in the cache."""

_DEVIATIONS = 4.5
_MOST_LOWERED = 0.25


@dataclass(frozen=True)
class _Goal:
    min_count: int
    max_length: int | None
    max_results: int
    apart: Sets | None

    def mine(self, baskets: Sets, first: int = 0) -> Counted:
        """The sets whose highest code is at least `first`, under the baskets' labels."""
        found = engine.mine(
            baskets,
            self.min_count,
            max_length=self.max_length,
            max_results=self.max_results,
            roots=np.arange(len(baskets.labels)) >= first,
            apart=self.apart,
        )
        return replace(found, sets=found.sets.coded_as(baskets.labels))


@dataclass(frozen=True, eq=False)
class _Found:
    """Sets with their counts over the pages that reported them."""

    sets: Packed
    counts: Int64s
    covered: Int64s
    """The sum over those pages of the most that an unreported set can count."""
    candidates: int
    limit: int


def auto(
    runner: Runner,
    staged: Staged,
    min_count: int,
    max_length: int | None,
    max_results: int,
    apart: Sets | None = None,
) -> Counted:
    items, total = staged.items.ranked(min_count), staged.report.baskets
    if len(items.labels) > max_results:
        raise TooManyResults(f"There are more than {max_results:,} itemsets.")
    if max_length == 1 or len(items.labels) < 2:
        work = {"scans": 0, "candidates": len(staged.items.labels), "rows_moved": 0}
        return Counted(singles(items.labels), items.counts, work=work, plan="counted the items")

    if apart is not None:  # every task is sent it
        apart = apart.coded_as(items.labels)
        apart = apart.take(apart.lengths > 1)
    goal, most = _Goal(min_count, max_length, max_results, apart), runner.budget.page_items
    entries = sum(part.entries for part in staged.parts)
    ample = max(runner.budget.part_rows, entries * _AMPLE_THRESHOLD // min_count)
    pages = pages_of(runner, staged.parts, min(most, ample))
    if len(pages) == 1 or min_count >= _LEAST_THRESHOLD * len(pages):
        try:
            return _by_pages(runner, pages, items, goal, total)
        except _Overflow:
            pass
    return _by_items(runner, staged, pages, items, goal)


class _Overflow(TooManyResults):
    """The pages have too many frequent sets, which says nothing about the whole."""


def _by_pages(
    runner: Runner, pages: Sequence[Page], items: ItemCounts, goal: _Goal, total: int
) -> Counted:
    labels, is_whole = runner.share(items.labels), len(pages) == 1
    limit = goal.max_results if is_whole else runner.budget.candidates
    goals = [
        replace(goal, min_count=_threshold(goal.min_count, page.baskets, total), max_results=limit)
        for page in pages
    ]
    # The floor for small pages must not add up to a set's hiding place.
    if sum(each.min_count - 1 for each in goals) >= goal.min_count:
        raise _Overflow("")
    each = [
        runner.submit(_mine_page, page.parts, labels, own, is_whole)
        for page, own in zip(pages, goals, strict=True)
    ]
    found: _Found = runner.fold(_merged, each, "Mining")
    del each
    unreported = sum(own.min_count - 1 for own in goals) - found.covered
    possible = found.counts + unreported >= goal.min_count
    sets, counts = found.sets.unpack().take(possible), found.counts[possible]
    open_ = unreported[possible] > 0
    counts[open_] = count_everywhere(runner, pages, sets.take(open_))
    frequent, verified = counts >= goal.min_count, int(open_.sum())
    if frequent.sum() > goal.max_results:
        raise TooManyResults(f"There are more than {goal.max_results:,} itemsets.")
    work = {
        "scans": 1 + -(-verified // runner.budget.candidates),
        "candidates": found.candidates,
        "verified": verified,
        "rows_moved": 0,
    }
    plan = f"mined {counted(len(pages), 'page')} and verified {counted(verified, 'set')}"
    return Counted(sets.take(frequent), counts[frequent], work=work, plan=plan)


def _threshold(min_count: int, baskets: int, total: int) -> int:
    """A page's share of `min_count`, less a margin for chance if that is small beside it."""
    if baskets == total:
        return min_count
    share = -(-min_count * baskets // total)
    margin = _DEVIATIONS * math.sqrt(share)
    lowered = share - int(margin) if margin <= _MOST_LOWERED * share else share
    return max(lowered, min(_LEAST_THRESHOLD // 2, baskets + 1))


def _mine_page(parts: list[Packed], labels: pa.Array, goal: _Goal, is_whole: bool) -> _Found:
    try:
        found = goal.mine(page_of(parts, labels))
    except TooManyResults as error:
        raise error if is_whole else _Overflow("") from None
    covered = np.full(len(found.counts), goal.min_count - 1)
    sets = Packed.of(found.sets)
    return _Found(sets, found.counts, covered, found.work["candidates"], goal.max_results)


def _merged(parts: list[_Found]) -> _Found:
    first = parts[0]
    sets, rows = distinct(page_of([part.sets for part in parts], first.sets.labels))
    if len(sets) > first.limit:
        raise _Overflow("")
    counts, covered = np.zeros((2, len(sets)), np.int64)
    np.add.at(counts, rows, np.concatenate([part.counts for part in parts]))
    np.add.at(covered, rows, np.concatenate([part.covered for part in parts]))
    candidates = sum(part.candidates for part in parts)
    return _Found(Packed.of(sets), counts, covered, candidates, first.limit)


def _by_items(
    runner: Runner, staged: Staged, pages: Sequence[Page], items: ItemCounts, goal: _Goal
) -> Counted:
    labels = runner.share(items.labels)
    coded = runner.produce(grid.recoded, [(page.parts, labels) for page in pages], "Coding")
    refs = [pairs[0][1] for pairs in coded]
    sizes = runner.fold(added, [runner.submit(_prefix_sizes, ref) for ref in refs], "Planning")
    most = runner.budget.page_items
    common = int(np.flatnonzero(sizes > most).max(initial=-1)) + 1
    cuts = _ranges(sizes, items.counts, common, most, runner.seats)

    parts, counts, work = [], [], {"scans": len(cuts) + 1, "candidates": 0, "rows_moved": 0}
    if common:
        commonest = ItemCounts(items.labels[:common], items.counts[:common])
        limits = goal.min_count, goal.max_length, goal.max_results, None
        levels = grid.mine(runner, staged, commonest, "count-distribution", *limits)
        parts, counts = [Packed.of(levels.sets)], [levels.counts]
        work = {name: number + levels.work[name] for name, number in work.items()}
    ranges, wave = list(itertools.pairwise(cuts)), 2 * runner.seats * runner.budget.threads
    for start in range(0, len(ranges), wave):
        mined = [
            runner.submit(
                _mine_range, [runner.submit(_project, ref, *span) for ref in refs], span[0], goal
            )
            for span in ranges[start : start + wave]
        ]
        for sets, found, candidates, baskets in runner.gather(mined, "Mining"):
            parts.append(sets)
            counts.append(found)
            work["candidates"] += candidates
            work["rows_moved"] += baskets * (runner.seats > 1)
            if sum(map(len, parts)) > goal.max_results:
                raise TooManyResults(f"There are more than {goal.max_results:,} itemsets.")
    plan = f"mined the baskets of {counted(len(ranges), 'range')} of items"
    plan += f", and counted the sets of the {common:,} commonest by length" * bool(common)
    return Counted(page_of(parts, items.labels), np.concatenate(counts), work=work, plan=plan)


def _ranges(sizes: Int64s, counts: Int64s, first: int, most: int, seats: int) -> list[int]:
    """Where ranges of items start, so that each has at most `most` entries and no seat is idle.

    A range has at most the sum of its items' `sizes`, and at most all the entries up to its end.
    """
    room = min(most, int(sizes.sum()) // (2 * seats) + 1) if seats > 1 else most
    by_size, by_count, cuts = arrays.offsets_of(sizes), arrays.offsets_of(counts), [first]
    while cuts[-1] < len(sizes):
        last = int(np.searchsorted(by_size, by_size[cuts[-1]] + room, "right")) - 1
        if seats == 1:
            last = max(last, int(np.searchsorted(by_count, room, "right")) - 1)
        cuts.append(max(last, cuts[-1] + 1))
    return cuts


def _prefix_sizes(page: Packed) -> Int64s:
    """For each item, the entries of its baskets up to and including it."""
    baskets, sizes = page.unpack(), np.zeros(len(page.labels), np.int64)
    _add_prefixes(baskets.offsets, baskets.codes, sizes)
    return sizes


def _project(page: Packed, first: int, last: int) -> Packed:
    """The baskets with a code from `first` up to `last`, without any higher one."""
    baskets = page.unpack()
    offsets = arrays.empty(len(baskets) + 1, np.int64)
    size = _cut(baskets.offsets, baskets.codes, first, last, offsets)
    return Packed.of(Sets(offsets[: size + 1], baskets.codes[: offsets[size]], page.labels[:last]))


def _mine_range(parts: list[Packed], first: int, goal: _Goal) -> tuple[Packed, Int64s, int, int]:
    baskets = page_of(parts, parts[0].labels)
    found = goal.mine(baskets, first)
    return Packed.of(found.sets), found.counts, found.work["candidates"], len(baskets)


@kernel
def _add_prefixes(offsets: Int64s, codes: Int32s, sizes: Int64s) -> None:
    for basket in range(len(offsets) - 1):
        for before, code in enumerate(codes[offsets[basket] : offsets[basket + 1]]):
            sizes[u32(code)] += before + 1


@kernel
def _cut(offsets: Int64s, codes: Int32s, first: int, last: int, out: Int64s) -> int:
    """Moves what is kept to the front of `codes`."""
    size = out[0] = 0
    for basket in range(len(offsets) - 1):
        end = out[size]
        for code in codes[offsets[basket] : offsets[basket + 1]]:
            codes[end] = code
            end += code < last
        if end > out[size] and codes[end - 1] >= first:
            size += 1
            out[size] = end
    return size
