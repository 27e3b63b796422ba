"""The MINE language. A statement is parsed, then compiled to calls of the public library."""

from typing import Any

from tidemine.language.compiling import compile_statement
from tidemine.language.parsing import BadStatement, parse
from tidemine.language.plan import Plan

__all__ = ["BadStatement", "Plan", "compile_statement", "parse", "query"]


def query(statement: str, /, **names: Any) -> Any:
    """The answer to a statement, such as ``MINE RULES FROM 'shop.tm' HAVING support >= 1%``.

    With EXPLAIN it is the `Plan`, and no data is read. Of several statements with semicolons
    between them, all are run, and the answer is that of the last.

    Args:
        statement: Text in the MINE language.
        names: What the statement calls by a bare name, as in ``FROM sales``: sources, data frames,
            taxonomies, results and databases.
    """
    answer = None
    for each in parse(statement):
        plan = compile_statement(each, names)
        answer = plan if each.explain else plan.run(names)
    return answer
