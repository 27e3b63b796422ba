"""``tidemine trend``."""

from typing import Annotated

from tidemine.cli.command import Option, command
from tidemine.cli.extensions import TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import SourceOptions


@command("Patterns")
def trend(
    source: SourceOptions,
    output: OutputOptions,
    tree: TaxonomyOptions,
    items: Annotated[
        list[str], Option("An item of the set, or of the rule's left side. Repeat it.", "ITEM")
    ],
    consequent: Annotated[
        list[str] | None, Option("An item of the rule's right side.", "ITEM")
    ] = None,
    by: Annotated[
        str | None,
        Option(
            "A column, or day, week, month, quarter or year. Default: a warehouse's blocks, or "
            "else month.",
            "COLUMN",
        ),
    ] = None,
) -> None:
    """Follow one itemset or rule over time, or across the values of a column.

    tidemine trend shop.tm --items "tortilla chips" --consequent guacamole --by month
    """
    from tidemine.verbs.trend import trend

    found = trend(
        source.open(), items, consequent, by=by, **tree.keywords(source.source, source.reading)
    )
    output.emit(found, rows=60)
