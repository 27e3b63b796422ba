"""Parquet files, a row group and a column at a time."""

import functools
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from tidemine.data.columns import Column, is_text, joined
from tidemine.data.readers.files import File
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import PIECE_ROWS, Piece, Table, unique_names


class ParquetTable(Table):
    def __init__(self, file: File, needs: Sequence[str], reading: Reading) -> None:
        with file.reading("Parquet"), pq.ParquetFile(file.path) as reader:
            self.metadata = reader.metadata
            """The file's footer, which describes its row groups."""
            schema = reader.schema_arrow
            names = [name.strip() for name in schema.names]
            sizes = [self.metadata.row_group(at).num_rows for at in range(reader.num_row_groups)]
            _require(min(sizes, default=0) >= 0 and sum(sizes) == self.metadata.num_rows)
        super().__init__(unique_names(names, needs), reading)
        self._file, self.path = file, file.path
        self._fields = dict(zip(self.columns, schema, strict=True))
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        self.index = tuple(name for name in self.columns if name in index)

    def field(self, name: str) -> pa.Field:
        """A column's name and type as the file stores them."""
        return self._fields[self.resolve(name)]

    def __len__(self) -> int:
        return self.metadata.num_rows

    def stored_type(self, name: str) -> pa.DataType:
        return self.field(name).type

    def _read(self, names: Sequence[str]) -> list[Column]:
        stored = [self._fields[name].name for name in names]
        with self._file.reading("Parquet"), self._open() as reader:
            rows = reader.read(stored)
            _require(len(rows) == len(self))
            return _columns(rows, stored)

    def slices(self, names: Sequence[str], size: int) -> Iterator[list[Column]]:
        """These columns, up to `size` rows at a time, without holding the rest."""
        stored = [self.field(name).name for name in names]
        with self._file.reading("Parquet"), self._open() as reader:
            for batch in reader.iter_batches(size, columns=stored):
                yield _columns(batch, stored)

    def pieces(self, names: Sequence[str]) -> list[Piece]:
        pieces, groups, first, last = [], [], 0, 0
        size = min(PIECE_ROWS // 2, len(self) // 4)
        for group in range(self.metadata.num_row_groups):
            groups.append(group)
            last += self.metadata.row_group(group).num_rows
            if last - first > size or last == len(self) > first:
                pieces.append(Piece(first, last, functools.partial(self._read_groups, groups)))
                groups, first = [], last
        return pieces or super().pieces(names)

    def _read_groups(self, groups: list[int], name: str) -> pa.Array:
        field = self._fields[name]
        coded = [field.name] if is_text(field.type) else None
        with self._file.reading("Parquet"), self._open(coded) as reader:
            rows = reader.read_row_groups(groups, [field.name], use_threads=False)
            _require(len(rows) == sum(self.metadata.row_group(at).num_rows for at in groups))
            return joined(_columns(rows, [field.name])[0])

    def _open(self, coded: list[str] | None = None) -> pq.ParquetFile:
        return pq.ParquetFile(
            self.path, metadata=self.metadata, read_dictionary=coded, pre_buffer=False
        )


def _require(agree: bool) -> None:
    if not agree:
        raise pa.ArrowInvalid("it is damaged, as its counts of rows disagree.")


def _columns(rows: pa.Table | pa.RecordBatch, stored: Sequence[str]) -> list[Column]:
    """The first column of each name, since a file may repeat one."""
    rows.validate(full=True)
    return [rows.column(rows.schema.get_all_field_indices(name)[0]) for name in stored]
