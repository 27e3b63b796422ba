"""How an answer was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from tidemine.runtime.version import __version__


@dataclass(frozen=True)
class Provenance:
    """Plain values only, so that it can be stored as JSON beside the rows."""

    method: str
    baskets: int
    """What support is a fraction of: baskets, or customers for sequences."""
    min_count: int
    slice: str | None = None
    """The source's `where` condition."""
    seconds: float = 0.0
    options: Mapping[str, Any] = field(default_factory=dict)
    """The other arguments that shaped the answer, such as `kind` and `min_confidence`."""
    work: Mapping[str, int] = field(default_factory=dict)
    """Counters, such as ``scans``, ``candidates``, ``blocks_read`` and ``rows_moved``."""
    plan: str | None = None
    """The route taken, in words, where a source had a choice."""
    notes: tuple[str, ...] = ()
    """What the user should know: a threshold that was chosen, or why nothing was found."""
    version: str = __version__
    inputs: tuple[str, ...] = field(default=(), compare=False)
    """The files and folders that were read, which `write` will not replace. Never stored."""

    def to_dict(self) -> dict[str, Any]:
        """What is stored beside the rows."""
        values = {part.name: getattr(self, part.name) for part in fields(self) if part.compare}
        work = {name: int(number) for name, number in self.work.items()}
        counts = {"baskets": int(self.baskets), "min_count": int(self.min_count)}
        return values | counts | {"options": dict(self.options), "work": work}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. What a later release has added is passed over."""
        known = {part.name: stored[part.name] for part in fields(cls) if part.name in stored}
        known["notes"] = tuple(stored.get("notes", ()))
        return cls(**known)
