"""A memory budget, and the sizes of the pieces of work that follow from it."""

import numbers
import re
from dataclasses import dataclass

from tidemine.runtime.errors import TidemineError

DEFAULT_MEMORY = 2 * 10**9
LEAST_MEMORY = 10**4

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_LONGEST_PART = 1 << 23
"""Longer parts would only fall out of the cache."""


def parse_memory(memory: int | str) -> int:
    """Bytes, from a number of them or from text such as ``"1.5GB"`` or ``"512 MiB"``."""
    size = 0
    if isinstance(memory, numbers.Real) and 0 < float(memory) < 2**63:
        size = int(memory)
    elif match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([kmgt]?)(i?)b?", str(memory).lower()):
        size = int(float(match[1]) * (1024 if match[3] else 1000) ** _POWERS[match[2]])
    if size < LEAST_MEMORY:
        raise TidemineError(
            f'`memory` must be a size of 10kB or more, such as "500MB" or "2GB"; got {memory!r}.'
        )
    return size


def spelt(size: float) -> str:
    """'1.5 GB'."""
    power = max(0, min(4, (len(str(int(size))) - 1) // 3))
    return f"{size / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


@dataclass(frozen=True)
class Budget:
    """What one process may hold. The divisors are bytes at the peak, with room to spare."""

    memory: int
    threads: int = 1
    """How many tasks share the memory."""

    @property
    def part_rows(self) -> int:
        """The rows that are read and coded at a time."""
        return max(16, min(_LONGEST_PART, self.memory // (160 * self.threads)))

    @property
    def text_bytes(self) -> int:
        """The bytes of a text file that are parsed at a time."""
        return 8 * self.part_rows

    @property
    def page_items(self) -> int:
        """The coded items that the engine is given at once."""
        return self.memory // (40 * self.threads)

    @property
    def loaded_rows(self) -> int:
        """The most rows that are loaded whole, with their columns."""
        return self.memory // 64

    @property
    def candidates(self) -> int:
        """The itemsets that a task may hold with their counts."""
        return max(10_000, self.memory // (256 * self.threads))

    @property
    def shelf(self) -> int:
        """The bytes of coded baskets that wait in memory rather than on disk."""
        return self.memory // 5
