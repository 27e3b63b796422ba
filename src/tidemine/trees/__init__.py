"""Decision trees: exact ones from any of five builders, and the Hoeffding tree for streams."""

from tidemine.trees.classifier import TreeClassifier
from tidemine.trees.hoeffding import HoeffdingTree

__all__ = ["HoeffdingTree", "TreeClassifier"]
