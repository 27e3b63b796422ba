"""Which rules have sides that share no category."""

import numpy as np

from tidemine.data.sets import Sets
from tidemine.patterns.extending import united
from tidemine.patterns.rules.table import RuleTable
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Mask
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import over_spans


def share_nothing(table: RuleTable, categories: Sets) -> Mask:
    """`categories` holds those of each item of the table's family."""
    sets, used = table.family.sets, np.zeros(len(table.family.sets), bool)
    used[table.left] = used[table.right] = True
    sides, rows = united(sets.take(used), categories), np.cumsum(used, dtype=np.int32) - 1
    apart = arrays.empty(len(table), np.bool_)
    left, right = rows.take(table.left), rows.take(table.right)
    over_spans(_disjoint, len(table), sides.offsets, sides.codes, left, right, apart)
    return apart


@kernel
def _disjoint(
    first: int, last: int, offsets: Int64s, codes: Int32s, left: Int32s, right: Int32s, out: Mask
) -> None:
    for rule in range(first, last):
        a, a_end = offsets[left[rule]], offsets[left[rule] + 1]
        b, b_end = offsets[right[rule]], offsets[right[rule] + 1]
        while a < a_end and b < b_end and codes[a] != codes[b]:
            if codes[a] < codes[b]:
                a += 1
            else:
                b += 1
        out[rule] = a == a_end or b == b_end
