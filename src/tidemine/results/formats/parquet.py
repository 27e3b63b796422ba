"""Results as Parquet, with their kind and provenance as JSON under the metadata key `tidemine`."""

import json
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tidemine.data.readers.files import File
from tidemine.results.files import Types
from tidemine.results.formats.spelling import check_sides
from tidemine.results.provenance import Provenance
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.progress import progress

FORMAT = 1
"""Raised whenever an older release would misread what is written."""

_KEY = b"tidemine"


def write(result: Result, stream: BinaryIO) -> None:
    label = {"format": FORMAT, "kind": result.kind, "provenance": result.provenance.to_dict()}
    schema = result.head(0).to_arrow().schema
    schema = schema.with_metadata({_KEY: json.dumps(label, default=str)})
    done = 0
    with pq.ParquetWriter(stream, schema) as writer, progress("Writing", len(result)) as show:
        for batch in result.batches():
            writer.write_table(batch)
            show(done := done + len(batch))


def read(file: File, types: Types) -> pa.Table:
    """The rows, with their metadata."""
    with file.reading("Parquet"), pq.ParquetFile(file.path) as source:
        table = source.read()
        table.validate(full=True)
        if len(set(table.column_names)) < table.num_columns:
            raise TidemineError(f"{file.name} has two columns of one name; rename one.")
        check_sides(table, file.name)
        return table


def label(table: pa.Table, name: str) -> tuple[str, Provenance] | None:
    """The kind and provenance that were stored with a table, if any were."""
    stored = (table.schema.metadata or {}).get(_KEY)
    if stored is None:
        return None
    try:
        found = json.loads(stored)
        if found["format"] > FORMAT:
            raise TidemineError(
                f"{name} is in result format {found['format']}, and this release reads up to "
                f"{FORMAT}. Upgrade tidemine to read it."
            )
        provenance = Provenance.from_dict(found["provenance"])
        provenance.to_dict()  # which needs each part to be of its type
        return str(found["kind"]), provenance
    except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise TidemineError(f"The provenance stored in {name} is damaged.") from None
