"""Vectors of LANES floats as values in kernels, in portable LLVM.

As in runtime/intrinsics.py, each operation is a Python function that states the meaning, followed
by the instructions that replace it. ``+``, ``-``, ``*`` and ``/`` work lane by lane.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from tidemine.runtime.arrays import Floats
from tidemine.runtime.intrinsics import Call, replaces
from tidemine.runtime.kernels import inlined

LANES = 16

_I64, _DOUBLE = ir.IntType(64), ir.DoubleType()
_VECTOR, _SUFFIX = ir.VectorType(_DOUBLE, LANES), f"v{LANES}f64"


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_LANES = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _arithmetic(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(operation, _Lanes, _Lanes)(
        lambda context, builder, signature, values: getattr(builder, instruction)(*values)
    )


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


def load(array: Floats, at: int) -> Floats:
    """LANES numbers, from position `at` of the flattened array."""
    return array.reshape(-1)[at : at + LANES].copy()


@replaces(load, _LANES)
def _(call: Call) -> Any:
    return call.builder.load(call.pointer(0, 1, _VECTOR, _I64(LANES)), align=8)


def store(array: Floats, at: int, values: Floats) -> None:
    """The inverse of `load`."""
    array.reshape(-1)[at : at + LANES] = values


@replaces(store, types.none)
def _(call: Call) -> None:
    call.builder.store(call.values[2], call.pointer(0, 1, _VECTOR, _I64(LANES)), align=8)


def splat(value: float) -> Floats:
    """One number in every lane."""
    return np.full(LANES, value, np.float64)


@replaces(splat, _LANES)
def _(call: Call) -> Any:
    return call.splat(_VECTOR, call.integer(0, types.float64))


def positions() -> Floats:
    """Each lane's own number."""
    return np.arange(LANES, dtype=np.float64)


@replaces(positions, _LANES)
def _(call: Call) -> Any:
    return _VECTOR([float(lane) for lane in range(LANES)])


def fused(a: Floats, b: Floats, c: Floats) -> Floats:
    """``a * b + c``, in one instruction where the machine has it."""
    return a * b + c


@replaces(fused, _LANES)
def _(call: Call) -> Any:
    return call.llvm(f"fmuladd.{_SUFFIX}", _VECTOR, *call.values)


def if_less(a: Floats, b: Floats, then: Floats, otherwise: Floats) -> Floats:
    """`then` in the lanes where ``a < b``, and `otherwise` in the rest."""
    return np.where(a < b, then, otherwise)


@replaces(if_less, _LANES)
def _(call: Call) -> Any:
    a, b, then, otherwise = call.values
    return call.builder.select(call.builder.fcmp_ordered("<", a, b), then, otherwise)


def _halved(call: Call, combine: Any) -> Any:
    """All the lanes as one, by combining the two halves again and again."""
    builder, vector, size = call.builder, call.values[0], LANES
    while size := size // 2:
        picks = (
            ir.VectorType(ir.IntType(32), size)(list(range(at, at + size))) for at in (0, size)
        )
        vector = combine(*(builder.shuffle_vector(vector, vector, each) for each in picks))
    return builder.extract_element(vector, _I64(0))


def least(values: Floats) -> float:
    """The lowest lane."""
    return float(values.min())


@replaces(least, types.float64)
def _(call: Call) -> Any:
    return _halved(
        call, lambda a, b: call.builder.select(call.builder.fcmp_ordered("<", a, b), a, b)
    )


def summed(values: Floats) -> float:
    """The sum of the lanes."""
    return float(values.sum())


@replaces(summed, types.float64)
def _(call: Call) -> Any:
    return _halved(call, call.builder.fadd)


@inlined
def lowest(values: Floats, numbers: Floats) -> tuple[int, float]:
    """The lowest of `values`, after the lowest of the `numbers` in the lanes that hold it."""
    value = least(values)
    return int(least(if_less(splat(value), values, splat(np.inf), numbers))), value
