"""``partitions``: many files, or a Dask DataFrame, as one source."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from tidemine.data import conditions
from tidemine.data.loading import LAYOUTS, column_names
from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import find_column, no_such_column
from tidemine.data.records import BATCH_ROWS, Columns
from tidemine.data.report import Report
from tidemine.data.rows import Roles
from tidemine.data.sets import Sets
from tidemine.data.source import Counted
from tidemine.data.thresholds import whole
from tidemine.data.transactions import Transactions
from tidemine.distributed import auto, grid, loading, shards, staging
from tidemine.distributed.budget import DEFAULT_MEMORY, Budget, parse_memory, spelt
from tidemine.distributed.datasets import Dataset, Files, Frame
from tidemine.distributed.listing import FILENAME, patterns_of
from tidemine.distributed.packing import page_of
from tidemine.distributed.pages import basket_sizes, count_everywhere, pages_of
from tidemine.distributed.recipe import Recipe
from tidemine.distributed.runner import Local, Ref, Runner
from tidemine.distributed.staging import Staged, stage
from tidemine.distributed.streaming import Stream
from tidemine.patterns import tallies
from tidemine.patterns.extending import Extension
from tidemine.patterns.remote import RemoteSource
from tidemine.runtime.arrays import Int64s
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted, log, printable


def partitions(
    data: Any,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    customer: str | None = None,
    time: str | Sequence[str] | None = None,
    quantity: str | None = None,
    layout: str | None = None,
    separator: str | None = None,
    ignore_case: bool = False,
    encoding: str = "utf-8",
    day_first: bool | None = None,
    decimal: str | None = None,
    memory: int | str | None = None,
    client: Any = None,
    workers: int | None = None,
    max_candidates: int | None = None,
) -> "Partitions":
    """Baskets in many files, which need not fit in memory. A basket may span files.

    The columns and the reading options are those of ``transactions``.

    Args:
        data: A glob (``**`` goes down through folders), a folder, a list of these, or a Dask
            DataFrame. Files are Parquet or delimited text. Folders named ``column=value`` give
            their files that column.
        memory: What this process, or with a cluster each worker, may use for the work, such as
            ``"1GB"``. By default 2GB; on a cluster, at most a third of the workers' limit.
        client: A Dask Client, or the address of a scheduler. Its workers read the files.
        workers: Start so many one-thread workers on this machine instead.
        max_candidates: The most candidates that a worker holds under the ``-distribution``
            methods. By default it follows from `memory`.
    """
    if layout is not None:
        check_choice("layout", layout, [each for each in LAYOUTS if each != "spmf"])
    if separator is not None and not (isinstance(separator, str) and separator):
        raise TidemineError(f'`separator` must be text, such as ","; got {separator!r}.')
    named = Roles(
        column_names(basket), item, customer, "+".join(column_names(time)) or None, quantity
    )
    reading = Reading(encoding, day_first, decimal)
    size = None if memory is None else parse_memory(memory)
    capacity = None if max_candidates is None else whole("max_candidates", max_candidates)
    is_frame = hasattr(data, "to_delayed") and hasattr(data, "columns")
    dataset = Frame(data) if is_frame else Files.matching(patterns_of(data), Path.cwd(), reading)

    runner: Runner
    if client is None and workers is None:
        runner = Local(size or DEFAULT_MEMORY)
    else:
        from tidemine.distributed.cluster import Cluster, Connection

        runner = Cluster(Connection.to(client, workers), size)
    runner.start()
    separator = "\t" if separator == r"\t" else separator
    recipe = Recipe(named, layout, separator, reading, ignore_case, runner.reading_budget)
    dataset.survey(runner, recipe)
    return Partitions(dataset, runner, recipe, capacity)


class Partitions(RemoteSource):
    """Baskets in files or in a Dask DataFrame. Make them with ``tidemine.partitions``.

    Each question lists the files anew, reads them once, and lets go of them when it is answered.
    """

    methods = ("auto", *grid.DESIGNS)

    def __init__(
        self, dataset: Dataset, runner: Runner, recipe: Recipe, capacity: int | None
    ) -> None:
        self._dataset, self._runner, self._recipe = dataset, runner, recipe
        self._capacity, self.condition = capacity, recipe.condition
        self._is_pinned = self._is_persistent = False
        self._latest: Partitions | None = None
        self._held: Staged | None = None
        self._summary: Staged | None = None
        self._fetches = False
        # What is made from the files for one question.
        self._extended: tuple[Extension, Staged] | None = None
        self._owned: Sequence[Ref] | None = None

    def __repr__(self) -> str:
        condition = f" where {self.condition}" if self.condition else ""
        return printable(f"<Partitions: {self._dataset}{condition}>")

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of the files, then those of their folders, and ``filename``."""
        return self._dataset.columns

    @property
    def index(self) -> tuple[str, ...]:
        """The columns that a learner uses only if they are named."""
        return (*(name for name in self._dataset.given if name == FILENAME), *self._recipe.joined)

    @property
    def roles(self) -> Roles:
        return self._recipe.named

    @property
    def layout(self) -> str | None:
        return self._recipe.layout

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._dataset.paths

    @property
    def has_customers(self) -> bool:
        return self._recipe.named.customer is not None

    @property
    def report(self) -> Report:
        """What reading met. Asking reads the files, if no question has yet."""
        return self._summarised().report

    def __len__(self) -> int:
        return self.report.baskets

    def where(self, condition: str) -> Self:
        """The rows that pass one SQL expression. The baskets are those with a row left."""
        names = conditions.mentioned(condition, self.columns)
        narrowed = conditions.both(self.condition, condition)
        return self._with(replace(self._recipe.wanting(names), condition=narrowed))

    def _with(self, recipe: Recipe, dataset: Dataset | None = None) -> Self:
        other = type(self)(dataset or self._dataset, self._runner, recipe, self._capacity)
        other._is_pinned = self._is_pinned or dataset is not None
        return other

    def pinned(self) -> "Partitions":
        """The files as they are now."""
        if self._is_pinned:
            return self
        self._runner.start()
        self._dataset = self._dataset.refreshed()
        self._dataset.survey(self._runner, self._recipe)
        if self._latest is None or self._latest._dataset is not self._dataset:
            self._latest = self._with(self._recipe, self._dataset)
        return self._latest

    def persist(self) -> "Partitions":
        """Read the files now, and keep their coded baskets for as long as the result is in use.

        Questions on it skip the reading, and do not see files that arrive later.
        """
        kept = copy.copy(self.pinned())
        kept._is_persistent = True
        kept._staged()
        return kept

    def release(self) -> None:
        """Drop the coded baskets, and with them any spill files."""
        if self._latest is not None:
            self._latest.release()
        self._extended = self._owned = None
        if not self._is_persistent:
            self._held = None

    def _staged(self, extension: Extension | None = None) -> Staged:
        if not self._is_pinned:
            return self.pinned()._staged(extension)
        if extension is not None:
            if self._extended is None or self._extended[0] is not extension:
                made = staging.extended(self._runner, self._staged(), extension)
                self._extended = extension, made
            return self._extended[1]
        if (staged := self._held) is None:
            self._dataset.check_unchanged()
            recipe = replace(self._recipe, budget=self._runner.reading_budget)
            tasks, skipped = self._dataset.tasks(self._runner, recipe)
            staged = stage(self._runner, tasks, recipe)
            staged = replace(staged, work={**staged.work, "files_skipped": skipped})
            if self._summary is None:
                log.info("Read %s", staged.report.summary())
                for note in staged.report.notes:
                    log.warning("%s", note)
            self._held, self._summary = staged, replace(staged, parts=())
        return staged

    def _summarised(self) -> Staged:
        """What is known of the baskets, without them."""
        if self._is_pinned:
            return self._summary or self._staged()
        pinned = self.pinned()
        try:
            return pinned._summarised()
        finally:
            pinned.release()

    @property
    def loadable(self) -> bool:  # type: ignore[override]
        """Baskets pass through the client of a cluster only if a question needs them there."""
        budget = self._runner.budget
        if isinstance(self._runner, Local):
            return self.report.rows <= budget.loaded_rows
        # The client may be a smaller machine than the workers.
        most = Budget(min(budget.memory, DEFAULT_MEMORY)).loaded_rows
        return self._fetches and self.report.rows <= most

    def fetching(self) -> Self:
        if isinstance(self._runner, Local):
            return self
        other = copy.copy(self)
        other._fetches = True
        return other

    def _check_fits(self, rows: int) -> None:
        if rows > self._runner.budget.loaded_rows:
            raise TidemineError(
                f"This needs the data in memory, and {counted(rows, 'row')} do not fit in "
                f"{spelt(self._runner.budget.memory)}. Narrow them with `where`, or raise "
                f"`memory` to {spelt(65 * rows)}."
            )

    def load(self) -> Transactions:
        """The slice in this process, if it fits the budget."""
        if not self._is_pinned:
            return self.pinned().load()
        self._check_fits(self.report.rows)
        if self._recipe.needs or self.layout == "records":
            loaded = loading.load(self._runner, self._dataset, self._typed_recipe)
        else:
            loaded = Transactions.from_baskets(self.coded())
        loaded.condition = self.condition
        return loaded

    @property
    def _typed_recipe(self) -> Recipe:
        budget = self._runner.reading_budget
        return replace(self._recipe, types=self._summarised().types, budget=budget)

    @functools.cached_property
    def _stream(self) -> Stream:
        return Stream(self._dataset, self._recipe)

    @property
    def row_count(self) -> int:
        return self.pinned()._stream.row_count

    def rows(self, columns: Columns = None, size: int = BATCH_ROWS) -> pa.RecordBatchReader:
        """Stream some columns, or all, through this process in batches of at most `size` rows."""
        pinned = self.pinned()
        names = [pinned._resolved(name) for name in column_names(columns)]
        names = names or [name for name in pinned.columns if name not in pinned.index]
        return pinned._stream.rows(names, whole("size", size))

    def to_arrow(self, columns: Columns = None) -> pa.Table:
        """Some columns in memory, whatever the budget; or all of them, if they fit it."""
        pinned = self.pinned()
        if columns is None and not self._recipe.is_silent:
            return pinned.load().to_arrow()
        if columns is None:
            pinned.check_rows_fit()
        return pinned.rows(columns).read_all()

    def check_rows_fit(self) -> None:
        self._check_fits(self.row_count)

    def _resolved(self, name: str) -> str:
        if (found := find_column(name, self.columns)) is None:
            raise no_such_column(name, self.columns)
        return found

    def coded(self) -> Sets:
        self._check_fits(self.report.rows)
        staged = self._staged()
        labels = staged.items.ranked(1).labels
        parts = list(self._runner.gather([part.ref for part in staged.parts], "Loading"))
        return page_of(parts, labels) if parts else Sets.none(labels)

    def batches(self) -> Iterator[Sets]:
        refs, step = [part.ref for part in self._staged().parts], self._runner.seats
        if isinstance(self._runner, Local):  # it fetches one at a time
            step = max(1, len(refs))
        for first in range(0, len(refs), step):
            for part in self._runner.gather(refs[first : first + step], "Scanning"):
                yield part.unpack()

    def basket_sizes(self) -> Int64s:
        return basket_sizes(self._runner, self._staged().parts)

    def by_column(
        self, column: str | None, wanted: Sets, extension: Extension | None
    ) -> Sequence[tallies.Tally]:
        names = [] if column is None else [self._resolved(column)]
        given = column, wanted, extension and self._runner.share(extension)
        return list(self._runner.gather(self._each(names, tallies.by_column, *given), "Counting"))

    def by_lot(self, wanted: Sets, share: float) -> Int64s:
        if not self.has_customers:
            parts = [part.ref for part in self._staged().parts]
        else:
            parts = self._owned = list(self._owned or self._each([], shards.with_lots))
        return shards.by_lot(self._runner, parts, wanted, share)

    def _each(self, columns: Sequence[str], function: Callable[..., Any], *args: Any) -> list[Ref]:
        recipe, size = self._typed_recipe, self.report.rows
        return shards.each(self._runner, self._dataset, recipe, size, columns, function, *args)

    def catalogue(self) -> pa.Array:
        summary = self._summarised()
        if not summary.work["files_skipped"]:
            return summary.items.labels
        return self._whole_catalogue

    @functools.cached_property
    def _whole_catalogue(self) -> pa.Array:
        return self._with(replace(self._recipe, condition=None, wanted=())).catalogue()

    def frequent(
        self,
        min_count: int,
        *,
        max_length: int | None,
        method: str,
        max_results: int,
        extension: Extension | None = None,
    ) -> Counted:
        runner, staged = self._runner, self._staged(extension)
        if method == "auto":
            apart = extension.apart if extension else None
            found = auto.auto(runner, staged, min_count, max_length, max_results, apart)
        else:
            limits = max_length, max_results, self._capacity
            found = grid.mine(
                runner, staged, staged.items.ranked(min_count), method, min_count, *limits
            )
        work = {**found.work, **staged.work, "workers": runner.seats}
        return replace(found, work=work | {"scans": 1 + found.work["scans"]})

    def count(self, sets: Sets, extension: Extension | None = None) -> Int64s:
        parts = self._staged(extension).parts
        pages = pages_of(self._runner, parts, self._runner.budget.page_items)
        return count_everywhere(self._runner, pages, sets)
