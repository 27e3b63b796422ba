"""``tidemine show``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Argument, Option, command
from tidemine.cli.extensions import NameOptions
from tidemine.cli.output import OutputOptions
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import counted, log, printable

if TYPE_CHECKING:
    from tidemine.warehouse import Warehouse


@command("Warehouse")
def show(
    source: Annotated[str, Argument("A warehouse, or a result file that --output wrote.")],
    names: NameOptions,
    output: OutputOptions,
    model: Annotated[str | None, Argument("The name of a tracked model.")] = None,
    rules: Annotated[bool, Option("Show the rules of the itemsets or sequences.")] = False,
    min_confidence: Annotated[
        str | None, Option("The least confidence of those rules.", "SHARE")
    ] = None,
    changes: Annotated[bool, Option("Show what the last write changed in the model.")] = False,
) -> None:
    """Describe a warehouse, or show a tracked model or a result file.

    Files and pipes get every row, so this also turns a result file into a report.

      tidemine show shop.tm recent --rules --taxonomy products.csv --name title
      tidemine show rules.parquet --having "lift > 2" -o report.html
    """
    import tidemine as tm

    rules = rules or min_confidence is not None
    if changes and rules:
        raise TidemineError("`changes` lists patterns, not rules; leave out `rules`.")
    if Path(source).is_file() and model is None and not changes:
        found: Any = tm.read(source)
    elif model is not None:
        tracked: Any = tm.Warehouse(source).model(model)
        if changes and not hasattr(getattr(tracked, "model", tracked), "digest"):
            raise TidemineError(f"`changes` is for itemsets and sequences, and {model!r} has none.")
        found = tracked.digest() if changes else tracked.result()
    elif rules or changes or output.given() or names.given():
        raise TidemineError("These options are for a tracked model; name one after the warehouse.")
    else:
        print("\n".join(map(printable, _description(tm.Warehouse(source)))))
        return
    if rules and (kind := getattr(found, "kind", "")) in ("itemsets", "sequences"):
        found = found.rules(min_confidence or 0)
    elif rules:
        remedy = " Filter them with `having`." * ("rules" in kind)
        raise TidemineError(f"`rules` is for itemsets and sequences, and these are not.{remedy}")
    _emit(found, names.keywords(source).get("taxonomy"), output)


def _emit(found: Any, taxonomy: Any, output: OutputOptions) -> None:
    import pyarrow as pa

    from tidemine.results.plain import PlainTable
    from tidemine.results.result import Result
    from tidemine.verbs.naming import with_names

    if guarantee := getattr(found, "guarantee", None):
        log.info(guarantee)
    if not isinstance(found, Result) and hasattr(found, "to_arrow"):
        found = found.to_arrow()
    if isinstance(found, pa.Table):
        found = PlainTable.from_arrow(found)
    if isinstance(found, Result):
        found = with_names(found, taxonomy) if taxonomy else found
        output.emit(found, best=getattr(type(found), "highlights", None))
    elif output.given() or taxonomy:
        raise TidemineError("This model is no table, so options for output and names do not apply.")
    else:
        print("\n".join(map(printable, str(found).splitlines())))


def _description(shop: "Warehouse") -> list[str]:
    settings, (first, last) = shop.settings, shop.time_range()
    sizes = [counted(len(shop), "basket")] if settings.roles.item else []
    sizes += [counted(shop.row_count, "row"), counted(len(shop.blocks()), "block")]
    cuts = [settings.every or "append", *settings.split_by]
    facts = {
        "Holds": f"{', '.join(sizes)} from {counted(len(shop.appends()), 'append')}",
        "Covers": first is not None and f"{first} to {last}",
        "Blocks": f"by {' and '.join(cuts)}",
        **{
            role.capitalize(): ", ".join(named) if isinstance(named, tuple) else named
            for role, named in vars(settings.roles).items()
        },
        "Stored at": settings.roles.item and f"{float(settings.stored_support * 100):g}%",
        "Columns": shop.row_count
        and ", ".join(f"{each.name} ({each.type})" for each in shop.schema),
    }
    models = [("Model", f"{row['name']}: {row['settings']}") for row in shop.models().to_pylist()]
    return [f"{label:<10} {text}" for label, text in (*facts.items(), *models) if text]
