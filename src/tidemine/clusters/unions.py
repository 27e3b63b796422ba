"""Disjoint sets that several threads may join at once. A root is its own link."""

from typing import Any

from numba import types

from tidemine.runtime.arrays import Array, Int32s, i64, u32
from tidemine.runtime.intrinsics import Call, replaces
from tidemine.runtime.kernels import inlined


def swap(array: Array, index: int, expected: int, value: int) -> bool:
    """Atomically write `value` to an array of 32-bit numbers, if it still holds `expected`."""
    if same := bool(array[index] == expected):
        array[index] = value
    return same


@replaces(swap, types.boolean)
def _(call: Call) -> Any:
    address = call.pointer(0, 1, reach=call.context.get_constant(types.int64, 1))
    expected, value = (call.integer(at, types.int32) for at in (2, 3))
    outcome = call.builder.cmpxchg(address, expected, value, "seq_cst", "seq_cst")
    return call.builder.extract_value(outcome, 1)


@inlined
def find(links: Int32s, member: int) -> int:
    """The root of a member's set. The path to it is halved on the way."""
    while True:
        above = i64(links[u32(member)])
        top = i64(links[u32(above)])
        if top == above:
            return top
        links[u32(member)] = top
        member = top


@inlined
def join(links: Int32s, left: int, right: int) -> None:
    """Unite two sets. The higher root goes under the lower, so that no race can make a cycle."""
    while True:
        left, right = find(links, left), find(links, right)
        high = max(left, right)
        if left == right or swap(links, high, high, min(left, right)):
            return
