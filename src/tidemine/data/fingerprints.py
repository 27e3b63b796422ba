"""A 64-bit fingerprint of a basket's key. Warehouses store them, so none may ever change.

That of a whole number, or of text that spells one, is the number: so ids that rise with time are
told apart by their ranges alone. Equal fingerprints prove nothing; only the keys can.
"""

import functools
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int64s, Words, i64
from tidemine.runtime.kernels import kernel

MIX = np.uint64(0x9E3779B97F4A7C15)


def combined(columns: Iterable[Int64s]) -> Int64s:
    """Those of a key, from those of its columns."""
    return functools.reduce(lambda prints, more: mixed(prints).view(np.int64) + more, columns)


def mixed(prints: Int64s) -> Words:
    """Fingerprints spread evenly over the unsigned numbers."""
    words = prints.view(np.uint64) * MIX
    words ^= words >> np.uint64(29)
    words *= MIX
    return words


def of_text(text: pa.Array, any_number: bool) -> Int64s:
    """Of large text or bytes. A number is one from 0 to below 10^18, or else `any_number`."""
    _, ends, letters = text.buffers()
    offsets = arrays.for_kernel(
        np.frombuffer(ends, np.int64, len(text) + 1, 8 * text.offset), np.int64
    )
    data = arrays.for_kernel(np.frombuffer(letters or b"", np.uint8), np.uint8)
    prints = np.empty(len(text), np.int64)
    _hash(offsets, data, any_number, prints)
    return prints


@kernel
def _hash(offsets: Int64s, text: Array, any_number: bool, prints: Int64s) -> None:
    for row in range(len(prints)):
        cell = text[offsets[row] : offsets[row + 1]]
        negative = any_number and len(cell) > 0 and cell[0] == 45
        state, number, is_number = np.uint64(1), 0, len(cell) <= 20 or not any_number
        for letter in cell[int(negative) :]:
            state = (state ^ np.uint64(letter)) * MIX
            state ^= state >> np.uint64(32)
            is_number &= bool(48 <= letter <= 57 and (any_number or number < 10**17))
            number = number * 10 + (i64(letter) - 48)
        prints[row] = (-number if negative else number) if is_number else np.int64(state)
