"""``tidemine compare``."""

from typing import Annotated

from tidemine.cli.command import Argument, Option, Options, command
from tidemine.cli.extensions import TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.regions import RegionOptions
from tidemine.cli.sources import ReadingOptions
from tidemine.cli.thresholds import ThresholdOptions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.limits import MAX_RESULTS


class SideOptions(Options):
    title = "Sides"

    a: Annotated[str, Argument("The source of side a: the earlier data, or the baseline.")]
    b: Annotated[str | None, Argument("The source of side b, if it is another.")] = None
    where: Annotated[str | None, Option("Use only the rows that pass, on both sides.", "SQL")] = (
        None
    )
    where_a: Annotated[str | None, Option('The rows of side a, such as "store = 7".', "SQL")] = None
    where_b: Annotated[str | None, Option("The rows of side b.", "SQL")] = None
    reading: ReadingOptions


class PatternOptions(Options):
    title = "Thresholds"

    threshold: ThresholdOptions
    max_length: Annotated[int | None, Option("The most items in a pattern.")] = None
    max_results: Annotated[int, Option("Refuse more itemsets on a side.")] = MAX_RESULTS


class StatisticOptions(Options):
    title = "Statistics"

    aggregate: Annotated[str, Option("The deviation: the sum or max of the differences.")] = "sum"
    scaled: Annotated[bool, Option("Divide each difference by its mean support.")] = False
    resamples: Annotated[int, Option("Refits for the p-value; 0 skips it.")] = 99
    resampling: Annotated[
        str | None, Option("bootstrap, or permutation: the default with --model.")
    ] = None
    seed: Annotated[int, Option("The same seed gives the same p-value.")] = 0
    fdr: Annotated[str, Option("The false discovery rate; 1 lists every set.", "SHARE")] = "5%"


@command("Patterns")
def compare(
    sides: SideOptions,
    patterns: PatternOptions,
    tree: TaxonomyOptions,
    regions: RegionOptions,
    statistics: StatisticOptions,
    output: OutputOptions,
) -> None:
    """Say whether two sets of baskets differ, and in which patterns.

    Give two sources, or one source and two conditions. Name --customer if the data has one:
    a customer's baskets are alike, and would otherwise pass for change.

      tidemine compare june.csv july.csv --basket order_id --item product --min-support 1%
      tidemine compare shop.tm --where-a "region = 'east'" --where-b "region = 'west'"
      tidemine compare 2024.csv 2025.csv --model tree --set max_depth=3 --target left
    """
    if sides.b is None and None in (sides.where_a, sides.where_b):
        raise TidemineError("Give a second source, or both `where_a` and `where_b`.")
    from tidemine.verbs.compare import compare

    options = patterns.given() | statistics.given() | regions.keywords()
    options |= tree.keywords(sides.a, sides.reading)
    opening = sides.reading.open
    if regions.model is not None:
        opening, options["customer"] = sides.reading.open_rows, sides.reading.roles.customer
    a = opening(sides.a, sides.where).pinned()
    b = a if sides.b is None else opening(sides.b, sides.where)
    a = a if sides.where_a is None else a.where(sides.where_a)
    b = b if sides.where_b is None else b.where(sides.where_b)
    output.emit(compare(a, b, **options))
