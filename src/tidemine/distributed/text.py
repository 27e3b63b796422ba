"""A text file in blocks of whole lines, whose mistakes are numbered as in the whole file."""

import codecs
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from tidemine.data.readers.delimited import DelimitedTable
from tidemine.data.readers.files import File
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import Table
from tidemine.runtime.errors import TidemineError

HEAD_BYTES = 1 << 16
"""The first block of a text file is at least this long, so that it holds the header."""


def blocks(file: File, reading: Reading, size: int) -> Iterator[File]:
    """Files of about `size` bytes, for text that has no header."""
    return (_Block(file, data, skipped) for data, skipped in _numbered(file, reading, size))


def tables(
    file: File, reading: Reading, size: int, wanted: Sequence[str], every_column: bool
) -> Iterator[Table]:
    """Each block goes to the reader under the lines that the file starts with."""
    head = b""
    for data, skipped in _numbered(file, reading, size):
        block = _Block(file, head + data, skipped - head.count(b"\n"))
        table = _BlockTable(block, wanted, reading, every_column)
        head = head or data[: table.body_start]
        yield table


def _numbered(file: File, reading: Reading, size: int) -> Iterator[tuple[bytes, int]]:
    """The blocks that are not blank, each with the number of lines before it."""
    skipped = 0
    for data in _cut(file, reading.encoding, size):
        if data.removeprefix(codecs.BOM_UTF8).strip():
            yield data, skipped
        skipped += data.count(b"\n")


def _cut(file: File, encoding: str, size: int) -> Iterator[bytes]:
    """The text in UTF-8, cut at line ends that lie outside quotes."""
    decoder = codecs.getincrementaldecoder(encoding)()
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    rest, length = b"", max(size, HEAD_BYTES)
    with file.reading(), pa.input_stream(str(file.path), compression=file.codec) as stream:
        while data := stream.read(length):
            try:
                data = rest + (data if is_utf8 else decoder.decode(data).encode())
            except UnicodeError:
                raise file._not_text(1, encoding) from None
            end = _last_line_end(data) if len(data) >= length else 0
            rest, length = data[end:], size
            if end:
                yield data[:end]
    if rest:
        yield rest


def _last_line_end(data: bytes) -> int:
    """If quotes never balance, any line will do: one is a stray, or the reader refuses it."""
    mark = b"\n" if b"\n" in data else b"\r"
    last = end = data.rfind(mark) + 1
    quotes = data.count(b'"', 0, end) if b'"' in data else 0
    while quotes % 2 and end > max(0, last - HEAD_BYTES * 2):
        start = data.rfind(mark, 0, end - 1) + 1
        quotes -= data.count(b'"', start, end)
        end = start
    return last if quotes % 2 or not end else end


class _Block(File):
    """Some lines of a file, in UTF-8."""

    def __init__(self, file: File, data: bytes, skipped: int) -> None:
        vars(self).update(vars(file))
        self._data, self.skipped = data, skipped

    def utf8(self, encoding: str) -> Any:
        self._kept = self._kept or bytes(super().utf8("utf-8"))
        return self._kept

    def _bytes(self) -> bytes:
        return self._data

    def _not_text(self, line: int, encoding: str) -> TidemineError:
        return super()._not_text(line + self.skipped, encoding)


class _BlockTable(DelimitedTable):
    """Numbers its lines as the whole file does."""

    _file: _Block

    def _rows(self, data: Any) -> Iterator[tuple[int, list[str]]]:
        self._header_lines += self._file.skipped
        rows = super()._rows(data)
        self._header_lines -= self._file.skipped
        return rows
