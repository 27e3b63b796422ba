"""Apriori on a grid of workers: Count, Data, Intelligent Data and Hybrid Distribution.

P workers stand in G rows. Each row holds one share of the candidates. Baskets travel within a
column, so that they meet every share, and counts are added along the rows. The four methods are
settings of this one design (Agrawal and Shafer; Han, Karypis and Kumar). Candidates that do not
fit even so are counted in several rounds.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.distributed.packing import ItemCounts, Packed, page_of
from tidemine.distributed.pages import added, pages_of
from tidemine.distributed.runner import Ref, Runner
from tidemine.distributed.staging import Staged
from tidemine.patterns.candidates import level_wise
from tidemine.patterns.counting import count_sets
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.messages import counted


def dealt(candidates: Sets, shares: int, capacity: int) -> list[Int64s]:
    """The rows of each share, round-robin."""
    return [np.arange(share, len(candidates), shares) for share in range(shares)]


def packed(candidates: Sets, shares: int, capacity: int) -> list[Int64s]:
    """The rows of each share, bin-packed by first item, which here is the rarest.

    Candidates come sorted by their first item, then their second. An item's run that does not fit
    the emptiest share is split, so that the rest of it starts at a later second item.
    """
    firsts = candidates.codes[candidates.offsets[1:] - 1]
    starts = np.flatnonzero(np.diff(firsts, prepend=-1))
    lengths = np.diff(starts, append=len(firsts))
    room = min(capacity, -(-len(firsts) * 21 // (20 * shares)))
    loads, owners = [(0, share) for share in range(shares)], np.empty(len(firsts), np.int32)
    for length, start in sorted(zip(lengths.tolist(), starts.tolist(), strict=True), reverse=True):
        while length:
            load, share = loads[0]
            taken = min(length, room - load)
            owners[start : start + taken] = share
            heapq.heapreplace(loads, (load + taken, share))
            start, length = start + taken, length - taken
    order = np.argsort(owners, kind="stable")
    return np.split(order, np.cumsum(np.bincount(owners, minlength=shares))[:-1])


def fewest_rows(workers: int, candidates: int, capacity: int) -> int:
    """The smallest divisor of `workers` over which the candidates fit, or else `workers`."""
    divisors = (rows for rows in range(1, workers) if workers % rows == 0)
    return next((rows for rows in divisors if candidates <= rows * capacity), workers)


@dataclass(frozen=True)
class Design:
    rows: Callable[[int, int, int], int]
    """G, given the workers, the candidates and what one worker can hold."""
    divide: Callable[[Sets, int, int], list[Int64s]]
    ring: bool
    """Whether baskets pass from neighbour to neighbour, rather than from their owner to all."""


DESIGNS = {
    "count-distribution": Design(lambda *_: 1, packed, ring=True),
    "data-distribution": Design(lambda workers, *_: workers, dealt, ring=False),
    "intelligent-distribution": Design(lambda workers, *_: workers, packed, ring=True),
    "hybrid-distribution": Design(fewest_rows, packed, ring=True),
}


def mine(
    runner: Runner,
    staged: Staged,
    items: ItemCounts,
    method: str,
    min_count: int,
    max_length: int | None,
    max_results: int,
    capacity: int | None,
) -> Counted:
    """The frequent sets of `items`, which are ranked.

    `capacity` is the most candidates that a worker holds; by default the budget decides.
    """
    grid = _Grid(runner, staged, items, DESIGNS[method], capacity or runner.budget.candidates)
    found = level_wise(
        items.labels,
        grid.count,
        min_count,
        max_length=max_length,
        max_results=max_results,
        item_counts=items.counts,
    )
    candidates = found.work["candidates"] + staged.report.items - len(items.labels)
    work = {**grid.work, "candidates": candidates, "links": len(grid.links)}
    plan = f"counted on {counted(runner.seats, 'worker')}, in grids of " + ", ".join(grid.shapes)
    return Counted(found.sets, found.counts, method, work, plan if grid.shapes else None)


def recoded(parts: list[Packed], labels: pa.Array) -> Iterator[tuple[int, Packed]]:
    """A page with only the frequent items, and its size in bytes."""
    page = Packed.of(page_of(parts, labels))
    yield page.lengths.nbytes + page.codes.nbytes, page


class _Grid:
    """The pages, each with the worker that owns it, and a tally of what is done with them."""

    def __init__(
        self, runner: Runner, staged: Staged, items: ItemCounts, design: Design, capacity: int
    ) -> None:
        self._runner, self._design, self._capacity, self._items = runner, design, capacity, items
        self._pages = pages_of(runner, staged.parts, runner.budget.page_items // 4)
        labels = runner.share(items.labels)
        tasks = [(page.parts, labels) for page in self._pages]
        self._coded = [pairs[0] for pairs in runner.produce(recoded, tasks, "Coding")]
        self._owners = runner.homes([ref for _, ref in self._coded])
        self._supports = runner.share(items.counts / max(1, staged.report.baskets))
        counters = "scans rows_moved bytes_moved counts_moved candidates_held traversals grid_rows"
        self.work = Counter(dict.fromkeys(counters.split(), 0))
        self.links: set[tuple[int, int]] = set()
        self.shapes: list[str] = []

    def count(self, candidates: Sets) -> Int64s:
        workers, size = self._runner.seats, len(candidates)
        rows = self._design.rows(workers, size, self._capacity)
        rounds = -(-size // (rows * self._capacity))
        shares = self._design.divide(candidates, rows * rounds, self._capacity)
        self.shapes.append(f"{rows}x{workers // rows}" + f" ({rounds} rounds)" * (rounds > 1))
        self.work["grid_rows"] = max(self.work["grid_rows"], rows)
        self.work["candidates_held"] = max(self.work["candidates_held"], *map(len, shares))
        counts = np.empty(size, np.int64)
        for start in range(0, len(shares), rows):
            held = shares[start : start + rows]
            counts[np.concatenate(held)] = self._scan([candidates.take(own) for own in held])
        return counts

    def _scan(self, shares: Sequence[Sets]) -> Int64s:
        """One round. Worker ``w`` stands in row ``w % G``, so a column's workers are neighbours."""
        runner, rows = self._runner, len(shares)
        wanted = [runner.share(Packed.of(share)) for share in shares]
        counted_at: dict[int, list[Ref]] = defaultdict(list)
        for page, (size, own), owner in zip(self._pages, self._coded, self._owners, strict=True):
            sender, copy = owner, own
            for step in range(rows):
                seat = owner - owner % rows + (owner + step) % rows
                if step:
                    sender, copy = (sender, copy) if self._design.ring else (owner, own)
                    copy = runner.submit(_receive, copy, seat=seat)
                    self.links.add((sender, seat))
                    self.work.update(rows_moved=page.baskets, bytes_moved=size)
                    sender = seat
                arguments = copy, wanted[seat % rows], self._supports
                counted_at[seat].append(runner.submit(_count_share, *arguments, seat=seat))

        sums = []
        for row, share in enumerate(shares):
            seats = [seat for seat in counted_at if seat % rows == row]
            along = [self._summed(counted_at[seat], seat) for seat in seats]
            sums.append(self._summed(along, seats[0]))
            self.work["counts_moved"] += (len(seats) - 1) * len(share)
            firsts = np.unique(share.codes[share.offsets[1:] - 1])
            self.work["traversals"] += int(self._items.counts[firsts].sum())
        self.work["scans"] += 1
        del counted_at, copy, arguments, along
        return np.concatenate(list(runner.gather(sums, "Counting")))

    def _summed(self, vectors: list[Ref], seat: int) -> Ref:
        while len(vectors) > 1:
            few = (vectors[at : at + 4] for at in range(0, len(vectors), 4))
            vectors = [self._runner.submit(added, each, seat=seat) for each in few]
        return vectors[0]


def _receive(page: Packed) -> Packed:
    """A copy of its own for the worker that runs this, from which the next one fetches."""
    return page


def _count_share(page: Packed, share: Packed, supports: np.ndarray) -> Int64s:
    """A basket is looked at only from those of its items that start a candidate of the share.

    The prefix tree starts at the rarest item. Given the supports over all pages, and not this
    page's own, that is the item by which the share was chosen.
    """
    baskets = page.unpack()
    counts = np.ceil(supports * len(baskets)).astype(np.int64)
    return count_sets(baskets.with_item_counts(counts), share.unpack())
