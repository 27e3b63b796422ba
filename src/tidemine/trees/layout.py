"""Rows in memory, laid out for growing.

A feature with many values gets SPRINT's attribute list, sorted once. One with few values, or with
categories, is counted at each node as in RainForest. A row lists only those of its counted values
that are not their feature's commonest, so that forty indicator columns cost no more than one.
"""

from typing import NamedTuple

import numpy as np

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Int32s, Int64s, i64, u64
from tidemine.runtime.kernels import kernel
from tidemine.runtime.threads import GRAIN, over_spans, parallel, thread_count
from tidemine.trees.rows import CATEGORY, MISSING, Rows, key_at

ROW_BITS, RANK_SHIFT = 26, 36
ROW_MASK, CLASS_MASK = (1 << ROW_BITS) - 1, (1 << (RANK_SHIFT - ROW_BITS)) - 1
"""An entry of a list holds, from the top: the rank of a value, the class and the row."""

MAX_ROWS = 1 << ROW_BITS
FEW_VALUES = 256

_HASH_BITS = 11
_GOLDEN = 0x9E3779B97F4A7C15 - 2**64
_BLOCK = 256


class Layout(NamedTuple):
    entries: Int64s
    """A list for each of `listed`, and last a list of the rows in their own order."""
    listed: Int64s
    counted: Int64s
    starts: Int64s
    """Where the slots of each counted feature start: one for each value, in order."""
    keys: Int64s
    """The value of each slot."""
    commonest: Int64s
    """For each counted feature, the slot that rows leave out."""
    slots: Int32s
    """Each row's other slots, padded with slots past the last. The last column is spare."""
    codes: Array
    """For each feature and row, a code; ``slot_of[starts[k] + code]`` is its slot."""
    slot_of: Int32s


