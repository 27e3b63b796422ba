"""A hash table over sets, for finding a set's row without a search.

A set's key is the sum of a random word for each item, so the key of a subset is one subtraction
away. The words are drawn again until distinct sets have distinct keys. A key alone therefore
finds any set that is known to be present, exactly.
"""

import itertools
from typing import NamedTuple

import numpy as np

from tidemine.data.sets import Sets
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Int32s, Int64s, i64, u32, u64
from tidemine.runtime.intrinsics import prefetch
from tidemine.runtime.kernels import inlined, kernel
from tidemine.runtime.threads import over_spans

_AHEAD = 16


class KeyTable(NamedTuple):
    """What kernels need of an index."""

    words: Int64s
    keys: Int64s
    slots: Int32s


class SetIndex:
    """Finds rows of `sets`. Of equal sets it finds the first, which `first` names for each row."""

    def __init__(self, sets: Sets) -> None:
        self.sets = sets
        self.first: Int32s = arrays.empty(len(sets), np.int32)
        slots = arrays.empty(1 << (2 * len(sets) + 1).bit_length(), np.int32)
        for seed in itertools.count():
            words = _random_words(seed, len(sets.labels))
            self.table = KeyTable(words, _keys_of(sets, words), slots)
            slots.fill(-1)
            if _insert(sets.offsets, sets.codes, self.table, self.first):
                break

    def find(self, wanted: Sets) -> Int32s:
        """The row of each set, or -1."""
        coded = wanted.coded_as(self.sets.labels)
        rows = arrays.empty(len(coded), np.int32)
        ours, theirs = (self.sets.offsets, self.sets.codes), (coded.offsets, coded.codes)
        keys = _keys_of(coded, self.table.words)
        over_spans(_find, len(coded), *ours, self.table, *theirs, keys, rows)
        if len(coded.codes) != len(wanted.codes):
            rows[coded.lengths != wanted.lengths] = -1
        return rows


def distinct(sets: Sets) -> tuple[Sets, Int32s]:
    """Each set once, in order of first appearance, and the row there of every original."""
    first = SetIndex(sets).first
    is_first = first == np.arange(len(sets))
    return sets.take(is_first), (np.cumsum(is_first, dtype=np.int32) - 1).take(first)


def _random_words(seed: int, size: int) -> Int64s:
    """SplitMix64, which spares the command line the import of ``numpy.random``."""
    words = (np.arange(1, size + 1, dtype=np.uint64) + (seed << 32)) * 0x9E3779B97F4A7C15
    words = (words ^ words >> 30) * 0xBF58476D1CE4E5B9
    words = (words ^ words >> 27) * 0x94D049BB133111EB
    return (words ^ words >> 31).view(np.int64)


def _keys_of(sets: Sets, words: Int64s) -> Int64s:
    keys = arrays.empty(len(sets), np.int64)
    over_spans(_sum_words, sets.offsets, sets.offsets, sets.codes, words, keys)
    return keys


@kernel
def _sum_words(
    first: int, last: int, offsets: Int64s, codes: Int32s, words: Int64s, keys: Int64s
) -> None:
    for row in range(first, last):
        key = u64(0)
        for code in codes[offsets[row] : offsets[row + 1]]:
            key += u64(words[u32(code)])
        keys[row] = key


@inlined
def _slot_of(table: KeyTable, key: int) -> int:
    """The slot that holds `key`, or the free one where it belongs."""
    wrap = u64(len(table.slots) - 1)
    slot = u64(key) & wrap
    while table.slots[slot] >= 0 and table.keys[u32(table.slots[slot])] != i64(key):
        slot = (slot + u64(1)) & wrap
    return slot


@inlined
def row_of(table: KeyTable, key: int) -> int:
    """The row of the set with this key, or -1."""
    return table.slots[_slot_of(table, key)]


@inlined
def _same(a: Int32s, b: Int32s) -> bool:
    if len(a) != len(b):
        return False
    differences = 0
    for i in range(len(a)):
        differences |= a[i] ^ b[i]
    return differences == 0


@kernel
def _insert(offsets: Int64s, codes: Int32s, table: KeyTable, first: Int32s) -> bool:
    """False if two different sets share a key."""
    keys, slots = table.keys, table.slots
    for row in range(len(keys)):
        prefetch(slots, keys[min(row + _AHEAD, len(keys) - 1)] & len(slots) - 1)
        slot = _slot_of(table, keys[row])
        held = slots[slot]
        if held < 0:
            slots[slot] = held = row
        elif not _same(
            codes[offsets[held] : offsets[held + 1]], codes[offsets[row] : offsets[row + 1]]
        ):
            return False
        first[row] = held
    return True


@kernel
def _find(
    first: int,
    last: int,
    offsets: Int64s,
    codes: Int32s,
    table: KeyTable,
    their_offsets: Int64s,
    their_codes: Int32s,
    keys: Int64s,
    rows: Int32s,
) -> None:
    for i in range(first, last):
        prefetch(table.slots, keys[min(i + _AHEAD, last - 1)] & len(table.slots) - 1)
        row = row_of(table, keys[i])
        wanted = their_codes[their_offsets[i] : their_offsets[i + 1]]
        rows[i] = row if row >= 0 and _same(codes[offsets[row] : offsets[row + 1]], wanted) else -1
