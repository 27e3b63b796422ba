"""Tracked models: each follows every change, and is stored in the same commit."""

import base64
import inspect
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from tidemine.data import model_files
from tidemine.data.blocks import Binding, Block, Periods
from tidemine.data.model import Model
from tidemine.data.sets import Sets
from tidemine.data.transactions import Transactions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.files import Damaged
from tidemine.warehouse.parts import Part
from tidemine.warehouse.selection import Selection
from tidemine.warehouse.version import Version

_CALENDARS = {"day": (7, 4), "month": (12, 0)}
"""For days and months: the length of their cycle, and the number of a Monday or a January."""


class StoredBlock(Block):
    """A part, as a model sees it."""

    def __init__(self, version: Version, part: Part) -> None:
        self.id, self._version, self._part = part.name, version, part

    def _selection(self) -> Selection:
        return Selection(self._version, None, [self._part])

    def __len__(self) -> int:
        return self._part.rows if self._version.settings.roles.item is None else self._part.baskets

    def transactions(self) -> Transactions:
        return self._selection().load()

    def baskets(self) -> Sets:
        return self._version.public(self._selection().baskets.gather())

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        return self._part.read(self._version.chosen(columns))


def track(draft: Draft, name: str, model: Model, binding: Binding) -> None:
    if not isinstance(model, Model):
        raise TidemineError(f"Track a model, such as tm.ItemsetModel(0.01); got {model!r:.60}.")
    if name in draft.version.of_kind("model"):
        raise TidemineError(f"A model named {name!r} is tracked already; untrack it first.")
    binding.check(model.reads)
    if model.reads != "table":
        Selection(draft.version, None, []).baskets.gather()  # refuses plain records
    elif draft.version.parts:
        draft.version.chosen(binding.columns)
    record = {
        "type": type(model).__name__,
        "described": _described(model, asdict(binding)),
        "blank": base64.b64encode(_written(model.fresh())).decode(),
        "binding": asdict(binding),
        "origin": None,
    }
    _store(draft, name, record, None)


def keep_up(draft: Draft) -> None:
    """Bring every model up to date with a draft in which parts have come or gone."""
    survivors = draft.base.of_kind("part").keys() & draft.version.of_kind("part").keys()
    for name, entry in list(draft.version.of_kind("model").items()):
        try:
            if survivors and not draft.is_forgetting:
                try:
                    _store(draft, name, entry.record, load(entry, draft.base))
                    continue
                except Damaged:  # the model's own file, or a part that is leaving
                    pass
            rebuild(draft, entry)
        except Damaged:
            raise
        except TidemineError as error:
            raise TidemineError(
                f"The tracked model {name!r} cannot follow this change, so nothing was written. "
                f"{error} To go on without that model, untrack it."
            ) from None


def rebuild(draft: Draft, entry: Entry) -> None:
    _store(draft, entry.name, entry.record, None)


def load(entry: Entry, version: Version) -> Model:
    stored, parts = entry.files["model"], version.of_kind("part")

    def block_of(id: str) -> Block:
        part = parts[id]
        assert isinstance(part, Part)
        return StoredBlock(version, part)

    return model_files.read(pa.BufferReader(stored.read()), printable(stored.path), block_of)


def _store(draft: Draft, name: str, record: Mapping[str, Any], model: Model | None) -> None:
    """Store `model`, which is that of the draft's base, or else a new one, as of the draft."""
    blank = model or model_files.read(io.BytesIO(base64.b64decode(record["blank"])), name)
    version = draft.version
    record = {**record, "origin": _origin(version, record["origin"], blank)}
    before = {} if model is None else _periods(draft.base, record)
    blank.follow(before, _periods(version, record))
    draft.put("model", name, record, model=draft.write("models/{}.zip", _written(blank)))


def _origin(version: Version, origin: int | None, model: Model) -> int | None:
    """The period that gets the first bit of a selection. Once there is one, it never moves."""
    if origin is not None or not version.parts:
        return origin
    cycle, start = _CALENDARS.get(version.settings.every or "", (0, 0))
    select = model.settings().get("select")
    return start if cycle and select and len(select) == cycle else version.parts[0].period


def _periods(version: Version, record: Mapping[str, Any]) -> Periods:
    """A window counts periods, and so leaves out the rows without a time."""
    binding, periods = Binding.parse(**record["binding"]), dict[int, list[Block]]()
    for part in version.parts:
        if part.period is not None or record["type"] != "Window":
            number = 0 if part.period is None else part.period - (record["origin"] or 0) + 1
            periods.setdefault(number, []).append(StoredBlock(version, part).bound(binding))
    return periods


def _written(model: Model) -> bytes:
    stream = io.BytesIO()
    model_files.write(model, stream)
    return stream.getvalue()


def _described(model: Model, more: Mapping[str, Any]) -> str:
    """The model with the settings that differ from their defaults, for people to read."""
    parameters = inspect.signature(type(model)).parameters
    given = [
        _described(value, {}) if isinstance(value, Model) else f"{name}={value!r}"
        for name, value in (*model.settings().items(), *more.items())
        if value != getattr(parameters.get(name), "default", None)
    ]
    return f"{type(model).__name__}({', '.join(given)})"
