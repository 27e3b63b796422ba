"""Comparing tables through the regions of a tree or a clustering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tidemine.data import coding
from tidemine.data.coding import Coded
from tidemine.data.columns import plain
from tidemine.data.labels import text_array
from tidemine.data.readers.table import Table, find_column
from tidemine.data.regions import OUTSIDE, RegionModel, Regions
from tidemine.evolving.changes.focus import Focus
from tidemine.evolving.changes.pool import Pool
from tidemine.evolving.changes.result import Changes
from tidemine.evolving.changes.significance import Side, p_values, q_values, surprise
from tidemine.results import columns
from tidemine.results.provenance import Provenance
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int64s
from tidemine.runtime.errors import TidemineError


@dataclass(frozen=True)
class _Refinement:
    """The cells in which a region of one model meets a region of the other, and a class."""

    models: tuple[Regions, Regions]
    cells: Int64s
    """A column for each cell: its two regions and its class."""
    cell_of_row: Int64s
    a: Side
    b: Side

    @classmethod
    def of(
        cls, model: RegionModel, a: pa.Table, b: pa.Table, target: str | None, classes: Int64s
    ) -> "_Refinement":
        models = model.fit_regions(a, target), model.fit_regions(b, target)
        both = pa.concat_tables([a, b])
        parts = np.array([*(each.locate(both) for each in models), classes], np.int64) - OUTSIDE
        shape = tuple(parts.max(axis=1) + 1)
        cells, cell_of_row = np.unique(
            np.ravel_multi_index(tuple(parts), shape), return_inverse=True
        )
        in_a, in_b = (
            Side(np.bincount(each, minlength=len(cells)), len(each))
            for each in np.split(cell_of_row, [len(a)])
        )
        return cls(
            models, np.array(np.unravel_index(cells, shape)) + OUTSIDE, cell_of_row, in_a, in_b
        )

    def describe(self, cell: int) -> list[str]:
        (first, second), (ours, theirs) = self.models, self.cells[:2, cell].tolist()
        if OUTSIDE not in (ours, theirs) and hasattr(first, "describe_shared"):
            return list(first.describe_shared(ours, second, theirs)) or ["every row"]
        conditions: list[str] = []
        for model, region, name in zip(self.models, self.cells[:2, cell], "ab", strict=True):
            outside = [f"outside the model of {name}"]
            conditions += outside if region == OUTSIDE else model.describe(int(region))
        return list(dict.fromkeys(conditions)) or ["every row"]


def compare_regions(
    a: Table,
    b: Table,
    model: RegionModel,
    focus: Focus,
    features: Sequence[str] | None,
    target: str | None,
    customer: str | None,
) -> Changes:
    if not focus.resamples:
        raise TidemineError("With a `model`, the q-values come from `resamples`; give 99 or more.")
    target = target and a.resolve(target)
    names = _features(a, b, features, [name for name in (target, customer) if name])
    rows = _stacked(a, b, [*names, target] if target else names)
    customers = [coding.code(side.raw(customer), customer) if customer else None for side in (a, b)]
    pool = Pool((len(a), len(b)), customers, _ranks(rows))
    rows = rows.take(arrays.to_arrow(pool.order))
    unlabelled = Coded(np.full(len(rows), -1, np.int32), text_array([]))
    classes = coding.code(rows[target], target).alphabetical() if target else unlabelled

    def refine(rows_a: Int64s, rows_b: Int64s) -> _Refinement:
        sides = (rows.take(arrays.to_arrow(each)) for each in (rows_a, rows_b))
        of_rows = classes.codes[np.append(rows_a, rows_b)].astype(np.int64)
        return _Refinement.of(model, next(sides), next(sides), target, of_rows)

    def refit(rows_a: Int64s, rows_b: Int64s) -> tuple[float, Floats]:
        drawn = refine(rows_a, rows_b)
        return focus.deviation(drawn.a, drawn.b), _evidence(drawn)

    found = refine(*pool.sides)
    deviations, by_chance = zip(*focus.resample(pool, refit), strict=True)
    evidence = _evidence(found)
    p = p_values(found.a, found.b, _inflation(pool, found))
    q = np.maximum(q_values(p), _resampled_q(evidence, by_chance))
    order = np.lexsort((-evidence, q))
    order = order[q[order] <= focus.fdr]

    def items(cells: Int64s) -> pa.Array:
        lists = [found.describe(cell) for cell in cells]
        for conditions, code in zip(lists, found.cells[2, cells], strict=True):
            if target:
                conditions.append(
                    f"{target} = {classes.labels[code]}" if code >= 0 else f"no {target}"
                )
        offsets = arrays.offsets_of(np.array([len(each) for each in lists], np.int64))
        texts = text_array(text for each in lists for text in each)
        return pa.ListArray.from_arrays(arrays.to_arrow(offsets.astype(np.int32)), texts)

    unit = "customer" if pool.has_customers else "row"
    recorded, verdict = focus.verdict(focus.deviation(found.a, found.b), deviations, unit)
    recorded |= {"model": type(model).__name__, "features": names, "target": target}
    work = {"tested": len(q), "resamples": len(deviations)}
    provenance = Provenance("focus", len(rows), 0, options=recorded, work=work, notes=(verdict,))
    # Described at once, so that the result does not hold on to the models.
    described = columns.stored(items(order))
    in_a, in_b = (Side(side.counts[order], side.total) for side in (found.a, found.b))
    return Changes.of(described, in_a, in_b, q[order], np.arange(len(order)), provenance)


def _ranks(rows: pa.Table) -> list[Int64s]:
    """A key that puts the rows in an order that owes nothing to that of the input."""
    keys = [
        (field.name, "ascending") for field in rows.schema if not pa.types.is_nested(field.type)
    ]
    if not keys:
        return []
    rows = pa.Table.from_arrays(list(map(plain, rows.columns)), rows.column_names)
    return [np.argsort(arrays.to_numpy(pc.sort_indices(rows, keys), np.int64))]


def _evidence(found: _Refinement) -> Floats:
    signs = np.sign(found.b.supports - found.a.supports)
    return surprise(found.a, found.b, np.arange(len(signs)), 0, signs)


def _resampled_q(evidence: Floats, by_chance: Sequence[Floats]) -> Floats:
    """Of the cells with at least this evidence, the share that an average resample has too.

    A model draws its regions around its own side's noise, which a test on the counts alone would
    take for change. Refitted models do the same in each resample.
    """
    null, order = np.sort(np.concatenate(by_chance)), np.argsort(evidence)
    rising = evidence[order]
    expected = (1 + len(null) - np.searchsorted(null, rising)) / (1 + len(by_chance))
    q = np.empty(len(order))
    q[order] = np.minimum.accumulate(expected / (len(order) - np.searchsorted(rising, rising)))
    return np.minimum(q, 1)


def _inflation(pool: Pool, found: _Refinement) -> Floats | float:
    if not pool.has_customers:
        return 1.0
    cells = np.empty_like(found.cell_of_row)
    cells[np.concatenate(pool.sides)] = found.cell_of_row
    members = np.argsort(cells, kind="stable").astype(np.int32)
    return pool.inflation(arrays.offsets_of(found.a.counts + found.b.counts), members)


def _features(a: Table, b: Table, named: Sequence[str] | None, others: list[str]) -> list[str]:
    """The columns that the model may use, as a spells them."""
    if named is None:
        for side, name, other in ((a, "a", b), (b, "b", a)):
            for column in side.columns:
                if column not in side.index and find_column(column, other.columns) is None:
                    raise TidemineError(
                        f"Only side {name} has the column {column!r}. Name those to use in "
                        "`features`."
                    )
        named = [name for name in a.columns if name not in a.index]
    taken = {a.resolve(name) for name in others}
    names = [name for name in dict.fromkeys(map(a.resolve, named)) if name not in taken]
    if not names:
        raise TidemineError("The model needs at least one column besides `target` and `customer`.")
    return names


def _stacked(a: Table, b: Table, names: list[str]) -> pa.Table:
    """The rows of a and then those of b, with one type for each column."""
    sides = [pa.Table.from_arrays(side.typed(names), names) for side in (a, b)]
    try:
        return pa.concat_tables(sides, promote_options="permissive").combine_chunks()
    except pa.ArrowException as error:
        raise TidemineError(
            f"A column has one type in a and another in b ({error}). Give it the same type on "
            "both sides, or leave it out of `features`."
        ) from None
