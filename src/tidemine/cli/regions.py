"""The options for comparing two tables through a learner."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.cli.models import SettingOptions, kind_named
from tidemine.runtime.errors import TidemineError

LEARNERS = ("tree", "kmeans", "birch", "mixture", "dbscan", "clique")


class RegionOptions(Options):
    title = SettingOptions.title

    model: Annotated[
        str | None,
        Option(
            f"{', '.join(LEARNERS)}; or a saved model, whose settings are used. "
            "The sides are then plain tables.",
            "FILE",
        ),
    ] = None
    more: SettingOptions
    target: Annotated[str | None, Option("The column of classes, for a tree.", "COLUMN")] = None
    features: Annotated[
        list[str] | None,
        Option("A column that the model may use; repeat it for more. Default: all.", "COLUMN"),
    ] = None

    def check(self, inputs: Sequence[str]) -> None:
        if self.model is None and (given := self.given()):
            raise TidemineError(f"`{next(iter(given))}` needs a `model`.")

    def keywords(self) -> dict[str, Any]:
        """Those of ``compare``."""
        if self.model is None:
            return {}
        if self.model in LEARNERS or not Path(self.model).is_file():
            kind, settings = kind_named(self.model, LEARNERS), {}
        else:
            import tidemine as tm

            saved = tm.load(self.model)
            kind, settings = type(saved), saved.settings()
        model = SettingOptions.build(kind, settings | self.more.parsed())
        return {"model": model, "target": self.target, "features": self.features}
