"""COUNT, SUM and AVG by groups, added up by the database."""

import pyarrow as pa

from tidemine.data import summing
from tidemine.data.aggregates import Aggregate, Question, Totals
from tidemine.data.columns import is_text
from tidemine.data.expressions import Term
from tidemine.sql.conditions import Expressions, Untranslatable
from tidemine.sql.relation import Relation


def add_up(relation: Relation, question: Question) -> Totals:
    """Raises `Untranslatable` if an expression might mean something else there."""
    expressions = Expressions(question.columns, relation)
    # This refuses what any source would, and shows the types of the keys.
    nothing = Totals.of(question, lambda column: pa.nulls(0, expressions.types[column]), 0)
    keys = [
        _key(term, key.type, expressions)
        for term, key in zip(question.by, nothing.keys, strict=True)
    ]
    values = [_value(aggregate, expressions) for aggregate in question.aggregates]
    query = summing.query(question, [sql for sql, _ in keys], values, relation.rows)
    kinds = {f"key{at}": kind for at, (_, kind) in enumerate(keys)}
    kinds |= dict.fromkeys(summing.figures(question), pa.float64())
    relation.log.append(query)
    wanted = {column: (column, kind) for column, kind in kinds.items()}
    found = relation.session.read(wanted, f"({query}) AS totals", "1 = 1", None)
    for at, (key, (_, kind)) in enumerate(zip(nothing.keys, keys, strict=True)):
        if pa.types.is_temporal(key.type) and is_text(kind):
            moments = pa.timestamp("us", getattr(key.type, "tz", None))
            found = found.set_column(at, f"key{at}", found[at].cast(kind).cast(moments))
    return summing.totals(question, found, nothing)


def _key(term: Term, kind: pa.DataType, expressions: Expressions) -> tuple[str, pa.DataType]:
    """A term of `by`, and the type in which it travels."""
    sql, sort, _ = expressions.of(term)
    dialect = expressions.dialect
    is_stored = term.is_column and kind == expressions.relation.type_of(term.text)
    if dialect.native or is_stored:
        return sql, kind
    if sort in ("whole", "truth"):
        return f"CAST({sql} AS {'BIGINT' if sort == 'whole' else 'INTEGER'})", pa.int64()
    if sort in ("text", "time"):
        return sql if sort == "text" else dialect.text.format(sql), pa.string()
    if pa.types.is_floating(kind):
        return f"CAST({sql} AS DOUBLE PRECISION)", pa.float64()
    raise Untranslatable(f"{term.text[:100]} might not give the same groups there.")


def _value(aggregate: Aggregate, expressions: Expressions) -> str:
    if (term := aggregate.term) is None:
        return "1"
    sql, sort, _ = expressions.of(term)
    if aggregate.function == "count":
        is_float = expressions.in_memory(term).type in (pa.float32(), pa.float64())
        return expressions.dialect.number.format(sql) if is_float else sql
    number = f"CAST({sql} AS INTEGER)" if sort == "truth" else sql
    return expressions.dialect.number.format(f"CAST({number} AS DOUBLE PRECISION)")
