"""Rows as the solvers see them, and how a pass over them is shared among the cores."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from tidemine.runtime.arrays import Array, Floats, Int32s, Words
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel, thread_count

TILE = 1 << 17
"""The numbers in a piece of a matrix that stays in a core's cache."""


class Batch(NamedTuple):
    """Some rows, with the code of each one's class and its weight, which is above zero."""

    x: Floats
    codes: Int32s
    weights: Floats

    def take(self, rows: Array | slice) -> "Batch":
        return Batch._make(np.ascontiguousarray(part[rows]) for part in self)

    def signs(self, positive: int) -> Floats:
        """+1 for the rows of one class, and -1 for the rest."""
        return np.where(self.codes == positive, 1.0, -1.0)


Scan: TypeAlias = Callable[[], Iterable[Batch]]
"""Each call is one pass over the same rows."""


def gathered(batches: Iterable[Batch]) -> Batch:
    """All the rows as one batch."""
    held = list(batches)
    return held[0] if len(held) == 1 else Batch(*map(np.concatenate, zip(*held, strict=True)))


def sampled(scan: Scan, rows: int, size: int, random: np.random.Generator) -> Batch:
    """`size` random rows of the `rows` that there are, weighted to stand for them all."""
    if size >= rows:
        return gathered(scan())
    wanted, first, taken = np.sort(random.choice(rows, size, replace=False)), 0, []
    for batch in scan():
        start, stop = np.searchsorted(wanted, [first, first + len(batch.x)])
        taken.append(batch.take(wanted[start:stop] - first))
        first += len(batch.x)
    sample = gathered(taken)
    return sample._replace(weights=sample.weights * (rows / size))


def spread(scan: Scan) -> tuple[Floats, Floats]:
    """The weighted mean and variance of each feature."""
    total, mean, scatter = 0.0, np.zeros(1), np.zeros(1)
    for x, _, weights in scan():
        weight, apart = weights.sum(), x - x[0]
        own = weights @ apart / weight
        apart -= own
        gap, share = own + x[0] - mean, weight / (total + weight)
        scatter = scatter + weights @ np.square(apart, out=apart) + gap**2 * total * share
        total, mean = total + weight, mean + gap * share
    return mean, scatter / total


def merged(batch: Batch) -> tuple[Batch, Array]:
    """Equal rows of a class as one with their total weight, and where each first occurs.

    They come in the order of their hashes, so the order of the input cannot affect a solver.
    """
    hashes, bits = np.empty(len(batch.x), np.uint64), batch.x.view(np.uint64)
    _hash_rows(bits, batch.codes, hashes)
    order, is_new = np.argsort(hashes), np.ones(len(hashes), np.bool_)
    _mark_repeats(bits, batch.codes, order, is_new)
    starts = np.flatnonzero(is_new)
    firsts = np.minimum.reduceat(order, starts)
    return batch.take(firsts)._replace(
        weights=np.add.reduceat(batch.weights[order], starts)
    ), firsts


@kernel
def _hash_rows(bits: Words, codes: Int32s, out: Words) -> None:
    for row in range(len(bits)):
        mixed = np.uint64(codes[row] + 1)
        for word in bits[row]:
            mixed = (mixed ^ word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        out[row] = mixed


@kernel
def _mark_repeats(bits: Words, codes: Int32s, order: Array, is_new: Array) -> None:
    for at in range(1, len(order)):
        row, previous = order[at], order[at - 1]
        differs, column = codes[row] != codes[previous], 0
        while not differs and column < bits.shape[1]:
            differs = bits[row, column] != bits[previous, column]
            column += 1
        is_new[at] = differs


def shares(rows: int, width: int, least: int = 64) -> list[list[slice]]:
    """The rows of a matrix cut into tiles of at least `least` rows, and a run of them per core."""
    height = max(least, TILE // max(width, 1))
    tiles = [slice(first, first + height) for first in range(0, rows, height)]
    parts = min(thread_count(), len(tiles))
    cuts = [len(tiles) * part // parts for part in range(parts)]
    return [tiles[start:stop] for start, stop in itertools.pairwise([*cuts, len(tiles)])]


def mapped(batch: Batch, expand: Callable[[Floats], Floats], width: int) -> Batch:
    """The same rows, with the `width` features that `expand` makes of them."""
    out = np.empty((len(batch.x), width))

    def fill(tiles: list[slice]) -> None:
        for rows in tiles:
            out[rows] = expand(batch.x[rows])

    parallel(fill, shares(*out.shape))
    return batch._replace(x=out)


class _SerialBlas(contextlib.ContextDecorator):
    """Holds BLAS to one thread while any solver runs, since our own threads each call it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._limit: Any = None

    @functools.cached_property
    def _libraries(self) -> Any:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._libraries.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()
