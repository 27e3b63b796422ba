"""Having an SQL engine add rows up, and reading its answer as `Totals`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tidemine.data.aggregates import Question, Totals
from tidemine.data.columns import filled, joined, plain


def query(question: Question, keys: Sequence[str], values: Sequence[str], rows: str) -> str:
    """`rows` is a FROM clause, and the others are SQL for the `by` and for each aggregate's term.

    The answer has the keys, as key0 and so on, and then the columns that `figures` names.
    """
    names = [f"key{at}" for at in range(len(keys))]
    inner = [f"{sql} AS {name}" for sql, name in zip(keys, names, strict=True)]
    sums, counts = [], []
    for at, (aggregate, sql) in enumerate(zip(question.aggregates, values, strict=True)):
        inner.append(f"{sql} AS value{at}")
        counts.append(f"count(value{at})" if aggregate.term else "count(*)")
        sums.append(counts[-1] if aggregate.function == "count" else f"sum(value{at})")
    named = zip([*sums, *counts, "count(*)"], figures(question), strict=True)
    outer = [*names, *(f"CAST({sql} AS DOUBLE PRECISION) AS {name}" for sql, name in named)]
    grouping = f" GROUP BY {', '.join(names)}" if names else ""
    return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} {rows}) AS terms{grouping}"


def figures(question: Question) -> list[str]:
    """A column of floats for each row of `Totals.sums`."""
    return [f"figure{at}" for at in range(2 * len(question.aggregates) + 1)]


def totals(question: Question, found: pa.Table, nothing: Totals) -> Totals:
    """The answer to `query`. Its keys take the types that they have in the totals of no rows."""
    keys = [
        joined(plain(found[f"key{at}"])).cast(key.type, safe=False)
        for at, key in enumerate(nothing.keys)
    ]
    sums = np.array([filled(found[name], 0, np.float64) for name in figures(question)])
    return Totals.merged([nothing, Totals(keys, sums)])
