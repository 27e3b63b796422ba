"""The warehouse: append once, and ask about any slice at once. docs/format.md has its layout."""

from tidemine.warehouse.slices import Slice
from tidemine.warehouse.store import Warehouse

__all__ = ["Slice", "Warehouse"]
