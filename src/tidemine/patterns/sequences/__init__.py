"""Sequential patterns: what customers do next."""

from tidemine.patterns.sequences.result import Sequences
from tidemine.patterns.sequences.rules import SequenceRules

__all__ = ["SequenceRules", "Sequences"]
