"""How an answer was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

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
