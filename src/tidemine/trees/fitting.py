"""From batches to a grown tree: one pass to see what they hold, and then the chosen builder."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidemine.learning import classes
from tidemine.learning.errors import BadInput
from tidemine.learning.examples import Batch
from tidemine.runtime.arrays import Int64s, to_arrow
from tidemine.trees.boat import boat
from tidemine.trees.growing import grow
from tidemine.trees.layout import FEW_VALUES, MAX_ROWS
from tidemine.trees.nodes import Branch, Nodes
from tidemine.trees.rows import Rows
from tidemine.trees.scanning import Scanner, clouds, rainforest, rows_that_fit
from tidemine.trees.schema import Schema
from tidemine.trees.scoring import Growth
from tidemine.trees.upkeep import Upkeep

METHODS = ("auto", "rainforest", "sprint", "clouds", "boat")

SAMPLE_ROWS = 50_000
_SCANNED_SHARE = 16
"""A scanning method that was asked for by name scans for nodes with over 1/16 of the rows."""


@dataclass(frozen=True)
class Plan:
    """The checked settings of a fit."""

    method: str
    entropy: bool
    max_depth: int
    min_split: int
    min_leaf: int
    memory: int
    categorical: Collection[int]
    seed: Any

    def growth(self, schema: Schema) -> Growth:
        limits = self.max_depth, self.min_split, self.min_leaf
        return Growth(len(schema.classes), schema.sizes, self.entropy, *limits)


@dataclass
class Grown:
    schema: Schema
    nodes: Nodes
    work: Counter[str]
    upkeep: Upkeep | None = None


def build(plan: Plan, read: Callable[[], Iterable[Batch]], size: int, streamed: bool) -> Grown:
    """Grow the tree of about `size` rows. If `streamed`, they are held only if they fit."""
    random, work = np.random.default_rng(plan.seed), Counter[str]()
    schema, counts, kept, sample = _survey(plan, read, size, streamed, random)
    growth, root = plan.growth(schema), Branch(counts)
    if kept is not None and plan.method in ("auto", "sprint"):
        few = FEW_VALUES if plan.method == "auto" else 0
        return Grown(schema, grow(kept, growth, work, few=few), work)
    if plan.method == "sprint":
        raise BadInput(
            f'`method="sprint"` holds its lists in memory, and {root.size:,} rows do not fit. '
            "Raise `memory_mb`, or use another method, which gives the same tree."
        )
    if kept is not None:
        sample = kept.take(_drawn(kept.size, SAMPLE_ROWS / kept.size, random))
    assert sample is not None

    def batches() -> Iterable[Rows]:
        return map(schema.rows, read()) if kept is None else [kept]

    scanner, frontier = Scanner(batches, sample, root, growth, plan.memory, work), [root]
    if plan.method == "boat":
        reached = boat(scanner, random)
        if kept is not None:
            upkeep = Upkeep(kept, growth, work, root, reached)
            return Grown(schema, upkeep.nodes(), work, upkeep)
        frontier = [branch for branch in reached if branch.split is None]
    small = None if plan.method in ("auto", "boat") else root.size // _SCANNED_SHARE
    scanner.grow(frontier, rainforest if plan.method == "rainforest" else clouds, small)
    return Grown(schema, root.nodes(), work)


def _survey(
    plan: Plan,
    read: Callable[[], Iterable[Batch]],
    size: int,
    streamed: bool,
    random: np.random.Generator,
) -> tuple[Schema, Int64s, Rows | None, Rows | None]:
    """The schema and the class counts, with all the rows if they fit, and otherwise a sample."""
    schema, seen, fits = None, 0, True
    counted, kept, samples = [], [], []
    for batch in filter(len, read()):
        labels, codes = classes.classes_of(batch.target)
        own = Schema.of(batch, labels, plan.categorical)
        schema = own if schema is None else schema.united(own)
        seen += len(batch)
        schema.check(max(size, seen))
        counted.append((labels, np.bincount(codes)))
        room = rows_that_fit(plan.memory, len(batch.names)) if streamed else MAX_ROWS
        fits = max(size, seen) <= room
        kept.append((batch, labels, codes))
        if not fits:
            rate = min(SAMPLE_ROWS, room // 4 + 1) / max(size, seen)
            samples += [_taken(each, _drawn(len(each), rate, random)) for each, _, _ in kept]
            kept.clear()
    assert schema is not None
    counts = np.zeros(len(schema.classes), np.int64)
    for labels, own_counts in counted:
        counts[classes.positions(labels, schema.classes)] += own_counts
    if not fits:
        return schema, counts, None, Rows.joined([schema.rows(each) for each in samples])
    place = functools.partial(classes.positions, classes=schema.classes)
    if len(kept) == 1:
        return schema, counts, schema.rows(kept[0][0], kept[0][2]), None
    parts = [schema.rows(batch, place(labels)[codes]) for batch, labels, codes in kept]
    return schema, counts, Rows.joined(parts), None


def _drawn(size: int, rate: float, random: np.random.Generator) -> Int64s:
    return np.sort(random.choice(size, min(size, 1 + int(size * rate)), replace=False))


def _taken(batch: Batch, rows: Int64s) -> Batch:
    def take(values: Any) -> Any:
        return values[rows] if isinstance(values, np.ndarray) else values.take(to_arrow(rows))

    data = take(batch.data) if isinstance(batch.data, np.ndarray) else [*map(take, batch.data)]
    return Batch(batch.names, data, take(batch.target))
