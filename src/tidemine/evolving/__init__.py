"""Data that keeps arriving: models that stay exact, windows over them, and what changed."""

from tidemine.evolving.itemsets.model import ItemsetModel
from tidemine.evolving.sequences import SequenceModel
from tidemine.evolving.window import Window

__all__ = ["ItemsetModel", "SequenceModel", "Window"]
