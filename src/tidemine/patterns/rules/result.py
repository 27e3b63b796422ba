"""Association rules as an answer."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from tidemine.data.set_index import distinct
from tidemine.data.sets import Sets
from tidemine.data.thresholds import whole
from tidemine.patterns.items import mask_of
from tidemine.patterns.rules.measures import FROM_CONTEXT, FROM_COUNTS, STANDARD, measure_names
from tidemine.patterns.rules.query import SIDE_OPTIONS
from tidemine.patterns.rules.table import Family, RuleTable
from tidemine.results import columns
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s
from tidemine.runtime.messages import counted

if TYPE_CHECKING:
    from tidemine.patterns.recommending import Recommendations


class Rules(Result):
    """Columns: ``antecedent``, ``consequent``, ``count``, ``support``, ``confidence``, ``lift``
    and each side's own count. Rules come in the order of their itemsets."""

    kind = "rules"
    noun = "rule"
    detail = ("antecedent_count", "consequent_count")

    def __init__(self, table: RuleTable, provenance: Provenance) -> None:
        self._table = table
        sides = {
            "antecedent": columns.item_lists(table.family.sets, table.left),
            "consequent": columns.item_lists(table.family.sets, table.right),
        }
        super().__init__(
            sides | {name: self._lazy(name) for name in STANDARD}, len(table), provenance
        )

    @classmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance) -> Self:
        size = len(table)
        sides = columns.coded_lists(columns.chunked([table["antecedent"], table["consequent"]]))
        pairs = sides.take(np.arange(2 * size).reshape(2, size).T.ravel())
        unions = Sets.from_codes(pairs.offsets[::2], pairs.codes, pairs.labels)
        sets, ids = distinct(Sets.concat([sides, unions]))
        left, right, both = np.split(ids, 3)
        counts = np.empty(len(sets), np.int64)
        for rows, name in (
            (left, "antecedent_count"),
            (right, "consequent_count"),
            (both, "count"),
        ):
            counts[rows] = arrays.to_numpy(table[name], np.int64)
        family = Family(sets, counts, provenance.baskets)
        tested = provenance.work.get("rules_tested", 0)
        result = cls(RuleTable(family, both, left, right, tested), provenance)
        others = (name for name in table.column_names if name not in ("antecedent", "consequent"))
        result._columns |= {name: columns.stored(table[name]) for name in others}
        return result._view(np.arange(size))

    def _first_order(self) -> Int64s:
        return self._table.order()

    def _lazy(self, name: str) -> columns.Column:
        table = self._table
        return columns.numbers(lambda rows: FROM_COUNTS[name](*table.counts(rows)))

    def coded(self) -> RuleTable:
        """The rows as coded rules, in order."""
        return self._table.take(self._rows)

    def with_measures(self, measures: Iterable[str] | str) -> Self:
        """The same rules with a column for each of these measures."""
        result = copy.copy(self)
        result._columns = dict(self._columns)
        for name in measure_names(measures):
            if name in self._columns:
                continue
            if name in FROM_COUNTS:
                result._columns[name] = self._lazy(name)
            elif len(self) == len(self._table):
                result._columns[name] = columns.numbers(FROM_CONTEXT[name](self._table))
            else:
                result._columns[name] = self._spread(FROM_CONTEXT[name](self.coded()))
        return result

    def highlights(self, n: int = 20) -> Self:
        """Up to `n` rules worth reading first, one for each group of near-duplicates.

        Redundant rules are passed over, and neither big baskets, small counts nor one customer can
        win. The column ``stands_for`` is the number of rules in each one's group.
        """
        from tidemine.patterns.rules.highlights import pick

        options = self.provenance.options
        asked = tuple(
            name for option in ("include", *SIDE_OPTIONS) for name in options.get(option, ())
        )
        picked = pick(self.coded(), whole("n", n), mask_of(asked, self._table.family.sets.labels))
        result = self.take(picked.rows)
        added = picked.columns | {"stands_for": picked.stands_for}
        result._columns = self._columns | {name: result._spread(added[name]) for name in added}
        if len(self):
            note = (
                f"These highlights stand for {picked.stands_for.sum():,} of "
                f"{counted(len(self), 'rule')}, ranked by {picked.basis}."
                if len(result)
                else f"None of the {counted(len(self), 'rule')} beats a more general one."
            )
            result.provenance = replace(self.provenance, notes=(*self.provenance.notes, note))
        return result

    def recommend(self, cart: Any, n: int = 5, **options: Any) -> "Recommendations":
        """Up to `n` items to suggest for a cart, or each of a batch, with the rule behind each."""
        from tidemine.patterns.recommending import recommend

        return recommend(self, cart, n, **options)

    def _spread(self, values: Array) -> columns.Column:
        """A column from a value for each row of this view."""
        stored = np.zeros(len(self._table), values.dtype)
        stored[self._rows] = values
        return columns.numbers(stored)
