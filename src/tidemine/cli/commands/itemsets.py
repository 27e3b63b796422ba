"""``tidemine itemsets``."""

from typing import Annotated

from tidemine.cli.command import Option, Options, command
from tidemine.cli.extensions import RangeOptions, TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import SourceOptions
from tidemine.cli.thresholds import ItemOptions, SizeOptions


class SearchOptions(Options):
    title = "Search"

    kind: Annotated[str, Option("Which itemsets: all, closed or maximal.")] = "all"
    method: Annotated[str, Option("The algorithm. It changes the cost, never the answer.")] = "auto"


@command("Patterns")
def itemsets(
    source: SourceOptions,
    size: SizeOptions,
    items: ItemOptions,
    search: SearchOptions,
    tree: TaxonomyOptions,
    ranges: RangeOptions,
    output: OutputOptions,
) -> None:
    """Find the sets of items that baskets often hold.

    With no threshold, picks one that gives a readable answer, and says which.

      tidemine itemsets sales.csv --basket order_id --item product --min-support 1%
      tidemine itemsets retail.dat --top 100 --min-length 2 -o itemsets.parquet
    """
    from tidemine.verbs.itemsets import itemsets

    options = size.given() | items.given() | search.given() | ranges.given()
    found = itemsets(source.open(), **options, **tree.keywords(source.source, source.reading))
    output.emit(found, rows=size.top)
