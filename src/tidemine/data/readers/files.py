"""A file on disk that may be read more than once."""

import codecs
import contextlib
import functools
import io
import itertools
import mmap
import os
import stat
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from tidemine.data.readers.header import HEAD_ROWS
from tidemine.runtime.errors import TidemineError, suggest
from tidemine.runtime.limits import MAX_LINE, MAX_PACKING, MAX_UNPACKED
from tidemine.runtime.messages import printable

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_PIECE = 1 << 20


class File:
    """A path, with a guard against its contents changing between two reads."""

    skipped = 0
    """The lines that come before, if this stands for a part of a file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.name = printable(str(path))
        self.codec = _CODECS.get(self.path.suffix.lower())
        """Arrow's name for the file's compression, if it has any."""
        self.suffix = (Path(self.path.stem) if self.codec else self.path).suffix.lower()
        try:
            status = self.path.stat()
        except FileNotFoundError:
            if "://" in str(path):  # it may hold a password
                raise TidemineError(
                    "A URL is not a file. Open a table with tm.database, and download a file first."
                ) from None
            beside = (other.name for other in self.path.parent.glob("*"))
            hint = suggest(self.path.name, beside)
            raise TidemineError(f"There is no file {self.name}.{hint}") from None
        except (OSError, ValueError) as error:
            raise TidemineError(f"Cannot read {self.name}: {printable(str(error))}") from None
        if stat.S_ISDIR(status.st_mode):
            raise TidemineError(f"{self.name} is a folder; name a file in it.")
        self._is_pipe = not stat.S_ISREG(status.st_mode)
        self._version = (status.st_size, status.st_mtime_ns)
        self._kept: bytes | None = None

    @contextlib.contextmanager
    def reading(self, kind: str = "text") -> Iterator[None]:
        """Turn a library's failure to read the file into a message."""
        try:
            status = self.path.stat()
            if not self._is_pipe and (status.st_size, status.st_mtime_ns) != self._version:
                raise TidemineError(f"{self.name} has changed since it was loaded; load it again.")
            yield
        except FileNotFoundError:
            raise TidemineError(
                f"{self.name} is gone, and the columns not yet read are gone with it."
            ) from None
        except (OSError, UnicodeError, pa.ArrowException) as error:
            cause = printable(getattr(error, "strerror", None) or str(error))
            raise TidemineError(f"Cannot read {self.name} as {kind}: {cause}") from None

    def utf8(self, encoding: str) -> bytes | mmap.mmap:
        """The whole text in UTF-8. It may start with a byte order mark."""
        with self.reading():
            if self._kept is not None:
                return self._kept
            data = self._bytes()
        try:
            if codecs.lookup(encoding).name != "utf-8" or not _is_utf8(data):  # or it needs no copy
                data = str(data, encoding).encode()
        except UnicodeError as error:
            line = data[: getattr(error, "start", 0)].count(b"\n") + 1
            raise self._not_text(line, encoding) from None
        if b"\0" in data[:2] or data[:4096].count(b"\0") > 8:  # UTF-16 passes for UTF-8
            raise self._not_text(1, encoding)
        if self._is_pipe:
            self._kept = bytes(data)
        return data

    def _bytes(self) -> bytes | mmap.mmap:
        if self.codec:
            return self._unpacked()
        with self.path.open("rb") as handle:
            if self._is_pipe or not self._version[0]:
                return handle.read()
            return mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ)

    def _unpacked(self) -> bytes:
        text, most = io.BytesIO(), max(MAX_UNPACKED, MAX_PACKING * self._version[0])
        with pa.input_stream(str(self.path), compression=self.codec) as stream:
            while text.write(stream.read_buffer(_PIECE)):
                if text.tell() > most:
                    raise TidemineError(
                        f"{self.name} unpacks to over {MAX_UNPACKED:,} bytes, and to over "
                        f"{MAX_PACKING} times its size. If that is right, unpack it first."
                    )
        return text.getvalue()

    def _not_text(self, line: int, encoding: str) -> TidemineError:
        return TidemineError(
            f"Line {line:,} of {self.name} is not {encoding.upper()} text. Set `encoding` to the "
            'one it was saved in: on Windows often `encoding="cp1252"` or `encoding="utf-16"`.'
        )


def as_cell(data: bytes | mmap.mmap | memoryview) -> pa.Array:
    """Bytes as the one cell of a text column, uncopied, so that Arrow's kernels can scan them."""
    bounds = b"".join(end.to_bytes(8, "little") for end in (0, len(data)))
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), 1, buffers)


def _is_utf8(data: bytes | mmap.mmap) -> bool:
    try:
        as_cell(data).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def bom_length(data: bytes | mmap.mmap) -> int:
    return len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0


def stream_lines(data: bytes | mmap.mmap | memoryview) -> Iterator[str]:
    """The lines, with their endings."""
    text = io.TextIOWrapper(pa.BufferReader(pa.py_buffer(data)), "utf-8-sig", newline="")
    for line in iter(functools.partial(text.readline, MAX_LINE + 2), ""):
        if len(line) > MAX_LINE and len(line.rstrip("\r\n")) > MAX_LINE:
            raise line_too_long(line)
        yield line


def head_lines(data: bytes | mmap.mmap | memoryview) -> list[str]:
    return list(itertools.islice(stream_lines(data), HEAD_ROWS))


def line_too_long(line: str) -> TidemineError:
    return TidemineError(
        f"A line has over {MAX_LINE:,} characters. Save the file with each row or basket on a line "
        f"of its own. The line starts {line[:60]!r}."
    )
