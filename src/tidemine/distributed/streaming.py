"""The rows of a slice as a stream of typed columns, for learners. This process reads the files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from tidemine.data.columns import joined, plain
from tidemine.distributed.datasets import Dataset
from tidemine.distributed.reading import Batch, batches
from tidemine.distributed.recipe import Recipe
from tidemine.distributed.runner import Local
from tidemine.distributed.staging import family


class Stream:
    """One version of a slice. The first use of a column takes a pass to learn its type."""

    def __init__(self, dataset: Dataset, recipe: Recipe) -> None:
        # Only a joined time, and items that are split or folded, need the baskets to be read.
        is_plain = not (recipe.joined or recipe.ignore_case or recipe.separator)
        self._dataset, self._recipe = dataset, replace(recipe, is_plain=is_plain)
        self._types: dict[str, pa.DataType] = {}
        self._size: int | None = None

    @property
    def row_count(self) -> int:
        if self._size is None:
            first = self._recipe.wanted or self._dataset.columns[:1]
            self._size = sum(map(len, self.rows(first, 1 << 62)))
        return self._size

    def rows(self, names: Sequence[str], size: int) -> pa.RecordBatchReader:
        wanted = dict.fromkeys([*self._recipe.wanted, *names])
        self._learn([name for name in wanted if name not in self._types])
        schema = pa.schema([(name, self._types[name]) for name in names])
        return pa.RecordBatchReader.from_batches(schema, self._typed(schema, tuple(wanted), size))

    def _typed(
        self, schema: pa.Schema, wanted: tuple[str, ...], size: int
    ) -> Iterator[pa.RecordBatch]:
        slicing = replace(self._recipe, types=self._types)
        chosen = replace(slicing, wanted=tuple(schema.names))
        for batch in self._batches(wanted):
            if slicing.condition is not None:
                batch = batch.narrowed(slicing.condition, batch.tested(slicing))
            columns = batch.tested(chosen)
            typed = [joined(plain(columns[f.name])).cast(f.type, safe=False) for f in schema]
            rows = pa.RecordBatch.from_arrays(typed, schema=schema)
            yield from (rows.slice(first, size) for first in range(0, len(rows), size))

    def _learn(self, names: Sequence[str]) -> None:
        """Numbers meet as the widest, and any other mixture as text."""
        seen: dict[str, set[pa.DataType]] = defaultdict(set)
        recipe = replace(self._recipe, wanted=tuple(names))
        for batch in self._batches(recipe.wanted) if names else ():
            for name, column in batch.tested(recipe).items():
                if column.null_count < len(column):
                    seen[name].add(plain(column).type)
        for name in names:
            kinds, self._types[name] = seen[name], pa.string()
            if len(kinds) == 1:
                self._types[name] = kinds.pop()
            elif set(map(family, kinds)) == {"number"}:
                is_whole = all(map(pa.types.is_integer, kinds))
                self._types[name] = pa.int64() if is_whole else pa.float64()
            elif set(map(family, kinds)) == {"time"}:
                self._types[name] = pa.timestamp("us")

    def _batches(self, wanted: tuple[str, ...]) -> Iterator[Batch]:
        self._dataset.check_unchanged()
        runner, recipe = Local(self._recipe.budget.memory), replace(self._recipe, wanted=wanted)
        for task in self._dataset.tasks(runner, recipe)[0]:
            for portion in runner.gather(task, "Reading"):
                yield from batches(portion, recipe)
