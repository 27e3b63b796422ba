"""Machine operations for kernels, in portable LLVM.

Each is a Python function that states the meaning, and runs where kernels are not compiled,
followed by the instructions that replace it where they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from tidemine.runtime.arrays import Array, Int32s, Int64s, Words
from tidemine.runtime.kernels import CHECKED, INTRINSICS

LANES = 8
"""Words in a vector. Bitmaps are a whole number of vectors long."""

SPAN = 16
"""Codes in a vector."""

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_WORDS, _CODES = ir.VectorType(_I64, LANES), ir.VectorType(_I32, SPAN)


class Call:
    """One use of an intrinsic, while it is being compiled."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.values = signature.args, values

    def integer(self, at: int, kind: Any = types.int64) -> Any:
        return self.context.cast(self.builder, self.values[at], self.types[at], kind)

    def pointer(self, array: int, index: int, to: Any = None, reach: Any = None) -> Any:
        """The address of ``array[index]``. In checked mode, `reach` elements must lie there."""
        view = self.context.make_array(self.types[array])(
            self.context, self.builder, self.values[array]
        )
        start = self.integer(index)
        if CHECKED and reach is not None:
            with self.builder.if_then(self.builder.icmp_signed("!=", reach, _I64(0))):
                for end in (start, self.builder.add(start, self.builder.sub(reach, _I64(1)))):
                    cgutils.do_boundscheck(self.context, self.builder, end, view.nitems)
        address = self.builder.gep(view.data, [start])
        return address if to is None else self.builder.bitcast(address, to.as_pointer())

    def llvm(self, name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, values)

    def splat(self, vector: Any, value: Any) -> Any:
        first = self.builder.insert_element(vector(None), value, _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, vector.count)(None))


def replaces(function: Callable[..., Any], result: Any) -> Callable[[Callable[..., Any]], None]:
    """Compile calls of `function` to the instructions that the decorated function emits."""
    INTRINSICS.add(function)

    def register(emit: Callable[[Call], Any]) -> None:
        def typer(*_: Any) -> Any:
            return result

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(Call(context, builder, signature, values))
            return context.get_dummy_value() if result is types.none else value

        typer.__wrapped__ = function  # type: ignore[attr-defined]
        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)

    return register


def popcount(word: Any) -> int:
    """The number of set bits."""
    return int(word).bit_count()


@replaces(popcount, types.int64)
def _(call: Call) -> Any:
    return call.llvm("ctpop.i64", _I64, call.integer(0))


def lowest_bit(word: Any) -> int:
    """The position of the lowest set bit; 64 if there is none."""
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@replaces(lowest_bit, types.int64)
def _(call: Call) -> Any:
    return call.llvm("cttz.i64", _I64, call.integer(0), ir.IntType(1)(0))


def prefetch(array: Array, index: Any) -> None:
    """Start loading ``array[index]`` into the cache. The index may be out of bounds."""


