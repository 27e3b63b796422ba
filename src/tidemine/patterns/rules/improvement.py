"""How much more confident a rule is than the best of its more general rules.

After Bayardo, Agrawal and Gunopulos: every proper subset of the antecedent is tried, the empty one
included, since a rule can beat its immediate generalisations and lose to a shorter one.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from tidemine.data.set_index import KeyTable, row_of
from tidemine.patterns.rules.table import RuleTable
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int32s, Int64s, Mask, u64
from tidemine.runtime.intrinsics import lowest_bit
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel

_CHUNK = 4096
_ROUNDING = 1e-12
_SHORT = 8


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


def general_confidence(table: RuleTable) -> Floats:
    """The best confidence among the more general rules that can be had cheaply.

    For a redundant rule it is only known to be no lower than the rule's own.
    """
    family = table.family
    if family.source is not None:
        family = family.completed(table.whole[family.sets.lengths.take(table.whole) <= _SHORT])
    both, left = _best_known(replace(table, family=family), 0.0, _SHORT)
    return both / left


def _best_general(table: RuleTable, enough: float) -> tuple[Int64s, Int64s]:
    return _best_known(replace(table, family=table.family.completed(table.whole)), enough, 62)


def _best_known(table: RuleTable, enough: float, longest: int) -> tuple[Int64s, Int64s]:
    """The two counts of the most confident general rule, or of one that leaves under `enough`.

    An antecedent of more than `longest` items is compared only with its immediate subsets.
    """
    family = table.family
    sets, index = family.sets, family.index.table
    both, left = (arrays.empty(len(table), np.int64) for _ in range(2))

    def run(start: int) -> None:
        rows = slice(start, start + _CHUNK)
        rules = table.whole[rows], table.left[rows], table.right[rows]
        known = sets.offsets, sets.codes, family.counts, family.total, index
        _search(*known, *rules, enough, longest, both[rows], left[rows])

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
    longest: int,
    best_both: Int64s,
    best_left: Int64s,
) -> None:
    for rule in range(len(wholes)):
        items = codes[offsets[lefts[rule]] : offsets[lefts[rule] + 1]]
        ours, right = u64(index.keys[lefts[rule]]), u64(index.keys[rights[rule]])
        k, a = counts[wholes[rule]], counts[lefts[rule]]
        both, left, key = counts[rights[rule]], total, u64(0)
        # First drop each item alone, which settles most rules; then walk a Gray code.
        for step in range(-len(items), 1 << len(items) if len(items) <= longest else 0):
            if both == left or k * left - both * a <= enough * a * left:
                break
            if step < 0:
                key = ours - u64(index.words[items[step]])
            elif step == 0:
                key = u64(0)
            else:
                bit = lowest_bit(step)
                word = u64(index.words[items[bit]])
                key = key + word if (step ^ step >> 1) >> bit & 1 else key - word
            with_right, alone = row_of(index, key + right), row_of(index, key)
            known = key != ours and with_right >= 0 and alone >= 0
            if known and counts[with_right] * left > both * counts[alone]:
                both, left = counts[with_right], counts[alone]
        best_both[rule], best_left[rule] = both, left
