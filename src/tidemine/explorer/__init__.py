"""The explorer: a local page over one source. It asks everything in the MINE language."""

from tidemine.explorer.server import Explorer

__all__ = ["Explorer"]
