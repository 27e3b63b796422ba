"""A slice that fits in memory as ``Transactions``, whose other columns are read when asked for."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from tidemine.data.columns import Column, joined, plain
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.table import MemoryTable, find_column
from tidemine.data.stacking import stacked
from tidemine.data.transactions import Transactions
from tidemine.distributed.datasets import Dataset
from tidemine.distributed.listing import FILENAME
from tidemine.distributed.reading import naming, passing
from tidemine.distributed.recipe import Recipe
from tidemine.distributed.runner import Runner


class _Stacked(MemoryTable):
    """The rows of all files. Text is typed as in a CSV file if any of them was one."""

    def _type(self, name: str, column: Column) -> Column:
        return Cells(self, name, column).typed() if self.is_text else plain(column)


def load(runner: Runner, dataset: Dataset, recipe: Recipe) -> Transactions:
    def read(names: Sequence[str]) -> tuple[list[Column], bool]:
        dataset.check_unchanged()
        tasks = dataset.tasks(runner, recipe.wanting(names))[0]
        refs = [runner.submit(_columns, task, recipe, names) for task in tasks]
        pieces = [piece for each in runner.gather(refs, "Loading") for piece in each]
        columns = [stacked([own[at] for own, _ in pieces]) for at in range(len(names))]
        return columns, any(was_text for _, was_text in pieces)

    def later(name: str) -> Column:
        return read([name])[0][0]

    roles = role_columns(dataset, recipe)
    names = [name for name in dataset.columns if name != FILENAME or name in roles]
    names = [name for name in names if name not in recipe.joined]
    first = roles if recipe.named.item else names
    columns, was_text = read(first)
    stored: dict[str, Any] = {name: functools.partial(later, name) for name in names}
    stored |= dict(zip(first, columns, strict=True))
    return as_transactions(stored, len(columns[0]), was_text, recipe, dataset.given)


def role_columns(dataset: Dataset, recipe: Recipe) -> list[str]:
    return list(dict.fromkeys(find_column(name, dataset.columns) or name for name in recipe.needs))


def as_transactions(
    columns: Mapping[str, Any], size: int, was_text: bool, recipe: Recipe, index: tuple[str, ...]
) -> Transactions:
    """Columns as the files have them, read as one table would be."""
    table = _Stacked(columns, size)
    table.reading, table.is_text, table.index = recipe.reading, was_text, index
    return Transactions(*recipe.request().read(table))


def _columns(
    portions: list[Any], recipe: Recipe, names: Sequence[str]
) -> list[tuple[list[Column], bool]]:
    pieces = []
    for batch in passing(portions, recipe, names):
        with naming(batch.name):
            columns = [joined(batch.stored(name)) for name in names]
        pieces.append((columns, batch.rows.table.is_text))
    return pieces
