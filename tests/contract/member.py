"""How a model joins the contract tests: a file in ``members/`` that defines ``MEMBERS``."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


def rows(model):
    return model.result().to_arrow().to_pylist()


@dataclass(frozen=True)
class Member:
    name: str
    """The test id, such as ``"TreeClassifier-boat"``."""
    make: Callable[[], Any]
    """A new model with no data. Seed it, if it is random."""
    blocks: Callable[[], list]
    """Six different blocks, as users would pass them to `update`."""
    empty: Callable[[], Any]
    """A block with no rows."""
    bad: Callable[[], Any]
    """A block that a model with data must refuse."""
    view: Callable[[Any], Any] = rows
    """From a model to a value that ``==`` compares. Round floats, or use ``pytest.approx``."""
    binding: dict = field(default_factory=dict)
    """The `features`, `target` or `column` that the model needs."""
    exempt: dict = field(default_factory=dict)
    """{name of a test: why this model cannot pass it}"""
