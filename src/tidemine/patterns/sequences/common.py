"""The commonest items of each step as bits, so that counting them needs no loop over items."""

from typing import Any, NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.patterns.sequences.timing import Spacing
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

MOST_WORDS = 4
"""Words for each step. Bits then take about as much memory as lists of items would."""


class Common(NamedTuple):
    """Bit ``b`` of row ``w`` stands for item ``64 * w + b``."""

    here: Words
    """The items of each step."""
    ahead: Words
    """The items of all the steps that may follow each step."""


def common_items(steps: Sets, spacing: Spacing) -> Common:
    """For steps that are coded commonest first."""
    shape = min(MOST_WORDS, -(-len(steps.labels) // 64)), len(steps)
    here, ahead = (arrays.empty(shape[0] * shape[1], np.uint64).reshape(shape) for _ in range(2))

    def fill(word: int) -> None:
        _mark(steps.offsets, steps.codes, word, here[word])
        _look_ahead(here[word], spacing, arrays.empty(len(steps), np.uint64), ahead[word])

    parallel(fill, range(len(here)))
    return Common(here, ahead)


@kernel
def _mark(offsets: Int64s, codes: Int32s, word: int, here: Words) -> None:
    for step in range(len(here)):
        bits = np.uint64(0)
        for code in codes[offsets[step] : offsets[step + 1]]:
            bits |= np.uint64(code >> 6 == word) << np.uint64(code & 63)
        here[step] = bits


@kernel
def _look_ahead(here: Words, spacing: Spacing, up_to_pivot: Words, ahead: Words) -> None:
    """A union over a sliding range, as the part before a pivot and the part from it on."""
    pivot = end = 0
    from_pivot = np.uint64(0)
    for step in range(len(here)):
        first, last = spacing.after[step], spacing.reach[step]
        if first >= pivot:
            bits = from_pivot = np.uint64(0)
            for other in range(last, first - 1, -1):
                bits = up_to_pivot[other] = bits | here[other]
            pivot = end = last + 1
        while end <= last:
            from_pivot |= here[end]
            end += 1
        ahead[step] = up_to_pivot[first] | from_pivot if first <= last else np.uint64(0)


@inlined
def union(here: Words, first: Any, last: Any) -> np.uint64:
    bits = np.uint64(0)
    for step in range(first, last + 1):
        bits |= here[np.uint64(step)]
    return bits
