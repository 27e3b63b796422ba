"""The patterns that changed, as an answer."""

from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa

from tidemine.data.columns import pick, truth
from tidemine.data.labels import text_array
from tidemine.data.order import pattern_order
from tidemine.data.sets import Sets
from tidemine.evolving.changes.explaining import NOTHING, explain
from tidemine.evolving.changes.significance import Side, chance_of_listing, p_values, q_values
from tidemine.results import columns
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.arrays import Floats, Int64s, Mask

FDR = 0.05
"""The default of `fdr`."""


class Changes(Result):
    """The patterns, or regions, whose share differs between data sets a and b.

    Columns: ``items``, ``count_a``, ``count_b``, ``support_a``, ``support_b``, ``ratio`` (b over
    a), ``q_value`` and ``explained_by``. Changes that nothing explains come first, and within
    either group the strongest evidence.
    """

    kind = "changes"
    noun = "change"

    @classmethod
    def of(
        cls,
        items: columns.Column,
        a: Side,
        b: Side,
        q: Floats,
        rows: Int64s,
        provenance: Provenance,
        explained_by: columns.Column | None = None,
    ) -> Self:
        """Some `rows` of the patterns that were tested, in that order."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = b.supports / a.supports
        numbers = {
            "count_a": a.counts,
            "count_b": b.counts,
            "support_a": a.supports,
            "support_b": b.supports,
            "ratio": ratios,
            "q_value": q,
        }
        made = {"items": items} | {name: columns.numbers(each) for name, each in numbers.items()}
        if explained_by is not None:
            made["explained_by"] = explained_by
        totals = {"baskets_a": int(a.total), "baskets_b": int(b.total)}
        provenance = replace(provenance, options={**provenance.options, **totals})
        return cls(made, len(q), provenance)._view(rows)

    @classmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance) -> Self:
        made = {name: columns.stored(table[name]) for name in table.column_names}
        if "explained_by" in made:  # in a text file, a column of blanks has lost its type
            made["explained_by"] = columns.stored(table["explained_by"].cast(pa.string()))
        return cls(made, len(table), provenance)

    @property
    def unit(self) -> str:  # type: ignore[override]
        options = self.provenance.options
        return options.get("unit", "row" if "model" in options else "basket")

    @property
    def deviation(self) -> float | None:
        """How far the two models differ; None if it was not measured, or read from text."""
        return self.provenance.options.get("deviation")

    @property
    def p_value(self) -> float | None:
        """The chance of so large a deviation had nothing changed; None without resamples."""
        return self.provenance.options.get("p_value")

    def unexplained(self) -> Self:
        """The changes that neither a smaller changed pattern nor basket size accounts for."""
        if "explained_by" not in self.columns:
            return self
        return self.take(np.flatnonzero(truth(self.column("explained_by").is_null())))


def changes_between(
    sets: Sets,
    a: Side,
    b: Side,
    provenance: Provenance,
    *,
    fdr: float = FDR,
    inflation: Floats | None = None,
    among: Mask | None = None,
) -> Changes:
    """The sets whose support differs, at a false discovery rate of `fdr`, from counts alone.

    `sets` are all those that were looked at, such as the frequent sets of either side. To report
    only some, such as those that crossed a threshold, mark them in `among`: leaving the others out
    would understate the number of tests. `inflation` allows for customers, as in `p_values`.
    """
    sets = sets.alphabetical()
    inflation = np.ones(len(sets)) if inflation is None else inflation
    # However unlikely its listing, a set is only one of so many of its length. These floors add up
    # to less than two more tests.
    floors = np.maximum(float(max(len(sets.labels), 1)) ** -sets.lengths, 1e-300)
    listed = np.maximum(chance_of_listing(a, b, inflation), floors)
    q = q_values(p_values(a, b, inflation) / listed)

    changed = pattern_order(sets.offsets, sets.codes, a.counts + b.counts)
    changed = changed[q[changed] <= fdr]
    level = fdr if fdr < 1 else FDR
    real = changed[q[changed] <= level]
    causes, strength = np.full(len(sets), NOTHING), np.zeros(len(sets))
    causes[real], strength[real] = explain(sets, a, b, inflation, real, level)
    group = np.full(len(sets), 2)
    group[real] = causes[real] != NOTHING
    first = np.where(group == 0, -strength, q)
    rows = changed[np.lexsort((first[changed], group[changed]))]
    rows = rows if among is None else rows[among[rows]]
    items = columns.item_lists(sets)
    return Changes.of(
        items, a, b, q, rows, provenance, _named(causes, b.supports > a.supports, sets)
    )


def _named(causes: Int64s, rose: Mask, sets: Sets) -> columns.Column:
    """Causes in words. A cause moved the same way as what it explains."""

    def words(cause: int, up: int) -> str:
        if cause < 0:
            return f"{'larger' if up else 'smaller'} baskets"
        names = pick(sets.labels, sets.codes[slice(*sets.offsets[cause : cause + 2])]).to_pylist()
        return f"{'rise' if up else 'fall'} of {' + '.join(map(str, names))}"

    def column(rows: Int64s) -> pa.Array:
        distinct, positions = np.unique(2 * causes[rows] + rose[rows], return_inverse=True)
        names = text_array(words(*divmod(key, 2)) for key in distinct.tolist())
        return pick(names, np.where(causes[rows] == NOTHING, -1, positions))

    return column
