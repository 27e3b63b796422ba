"""How much more confident a rule is than the best of its more general rules.

After Bayardo, Agrawal and Gunopulos: every proper subset of the antecedent is tried, the empty one
included, since a rule can beat its immediate generalisations and lose to a shorter one.
"""

from fractions import Fraction

import numpy as np

from tidemine.data.set_index import KeyTable, row_of
from tidemine.patterns.rules.table import RuleTable
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int32s, Int64s, Mask
from tidemine.runtime.intrinsics import lowest_bit
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel

_CHUNK = 4096
_ROUNDING = 1e-12


def improvement(table: RuleTable) -> Floats:
    _, a, _, k = table.counts()
    both, left = _best_general(table, -2.0)
    return (k * left - both * a) / (a * left)


def improves(table: RuleTable, least: Fraction) -> Mask:
    """Which rules improve at all, and by at least `least`, exactly."""
    _, a, _, k = table.counts()
    both, left = _best_general(table, float(least) - _ROUNDING if least else 0.0)
    gain, scale = k * left - both * a, a * left
    margin = gain / scale - float(least)
    keep = (gain > 0) & (margin >= 0)
    for row in np.flatnonzero((gain > 0) & (abs(margin) < _ROUNDING)):
        keep[row] = Fraction(int(gain[row]), int(scale[row])) >= least
    return keep


def _best_general(table: RuleTable, enough: float) -> tuple[Int64s, Int64s]:
    """The two counts of the most confident general rule, or of one that leaves under `enough`."""
    family = table.family.completed(table.whole)
    sets, index = family.sets, family.index.table
    both, left = (arrays.empty(len(table), np.int64) for _ in range(2))

    def run(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        rules = table.whole[rows], table.left[rows], table.right[rows]
        known = sets.offsets, sets.codes, family.counts, family.total, index
        _search(*known, *rules, enough, both[rows], left[rows])

    parallel(run, range(0, len(table), _CHUNK))
    return both, left


@kernel
def _search(
    offsets: Int64s,
    codes: Int32s,
    counts: Int64s,
    total: int,
    index: KeyTable,
    wholes: Int32s,
    lefts: Int32s,
    rights: Int32s,
    enough: float,
    best_both: Int64s,
    best_left: Int64s,
) -> None:
    for rule in range(len(wholes)):
        items = codes[offsets[lefts[rule]] : offsets[lefts[rule] + 1]]
        ours, right = np.uint64(index.keys[lefts[rule]]), np.uint64(index.keys[rights[rule]])
        k, a = counts[wholes[rule]], counts[lefts[rule]]
        both, left, key = counts[rights[rule]], total, np.uint64(0)
        # First drop each item alone, which settles most rules; then walk a Gray code.
        for step in range(-len(items), 1 << len(items)):
            if both == left or k * left - both * a <= enough * a * left:
                break
            if step < 0:
                key = ours - np.uint64(index.words[items[step]])
            elif step == 0:
                key = np.uint64(0)
            else:
                bit = lowest_bit(step)
                word = np.uint64(index.words[items[bit]])
                key = key + word if (step ^ step >> 1) >> bit & 1 else key - word
            if key != ours and key != np.uint64(0):
                with_right, alone = counts[row_of(index, key + right)], counts[row_of(index, key)]
                if with_right * left > both * alone:
                    both, left = with_right, alone
        best_both[rule], best_left[rule] = both, left
