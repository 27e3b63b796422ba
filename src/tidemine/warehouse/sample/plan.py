"""How large the sample is to be, and what it is tuned to."""

import contextlib
import math
import numbers
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from typing import Self

from tidemine.data import thresholds
from tidemine.runtime.errors import TidemineError
from tidemine.warehouse.catalog import Draft
from tidemine.warehouse.filters import Filter
from tidemine.warehouse.sample.questions import Asked
from tidemine.warehouse.version import MAIN, Version

KIND, FORMAT = "sampling", 2

FLOOR = 2_000
"""The fewest rows in a sample that is given as a share."""

BASE = 16
"""The frequency of a row that no question needed. Above 1, so that a broad question adds little."""

_EACH, _ALL = 0.1, 3
"""The copies that one question adds, and that all add together, beside those that the rows have
anyway. So a quarter of the sample always stays uniform."""

_GROUPINGS = _SUMMED = 8


@dataclass(frozen=True)
class Plan:
    size: str | int = "1/100"
    """A share of the rows, or a number of them."""
    seed: int = 0
    boosts: dict[str, int] = field(default_factory=dict)
    """Conditions, and what each adds to the frequency of a row that passes."""
    groupings: list[list[list[str]]] = field(default_factory=list)
    """The `by` of logged questions, each with the columns of their conditions, commonest first."""
    censuses: list[list[list[str]]] = field(default_factory=list)
    """For each grouping, the `by` and the further columns whose values are listed."""
    summed: list[str] = field(default_factory=list)
    """The columns and expressions that the censuses add up."""
    appended: int = 0
    """The rows that have come since the whole sample was drawn."""

    @classmethod
    def of(cls, version: Version) -> Self | None:
        """None if there is none that this release knows."""
        entry = version.of_kind(KIND).get(MAIN)
        record = dict(entry.record) if entry else {}
        return cls(**record) if record.pop("format", None) in (1, FORMAT) else None

    def store(self, draft: Draft) -> None:
        draft.put(KIND, MAIN, {"format": FORMAT, **asdict(self)})

    def target(self, rows: int) -> int:
        if isinstance(self.size, int):
            return min(rows, self.size)
        return min(rows, max(FLOOR, math.ceil(Fraction(self.size) * rows)))

    def ceiling(self, rows: int) -> int:
        """A higher frequency would mostly fill the sample with repeats."""
        return min(2**16 - 1, BASE * (1 + _ALL) * rows // max(1, self.target(rows)))

    @property
    def thin(self) -> int:
        """Rows up to this frequency may be sampled more thinly than without tuning."""
        return BASE * (1 + _ALL)

    def tuned(self, asked: Sequence[Asked], version: Version) -> Self:
        """Every question adds as many copies as any other, spread over the rows that it needed."""
        each = BASE * min(_EACH, _ALL / max(1, sum(bool(one.condition) for one in asked)))
        boosts, groupings = dict[str, float](), dict[tuple[str, ...], Counter[str]]()
        for condition, by, share, _ in reversed(asked):
            with contextlib.suppress(TidemineError):  # its columns may have gone or changed
                columns = Filter(condition, version.fields).schema.names if condition else []
                if condition:
                    boosts[condition] = boosts.get(condition, 0) + each / share
                if condition or not by:
                    groupings.setdefault((), Counter()).update(columns)
                if by and (by in groupings or len(groupings.keys() - {()}) < _GROUPINGS):
                    groupings.setdefault(by, Counter()).update(columns)
        summed = dict.fromkeys(text for one in reversed(asked) for text in one.summed)
        return replace(
            self,
            summed=sorted(list(summed)[:_SUMMED]),
            boosts={
                text: round(min(boost, 2**16)) for text, boost in boosts.items() if boost > 0.5
            },
            groupings=[
                [list(by), [name for name, _ in seen.most_common()]]
                for by, seen in sorted(groupings.items(), key=lambda pair: pair[0])
            ],
        )


def size_of(sample: object) -> str | int:
    """The `sample` that a user gave, as a plan holds it."""
    text = str(sample).strip()
    if isinstance(sample, numbers.Real | str) and not isinstance(sample, bool):
        if text.isdecimal() and len(text) < 18 and not 0 < int(text) < 100:
            return int(text)
        with contextlib.suppress(TidemineError):
            if not text.isdecimal():
                return str(thresholds.support(text))
    raise TidemineError(
        "`sample` is a share of the rows, such as 0.02 or 2%; or a number of rows, 100 or more; or "
        f"0 for no sample. Got {sample!r:.60}."
    )
