"""The baskets turned on their side, so that the search can start from any item."""

from typing import NamedTuple

import numpy as np

from tidemine.data.set_kernels import tally, words_for
from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, Words, u32, u64
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel, spans

COMMON = 12
"""An item in one basket of this many is cheaper to intersect whole than to project on."""


class Layout(NamedTuple):
    """Codes below `common` have a bitmap over all baskets; the others below `frequent` have a list
    of the baskets that hold them."""

    offsets: Int64s
    codes: Int32s
    counts: Int64s
    common: int
    frequent: int
    words: int
    bitmaps: Words
    starts: Int64s
    holders: Int32s


def lay_out(baskets: Sets, min_count: int, *, uniform: bool) -> Layout:
    """With `uniform`, either every frequent item has a bitmap or none has."""
    counts, total = baskets.item_counts, len(baskets)
    frequent = int(np.flatnonzero(counts >= min_count)[-1]) + 1
    if uniform:
        common = frequent if counts[:frequent].mean() * COMMON >= total else 0
    else:
        common = int(np.argmin(np.append(counts[:frequent] * COMMON >= total, False)))
    words = words_for(total)
    starts = arrays.offsets_of(counts[:frequent] * (np.arange(frequent) >= common))
    bitmaps, holders = arrays.empty(common * words, np.uint64), arrays.empty(starts[-1], np.int32)
    bitmaps.reshape(common, words)[:, total // 64 :] = 0
    layout = Layout(
        baskets.offsets, baskets.codes, counts, common, frequent, words, bitmaps, starts, holders
    )

    cuts = [first // 64 * 64 for first, _ in spans(baskets.offsets)] + [total]
    parts = range(len(cuts) - 1)
    cursors = np.zeros((len(parts), len(counts)), np.int64)
    if common < frequent:  # each thread writes its stretch of every list, after those before it
        ends = baskets.offsets[cuts].tolist()
        parallel(lambda i: tally(ends[i], ends[i + 1], baskets.codes, cursors[i + 1]), parts[:-1])
        cursors[0, :frequent] = starts[:-1]
        np.cumsum(cursors, axis=0, out=cursors)
    parallel(
        lambda i: _transpose(cuts[i], cuts[i + 1], layout, cursors[i], np.zeros(common, np.uint64)),
        parts,
    )
    return layout


@kernel
def _transpose(first: int, last: int, layout: Layout, cursors: Int64s, column: Words) -> None:
    offsets, common, frequent = layout.offsets, layout.common, layout.frequent
    for block in range(first, last, 64):
        for basket in range(block, min(block + 64, last)):
            bit = u64(1) << u64(basket - block)
            for signed in layout.codes[offsets[basket] : offsets[basket + 1]]:
                code = u32(signed)
                if code < common:
                    column[code] |= bit
                elif code < frequent:
                    layout.holders[u64(cursors[code])] = basket
                    cursors[code] += 1
                else:
                    break
        for item in range(common):
            layout.bitmaps[item * layout.words + block // 64] = column[item]
            column[item] = 0
