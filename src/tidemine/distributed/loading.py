"""A slice that fits in memory as ``Transactions``, whose other columns are read when asked for."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from tidemine.data import loading
from tidemine.data.columns import Column, is_text, joined, plain
from tidemine.data.readers.cells import Cells
from tidemine.data.readers.table import MemoryTable, find_column
from tidemine.data.transactions import Transactions
from tidemine.distributed.datasets import Dataset
from tidemine.distributed.listing import FILENAME
from tidemine.distributed.reading import Recipe, batches, naming
from tidemine.distributed.runner import Runner


class _Stacked(MemoryTable):
    """The rows of all files. Text is typed as in a CSV file if any of them was one."""

    def _type(self, name: str, column: Column) -> Column:
        return Cells(self, name, column).typed() if self.is_text else plain(column)


def load(runner: Runner, dataset: Dataset, recipe: Recipe) -> Transactions:
    def read(names: Sequence[str]) -> tuple[list[Column], bool]:
        dataset.check_unchanged()
        wider = replace(recipe, wanted=tuple(dict.fromkeys([*recipe.wanted, *names])))
        tasks = dataset.tasks(runner, wider)[0]
        refs = [runner.submit(_columns, task, recipe, wider, names) for task in tasks]
        pieces = [piece for each in runner.gather(refs, "Loading") for piece in each]
        columns = [_stacked([own[at] for own, _ in pieces]) for at in range(len(names))]
        return columns, any(was_text for _, was_text in pieces)

    def later(name: str) -> Column:
        return read([name])[0][0]

    roles = [find_column(name, dataset.columns) or name for name in recipe.needs]
    names = [name for name in dataset.columns if name != FILENAME or name in roles]
    first = roles if recipe.named.item else names
    columns, was_text = read(first)
    stored: dict[str, Any] = {name: functools.partial(later, name) for name in names}
    table = _Stacked(stored | dict(zip(first, columns, strict=True)), len(columns[0]))
    table.reading, table.is_text = recipe.reading, was_text
    table.index = dataset.given
    options = recipe.layout, recipe.separator, recipe.reading, recipe.ignore_case
    return Transactions(*loading.Request(recipe.named, *options).read(table))


def _columns(
    portions: list[Any], recipe: Recipe, wider: Recipe, names: Sequence[str]
) -> list[tuple[list[Column], bool]]:
    pieces = []
    for portion in portions:
        for batch in batches(portion, wider):
            if recipe.condition is not None:
                batch = batch.narrowed(recipe.condition, batch.tested(recipe))
            with naming(batch.name):
                columns = [joined(batch.stored(name)) for name in names]
            pieces.append((columns, batch.rows.table.is_text))
    return pieces


def _stacked(parts: list[pa.Array]) -> Column:
    """One column under the type that all its parts fit, or else as text."""
    parts = [part.cast(pa.string()) if is_text(part.type) else part for part in parts]
    tables = [pa.Table.from_arrays([part], ["c"]) for part in parts or [pa.nulls(0, pa.string())]]
    try:
        return pa.concat_tables(tables, promote_options="permissive").column(0)
    except pa.ArrowException:
        return pa.chunked_array([part.cast(pa.string()) for part in parts])
