"""Checking every file against its checksum, and rebuilding what can be derived from the rows."""

from dataclasses import dataclass

from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, printable
from tidemine.runtime.threads import parallel
from tidemine.warehouse import tracking
from tidemine.warehouse.building import Builder
from tidemine.warehouse.catalog import Catalog, Draft
from tidemine.warehouse.entries import Entry
from tidemine.warehouse.files import Damaged, StoredFile
from tidemine.warehouse.sample import segments, upkeep
from tidemine.warehouse.version import Version

_Faults = list[tuple[Entry, StoredFile]]
_SHOWN = 10


@dataclass(frozen=True)
class Checked:
    """The outcome of a check that left the warehouse sound."""

    files: int
    repaired: tuple[str, ...]
    """The derived files that were damaged or missing, and have been rebuilt."""

    def __repr__(self) -> str:
        mended = f" Rebuilt what was damaged or missing: {', '.join(self.repaired)}."
        outcome = mended if self.repaired else " All are sound."
        return f"Checked {counted(self.files, 'file')}.{outcome}"


def check(catalog: Catalog, wait: float, rebuild: bool) -> Checked:
    catalog.verify()
    version, faults = catalog.pin(lambda version: ((version, found := _faults(version)), not found))
    lost = [(part, file) for part, file in faults if file.name.startswith("rows/")]
    stale = _stale(version)
    if rebuild or stale or len(lost) < len(faults):
        try:
            with catalog.writing(wait) as draft:
                _repair(draft, _faults(draft.base), rebuild)
        except TidemineError as error:
            if not lost:
                named = "".join(
                    f"{file.name} is damaged or missing. " for _, file in faults[:_SHOWN]
                )
                raise Damaged(f"{named}{error}") from None
    if lost:
        named = "".join(
            f"{printable(file.path)} (of the append {part.record['append']!r}) is damaged or "
            "missing. "
            for part, file in lost[:_SHOWN]
        )
        more = f"So are {len(lost) - _SHOWN:,} more. " if len(lost) > _SHOWN else ""
        raise Damaged(
            f"{named}{more}Rows cannot be rebuilt: restore each file from a backup, or drop or "
            "replace its append. Then check again."
        )
    return Checked(len(version.file_names()), (*(file.name for _, file in faults), *stale))


def _stale(version: Version) -> list[str]:
    """A release that knew no samples may have changed the rows since."""
    is_stale = version.of_kind("sampling") and not upkeep.is_current(version)
    return ["the sample"] if is_stale else []


def _faults(version: Version) -> _Faults:
    entries = [entry for named in version.entries.values() for entry in named.values()]
    listed = [(entry, file) for entry in entries for file in entry.files.values()]
    sound = parallel(lambda pair: pair[1].is_sound(), listed)
    return [pair for pair, is_sound in zip(listed, sound, strict=True) if not is_sound]


def _repair(draft: Draft, faults: _Faults, everything: bool) -> None:
    version = draft.base
    broken = {entry for entry, file in faults if not file.name.startswith("rows/")}
    if everything or any(entry.kind in ("items", "ledger") for entry in broken):
        broken |= set(version.parts)  # they are all coded by the items, and counted by the ledgers
        for kind in ("items", "ledger"):
            draft.clear(kind)
    builder = Builder(draft)
    for part in filter(broken.__contains__, version.parts):
        builder.derive(part.name, part.holding(part.read(version.schema)), part.files["rows"])
    builder.finish()
    for name in draft.version.of_kind("ledger").keys() - {p.ledger for p in draft.version.parts}:
        draft.remove("ledger", name)
    for entry in version.of_kind("model").values():
        if everything or entry in broken:
            tracking.rebuild(draft, entry)
    if everything or _stale(version) or any(entry.kind == segments.KIND for entry in broken):
        upkeep.repair(draft)
