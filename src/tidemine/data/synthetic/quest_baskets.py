"""The IBM Quest generator (Agrawal and Srikant, 1994): baskets filled from weighted patterns."""

import itertools
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.data.thresholds import share, whole
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Floats, Int32s, Int64s, Words
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import parallel

if TYPE_CHECKING:
    from tidemine.data.transactions import Transactions

_CHUNK = 1 << 15
"""Baskets drawn from one random stream, so that the data does not depend on the threads."""

_MOST_CORRUPT = 0.95


class _Patterns(NamedTuple):
    offsets: Int64s
    codes: Int32s
    corruption: Floats
    running_weight: Floats
    guide: Int64s
    """Where in `running_weight` to start looking, for each equal slice of the unit interval."""


def quest(
    baskets: int,
    *,
    items: int = 1000,
    length: float = 10,
    pattern_length: float = 4,
    patterns: int = 2000,
    correlation: float = 0.25,
    corruption: float = 0.25,
    seed: int = 0,
    pattern_seed: int | None = None,
) -> "Transactions":
    """Synthetic baskets of the items 0 to ``items - 1``. The defaults give T10I4.

    A basket holds `length` items on average, taken from `patterns` hidden sets of mean size
    `pattern_length`. Each set shares about `correlation` of its items with the one before, and
    loses one more item with a chance of about `corruption` whenever it is used.

    `pattern_seed`, by default `seed`, fixes the hidden sets: keep it and vary `seed` for more
    blocks of one distribution, or change it for drift.
    """
    from tidemine.data.transactions import Transactions

    baskets, items = whole("baskets", baskets, least=0), whole("items", items)
    for option, mean in (("length", length), ("pattern_length", pattern_length)):
        if not 1 <= mean <= items:
            raise TidemineError(f"`{option}` must be from 1 to `items` ({items:,}); got {mean}.")
    seed = whole("seed", seed, least=0)
    hidden = _draw_patterns(
        np.random.default_rng(
            seed if pattern_seed is None else whole("pattern_seed", pattern_seed, 0)
        ),
        whole("patterns", patterns),
        items,
        pattern_length,
        float(share("correlation", correlation)),
        float(share("corruption", corruption)),
    )
    labels = arrays.to_arrow(np.arange(items))
    longest = int(np.diff(hidden.offsets).max())

    def chunk(number: int) -> Sets:
        random = np.random.default_rng([seed, number + 1])
        sizes = 1 + random.poisson(length - 1, min(_CHUNK, baskets - number * _CHUNK))
        offsets = arrays.empty(len(sizes) + 1, np.int64)
        codes = arrays.empty(sizes.sum() + (len(sizes) + 1) * longest, np.int32)
        _fill(hidden, sizes, random.integers(2**64, size=1, dtype=np.uint64), offsets, codes)
        return Sets.from_codes(offsets, codes[: offsets[-1]], labels)

    chunks = parallel(chunk, range(max(1, math.ceil(baskets / _CHUNK))))
    return Transactions.from_baskets(Sets.concat(chunks))


def _draw_patterns(
    random: "np.random.Generator",
    patterns: int,
    items: int,
    length: float,
    correlation: float,
    corruption: float,
) -> _Patterns:
    popularity = _running_shares(random.exponential(size=items))
    sizes = np.minimum(1 + random.poisson(length - 1, patterns), items)
    inherited = np.minimum(np.rint(sizes * random.exponential(correlation, patterns)), sizes)
    fresh = itertools.chain.from_iterable(
        np.searchsorted(popularity, random.random(1024)).tolist() for _ in itertools.count()
    )
    codes: list[int] = []
    previous: list[int] = []
    for size, kept in zip(sizes.tolist(), inherited.astype(int).tolist(), strict=True):
        random.shuffle(previous)
        chosen = dict.fromkeys(previous[:kept])
        while len(chosen) < size:
            chosen[next(fresh)] = None
        previous = list(chosen)
        codes += previous
    weights = _running_shares(random.exponential(size=patterns))
    return _Patterns(
        arrays.offsets_of(sizes),
        np.array(codes, np.int32),
        np.clip(random.normal(corruption, 0.1, patterns), 0, _MOST_CORRUPT),
        weights,
        np.searchsorted(weights, np.arange(4 * patterns) / (4 * patterns)),
    )


def _running_shares(weights: Floats) -> Floats:
    totals = np.cumsum(weights)
    return totals / totals[-1]


@inlined
def _uniform(state: Words) -> float:
    """The next number of a SplitMix64 stream, in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    word = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((word ^ word >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@inlined
def _pick(patterns: _Patterns, state: Words, out: Int32s, at: int) -> int:
    """Write a random pattern at `at`, corrupt it, and return how many items are left."""
    draw = _uniform(state)
    pattern = patterns.guide[int(draw * len(patterns.guide))]
    while patterns.running_weight[pattern] < draw:
        pattern += 1
    start = patterns.offsets[pattern]
    size = patterns.offsets[pattern + 1] - start
    for i in range(size):
        out[at + i] = patterns.codes[start + i]
    while size and _uniform(state) < patterns.corruption[pattern]:
        out[at + int(_uniform(state) * size)] = out[at + size - 1]
        size -= 1
    return size


@kernel
def _fill(patterns: _Patterns, sizes: Int64s, state: Words, offsets: Int64s, out: Int32s) -> None:
    """Add patterns to each basket until it is full. Half the overflows open the next basket."""
    offsets[0] = end = carried = 0
    for basket in range(len(sizes)):
        start, full = end, end + sizes[basket]
        end, carried = end + carried, 0
        while end < full and not carried:
            size = _pick(patterns, state, out, end)
            if end + size > full and end > start and _uniform(state) < 0.5:
                carried = size
            else:
                end += size
        offsets[basket + 1] = end
