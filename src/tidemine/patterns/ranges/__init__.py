"""Quantitative patterns: ranges of a table's numbers as items, after Srikant and Agrawal."""

from tidemine.patterns.ranges.ranges import RangeQuery, Ranges, record_columns

__all__ = ["RangeQuery", "Ranges", "record_columns"]
