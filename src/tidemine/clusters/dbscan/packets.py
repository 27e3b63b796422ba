"""Points in packets of 32, and the distances from a whole packet at once.

``packets[p, :, k]`` is the point in lane `k` of packet `p`, and its slot is ``32 * p + k``. A set
of points is a word for each packet, with a bit for each lane.

A squared distance is summed column by column, without fused operations, as scikit-learn's trees
sum it. Rounding is monotonic, so no point is ever nearer than the box around it.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from tidemine.runtime.arrays import Floats, Int64s, Mask
from tidemine.runtime.intrinsics import Call, replaces
from tidemine.runtime.kernels import inlined

WIDTH = 32

Bits: TypeAlias = NDArray[np.uint32]
"""A set of points."""

_I64 = ir.IntType(64)
_LANES = ir.VectorType(ir.DoubleType(), WIDTH)
_CHECK_EVERY = 8


def bits_of(slots: Mask) -> Bits:
    """The set of the slots that are true."""
    return np.packbits(slots, bitorder="little").view(np.uint32)


def mask_of(bits: Bits) -> Mask:
    """For each slot, whether it is in the set."""
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(np.bool_)


def slots_of(bits: Bits) -> Int64s:
    """The slots of a set, in order."""
    return np.flatnonzero(mask_of(bits))


def size_of(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


@inlined
def distance(left: Floats, at_left: int, right: Floats, at_right: int) -> float:
    """The squared distance between the points in two slots."""
    total = 0.0
    for column in range(left.shape[1]):
        gap = left[at_left >> 5, column, at_left & 31] - right[at_right >> 5, column, at_right & 31]
        total += gap * gap
    return total


def near_point(packets: Floats, packet: int, others: Floats, slot: int, limit: float) -> int:
    """The lanes of a packet whose squared distance from a point of `others` is within `limit`."""
    return _within(packets[packet] - others[slot // WIDTH, :, slot % WIDTH, None], limit)


def near_box(packets: Floats, packet: int, boxes: Floats, box: int, limits: Floats) -> int:
    """The lanes whose squared distance from a box is within their own limit.

    ``boxes[box, column]`` holds the lowest and the highest value.
    """
    low, high = boxes[box, :, :1], boxes[box, :, 1:]
    return _within(packets[packet] - np.clip(packets[packet], low, high), limits)


def _within(gaps: Floats, limits: Any) -> int:
    return int(bits_of(np.cumsum(gaps * gaps, axis=0)[-1] <= limits)[0])


@replaces(near_point, types.int64)
def _(call: Call) -> Any:
    builder, slot = call.builder, call.integer(3)
    point = entry(call, 2, builder.ashr(slot, _I64(5)), WIDTH)
    point = builder.gep(point, [builder.and_(slot, _I64(WIDTH - 1))])

    def nearest(column: Any, _: Any) -> Any:
        address = builder.gep(point, [builder.mul(column, _I64(WIDTH))])
        return call.splat(_LANES, builder.load(address))

    return _sum_gaps(call, nearest, call.splat(_LANES, call.values[4]))


@replaces(near_box, types.int64)
def _(call: Call) -> Any:
    builder, box = call.builder, entry(call, 2, call.integer(3), 2)

    def nearest(column: Any, values: Any) -> Any:
        for side, beyond in enumerate("><"):
            address = builder.gep(box, [builder.add(builder.add(column, column), _I64(side))])
            bound = call.splat(_LANES, builder.load(address))
            values = builder.select(builder.fcmp_ordered(beyond, values, bound), values, bound)
        return values

    limits = builder.bitcast(view(call, 4).data, _LANES.as_pointer())
    return _sum_gaps(call, nearest, builder.load(limits, align=8))


def view(call: Call, array: int) -> Any:
    """The data and the shape of an intrinsic's argument."""
    kind = call.context.make_array(call.types[array])
    return kind(call.context, call.builder, call.values[array])


def entry(call: Call, array: int, index: Any, width: int) -> Any:
    """The address of ``array[index]``, in an array of shape (any, columns, `width`)."""
    builder, whole = call.builder, view(call, array)
    size = builder.mul(builder.extract_value(whole.shape, 1), _I64(width))
    return builder.gep(whole.data, [builder.mul(index, size)])


def _sum_gaps(call: Call, nearest: Callable[[Any, Any], Any], limits: Any) -> Any:
    """Sum squares in registers, and give up once every lane is past its limit."""
    builder = call.builder
    packet = builder.bitcast(entry(call, 0, call.integer(1), WIDTH), _LANES.as_pointer())
    columns = builder.extract_value(view(call, 0).shape, 1)
    before = builder.block
    add, more, check, done = (builder.append_basic_block() for _ in range(4))

    def within() -> Any:
        lanes = builder.bitcast(builder.fcmp_ordered("<=", sums, limits), ir.IntType(WIDTH))
        return builder.zext(lanes, _I64)

    builder.branch(add)
    builder.position_at_end(add)
    column, so_far = builder.phi(_I64), builder.phi(_LANES)
    values = builder.load(builder.gep(packet, [column]), align=8)
    gaps = builder.fsub(values, nearest(column, values))
    sums, following = builder.fadd(so_far, builder.fmul(gaps, gaps)), builder.add(column, _I64(1))
    builder.cbranch(builder.icmp_signed("<", following, columns), more, done)
    builder.position_at_end(more)
    since = builder.and_(following, _I64(_CHECK_EVERY - 1))
    builder.cbranch(builder.icmp_signed("!=", since, _I64(0)), add, check)
    builder.position_at_end(check)
    builder.cbranch(builder.icmp_signed("!=", within(), _I64(0)), add, done)
    for phi, first, later in ((column, _I64(0), following), (so_far, _LANES(None), sums)):
        for value, block in ((first, before), (later, more), (later, check)):
            phi.add_incoming(value, block)
    builder.position_at_end(done)
    return within()
