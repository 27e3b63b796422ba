"""One module for each engine: its dialect, and how to connect, describe tables and move columns."""

import importlib

from tidemine.sql.address import Address
from tidemine.sql.engines.session import Session


def connect(address: Address, writing: bool = False) -> Session:
    """A new connection, in a transaction."""
    return importlib.import_module(f"{__name__}.{address.engine}").Connection(address, writing)
