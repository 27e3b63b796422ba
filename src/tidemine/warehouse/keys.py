"""Finding out whether any basket is stored already, by the stored fingerprints of the keys."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tidemine.data.aggregates import Groups
from tidemine.data.columns import Column, filled, joined
from tidemine.data.fingerprints import MIX, combined, of_text
from tidemine.data.labels import as_text, text_array
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s, Mask, to_arrow
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import parallel
from tidemine.warehouse import values
from tidemine.warehouse.parts import Part


def fingerprints(keys: pa.Table) -> Int64s:
    return combined(map(_of_column, keys.columns))


def _of_column(column: Column) -> Int64s:
    if values.is_ticked(column.type):
        return filled(values.to_ticks(column), 0, np.int64)
    text = as_text(joined(column)).fill_null(text_array(["0"])[0]).cast(pa.large_string())
    return of_text(text, any_number=False)


def first_stored(keys: pa.Table, parts: Sequence[Part]) -> tuple[int, Part, int] | None:
    """The first of these keys that is stored, its part, and about how many others are."""
    prints = fingerprints(keys)
    order = np.argsort(prints, kind="stable")
    ranked = prints[order]
    ends = np.array([part.record["keys"] for part in parts], np.int64).reshape(-1, 2)
    within = np.searchsorted(ranked, ends[:, 0]) < np.searchsorted(ranked, ends[:, 1], "right")
    if not (near := [parts[at] for at in np.flatnonzero(within).tolist()]):
        return None
    bits = (64 * len(prints)).bit_length()
    sieve = np.zeros(1 << bits >> 3, np.uint8)
    _mark(prints, 64 - bits, sieve)

    def clashes(part: Part) -> Int64s:
        stored, low = part.files["baskets"].arrays()["keys"], part.record["keys"][0]
        stored = stored.astype(np.uint64, copy=False).view(np.int64)
        suspects = arrays.empty(len(stored), np.int64)
        suspects = suspects[: _sift(stored, low, 64 - bits, sieve, suspects)]
        found = ranked.take(np.searchsorted(ranked, suspects), mode="clip") == suspects
        rows = np.flatnonzero(np.isin(prints, suspects[found])) if found.any() else suspects[:0]
        return rows[_among(keys.take(to_arrow(rows)), part)] if len(rows) else rows

    found = [pair for pair in zip(parallel(clashes, near), near, strict=True) if len(pair[0])]
    if not found:
        return None
    rows, part = min(found, key=lambda pair: pair[0][0])
    return int(rows[0]), part, sum(len(rows) for rows, _ in found)


def _among(keys: pa.Table, part: Part) -> Mask:
    """Which keys a part really holds: fingerprints can be equal by chance."""
    both = pa.concat_tables([keys, part.read(keys.schema)])
    codes = Groups.of(both.columns, len(both)).codes
    return np.isin(codes[: len(keys)], codes[len(keys) :])


@kernel
def _mark(prints: Int64s, shift: int, sieve: Array) -> None:
    for value in prints:
        bit = np.uint64(value) * MIX >> np.uint64(shift)
        sieve[bit >> np.uint64(3)] |= np.uint8(1 << (np.int64(bit) & 7))


@kernel
def _sift(stored: Int64s, low: int, shift: int, sieve: Array, out: Int64s) -> int:
    size = 0
    for above in stored:
        value = np.uint64(above) + np.uint64(low)
        bit = value * MIX >> np.uint64(shift)
        out[size] = np.int64(value)
        size += sieve[bit >> np.uint64(3)] >> (np.int64(bit) & 7) & 1
    return size
