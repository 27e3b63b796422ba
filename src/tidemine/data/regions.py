"""What a learner must offer for ``compare`` to measure change through it.

A tree cuts the space of rows into leaves, and a clustering into clusters. Both are regions.
"""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import pyarrow as pa

from tidemine.runtime.arrays import Array

OUTSIDE = -1
"""The region of a row that lies in none, such as noise between clusters."""


class Regions(Protocol):
    """A fitted model, seen as regions that do not overlap.

    It may have ``describe_shared(region, other, others)``, which says where one of its regions
    meets one of the other side's model. Without it, the two descriptions are put together.
    """

    def locate(self, rows: pa.Table) -> Array:
        """Each row's region as a whole number, or OUTSIDE. `rows` has the fitted columns.

        A row's region must not depend on its target, nor on the other rows.
        """

    def describe(self, region: int) -> Sequence[str]:
        """Conditions that together say where a region is, such as ``["age < 30", "plan = a"]``."""


@runtime_checkable
class RegionModel(Protocol):
    """A learner, fitted or not, of which only the settings count."""

    def fit_regions(self, rows: pa.Table, target: str | None) -> Regions:
        """A fresh copy, fitted on `rows`: the features and, if one is named, the `target` column.

        It is called for every resample and from several threads, so it must leave the learner as
        it is, and give the same regions for the same rows. A learner that needs a target and has
        none raises TidemineError; one that needs none leaves it out of its features.
        """
