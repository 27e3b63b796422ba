"""One module for each engine: how to connect, describe a table, and move columns in bulk."""

import importlib

from tidemine.sql.address import Address
from tidemine.sql.engines.session import Session


def connect(address: Address, writing: bool = False) -> Session:
    """A new connection, in a transaction."""
    return importlib.import_module(f"{__name__}.{address.engine}").Connection(address, writing)