def lay_out(rows: Rows, sizes: Int64s, few: int) -> Layout:
    """Count the features that have categories or at most `few` values, and sort the others."""
    size, width = rows.size, len(sizes)
    run = parallel if size * width > GRAIN else lambda function, tasks: [*map(function, tasks)]
    codes = arrays.empty(width * size, np.uint16).reshape(width, size)
    values, found = np.empty((width, few + 1), np.int64), sizes.copy()
    table = np.full((width, 1 << _HASH_BITS), -1, np.int16)
    # A first few rows show which features are worth sharing out.
    head = min(size, 8 * _BLOCK)
    _code(rows, np.arange(width), 0, head, table, values, found, codes)
    counted = np.flatnonzero((sizes > 0) | (found <= few))
    run(
        lambda part: _code(rows, part, head, size, table, values, found, codes),
        np.array_split(counted, thread_count()),
    )
    is_counted = (sizes > 0) | (found <= few)
    counted, listed = np.flatnonzero(is_counted), np.flatnonzero(~is_counted)

    entries = arrays.empty((len(listed) + 1) * size, np.int64).reshape(-1, size)
    np.left_shift(rows.classes, ROW_BITS, out=entries[-1], dtype=np.int64)
    entries[-1] |= (ids := rows.ids)
    run(lambda at: _sort(rows, int(listed[at]), ids, entries[at]), range(len(listed)))

    starts = arrays.offsets_of(found[counted]).copy()
    keys, slot_of = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int32)
    usual = np.empty(len(counted), np.int64)
    for at, feature in enumerate(counted.tolist()):
        first, last = starts[at : at + 2]
        own = np.arange(last - first) if sizes[feature] else values[feature, : last - first]
        order = own.argsort()
        keys[first:last], slot_of[first + order] = own[order], np.arange(first, last)
        usual[at] = np.bincount(codes[feature, :: size // 512 + 1]).argmax()
    lengths = np.zeros(size, np.int32)
    over_spans(_measure, size, codes, counted, usual, lengths)
    slots = arrays.empty(size * (lengths.max() + 1), np.int32).reshape(size, -1)
    over_spans(_fill, size, codes, counted, usual, starts, slot_of, lengths, slots)
    commonest = slot_of[starts[:-1] + usual].astype(np.int64)
    return Layout(entries, listed, counted, starts, keys, commonest, slots, codes, slot_of)


@kernel
def _code(
    rows: Rows,
    features: Int64s,
    first: int,
    last: int,
    tables: Array,
    values: Int64s,
    found: Int64s,
    codes: Array,
) -> None:
    """Number each feature's values as they appear, until it has too many."""
    for start in range(first, last, _BLOCK):
        stop = min(start + _BLOCK, last)
        for feature in features:
            table, seen, out = tables[feature], values[feature], codes[feature]
            if rows.kinds[feature] == CATEGORY:
                for row in range(start, stop):
                    out[u64(row)] = key_at(rows, row, feature)
                continue
            if found[feature] == len(seen):
                continue
            for row in range(start, stop):
                key = key_at(rows, row, feature)
                cell = i64(u64((key ^ key >> 32) * _GOLDEN) >> u64(64 - _HASH_BITS))
                code = table[u64(cell)]
                while code >= 0 and seen[u64(code)] != key:
                    cell = (cell + 1) & (len(table) - 1)
                    code = table[u64(cell)]
                if code < 0:
                    code = table[cell] = found[feature]
                    seen[code] = key
                    found[feature] += 1
                    if found[feature] == len(seen):
                        break
                out[u64(row)] = code


@kernel
def _measure(
    first: int, last: int, codes: Array, counted: Int64s, usual: Int64s, lengths: Int32s
) -> None:
    for start in range(first, last, 16 * _BLOCK):
        out = lengths[start : min(start + 16 * _BLOCK, last)]
        for at in range(len(counted)):
            own, common = codes[counted[at], start:], usual[at]
            for row in range(len(out)):
                out[row] += own[row] != common


@kernel
def _fill(
    first: int,
    last: int,
    codes: Array,
    counted: Int64s,
    usual: Int64s,
    starts: Int64s,
    slot_of: Int32s,
    lengths: Int32s,
    slots: Int32s,
) -> None:
    for start in range(first, last, _BLOCK):
        size = min(_BLOCK, last - start)
        used, out = lengths[start : start + size], slots[start : start + size]
        for row in range(size):
            used[row] = 0
        for at in range(len(counted)):
            own, common, slot = codes[counted[at], start:], usual[at], slot_of[starts[at] :]
            unusual = 0
            for row in range(size):
                unusual |= own[row] ^ common
            for row in range(size if unusual else 0):
                out[row, u64(used[row])] = slot[own[row]]
                used[row] += own[row] != common
        for row in range(size):
            for at in range(used[row], out.shape[1]):
                out[row, at] = starts[-1] + at


def _sort(rows: Rows, feature: int, ids: Int64s, entries: Int64s) -> None:
    """Sorting plain integers is several times quicker than an argsort, so try that first."""
    keys = arrays.empty(rows.size, np.int64)
    _pack(rows, feature, keys, entries)
    entries.sort()
    if not _rank(keys, rows.classes, entries):
        np.take(ids, keys.argsort(), out=entries)
        _rank(keys, rows.classes, entries)


@kernel
def _pack(rows: Rows, feature: int, keys: Int64s, entries: Int64s) -> None:
    """Put as many of each key's leading bits as fit above its row."""
    low, high = MISSING, -MISSING
    for row in range(len(keys)):
        key = keys[row] = key_at(rows, row, feature)
        low, high = min(low, key), max(high, key if key != MISSING else high)
    high, shift = max(high + 1, low), u64(0)
    while u64(high - low) >> shift >> u64(63 - ROW_BITS):
        shift += u64(1)
    for row in range(len(keys)):
        entries[row] = i64(u64(min(keys[row], high) - low) >> shift) << ROW_BITS | row


@kernel
def _rank(keys: Int64s, classes: Int32s, entries: Int64s) -> bool:
    """Finish a nearly sorted list, unless that would take long, and write its entries."""
    patience, last = 4 * len(keys), keys[entries[0] & ROW_MASK]
    for at in range(1, len(keys)):
        entry, to = entries[at], at
        key = keys[u64(entry & ROW_MASK)]
        if key < last:
            while to and keys[entries[to - 1] & ROW_MASK] > key:
                entries[to] = entries[to - 1]
                to -= 1
            entries[to], patience = entry, patience - (at - to)
            if patience < 0:
                return False
        last = max(last, key)
    rank, last = 0, keys[entries[0] & ROW_MASK]
    for at in range(len(keys)):
        row = entries[at] & ROW_MASK
        rank, last = rank + (keys[u64(row)] != last), keys[u64(row)]
        entries[at] = rank << RANK_SHIFT | i64(classes[u64(row)]) << ROW_BITS | row
    return True
