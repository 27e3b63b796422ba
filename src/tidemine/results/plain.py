"""Any table, with the views and files of a result."""

from typing import Self

import pyarrow as pa

from tidemine.data.columns import plain
from tidemine.results.columns import stored
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result


class PlainTable(Result):
    """Rows that are not patterns, such as a list of blocks or estimates."""

    kind = "table"
    noun = "row"

    @classmethod
    def from_arrow(cls, table: pa.Table, provenance: Provenance | None = None) -> Self:
        columns = {name: stored(plain(table[name])) for name in table.column_names}
        return cls(columns, len(table), provenance or Provenance("", baskets=0, min_count=0))
