"""A quick, rough test of which lanes may have a neighbour in a packet.

In many columns, boxes rule out little. This takes dot products in single precision instead, about
an origin in the asking packet. It allows for its own rounding, so it never drops a neighbour.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from tidemine.clusters.dbscan.packets import WIDTH, entry, view
from tidemine.runtime.arrays import Array, Floats, empty
from tidemine.runtime.intrinsics import Call, replaces
from tidemine.runtime.kernels import inlined

_TOGETHER = 4
"""Lanes that share each load of the other packet."""

_HUGE = 1e30

_I64, _F32 = ir.IntType(64), ir.FloatType()
_WIDE, _ROUGH = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(_F32, WIDTH)


def scratch(columns: int) -> Array:
    """Room for two rough packets: a row for each column, and one for squared lengths."""
    return empty(2 * (columns + 1) * WIDTH, np.float32).reshape(2, columns + 1, WIDTH)


def roughen(
    packets: Floats, packet: int, origins: Floats, origin: int, scale: float, out: Array, side: int
) -> None:
    """Write a packet to ``out[side]``, measured from the first point of another, times `scale`.

    A length that may have overflowed becomes minus infinity, which passes every test.
    """
    with np.errstate(all="ignore"):
        out[side, :-1] = (packets[packet] - origins[origin, :, :1]) * scale
        lengths = np.square(out[side, :-1]).sum(axis=0)
    out[side, -1] = np.where(lengths < _HUGE, lengths, -np.inf)


@replaces(roughen, types.none)
def _(call: Call) -> None:
    builder = call.builder
    source = builder.bitcast(entry(call, 0, call.integer(1), WIDTH), _WIDE.as_pointer())
    origin = entry(call, 2, call.integer(3), WIDTH)
    out = builder.bitcast(entry(call, 5, call.integer(6), WIDTH), _ROUGH.as_pointer())
    columns = builder.extract_value(view(call, 0).shape, 1)
    scale, total = call.splat(_WIDE, call.values[4]), _zeros(call)
    with cgutils.for_range(builder, columns) as loop:
        start = builder.load(builder.gep(origin, [builder.mul(loop.index, _I64(WIDTH))]))
        values = builder.load(builder.gep(source, [loop.index]), align=8)
        values = builder.fmul(builder.fsub(values, call.splat(_WIDE, start)), scale)
        values = builder.fptrunc(values, _ROUGH)
        builder.store(values, builder.gep(out, [loop.index]), align=4)
        _add_product(call, total, values, values)
    lengths = builder.load(total)
    sound = builder.fcmp_ordered("<", lengths, call.splat(_ROUGH, _F32(_HUGE)))
    lengths = builder.select(sound, lengths, call.splat(_ROUGH, _F32(-np.inf)))
    builder.store(lengths, builder.gep(out, [columns]), align=4)


def passing(
    rough: Array, lanes: int, wanted: int, limits: Floats, scale: float, trust: float
) -> int:
    """Of the first few `lanes` of ``rough[0]``, those that may be near a `wanted` one of the other.

    `scale` brings `limits` to the units of `rough`, and squared lengths count `trust` times.
    """
    passed = 0
    for lane in [lane for lane in range(WIDTH) if lanes >> lane & 1][:_TOGETHER]:
        with np.errstate(all="ignore"):
            gaps = (
                trust * (rough[0, -1, lane] + rough[1, -1])
                - 2 * rough[0, :-1, lane] @ rough[1, :-1]
            )
        near = np.flatnonzero(~(gaps > limits[lane] * scale + 1 / _HUGE))
        passed |= any(int(wanted) >> int(other) & 1 for other in near) << lane
    return passed


@replaces(passing, types.int64)
def _(call: Call) -> Any:
    builder, left = call.builder, call.integer(1)
    ours = entry(call, 0, _I64(0), WIDTH)
    theirs = builder.bitcast(entry(call, 0, _I64(1), WIDTH), _ROUGH.as_pointer())
    columns = builder.sub(builder.extract_value(view(call, 0).shape, 1), _I64(1))
    lanes = []
    for _ in range(_TOGETHER):  # where there are too few, lane 0 stands in
        lowest = call.llvm("cttz.i64", _I64, left, ir.IntType(1)(0))
        lanes.append(builder.and_(lowest, _I64(WIDTH - 1)))
        left = builder.and_(left, builder.sub(left, _I64(1)))

    def own(row: Any, lane: Any) -> Any:
        at = builder.add(builder.mul(row, _I64(WIDTH)), lane)
        return call.splat(_ROUGH, builder.load(builder.gep(ours, [at])))

    dots = [_zeros(call) for _ in lanes]
    with cgutils.for_range(builder, columns) as loop:
        values = builder.load(builder.gep(theirs, [loop.index]), align=4)
        for lane, dot in zip(lanes, dots, strict=True):
            _add_product(call, dot, values, own(loop.index, lane))
    lengths, passed = builder.load(builder.gep(theirs, [columns]), align=4), _I64(0)
    trust = call.splat(_ROUGH, builder.fptrunc(call.values[5], _F32))
    for lane, dot in zip(lanes, map(builder.load, dots), strict=True):
        gaps = builder.fmul(trust, builder.fadd(lengths, own(columns, lane)))
        gaps = builder.fsub(gaps, builder.fadd(dot, dot))
        limit = builder.fmul(builder.load(builder.gep(view(call, 3).data, [lane])), call.values[4])
        limit = builder.fadd(builder.fptrunc(limit, _F32), _F32(1 / _HUGE))
        near = builder.fcmp_unordered("<=", gaps, call.splat(_ROUGH, limit))
        near = builder.zext(builder.bitcast(near, ir.IntType(WIDTH)), _I64)
        found = builder.icmp_signed("!=", builder.and_(near, call.integer(2)), _I64(0))
        passed = builder.or_(passed, builder.shl(builder.zext(found, _I64), lane))
    return builder.and_(passed, call.integer(1))


def _zeros(call: Call) -> Any:
    return cgutils.alloca_once_value(call.builder, _ROUGH(None))


def _add_product(call: Call, total: Any, left: Any, right: Any) -> None:
    added = call.llvm(f"fmuladd.v{WIDTH}f32", _ROUGH, left, right, call.builder.load(total))
    call.builder.store(added, total)


@inlined
def sift(rough: Array, lanes: int, wanted: int, limits: Floats, scale: float) -> int:
    """`passing` for all the `lanes` of two packets that were roughened by `scale`."""
    slack = (rough.shape[1] + 8) * 2.0**-21  # four times what single precision can lose
    passed = 0
    while lanes:
        passed |= passing(rough, lanes, wanted, limits, scale * scale * (1 + slack), 1 - slack)
        for _ in range(_TOGETHER):
            lanes &= lanes - 1
    return passed
