"""The warehouse itself: creating it, opening it, and every way to change it."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import pyarrow as pa

from tidemine.data.blocks import Binding
from tidemine.data.model import Model
from tidemine.data.readers.options import Reading
from tidemine.data.rows import Roles
from tidemine.data.thresholds import Share, whole
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable
from tidemine.warehouse import catalog, changes, checking, intake, tracking
from tidemine.warehouse.catalog import Catalog, Draft
from tidemine.warehouse.changes import Receipt
from tidemine.warehouse.listing import list_appends, list_models
from tidemine.warehouse.sample import plan, upkeep
from tidemine.warehouse.settings import Settings, names_of
from tidemine.warehouse.slices import Slice
from tidemine.warehouse.version import Version

KEEPERS: list[Callable[[Draft], None]] = [tracking.keep_up, upkeep.keep_up]
"""What keeps derived state in step with the rows. Each is called with every draft in which parts
have come or gone, and may compare ``draft.base`` with ``draft.version``, write files, and put
entries of a kind of its own. All of it is committed together with the rows, or not at all."""


class Warehouse(Slice):
    """A folder of rows, with what has been learned from them. It is a source for every verb.

    ``Warehouse(path)`` opens one, and `create` makes one. A writer waits up to `wait` seconds
    for another to finish.
    """

    def __init__(self, path: str | os.PathLike[str], *, wait: float = 60) -> None:
        folder = _folder(path)
        if not (folder / catalog.NAME).is_file():
            problem = "is not a warehouse" if folder.exists() else "does not exist"
            raise TidemineError(
                f"{printable(os.fspath(path))} {problem}. Make one with Warehouse.create, or "
                "tidemine init."
            )
        if not isinstance(wait, int | float) or not wait >= 0:
            raise TidemineError(f"`wait` is a number of seconds, 0 or more; got {wait!r}.")
        super().__init__(Catalog(folder))
        self.wait = wait
        self._catalog.head()
        self._catalog.sweep()

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        *,
        basket: str | Sequence[str] | None = None,
        item: str | None = None,
        customer: str | None = None,
        time: str | Sequence[str] | None = None,
        quantity: str | None = None,
        every: str | None = None,
        split_by: str | Sequence[str] | None = None,
        stored_support: Share = 0.001,
        separator: str | None = None,
        ignore_case: bool = False,
        sample: Share | int | None = None,
    ) -> Self:
        """Make an empty warehouse in a new folder. Without `item` it holds plain records.

        The columns, `separator` and `ignore_case` are as for ``transactions``.

        Args:
            every: "day", "week" or "month": cut appends into blocks by each basket's earliest
                `time`. Without it, each append is a block.
            split_by: Columns to cut blocks by as well, such as the region.
            stored_support: Sets this common in a block have their counts stored. Questions at
                twice this support or more gain most; any other is answered too.
            sample: The size of the sample that ``estimate`` uses, as for `tune`. By default 1%.
        """
        when = "+".join(map(str, time)) if isinstance(time, list | tuple) else time
        roles = Roles(names_of(basket), item, customer, cast("str | None", when), quantity)
        cuts = every, names_of(split_by)
        settings = Settings.parse(roles, *cuts, stored_support, separator, ignore_case)
        size = None if sample is None else plan.size_of(sample)
        catalog.create(_folder(path), settings)
        made = cls(path)
        if size is not None:
            with made._catalog.writing(made.wait) as draft:
                plan.Plan(size).store(draft)
        return made

    def __repr__(self) -> str:
        version = self._version
        noun = "rows" if version.settings.roles.item is None else "baskets"
        size = counted(sum(getattr(part, noun) for part in version.parts), noun[:-1])
        blocks = counted(len({part.block for part in version.parts}), "block")
        return printable(f"<Warehouse {self.path.name}: {size} in {blocks}>")

    @property
    def settings(self) -> Settings:
        """What it was created with."""
        return self._version.settings

    def appends(self) -> pa.Table:
        """A row for each append: its name, its size, its file and when it was made."""
        return list_appends(self._version)

    def append(
        self,
        data: Any,
        name: str | None = None,
        *,
        context: Mapping[str, Any] | None = None,
        layout: str | None = None,
        **reading: Any,
    ) -> Receipt:
        """Store a file or a frame, whole or not at all. Data that is stored changes nothing.

        Args:
            data: A pattern such as ``"sales/*.csv"`` makes an append of each file, in order.
            name: What `drop` and `replace` call this append. By default, its number.
            context: Columns that the data lacks, each with one value: ``{"region": "west"}``.
            layout: As for ``transactions``, in a warehouse that has `item` and no `basket`.
            reading: `encoding`, `day_first`, `decimal` and `sheet`, as for ``transactions``.
        """
        name = None if name is None else changes.checked_name(name, "an append")
        if (found := intake.matching(data)) is not None:
            if name is not None and len(found) > 1:
                raise TidemineError("`name` names one append; give one file with it.")
            receipts = []
            for path in found:
                log.info("%s:", printable(path))
                receipts.append(self.append(path, name, context=context, layout=layout, **reading))
            return changes.combined(receipts)
        incoming = intake.read(data, self.settings, context, layout, Reading(**reading))
        return self._change(lambda draft: changes.append(draft, incoming, name), incoming.notes)

    def replace(
        self,
        name: str,
        data: Any,
        *,
        context: Mapping[str, Any] | None = None,
        layout: str | None = None,
        **reading: Any,
    ) -> Receipt:
        """Exchange the rows of an append for others, in one step. The options are `append`'s."""
        changes.entry_named(self._version, "append", name)
        incoming = intake.read(data, self.settings, context, layout, Reading(**reading))
        return self._change(lambda draft: changes.replace(draft, incoming, name), incoming.notes)

    def drop(self, name: str) -> Receipt:
        """Remove the rows of one append."""
        return self._change(lambda draft: changes.drop(draft, name))

    def delete(self, condition: str) -> Receipt:
        """Remove the rows that pass an SQL expression from every file and model."""
        return self._change(lambda draft: changes.delete(draft, condition))

    def tune(
        self,
        sample: Share | int | None = None,
        *,
        forget: bool = False,
        random_state: int | None = None,
    ) -> upkeep.Tuned:
        """Draw the sample anew, leaning to the rows that the latest estimates needed.

        Args:
            sample: Its size from now on: a share of the rows, a number of rows, or 0 for none.
            forget: Clear the logged questions first, so that the sample is uniform.
            random_state: Another seed draws another sample.
        """
        size = None if sample is None else plan.size_of(sample)
        seed = None if random_state is None else whole("random_state", random_state, least=0)
        with self._catalog.writing(self.wait) as draft:
            tuned = upkeep.tune(draft, size, seed, forget)
        self._latest = None
        return tuned

    def track(
        self,
        name: str,
        model: Model,
        *,
        features: str | Sequence[str] | None = None,
        target: str | None = None,
        column: str | None = None,
    ) -> None:
        """Keep a model, or a window, of the rows from now on. Only its settings are taken.

        A learner sees `features` and predicts `target`; a summary sees `column`.
        """
        name, binding = (
            changes.checked_name(name, "a model"),
            Binding.parse(features, target, column),
        )
        with self._catalog.writing(self.wait) as draft:
            tracking.track(draft, name, model, binding)

    def untrack(self, name: str) -> None:
        """Stop keeping a model, and remove it."""
        with self._catalog.writing(self.wait) as draft:
            draft.remove("model", changes.entry_named(draft.version, "model", name).name)

    def model(self, name: str) -> Any:
        """A tracked model as it is now. Changing it does not change the stored one."""

        def hold(version: Version) -> tuple[Version, bool]:
            entry = changes.entry_named(version, "model", name)
            return version, entry.hold() & self._select(version)[1]

        version = self._catalog.pin(hold)
        return tracking.load(version.of_kind("model")[str(name)], version)

    def models(self) -> pa.Table:
        """A row for each tracked model: its name, its type and its settings."""
        return list_models(self._version)

    def check(self, rebuild: bool = False) -> checking.Checked:
        """Verify every checksum, and rebuild the derived files that fail; with `rebuild`, all.

        Raises an error that names any damaged file of rows.
        """
        self._latest = None
        return checking.check(self._catalog, self.wait, rebuild)

    def _change(self, change: Callable[[Draft], Receipt], told: Sequence[str] = ()) -> Receipt:
        with self._catalog.writing(self.wait) as draft:
            receipt = change(draft)
            for keep in KEEPERS if receipt else ():
                keep(draft)
        self._latest = None  # it would keep removed files mapped
        (log.info if receipt else log.warning)("%s", receipt.summary)
        for note in receipt.notes:
            if note not in told:
                log.warning("%s", note)
        return receipt


def _folder(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
        raise TidemineError(f"A warehouse is a folder: give its path; got {path!r:.60}.")
    return Path(path).expanduser().resolve()
