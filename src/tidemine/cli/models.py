"""Making a model from the words that name it and its settings."""

import ast
import inspect
from collections.abc import Collection
from importlib import import_module
from typing import Annotated, Any

from tidemine.cli.command import Option, Options
from tidemine.data.model_names import MODEL_HOMES
from tidemine.runtime.errors import TidemineError, suggest

_SHORT = {
    "ItemsetModel": "itemsets",
    "SequenceModel": "sequences",
    "TreeClassifier": "tree",
    "HoeffdingTree": "hoeffding",
    "SVMClassifier": "svm",
    "GaussianMixture": "mixture",
    "CorrelatedAggregate": "correlated",
    "HeavyHitters": "heavy-hitters",
    "LossyItemsets": "lossy-itemsets",
}
KINDS = {_SHORT.get(name, name.lower()): name for name in MODEL_HOMES if name != "Window"}
"""The word for each class of model, as the command that fits it spells it."""


def kind_named(word: str, among: Collection[str] = KINDS) -> Any:
    """The class that a word of `KINDS`, or its Python name, stands for."""
    for short in among:
        if word.lower() in (short, (name := KINDS[short]).lower()):
            return getattr(import_module(f"tidemine.{MODEL_HOMES[name]}"), name)
    raise TidemineError(
        f"`model` must be one of {', '.join(sorted(among))}; got {word!r}.{suggest(word, among)}"
    )


class SettingOptions(Options):
    title = "Model"

    set: Annotated[
        list[str] | None,
        Option("Any other setting, by its Python name. Repeat it.", "NAME=VALUE"),
    ] = None

    def parsed(self) -> dict[str, Any]:
        given = pairs("set", self.set).items()
        return {key.strip().replace("-", "_"): _literal(text) for key, text in given}

    @staticmethod
    def build(kind: Any, settings: dict[str, Any]) -> Any:
        """``kind(**settings)``, if it has them all."""
        known = inspect.signature(kind).parameters
        if unknown := [key for key in settings if key not in known]:
            raise TidemineError(
                f"A {kind.__name__} has no {unknown[0]!r}; it has {', '.join(known)}."
            )
        return kind(**settings)


def pairs(option: str, words: list[str] | None) -> dict[str, str]:
    """The values of an option that takes ``name=value``."""
    for word in words or ():
        if "=" not in word.strip("="):
            raise TidemineError(f"`{option}` takes a name, = and a value; got {word!r}.")
    return dict(word.split("=", 1) for word in words or ())


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text
