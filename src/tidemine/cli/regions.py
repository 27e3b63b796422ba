"""The options for comparing two tables through a learner."""

import ast
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.runtime.errors import TidemineError, check_choice, suggest

LEARNERS = {
    "tree": "TreeClassifier",
    "kmeans": "KMeans",
    "birch": "Birch",
    "mixture": "GaussianMixture",
    "dbscan": "DBSCAN",
    "clique": "Clique",
}


class RegionOptions(Options):
    title = "Through a model (the sides are then plain tables)"

    model: Annotated[
        str | None,
        Option(f"{', '.join(LEARNERS)}; or a saved model, whose settings are used.", "FILE"),
    ] = None
    setting: Annotated[
        list[str] | None,
        Option("One of the model's, such as max_depth=4 or n_clusters=8.", "NAME=VALUE"),
    ] = None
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
        import tidemine as tm

        if self.model in LEARNERS or not Path(self.model).is_file():
            check_choice("model", self.model, list(LEARNERS))
            blank = getattr(tm, LEARNERS[self.model])()
        else:
            blank = tm.load(self.model)
        settings = blank.settings()
        for text in self.setting or ():
            name, equals, value = text.partition("=")
            if (name := name.strip().replace("-", "_")) not in settings or not equals:
                raise TidemineError(
                    f"Write `setting` as NAME=VALUE; got {text!r}.{suggest(name, settings)} "
                    f"{type(blank).__name__} has {', '.join(settings)}."
                )
            settings[name] = value
            with contextlib.suppress(SyntaxError, ValueError):
                settings[name] = ast.literal_eval(value)
        return {"model": type(blank)(**settings), "target": self.target, "features": self.features}
