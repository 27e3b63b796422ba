"""Patterns over a hierarchy of items, after Srikant and Agrawal's Cumulate."""

from tidemine.patterns.taxonomy.taxonomy import Taxonomy

__all__ = ["Taxonomy"]
