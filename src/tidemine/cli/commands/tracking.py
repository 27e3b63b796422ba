"""``tidemine track`` and ``tidemine show``."""

import ast
import inspect
from typing import TYPE_CHECKING, Annotated, Any

from tidemine.cli.command import Argument, Option, Options, command
from tidemine.cli.commands.warehouse import Folder, WriterOptions, pairs
from tidemine.cli.output import OutputOptions
from tidemine.cli.thresholds import ThresholdOptions
from tidemine.data.model_names import MODEL_HOMES
from tidemine.runtime.errors import TidemineError, check_choice
from tidemine.runtime.messages import counted, log, printable

if TYPE_CHECKING:
    from tidemine.data.model import Model
    from tidemine.warehouse import Warehouse

_SHORT = {"itemsets": "ItemsetModel", "sequences": "SequenceModel"}
_KINDS = _SHORT | {n: n for n in MODEL_HOMES if n != "Window" and n not in _SHORT.values()}


class SettingOptions(Options):
    title = "Model"

    set: Annotated[
        list[str] | None,
        Option("Any other setting, by its Python name. Repeat it.", "NAME=VALUE"),
    ] = None

    def parsed(self) -> dict[str, Any]:
        return {key: _literal(text) for key, text in pairs("set", self.set).items()}

    @staticmethod
    def build(kind: Any, settings: dict[str, Any]) -> Any:
        """``kind(**settings)``, if it has them all."""
        known = inspect.signature(kind).parameters
        if unknown := [key for key in settings if key not in known]:
            raise TidemineError(
                f"A {kind.__name__} has no {unknown[0]!r}; it has {', '.join(known)}."
            )
        return kind(**settings)


class ModelOptions(Options):
    title = "Model"

    model: Annotated[str, Option(f"One of {', '.join(_KINDS)}.", "KIND")] = "itemsets"
    threshold: ThresholdOptions
    max_length: Annotated[int | None, Option("The most items in a pattern.")] = None
    method: Annotated[str | None, Option("How the model keeps up.")] = None
    more: SettingOptions

    def make(self) -> "Model":
        from importlib import import_module

        check_choice("model", self.model, _KINDS)
        name = _KINDS[self.model]
        kind = getattr(import_module(f"tidemine.{MODEL_HOMES[name]}"), name)
        settings = {key: each for key, each in self.given().items() if key not in ("model", "set")}
        return SettingOptions.build(kind, settings | self.more.parsed())


class WindowOptions(Options):
    title = "Window"

    window: Annotated[int | None, Option("Keep only the last N periods.")] = None
    select: Annotated[
        str | None, Option("A bit for each period, such as 1000000 for Mondays.", "BITS")
    ] = None
    relative: Annotated[bool, Option("Let the bits slide with the window.")] = False


class BindingOptions(Options):
    title = "Columns, for learners and summaries"

    features: Annotated[list[str] | None, Option("A column to learn from.", "COLUMN")] = None
    target: Annotated[str | None, Option("The column to predict.", "COLUMN")] = None
    column: Annotated[str | None, Option("The column to summarise.", "COLUMN")] = None


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text


@command("Warehouse")
def track(
    writer: WriterOptions,
    name: Annotated[str, Argument("What show will call the model.")],
    model: ModelOptions,
    window: WindowOptions,
    binding: BindingOptions,
    remove: Annotated[bool, Option("Stop keeping this model.")] = False,
) -> None:
    """Keep a model up to date with every change to a warehouse.

    tidemine track shop.tm recent --min-support 1% --window 4
    """
    shop = writer.open()
    if remove:
        shop.untrack(name)
        log.info(f"Removed the model {name!r}.")
        return
    made = model.make()
    if window.given():
        from tidemine.evolving import Window

        made = Window(made, window.window, window.select, window.relative)
    shop.track(name, made, **binding.given())
    log.info(f"Tracking {name!r}. See it with tidemine show.")


@command("Warehouse")
def show(
    warehouse: Folder,
    output: OutputOptions,
    name: Annotated[str | None, Argument("A tracked model.")] = None,
    rules: Annotated[bool, Option("Show the rules of a model of patterns.")] = False,
    min_confidence: Annotated[
        str | None, Option("The least confidence of those rules.", "SHARE")
    ] = None,
    changes: Annotated[bool, Option("Show what the last write changed in it.")] = False,
) -> None:
    """Describe a warehouse, or show one of its tracked models.

    tidemine show shop.tm recent --rules
    """
    import pyarrow as pa

    from tidemine.results.result import Result
    from tidemine.warehouse import Warehouse

    shop, rules = Warehouse(warehouse), rules or min_confidence is not None
    if name is None:
        if rules or changes or output.given():
            raise TidemineError("These options are for a tracked model; name one.")
        print("\n".join(map(printable, _description(shop))))
        return
    model = shop.model(name)
    if changes and (rules or not hasattr(model, "digest")):
        raise TidemineError("`changes` is for the itemsets of a model of itemsets.")
    result = model.digest() if changes else model.result()
    if rules:
        if not isinstance(result, Result) or not hasattr(result, "rules"):
            raise TidemineError(f"`rules` is for models of patterns, and {name!r} is not one.")
        result = result.rules(min_confidence or 0)
    if guarantee := getattr(result, "guarantee", None):
        log.info(guarantee)
    if not isinstance(result, Result) and hasattr(result, "to_arrow"):
        result = result.to_arrow()
    if isinstance(result, Result | pa.Table):
        output.emit(result)
    elif output.given():
        raise TidemineError(f"{name!r} is not a table, so the output options do not apply.")
    else:
        print("\n".join(map(printable, str(result).splitlines())))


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
        "Columns": ", ".join(f"{field.name} ({field.type})" for field in shop.schema),
    }
    models = [("Model", f"{row['name']}: {row['settings']}") for row in shop.models().to_pylist()]
    return [f"{label:<10} {text}" for label, text in (*facts.items(), *models) if text]
