"""A slice too large to load, as shards that can each be loaded: whole baskets with their columns.

Rows are dealt out by their basket's key, so each moves once, and waits on disk if need be.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.data.columns import joined, pick
from tidemine.data.sets import Sets
from tidemine.data.stacking import stacked
from tidemine.data.transactions import Transactions
from tidemine.distributed import keys, loading
from tidemine.distributed.datasets import Dataset
from tidemine.distributed.joining import by_bucket
from tidemine.distributed.packing import Packed, narrow
from tidemine.distributed.pages import added
from tidemine.distributed.reading import Batch, has_keys, naming, passing
from tidemine.distributed.recipe import Recipe
from tidemine.distributed.runner import Ref, Runner
from tidemine.patterns import tallies
from tidemine.runtime.arrays import Array, Int64s, to_arrow


def each(
    runner: Runner,
    dataset: Dataset,
    recipe: Recipe,
    size: int,
    columns: Sequence[str],
    function: Callable[..., Any],
    *args: Any,
) -> list[Ref]:
    """``function(shard, *args)`` for each shard of a slice of `size` rows, left with the runner.

    A shard is ``Transactions`` with the columns that have a role, and these `columns`.
    """
    dataset.check_unchanged()
    columns = [name for name in columns if name not in recipe.joined]
    own = [name for name in dataset.columns if name not in (*dataset.given, *recipe.joined)]
    names = [*loading.role_columns(dataset, recipe), *([] if recipe.named.item else own), *columns]
    names = list(dict.fromkeys(names))
    count = max(-(-size // recipe.budget.part_rows), min(runner.seats, size // 10_000), 1)
    portions = dataset.tasks(runner, recipe.wanting(names))[0]
    tasks = [(each, recipe, names, count) for each in portions]
    inboxes, was_text = defaultdict(list), False
    for pairs in runner.produce(_deal, tasks, "Reading"):
        for (shard, is_text), ref in pairs:
            inboxes[shard].append(ref)
            was_text |= is_text
    given = (was_text, recipe, dataset.given, function, *args)
    jobs = [(inboxes.pop(shard), *given) for shard in sorted(inboxes)]
    return [pairs[0][1] for pairs in runner.produce(_apply, jobs, "Joining")]


def _deal(
    portions: list[Any], recipe: Recipe, names: Sequence[str], count: int
) -> Iterator[tuple[tuple[int, bool], pa.Table]]:
    for batch in passing(portions, recipe, names):
        if not len(batch.rows.table):
            continue
        with naming(batch.name):
            rows = pa.Table.from_arrays([joined(batch.stored(name)) for name in names], names)
            prints = _fingerprints(batch)
        for shard, own in by_bucket(prints, count).items():
            yield (shard, batch.rows.table.is_text), rows.take(to_arrow(own))


def _fingerprints(batch: Batch) -> Int64s:
    """That of each row's basket."""
    groups, roles = batch.rows.groups, batch.roles
    if not has_keys(roles) or not groups.count:
        return groups.ids.astype(np.int64)
    heads = groups.first_rows()
    parts = [keys.canonical(pick(batch.key(n), heads), n, n == roles.time) for n in roles.basket]
    return keys.fingerprints(parts)[groups.ids]


def _apply(
    pieces: list[pa.Table],
    was_text: bool,
    recipe: Recipe,
    index: tuple[str, ...],
    function: Callable[..., Any],
    *args: Any,
) -> Iterator[tuple[None, Any]]:
    names, size = pieces[0].column_names, sum(map(len, pieces))
    columns = {name: stacked([joined(piece[name]) for piece in pieces]) for name in names}
    yield None, function(loading.as_transactions(columns, size, was_text, recipe, index), *args)


@dataclass(frozen=True, eq=False)
class Owned(Packed):
    """Baskets with the lot of each one's customer."""

    lots: Array

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.lots.nbytes


def with_lots(shard: Transactions) -> Owned:
    lots = narrow(tallies.customer_lots(shard), tallies.LOTS)
    return Owned(**vars(Packed.of(shard.baskets)), lots=lots)


def by_lot(runner: Runner, parts: Sequence[Ref], wanted: Sets, share: float) -> Int64s:
    """The tally of `Packed` or `Owned` parts."""
    shared = runner.share(Packed.of(wanted))
    refs = [runner.submit(_by_lot, part, shared, share, at) for at, part in enumerate(parts)]
    return runner.fold(added, refs, "Counting")


def _by_lot(part: Packed, wanted: Packed, share: float, seed: int) -> Int64s:
    return tallies.by_lot(part.unpack(), getattr(part, "lots", None), wanted.unpack(), share, seed)
