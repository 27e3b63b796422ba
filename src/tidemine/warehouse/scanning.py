"""Adding up the rows of a slice exactly: DuckDB scans many rows, and this process the others."""

import contextlib
import functools
import glob
import itertools
import os
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from tidemine.data import conditions, summing
from tidemine.data.aggregates import Question, Totals
from tidemine.data.conditions import sql_name
from tidemine.data.expressions import Term, Values
from tidemine.data.readers.table import find_column
from tidemine.runtime.arrays import to_arrow
from tidemine.runtime.threads import parallel, thread_count
from tidemine.warehouse.parts import Part
from tidemine.warehouse.selection import Selection, runs
from tidemine.warehouse.settings import VIRTUAL
from tidemine.warehouse.values import CODED_TEXT

MANY = 1_000_000
"""Fewer rows are added up in less time than it takes to load DuckDB."""

_BATCH = 1 << 17


def nothing(selection: Selection, question: Question) -> Totals:
    """The totals of no rows. They show the types of the keys, or what is wrong with a question."""
    return Totals.of(question, lambda name: pa.nulls(0, selection.version.fields[name].type), 0)


def totals(selection: Selection, parts: Sequence[Part], question: Question) -> Totals:
    """What the rows of some parts that pass add up to. Each column is read once."""
    pieces, rest = [nothing(selection, question)], list(parts)
    is_cut = selection.filter is not None and not all(map(selection.is_sure_of, parts))
    tested = selection.filter.schema.names if selection.filter and is_cut else []
    schema = selection.version.chosen([*question.columns, *tested])
    holding = [part for part in parts if all(name in part.ranges for name in schema.names)]
    if sum(part.rows for part in holding) >= MANY and _is_as_stored(schema):
        condition = selection.condition if is_cut else None
        if (found := _scanned(holding, schema, condition, question)) is not None:
            pieces.append(summing.totals(question, found, pieces[0]))
            rest = list(itertools.filterfalse(set(holding).__contains__, parts))
    add_up = functools.partial(_read, selection, question)
    return Totals.merged([*pieces, *parallel(add_up, runs(rest, lambda part: part.rows, _BATCH))])


def _read(selection: Selection, question: Question, run: list[Part]) -> Totals:
    fields, test = selection.version.fields, selection.filter
    is_cut = test is not None and not all(map(selection.is_sure_of, run))
    tested = test.schema.names if test and is_cut else []
    schema = pa.schema([_coded(fields[n]) for n in dict.fromkeys((*question.columns, *tested))])
    if not schema:
        return Totals.of(question, fields.__getitem__, sum(part.rows for part in run))
    pieces = []
    for tables in runs((t for part in run for t in part.stream(schema, _BATCH)), len, _BATCH):
        rows = pa.concat_tables(tables).combine_chunks()
        size = len(rows)
        if test and is_cut:
            passing = test.passes(rows.column, size)
            rows, size = rows.select(question.columns).filter(to_arrow(passing)), passing.sum()
        pieces.append(Totals.of(question, rows.column, int(size), is_coded=True))
    return pieces[0] if len(pieces) == 1 else Totals.merged(pieces)


def _coded(field: pa.Field) -> pa.Field:
    return field.with_type(CODED_TEXT) if field.type == pa.string() else field


def _is_as_stored(schema: pa.Schema) -> bool:
    """Whether the files have these columns, in types that DuckDB reads as it does Arrow's."""

    def is_usual(kind: pa.DataType) -> bool:
        if pa.types.is_timestamp(kind):
            return kind.tz in (None, "UTC")
        simple = (pa.string(), pa.bool_(), pa.date32(), pa.float32(), pa.float64())
        return kind in simple or pa.types.is_integer(kind) or pa.types.is_decimal128(kind)

    return bool(schema) and all(f.name not in VIRTUAL and is_usual(f.type) for f in schema)


def _scanned(
    parts: Sequence[Part], schema: pa.Schema, condition: str | None, question: Question
) -> pa.Table | None:
    """None if the rows must be read here after all, which also explains any mistake."""
    import duckdb

    paths = [part.files["rows"].path for part in parts]
    terms = [*question.by, *(each.term for each in question.aggregates if each.term)]
    texts = filter(None, [*(term.text for term in terms if not term.is_column), condition])
    if glob.has_magic(paths[0]) or any(_has_text_dates(text, schema) for text in texts):
        return None
    parallel(lambda part: part.files["rows"].read(), parts)  # against their checksums
    with contextlib.suppress(duckdb.Error), _connection(os.getpid()).cursor() as cursor:
        empty = pa.Table.from_arrays([pa.nulls(0, kind) for kind in schema.types], schema=schema)
        checker = Values(cursor, empty)

        def sql(term: Term) -> tuple[str, pa.DataType]:
            if term.is_column:
                return sql_name(term.text), schema.field(term.text).type
            kind = checker.of(tree := conditions.parse(term.text)).type  # which mends the tree
            return _without_nan(f"({conditions.sql_of(tree)})", kind), kind

        values = []
        for aggregate in question.aggregates:
            value = sql(aggregate.term)[0] if aggregate.term else "1"
            values.append(value if aggregate.function == "count" else f"CAST({value} AS DOUBLE)")
        columns = (
            f"{_without_nan(sql_name(f.name), f.type)} AS {sql_name(f.name)}" for f in schema
        )
        listed = ", ".join(map(conditions.sql_text, paths))
        files = f"read_parquet([{listed}], hive_partitioning = false)"
        rows = f"FROM (SELECT {', '.join(columns)} FROM {files})"
        rows += f" WHERE {sql(Term(condition, ()))[0]}" if condition else ""
        query = summing.query(question, [sql(term)[0] for term in question.by], values, rows)
        return cursor.sql(query).to_arrow_table()
    return None  # a writer has removed a file, or an expression fails in some row


def _has_text_dates(text: str, schema: pa.Schema) -> bool:
    """Whether it compares text with a date, which only the rows can show to be sound."""
    words = [field.name for field in schema if field.type == pa.string()]
    for node, _ in conditions.walk(conditions.parse(text)) if words else ():
        if node["type"].startswith("COMPARE_"):
            inner = [each for each, _ in conditions.walk(node)]
            named = (name for each in inner for name in each.get("column_names", ()))
            texts = (conditions.literal_of(each, "STRING") or "" for each in inner)
            if any(find_column(name, words) for name in named) and any(
                re.match(conditions.ANY_DATE, each) for each in texts
            ):
                return True
    return False


def _without_nan(sql: str, kind: pa.DataType) -> str:
    return f"nullif({sql}, 'NaN')" if pa.types.is_floating(kind) else sql


@functools.cache
def _connection(process: int) -> Any:
    """Apart from the one for conditions, which may open no file. It keeps and spills no rows."""
    connection = conditions.connect(
        enable_external_file_cache=False, threads=thread_count(), temp_directory=""
    )
    connection.execute("SET GLOBAL parquet_metadata_cache = true")
    return connection
