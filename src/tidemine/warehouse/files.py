"""The files of a warehouse: written once, named at random, and checked before they are believed.

A reader holds a file by mapping it, which keeps the bytes alive when a writer removes the name. So
readers take no locks, and deleted rows leave the folder at once.
"""

import contextlib
import os
import re
import weakref
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tidemine.runtime import arrays
from tidemine.runtime.arrays import Array
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable

FOLDERS = ("rows", "derived", "models")
_NAME = re.compile(rf"({'|'.join(FOLDERS)})/[0-9a-f]{{16}}(\.[a-z]+)+")

_SMALL = 1 << 14
"""A file below this size is read, not mapped."""

_MOST_MAPS = 40_000
"""Linux allows a process 65,530 mappings. Past this many, files are read."""

_mapped: "weakref.WeakSet[StoredFile]" = weakref.WeakSet()


class Damaged(TidemineError):
    """A file is missing, or is not what was written."""


class StoredFile:
    """One immutable file. `name` is its path within the warehouse."""

    def __init__(self, folder: Path, name: str, size: int, crc32: int) -> None:
        if not _NAME.fullmatch(name):
            raise Damaged(f"The catalog names {name!r:.80}, which is no file of a warehouse.")
        self.name, self.size, self.crc32 = name, size, crc32
        self.path = os.path.join(folder, name)  # noqa: PTH118
        self._held: _Held | None = None

    def hold(self) -> bool:
        """Keep the bytes within reach, without reading them. False if the file is missing."""
        if self._held is None:
            with contextlib.suppress(FileNotFoundError):
                self._held = self._open()
        return self._held is not None

    def read(self) -> pa.Buffer:
        """The bytes, which match their checksum."""
        return self._checked().data

    def arrays(self) -> dict[str, Any]:
        """What `packed` was given. Numbers come as NumPy arrays, unless they are labels."""
        held = self._checked()
        if held.arrays is None:
            batch = pa.ipc.open_file(held.data).get_batch(0)
            lists = zip(batch.schema.names, batch.columns, strict=True)
            held.arrays = {name: _unpacked(name, column.values) for name, column in lists}
        return held.arrays

    def is_sound(self) -> bool:
        """Whether the file on disk matches its checksum, whatever is held of it."""
        try:
            StoredFile(Path(self.path).parents[1], self.name, self.size, self.crc32).read()
        except Damaged:
            return False
        return True

    def _checked(self) -> "_Held":
        held = self._held
        try:
            if held is None or held.stamp != _stamp(self.path):
                held = self._held = self._open()
        except FileNotFoundError:
            if held is None:
                raise self._damaged("is missing") from None
        if not held.is_checked:
            if held.data.size != self.size or zlib.crc32(held.data) != self.crc32:
                raise self._damaged("is damaged")
            held.is_checked = True
        return held

    def _open(self) -> "_Held":
        stamp = _stamp(self.path)
        maps = stamp[0] >= _SMALL and len(_mapped) < _MOST_MAPS
        try:
            with (pa.memory_map if maps else pa.OSFile)(self.path) as stream:
                data = stream.read_buffer()
        except FileNotFoundError:
            raise
        except OSError as error:
            raise TidemineError(printable(f"Cannot read {self.path}: {error}")) from None
        if maps:
            _mapped.add(self)
        return _Held(data, stamp)

    def _damaged(self, problem: str) -> Damaged:
        remedy = (
            "Restore it from a backup, or run check to learn which append to drop or replace."
            if self.name.startswith("rows/")
            else "It is derived from the rows: run check (tidemine check) to rebuild it."
        )
        return Damaged(f"{printable(self.path)} {problem}. {remedy}")


class _Held:
    def __init__(self, data: pa.Buffer, stamp: tuple[int, int]) -> None:
        self.data, self.stamp, self.is_checked = data, stamp, False
        self.arrays: dict[str, Any] | None = None


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116
    return status.st_size, status.st_mtime_ns


def _unpacked(name: str, values: pa.Array) -> Any:
    if name.startswith("labels"):
        return values
    return arrays.to_numpy(values, values.type.to_pandas_dtype())


def packed(named: Mapping[str, Array | pa.Array]) -> pa.Buffer:
    """Arrays of any lengths as an Arrow file: one row, with a list in each column."""
    lists = [
        pa.LargeListArray.from_arrays(
            arrays.to_arrow(np.array([0, len(values)], np.int64)),
            arrays.to_arrow(values) if isinstance(values, np.ndarray) else values,
        )
        for values in named.values()
    ]
    batch, sink = pa.record_batch(lists, names=list(named)), pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def narrowed(values: Array, least: type = np.uint8) -> Array:
    """Whole numbers from 0 up, in the smallest type that holds them."""
    return values.astype(np.promote_types(np.min_scalar_type(int(values.max(initial=0))), least))


def new_id() -> str:
    return os.urandom(8).hex()


def write(folder: Path, name: str, data: pa.Buffer | bytes) -> StoredFile:
    """Write a new file through to the disk."""
    stored = StoredFile(folder, name, len(data), zlib.crc32(data))
    path = Path(stored.path)
    path.parent.mkdir(exist_ok=True)  # a copy of the folder may have left out an empty one
    with path.open("xb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    return stored


def sync_folder(folder: Path) -> None:
    """Make the names in a folder last through a power cut, where the system can."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def strays(folder: Path, wanted: Collection[str]) -> Iterator[str]:
    """The files that a writer made, and that are not `wanted`. Others' files are left alone."""
    for inner in FOLDERS:
        with contextlib.suppress(OSError):
            names = (f"{inner}/{name}" for name in os.listdir(folder / inner))  # noqa: PTH208
            yield from (name for name in names if name not in wanted and _NAME.fullmatch(name))


def remove(folder: Path, names: Collection[str]) -> None:
    """Whatever cannot be removed now is swept up later."""
    for name in names:
        with contextlib.suppress(OSError):
            (folder / name).unlink()
