"""The four questions that DBSCAN asks about neighbours, each answered on every core."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tidemine.clusters.dbscan import sieve, walks
from tidemine.clusters.dbscan.forest import Forest
from tidemine.clusters.dbscan.packets import WIDTH, Bits, size_of
from tidemine.runtime.arrays import Floats, Int32s, Int64s
from tidemine.runtime.intrinsics import fetch_add
from tidemine.runtime.threads import DONE, STOP, cooperate

_TASK = 1 << 22
"""The most packets times columns that one task may have to look at. Ctrl-C waits for a task."""

_RUN = 256
"""The packets in a task, unless those are too many."""


@dataclass(frozen=True)
class Neighbours:
    """Searches of one forest, within one radius. Its own points ask, unless others are given."""

    forest: Forest
    limit: float
    """The square of the radius."""
    work: Counter[str] = field(default_factory=Counter)

    def crowded(self, asking: Bits, wanted: Bits, enough: int) -> tuple[Bits, Bits]:
        """The asking points with `enough` wanted neighbours, and the others with at most one."""
        out = np.zeros((2, len(asking)), np.uint32)
        self._walk(walks.count, asking, wanted, enough, out)
        return out[0], out[1]

    def around(self, asking: Bits, wanted: Bits, queries: Floats | None = None) -> Bits:
        """The wanted points with an asking neighbour."""
        left = wanted.copy()
        self._walk(walks.strike, asking, left, queries=queries)
        return wanted & ~left

    def link(self, asking: Bits, wanted: Bits, links: Int32s) -> None:
        """Join each asking point, which must be wanted too, to its wanted neighbours."""
        self._walk(walks.link, asking, wanted, 1 if np.array_equal(asking, wanted) else 2, links)

    def nearest(
        self, asking: Bits, wanted: Bits, rows: Int32s, out: Int32s, queries: Floats | None = None
    ) -> None:
        """Write each asking slot's nearest wanted one to `out`, or -1. Low `rows` win ties."""
        self._walk(walks.nearest, asking, wanted, rows, out, queries=queries)

    def _walk(
        self,
        walk: Callable[..., int],
        asking: Bits,
        wanted: Bits,
        *more: Any,
        queries: Floats | None = None,
    ) -> None:
        forest = self.forest
        # Last to first: a first lap then meets only subtrees that are linked already.
        packets = np.flatnonzero(asking)[::-1].copy()
        if not len(packets) or not len(wanted):
            return
        notes = np.empty(len(forest.skips), np.int32)
        walks.survey(forest, wanted, notes)
        queries = forest.packets if queries is None else queries
        search = walks.Search(queries, asking, wanted, notes, self.limit)
        columns = queries.shape[1]
        step = max(1, min(_RUN * 2 // columns, _TASK // (len(wanted) * columns)))
        starts = range(0, len(packets), step)
        waiting = iter(starts)

        def work(control: Int64s) -> int:
            limits, numbers = np.full(WIDTH, self.limit), np.zeros(WIDTH, np.int32)
            lanes = walks.Lanes(limits, numbers, sieve.scratch(columns), np.full(1, -1))
            taken = 0
            for start in waiting:
                if control[STOP]:
                    break
                taken += walk(packets[start : start + step], forest, search, lanes, *more)
                fetch_add(control, DONE, 1)
            return taken

        if len(starts) == 1:
            taken = work(np.zeros(DONE + 1, np.int64))
        else:
            taken = sum(cooperate(work, len(starts), "Searching"))
        queried = size_of(asking)
        self.work.update(queries=queried, distances=taken * WIDTH)
