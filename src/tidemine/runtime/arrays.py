"""Array types, and the crossings between NumPy and Arrow."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias, cast

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
Words: TypeAlias = NDArray[np.uint64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# Casts for kernels, where every integer is an `int` to the type checker. An unsigned index also
# spares the test for a negative one.
i64, u32, u64 = (cast(Callable[[Any], int], kind) for kind in (np.int64, np.uint32, np.uint64))


def empty(size: int, dtype: DTypeLike) -> Array:
    """An uninitialised, 64-byte aligned array.

    Arrow's pool reuses pages, where NumPy would fault in fresh ones for each large array.
    """
    return np.frombuffer(pa.allocate_buffer(int(size) * np.dtype(dtype).itemsize), dtype)


def for_kernel(values: ArrayLike, dtype: DTypeLike) -> Array:
    """`values` in the one form that kernels are compiled for; copied only to change its type.

    Numba would compile again for a read-only array, so the flag is dropped. Do not write to it.
    """
    array = np.ascontiguousarray(values, dtype)
    if array.flags.writeable:
        return array
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def to_numpy(column: pa.Array | pa.ChunkedArray, dtype: DTypeLike) -> Array:
    """A numeric or boolean column without nulls, ready for kernels.

    Arrow's own ``to_numpy`` imports pandas, which would double the command's start-up time.
    """
    if len(column) == 0:
        return np.empty(0, dtype)
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.uint8())
    return for_kernel(np.from_dlpack(column), dtype)


def to_arrow(values: Array) -> pa.Array:
    """A numeric or boolean array as an Arrow column, again without importing pandas."""
    values = np.ascontiguousarray(values)
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else values
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def offsets_of(lengths: Array) -> Int64s:
    """Where each of consecutive runs starts, and where the last one ends."""
    offsets = empty(len(lengths) + 1, np.int64)
    offsets[0] = 0
    np.cumsum(lengths, out=offsets[1:])
    return offsets
