"""``tidemine estimate`` and ``tidemine tune``."""

from typing import Annotated

from tidemine.cli.command import Argument, Option, command
from tidemine.cli.commands.warehouse import SAMPLE_HELP, WriterOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import ReadingOptions


@command("Warehouse")
def estimate(
    source: Annotated[
        str, Argument("A warehouse; or any other source, which is answered exactly.")
    ],
    aggregates: Annotated[
        list[str], Argument('Such as "count(*)", "sum(price)" or "avg(price)".', "AGGREGATE")
    ],
    reading: ReadingOptions,
    output: OutputOptions,
    where: Annotated[
        str | None, Option('Use only the rows that pass, such as "store = 7".', "SQL")
    ] = None,
    by: Annotated[
        list[str] | None, Option("A column or expression to group by. Repeat it.", "COLUMN")
    ] = None,
    confidence: Annotated[
        str, Option("How often an interval is to hold the truth.", "SHARE")
    ] = "95%",
    exact: Annotated[bool, Option("Read every row, and not the sample.")] = False,
    learn: Annotated[
        bool, Option("Log the question, for the sample to be tuned to.", opposite="--no-learn")
    ] = True,
) -> None:
    """Estimate counts, sums and averages, with intervals, from a warehouse's sample.

    tidemine estimate shop.tm "sum(price)" --where "region = 'west'" --by store
    """
    import tidemine as tm

    rows = reading.open_rows(source, where)
    found = tm.estimate(rows, aggregates, by=by, confidence=confidence, exact=exact, learn=learn)
    output.emit(found, rows=60)


@command("Warehouse")
def tune(
    writer: WriterOptions,
    sample: Annotated[str | None, Option(f"{SAMPLE_HELP} Default: as it is.", "SIZE")] = None,
    forget: Annotated[bool, Option("Clear the logged questions, for a uniform sample.")] = False,
    random_state: Annotated[int | None, Option("Another seed draws another sample.")] = None,
) -> None:
    """Tune a warehouse's sample to the questions that estimate has logged."""
    print(writer.open().tune(sample, forget=forget, random_state=random_state))
