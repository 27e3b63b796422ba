"""The two things that partitions can be, files and a Dask DataFrame, cut into tasks."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from tidemine.data.readers.options import Reading
from tidemine.data.readers.table import find_column, fold, no_such_column
from tidemine.distributed import reading
from tidemine.distributed.listing import Entry, list_files, may_pass
from tidemine.distributed.reading import Survey
from tidemine.distributed.recipe import Recipe
from tidemine.distributed.runner import Runner
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted


class Dataset(Protocol):
    """One version of the data."""

    columns: tuple[str, ...]
    given: tuple[str, ...]
    """Those of the columns that come from the paths."""
    paths: tuple[str, ...]

    def refreshed(self) -> "Dataset":
        """The present version, which is this object if nothing has changed."""

    def check_unchanged(self) -> None:
        """Refuse to read a version that is no more."""

    def survey(self, runner: Runner, recipe: Recipe) -> None:
        """Learn the columns, and refuse what plainly cannot be read."""

    def tasks(self, runner: Runner, recipe: Recipe) -> tuple[list[list[Any]], int]:
        """The portions that each task reads, and the number of files that the slice rules out."""


class Files:
    def __init__(
        self, patterns: Sequence[str], home: Path, options: Reading, entries: Sequence[Entry]
    ) -> None:
        self._found_by, self._entries = (patterns, home, options), entries
        self.paths = tuple(entry.path for entry in entries)
        self.columns: tuple[str, ...] = ()
        self.given: tuple[str, ...] = ()
        self._stored: tuple[str, ...] = ()
        self._surveys: Sequence[Survey] = ()

    @classmethod
    def matching(cls, patterns: Sequence[str], home: Path, options: Reading) -> Self:
        return cls(patterns, home, options, list_files(patterns, home, options))

    def __str__(self) -> str:
        patterns = self._found_by[0]
        return counted(len(self._entries), "file") + f" of {patterns[0]}" * (len(patterns) == 1)

    def refreshed(self) -> "Files":
        now = Files.matching(*self._found_by)
        return self if now._entries == self._entries else now

    def check_unchanged(self) -> None:
        for entry in self._entries:
            path = Path(entry.path)
            if not path.exists() or path.stat().st_mtime_ns != entry.modified:
                raise TidemineError(f"{entry.name} has changed since it was listed; ask again.")

    def survey(self, runner: Runner, recipe: Recipe) -> None:
        if self._surveys:
            return
        step = -(-len(self._entries) // runner.seats)
        shares = [self._entries[at : at + step] for at in range(0, len(self._entries), step)]
        refs = [
            runner.submit(reading.survey, own, recipe, seat=at) for at, own in enumerate(shares)
        ]
        self._surveys = list(itertools.chain(*runner.gather(refs, "Opening")))
        named = {fold(n): n for each in self._surveys[::-1] for n in (each.columns or ())[::-1]}
        self._stored = (*(list(named.values())[::-1] or recipe.needs), *recipe.joined)
        self.given = tuple(name for name in self._entries[0].context if fold(name) not in named)
        self.columns = tuple(dict.fromkeys([*self._stored, *self.given]))

    def tasks(self, runner: Runner, recipe: Recipe) -> tuple[list[list[Any]], int]:
        surveys = self._surveys
        if recipe.condition is not None:
            passing = may_pass(self._entries, recipe.condition, self._stored)
            surveys = list(itertools.compress(surveys, passing))
        for each in surveys:
            for name in recipe.others if each.columns else ():
                entry = each.portions[0].entry
                if name not in entry.context and not find_column(name, each.columns or ()):
                    with reading.naming(entry.name):
                        raise no_such_column(name, each.columns or ())
        portions = [portion for each in surveys for portion in each.portions]
        lanes = runner.seats * runner.reading_budget.threads
        room = min(recipe.budget.part_rows, sum(each.rows for each in portions) // lanes + 1)
        tasks: list[list[Any]] = []
        size = 0
        for portion in portions:
            if not tasks or size + portion.rows > room:
                tasks.append([])
                size = 0
            tasks[-1].append(portion)
            size += portion.rows
        return tasks, len(self._surveys) - len(surveys)


class Frame:
    given: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def __init__(self, frame: Any) -> None:
        index = frame.index.name
        self._frame = frame.reset_index() if index and index not in frame.columns else frame
        self.columns = tuple(str(name).strip() for name in self._frame.columns)

    def __str__(self) -> str:
        return f"a Dask DataFrame of {counted(self._frame.npartitions, 'partition')}"

    def refreshed(self) -> Self:
        return self

    def check_unchanged(self) -> None:
        pass

    def survey(self, runner: Runner, recipe: Recipe) -> None:
        for name in recipe.needs:
            if find_column(name, self.columns) is None:
                raise no_such_column(name, self.columns)
        self.columns = tuple(dict.fromkeys([*self.columns, *recipe.joined]))

    def tasks(self, runner: Runner, recipe: Recipe) -> tuple[list[list[Any]], int]:
        frame = self._frame
        if recipe.named.item is not None:
            needs = {fold(name) for name in (*recipe.needs, *recipe.wanted)}
            frame = frame[[name for name in frame.columns if fold(name) in needs]]
        parts = runner.frames(frame.to_delayed())
        return [[(f"partition {at}", part)] for at, part in enumerate(parts)], 0
