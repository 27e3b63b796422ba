"""``tidemine recommend``."""

from typing import Annotated, Any

from tidemine.cli.command import Option, Options, command
from tidemine.cli.commands.itemsets import SearchOptions
from tidemine.cli.commands.rules import RuleOptions, SideOptions
from tidemine.cli.extensions import TaxonomyOptions
from tidemine.cli.output import OutputOptions
from tidemine.cli.sources import SourceOptions, items_of
from tidemine.cli.thresholds import ItemOptions, SizeOptions
from tidemine.runtime.errors import TidemineError


class CartOptions(Options):
    title = "Carts"

    cart: Annotated[list[str] | None, Option("An item of the cart; repeat it.", "ITEM")] = None
    carts: Annotated[
        str | None, Option("Many carts: a cart a line, or else read as SOURCE is.", "FILE")
    ] = None
    evaluate: Annotated[bool, Option("Test on held-out baskets, against best sellers.")] = False


class ScoreOptions(Options):
    title = CartOptions.title

    n: Annotated[
        int | None, Option("Suggestions for a cart. Default: 5; 10 to evaluate.", short="-n")
    ] = None
    by: Annotated[str, Option("How to score: votes, confidence or lift.")] = "votes"
    fill: Annotated[bool, Option("Make up the number with best sellers.")] = False


class TrialOptions(Options):
    title = CartOptions.title

    holdout: Annotated[
        str | None, Option("The share of baskets to evaluate on. Default: 10%.", "SHARE")
    ] = None
    seed: Annotated[int | None, Option("Decides which items the evaluation hides.")] = None


@command("Patterns")
def recommend(
    source: SourceOptions,
    carts: CartOptions,
    scoring: ScoreOptions,
    trial: TrialOptions,
    size: SizeOptions,
    judging: RuleOptions,
    items: ItemOptions,
    sides: SideOptions,
    search: SearchOptions,
    tree: TaxonomyOptions,
    output: OutputOptions,
) -> None:
    """Suggest what to add to a cart, with the rule behind each suggestion.

    SOURCE holds sales, or rules that were written to a file. From sales it learns every pair rule
    at count 5, unless you ask for other rules.

      tidemine recommend sales.csv --basket order_id --item product --cart pasta
      tidemine recommend rules.parquet --carts carts.basket -n 3 -o suggestions.csv
      tidemine recommend sales.csv --basket order_id --item product --time day --evaluate
    """
    from tidemine.verbs.evaluate import evaluate, for_recommending
    from tidemine.verbs.rules import rules

    if [bool(carts.cart), carts.carts is not None, carts.evaluate].count(True) != 1:
        raise TidemineError("Give one of `cart`, `carts` and `evaluate`.")
    if not carts.evaluate:
        _refuse(trial.given(), "needs `evaluate`")
    if judging.measures:
        _refuse({"measures": judging.measures}, "adds columns to rules, not to suggestions")
    mining = size.given() | judging.given() | items.given() | sides.given() | search.given()
    scores, taxonomy = scoring.given(), tree.keywords(source.source, source.reading)
    if _holds_rules(source):
        if "exclude" in mining:
            scores["exclude"] = mining.pop("exclude")
        unused = {"evaluate": carts.evaluate, "where": source.where, "level": tree.level}
        unused |= {} if carts.carts else source.reading.given()
        unused.pop("ignore_case", None)
        _refuse(mining | unused, "needs sales, and SOURCE holds rules")
        found = _stored(source.source)
        scores["taxonomy"] = taxonomy.get("taxonomy")
    elif carts.evaluate:
        return output.emit(evaluate(source.open(), **scores, **trial.given(), **taxonomy, **mining))
    else:
        found = rules(source.open(), **taxonomy, **for_recommending(mining))
    if carts.carts is not None:
        batch = _batch(carts.carts, source)
    else:
        _, lower = items_of(source.source, source.reading)
        batch = [item.lower() if lower else item for item in carts.cart or ()]
    return output.emit(found.recommend(batch, **scores), rows=scoring.n if carts.cart else None)


def _refuse(options: dict[str, Any], reason: str) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise TidemineError(f"`{name}` {reason}.")


def _holds_rules(source: SourceOptions) -> bool:
    """Told by the columns alone, since the options for reading may be meant for `carts`."""
    suffixes = (".parquet", ".csv", ".jsonl", ".ndjson")
    if not source.source.lower().endswith(suffixes):
        return False
    if source.source.lower().endswith((".jsonl", ".ndjson")):
        return True
    from tidemine.data.readers.opening import read_table

    try:
        read_table(source.source, ("antecedent", "consequent", "confidence", "lift"))
    except TidemineError:
        return False
    return True


def _stored(path: str) -> Any:
    from tidemine.verbs.read import read

    return read(path, kind="rules")


def _batch(path: str, source: SourceOptions) -> Any:
    from tidemine.data.loading import transactions
    from tidemine.data.readers.files import File

    if File(path).suffix in (".basket", ".dat"):
        return transactions(path, ignore_case=source.reading.layout_options.ignore_case)
    return source.reading.open(path)
