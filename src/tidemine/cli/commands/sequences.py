"""``tidemine sequences``."""

from collections.abc import Sequence
from typing import Annotated

from tidemine.cli.command import Option, Options, command
from tidemine.cli.extensions import TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import SourceOptions
from tidemine.cli.thresholds import ItemOptions, SizeOptions
from tidemine.runtime.errors import TidemineError


class TimingOptions(Options):
    title = "Time (such as 14d, 6h or 1h30m; a plain number if the time column holds numbers)"

    min_gap: Annotated[str | None, Option("The least time between two steps.", "TIME")] = None
    max_gap: Annotated[str | None, Option("The most time between two steps.", "TIME")] = None
    window: Annotated[
        str | None, Option("Purchases this close together can make one step.", "TIME")
    ] = None

    def check(self, inputs: Sequence[str]) -> None:
        from tidemine.patterns.sequences.timing import Timing

        Timing.parse(**self.given())


class SequenceRuleOptions(Options):
    title = "Rules"

    rules: Annotated[bool, Option("Give rules (after this, then that), not sequences.")] = False
    min_confidence: Annotated[
        str | None, Option("The least share that goes on to the second part.", "SHARE")
    ] = None
    min_lift: Annotated[str | None, Option("The least lift.", "X")] = None

    def check(self, inputs: Sequence[str]) -> None:
        if not self.rules and (given := self.given()):
            raise TidemineError(f"`{next(iter(given))}` applies to rules; add `rules`.")


@command("Patterns")
def sequences(
    source: SourceOptions,
    size: SizeOptions,
    timing: TimingOptions,
    items: ItemOptions,
    rules: SequenceRuleOptions,
    tree: TaxonomyOptions,
    output: OutputOptions,
) -> None:
    """Find what customers buy, step after step.

    Name the --customer, --time and --item columns, or give an SPMF file with --layout spmf.
    Support counts customers.

        tidemine sequences sales.csv --customer customer --time bought_at --item product \\
            --min-support 5% --max-gap 14d --max-length 2 --rules --sort lift
    """
    from tidemine.verbs.sequences import readable_rules, top_rules
    from tidemine.verbs.sequences import sequences as find

    options, least = size.given() | timing.given() | items.given(), rules.given()
    options |= tree.keywords(source.source, source.reading)
    if not least.pop("rules", False):
        output.emit(find(source.open(), **options), rows=size.top)
    elif size.top is None:
        output.emit(readable_rules(source.open(), least, **options))
    else:
        output.emit(top_rules(source.open(), least=least, **options), rows=size.top)
