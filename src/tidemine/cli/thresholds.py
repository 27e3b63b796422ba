"""The options that say how much of an answer is wanted, and which items it may hold."""

from typing import Annotated

from tidemine.cli.command import Option, Options
from tidemine.runtime.limits import MAX_RESULTS


class ThresholdOptions(Options):
    """How common a pattern must be."""

    title = "Thresholds"

    min_support: Annotated[
        str | None, Option("The least share that holds a pattern, such as 0.01 or 1%.", "SHARE")
    ] = None
    min_count: Annotated[int | None, Option("The same, as a number of occurrences.")] = None


class SizeOptions(Options):
    """A threshold, and the other bounds that every miner takes."""

    title = "Thresholds"

    threshold: ThresholdOptions
    top: Annotated[int | None, Option("Only the N commonest; needs no threshold.")] = None
    min_length: Annotated[int | None, Option("The fewest items in a pattern.")] = None
    max_length: Annotated[int | None, Option("The most items in a pattern.")] = None
    max_results: Annotated[int, Option("Refuse a larger answer.")] = MAX_RESULTS


class ItemOptions(Options):
    title = "Items (repeat an option to name several)"

    include: Annotated[list[str] | None, Option("Patterns must hold these items.", "ITEM")] = None
    exclude: Annotated[list[str] | None, Option("Patterns must not hold these items.", "ITEM")] = (
        None
    )
