"""The published ways to find frequent itemsets, by name. Each gives the same answer."""

import importlib
from typing import Protocol

from tidemine.data.source import Counted, Source


class Method(Protocol):
    def __call__(
        self, source: Source, min_count: int, *, max_length: int | None, max_results: int
    ) -> Counted:
        """Every non-empty set that reaches `min_count`.

        Raises TooManyResults, without advice, as soon as there are more than `max_results`.
        """


def _imported_on_use(name: str) -> Method:
    def run(source: Source, min_count: int, *, max_length: int | None, max_results: int) -> Counted:
        method: Method = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        return method(source, min_count, max_length=max_length, max_results=max_results)

    return run


METHODS: dict[str, Method] = {
    name: _imported_on_use(name) for name in ("apriori", "projection", "sample")
}
