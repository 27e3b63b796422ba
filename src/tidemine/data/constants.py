"""Columns that a table lacks, and that have one value throughout: a file's branch, or its day."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from tidemine.data.columns import Column
from tidemine.data.readers.table import Table, View


class WithConstants(View):
    def __init__(self, whole: Table, given: Mapping[str, pa.Scalar]) -> None:
        super().__init__(whole)
        self._given, self.columns = given, (*whole.columns, *given)

    def __len__(self) -> int:
        return len(self._whole)

    def _read(self, names: Sequence[str]) -> list[Column]:
        own = [name for name in names if name not in self._given]
        read = dict(zip(own, self._whole._read(own) if own else (), strict=True))
        return [read[n] if n in read else pa.repeat(self._given[n], len(self)) for n in names]

    def _type(self, name: str, column: Column) -> Column:
        return column if name in self._given else self._whole.column(name)

    def load(self, names: Sequence[str]) -> None:
        self._whole.load([name for name in names if name not in self._given])

    def stored_type(self, name: str) -> pa.DataType:
        return self._given[name].type if name in self._given else self._whole.stored_type(name)

    def place(self, row: int) -> str:
        return self._whole.place(row)
