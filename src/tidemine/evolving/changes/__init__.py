"""Change detection: how far two data sets differ, and in which patterns."""

from tidemine.evolving.changes.result import Changes, changes_between
from tidemine.evolving.changes.significance import Side

__all__ = ["Changes", "Side", "changes_between"]
