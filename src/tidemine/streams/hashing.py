"""Seeded 64-bit hashes of values, and random words, which are the same on every machine.

Equal numbers hash alike whatever their type, and so does text that spells a whole number in the
usual way. Saved summaries hold these hashes: to change one is to change their format.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tidemine.data.coding import text_buffers
from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array, Floats, Int32s, Int64s, Words, i64, to_numpy, u64
from tidemine.runtime.kernels import inlined, kernel

GOLDEN = 0x9E3779B97F4A7C15

CHUNK = 1 << 15
"""The hashes that are made at a time, so that they are used while they are in the cache."""

# What keeps the 64 bits of one kind of value apart from the same bits of another.
_LARGE, _FRACTION, _TEXT, _TIME = (
    0x243F6A8885A308D3,
    0x13198A2E03707344,
    0x452821E638D01377,
    0x3F84D5B5B5470917,
)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_MASK = 2**64 - 1
_TENTH = _MASK // 10


def chunks(values: pa.Array, seed: int) -> Iterator[Words]:
    """The hashes of ``values.present``, CHUNK at a time. Each overwrites the one before."""
    kind, salt = values.type, np.uint64(scrambled(seed))
    out = arrays.empty(min(CHUNK, len(values)), np.uint64)
    numbers: Array
    if kind == pa.string():
        (offsets, text), spare = text_buffers(values), arrays.empty(len(out), np.uint64)
    elif pa.types.is_temporal(kind):
        numbers, salt = _nanoseconds(values), salt ^ np.uint64(_TIME)
    else:
        numbers = to_numpy(values, np.float64 if kind == pa.float64() else np.int64)
    for first in range(0, len(values), CHUNK):
        part = out[: len(values) - first]
        if kind == pa.string():
            _hash_text(offsets[first:], text, salt, part, spare)
        elif kind == pa.float64():
            _hash_floats(numbers[first:], numbers[first:].view(np.int64), salt, part)
        else:
            _hash_integers(numbers[first:], kind == pa.uint64(), salt, part)
        yield part


def hashes(values: pa.Array, seed: int) -> Words:
    return np.concatenate([np.empty(0, np.uint64), *map(np.copy, chunks(values, seed))])


def scrambled(*numbers: int) -> int:
    """One random word from a few whole numbers."""
    word = 0
    for number in numbers:
        word = (word + number + 1) * GOLDEN & _MASK
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        word = (word ^ word >> 27) * 0x94D049BB133111EB & _MASK
        word ^= word >> 31
    return word


def random_words(seed: int, size: int) -> Words:
    out = arrays.empty(size, np.uint64)
    _count_off(np.uint64(seed), out)
    return out


def seed_for(values: pa.Array, seed: int, position: int) -> int:
    """The seed of the random choices among these values, which come at `position`.

    It depends on the values, so that summaries which share a seed in order to be merged do not make
    the same choices.
    """
    word = scrambled(seed, position)
    for words in chunks(values, seed):
        word = scrambled(word, _folded(words))
    return word


def _nanoseconds(times: pa.Array) -> Int64s:
    """Modulo 2**64, so that a time hashes alike in every unit."""
    kind = times.type
    unit = 86_400 * 10**9 if kind == pa.date32() else _NANOSECONDS[getattr(kind, "unit", "ms")]
    return to_numpy(times.view(pa.int32() if kind.bit_width == 32 else pa.int64()), np.int64) * unit


@inlined
def _mixed(word: int, salt: int) -> int:
    """SplitMix64. No two words give the same result."""
    word = u64(word) * u64(GOLDEN) + salt
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


@kernel
def _count_off(salt: np.uint64, out: Words) -> None:
    for i in range(len(out)):
        out[i] = _mixed(i, u64(salt))


@kernel
def _folded(words: Words) -> int:
    """One word that depends on each of these, and on its place."""
    total = u64(0)
    for i in range(len(words)):
        total += words[i] * u64(2 * i + 1)
    return total


@kernel
def _hash_integers(numbers: Int64s, unsigned: bool, salt: np.uint64, out: Words) -> None:
    below = u64(salt) ^ u64(_LARGE) if unsigned else u64(salt)
    for i in range(len(out)):
        out[i] = _mixed(numbers[i], below if numbers[i] < 0 else u64(salt))


@kernel
def _hash_floats(numbers: Floats, bits: Int64s, salt: np.uint64, out: Words) -> None:
    for i in range(len(out)):
        number, word, kind = numbers[i], bits[i], u64(_FRACTION)
        if number == np.floor(number) and -(2.0**63) <= number < 2.0**64:
            is_large = number >= 2.0**63
            word = i64(number - 2.0**64 if is_large else number)
            kind = u64(_LARGE) if is_large else u64(0)
        out[i] = _mixed(word, u64(salt) ^ kind)


@inlined
def _loaded(text: Array, start: int) -> int:
    """Eight bytes, lowest first. LLVM makes one load of them."""
    word = u64(0)
    for k in range(8):
        word |= u64(text[u64(start) + u64(k)]) << u64(8 * k)
    return word


@inlined
def _cut(word: int, length: int) -> int:
    half = u64(4 * min(max(length, 0), 8))  # one shift by 64 would be undefined
    return word & ~(u64(_MASK) << half << half)


@inlined
def _word_at(text: Array, start: int, length: int) -> int:
    if start + 8 <= len(text):
        return _cut(_loaded(text, start), length)
    word = u64(0)
    for k in range(min(length, 8)):
        word |= u64(text[u64(start + k)]) << u64(8 * k)
    return word


@inlined
def _opening(salt: int, length: int) -> int:
    return (salt ^ u64(_TEXT)) + u64(length) * u64(_FRACTION)


@inlined
def _round(word: int, first: int, second: int) -> int:
    """Take in sixteen bytes."""
    word = (word ^ first) * u64(_TEXT)
    return _mixed(word ^ (word >> u64(32)), second)


@inlined
def _digits(text: Array, start: int, end: int) -> tuple[bool, int]:
    """Whether the bytes spell a number from 1 to 2**64 - 1 without leading zeros, and which."""
    number = u64(0)
    if not 0 < end - start <= 20 or text[u64(start)] == 48:
        return False, number
    for at in range(start, end):
        digit = u64(text[u64(at)]) - u64(48)
        if digit > u64(9) or number > u64(_TENTH) - u64(digit > u64(5)):
            return False, number
        number = number * u64(10) + digit
    return True, number


@inlined
def _of_text(text: Array, start: int, end: int, salt: int) -> int:
    lead = text[u64(start)]
    if 45 <= lead < 58:
        is_whole, number = _digits(text, start + (lead == 45), end)
        if lead == 45 and is_whole and number <= u64(2**63):
            return _mixed(u64(0) - number, salt)
        if (lead != 45 and is_whole) or (lead == 48 and end - start == 1):
            return _mixed(number, salt ^ (u64(_LARGE) * (number >> u64(63))))
    word = _opening(salt, end - start)
    for at in range(start, end, 16):
        word = _round(word, _word_at(text, at, end - at), _word_at(text, at + 8, end - at - 8))
    return word


@kernel
def _hash_text(offsets: Int32s, text: Array, salt: np.uint64, out: Words, spare: Words) -> None:
    """Short words are hashed many at once, by a loop that vectorises; then the rest one by one."""
    safe, others = len(out), u64(0)
    while safe and offsets[safe - 1] + 16 > len(text):
        safe -= 1
    for i in range(safe):
        out[i], spare[i] = _loaded(text, offsets[i]), _loaded(text, offsets[i] + 8)
    for i in range(safe):
        length, lead = i64(offsets[i + 1] - offsets[i]), out[i] & u64(255)
        first, second = _cut(out[i], length), _cut(spare[i], length - 8)
        out[i] = _round(_opening(u64(salt), length), first, second)
        spare[i] = (length > 16) | (lead - u64(45) < u64(13))
        others |= spare[i]
    for i in range(0 if others else safe, len(out)):
        if i >= safe or spare[u64(i)]:
            out[i] = _of_text(text, i64(offsets[i]), i64(offsets[i + 1]), u64(salt))