@replaces(prefetch, types.none)
def _(call: Call) -> None:
    address = call.pointer(0, 1, ir.IntType(8))
    call.llvm("prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


def fetch_add(array: Int64s, index: int, amount: int) -> int:
    """Atomically add to ``array[index]``, and return what it held."""
    array[index] += amount
    return int(array[index]) - amount


@replaces(fetch_add, types.int64)
def _(call: Call) -> Any:
    address = call.pointer(0, 1, reach=_I64(1))
    return call.builder.atomic_rmw("add", address, call.integer(2), "monotonic")


def peek(array: Int64s, index: int) -> int:
    """``array[index]``, read afresh each time because another thread may write it."""
    return int(array[index])


@replaces(peek, types.int64)
def _(call: Call) -> Any:
    return call.builder.load_atomic(call.pointer(0, 1, reach=_I64(1)), "monotonic", 8)


def _count_vectors(call: Call, words: Any, left: Any, right: Any, out: Any = None) -> Any:
    builder = call.builder
    sums = cgutils.alloca_once(builder, _WORDS)
    builder.store(_WORDS(None), sums)
    with cgutils.for_range(builder, builder.udiv(words, _I64(LANES))) as loop:
        a, b = (builder.load(builder.gep(side, [loop.index]), align=8) for side in (left, right))
        both = builder.and_(a, b)
        if out is not None:
            builder.store(both, builder.gep(out, [loop.index]), align=8)
        bits = call.llvm(f"ctpop.v{LANES}i64", _WORDS, both)
        builder.store(builder.add(builder.load(sums), bits), sums)
    return call.llvm(f"vector.reduce.add.v{LANES}i64", _I64, builder.load(sums))


def overlap(left: Words, at_left: Any, right: Words, at_right: Any, words: int) -> int:
    """The number of bits that two bitmaps share. `words` is a multiple of LANES."""
    both = left[at_left : at_left + words] & right[at_right : at_right + words]
    return int(np.bitwise_count(both).sum())


@replaces(overlap, types.int64)
def _(call: Call) -> Any:
    words = call.integer(4)
    return _count_vectors(call, words, *(call.pointer(i, i + 1, _WORDS, words) for i in (0, 2)))


def intersect(
    left: Words, at_left: Any, right: Words, at_right: Any, out: Words, at_out: Any, words: int
) -> int:
    """Like `overlap`, and also write the shared bits to `out`."""
    both = left[at_left : at_left + words] & right[at_right : at_right + words]
    out[at_out : at_out + words] = both
    return int(np.bitwise_count(both).sum())


@replaces(intersect, types.int64)
def _(call: Call) -> Any:
    words = call.integer(6)
    sides = (call.pointer(i, i + 1, _WORDS, words) for i in (0, 2, 4))
    return _count_vectors(call, words, *sides)


def copy_span(source: Int32s, start: Any, out: Int32s, at: Any, bound: Any) -> int:
    """Copy SPAN codes, and return how many of them come before the first at or above `bound`."""
    span = source[start : start + SPAN]
    out[at : at + SPAN] = span
    return int(np.argmax(np.append(span >= bound, True)))


@replaces(copy_span, types.int64)
def _(call: Call) -> Any:
    builder = call.builder
    span = builder.load(call.pointer(0, 1, _CODES, _I64(SPAN)), align=4)
    builder.store(span, call.pointer(2, 3, _CODES, _I64(SPAN)), align=4)
    above = builder.icmp_signed(">=", span, call.splat(_CODES, call.integer(4, types.int32)))
    mask = ir.IntType(SPAN)
    first = call.llvm(f"cttz.i{SPAN}", mask, builder.bitcast(above, mask), ir.IntType(1)(0))
    return builder.zext(first, _I64)


def copy_block(source: Array, start: Any, out: Array, at: Any) -> None:
    """Copy 64 bytes between arrays of one type: a short run, without a loop over its length."""
    size = 64 // source.itemsize
    out[at : at + size] = source[start : start + size]


@replaces(copy_block, types.none)
def _(call: Call) -> None:
    size = _I64(512 // call.types[0].dtype.bitwidth)
    block = call.builder.load(call.pointer(0, 1, _WORDS, size), align=1)
    call.builder.store(block, call.pointer(2, 3, _WORDS, size), align=1)


def insert_span(source: Int32s, start: Any, length: Any, code: Any, out: Int32s, at: Any) -> None:
    """Write an ascending run of fewer than SPAN codes with `code` in its place, then anything."""
    out[at : at + length + 1] = np.sort(np.append(source[start : start + length], code))


@replaces(insert_span, types.none)
def _(call: Call) -> None:
    builder = call.builder
    run = builder.load(call.pointer(0, 1, _CODES, _I64(SPAN)), align=4)
    length, code = (call.splat(_CODES, call.integer(i, types.int32)) for i in (2, 3))
    inside = builder.icmp_signed("<", _CODES(list(range(SPAN))), length)
    lower = builder.select(inside, call.llvm(f"smin.v{SPAN}i32", _CODES, run, code), code)
    previous = builder.shuffle_vector(run, _CODES(None), _CODES([SPAN, *range(SPAN - 1)]))
    merged = call.llvm(f"smax.v{SPAN}i32", _CODES, previous, lower)
    builder.store(merged, call.pointer(4, 5, _CODES, _I64(SPAN)), align=4)


def count_below(codes: Int32s, start: Any, bound: Any) -> int:
    """How many of SPAN codes are below `bound`."""
    return int(np.count_nonzero(codes[start : start + SPAN] < bound))


@replaces(count_below, types.int64)
def _(call: Call) -> Any:
    builder, mask = call.builder, ir.IntType(SPAN)
    span = builder.load(call.pointer(0, 1, _CODES, _I64(SPAN)), align=4)
    below = builder.icmp_signed("<", span, call.splat(_CODES, call.integer(2, types.int32)))
    return builder.zext(call.llvm(f"ctpop.i{SPAN}", mask, builder.bitcast(below, mask)), _I64)
