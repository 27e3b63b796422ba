"""``tidemine rules``."""

from typing import Annotated

from tidemine.cli.command import Option, Options, command
from tidemine.cli.commands.itemsets import SearchOptions
from tidemine.cli.extensions import RangeOptions, TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import SourceOptions
from tidemine.cli.thresholds import ItemOptions, SizeOptions


class RuleOptions(Options):
    title = "Rules"

    min_confidence: Annotated[
        str | None, Option("The least confidence, such as 0.5 or 50%.", "SHARE")
    ] = None
    max_consequent: Annotated[int | None, Option("The most items on the right.")] = None
    min_lift: Annotated[str | None, Option("The least lift.", "X")] = None
    min_improvement: Annotated[
        str | None, Option("The least gain in confidence over every more general rule.", "SHARE")
    ] = None
    min_customers: Annotated[int | None, Option("The fewest distinct customers behind a rule.")] = (
        None
    )
    max_p: Annotated[
        str | None, Option("The highest Fisher p-value, corrected for the rules tested.", "P")
    ] = None
    across: Annotated[
        str | None, Option("A level of --taxonomy of which the sides share nothing.", "COLUMN")
    ] = None
    measures: Annotated[
        list[str] | None, Option("More columns, such as conviction,leverage.", "NAME", commas=True)
    ] = None


class SideOptions(Options):
    title = ItemOptions.title

    antecedent: Annotated[list[str] | None, Option("Allow only these on the left.", "ITEM")] = None
    consequent: Annotated[list[str] | None, Option("Allow only these on the right.", "ITEM")] = None
    antecedent_contains: Annotated[
        list[str] | None, Option("Demand these on the left.", "ITEM")
    ] = None
    consequent_contains: Annotated[
        list[str] | None, Option("Demand these on the right.", "ITEM")
    ] = None


@command("Patterns")
def rules(
    source: SourceOptions,
    size: SizeOptions,
    judging: RuleOptions,
    items: ItemOptions,
    sides: SideOptions,
    search: SearchOptions,
    tree: TaxonomyOptions,
    ranges: RangeOptions,
    output: OutputOptions,
) -> None:
    """Find association rules: who buys this also buys that.

    If the rules do not fit on one screen, a terminal shows those most worth reading, unless you
    give --sort or --top. A file or a pipe gets them all.

      tidemine rules sales.csv --basket order_id --item product --min-support 1%
      tidemine rules baskets.csv --layout lines --min-confidence 0.5 -o rules.csv
    """
    from tidemine.verbs.rules import rules

    options = size.given() | judging.given() | items.given() | sides.given() | search.given()
    options |= ranges.given() | tree.keywords(source.source, source.reading)
    found = rules(source.open(), **options)
    output.emit(found, rows=size.top, best=None if size.top else type(found).highlights)
