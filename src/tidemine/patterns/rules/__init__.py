"""Association rules: how itemsets are split, measured, judged and picked."""

from tidemine.patterns.rules.result import Rules

__all__ = ["Rules"]
