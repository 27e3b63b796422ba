"""``tidemine track``."""

from typing import TYPE_CHECKING, Annotated

from tidemine.cli.command import Argument, Option, Options, command
from tidemine.cli.commands.warehouse import WriterOptions
from tidemine.cli.models import KINDS, SettingOptions, kind_named
from tidemine.cli.thresholds import ThresholdOptions
from tidemine.runtime.messages import log

if TYPE_CHECKING:
    from tidemine.data.model import Model


class ModelOptions(Options):
    title = "Model"

    model: Annotated[str, Option(f"One of {', '.join(sorted(KINDS))}.", "KIND")] = "itemsets"
    threshold: ThresholdOptions
    max_length: Annotated[int | None, Option("The most items in a pattern.")] = None
    method: Annotated[str | None, Option("How the model keeps up.")] = None
    more: SettingOptions

    def make(self) -> "Model":
        settings = {key: each for key, each in self.given().items() if key not in ("model", "set")}
        return SettingOptions.build(kind_named(self.model), settings | self.more.parsed())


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

    It is built from the rows that are there, and stored with every later write.

      tidemine track shop.tm recent --min-support 1% --window 4
      tidemine track shop.tm groups --model kmeans --features price --set n_clusters=3
      tidemine track shop.tm best --model heavy-hitters --column product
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
