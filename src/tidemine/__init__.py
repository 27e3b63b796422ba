"""tidemine: fast, exact pattern mining for data that keeps arriving.

Names are imported when first used, so that ``import tidemine`` costs next to nothing.
"""

from typing import TYPE_CHECKING, Any

from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.version import __version__

if TYPE_CHECKING:
    from tidemine.data import synthetic
    from tidemine.data.loading import transactions
    from tidemine.data.transactions import Transactions

_HOMES = {
    "Itemsets": "patterns.itemsets",
    "Rules": "patterns.rules",
    "Transactions": "data.transactions",
    "itemsets": "verbs.itemsets",
    "read": "verbs.read",
    "rules": "verbs.rules",
    "synthetic": "data",
    "transactions": "data.loading",
}

__all__ = [
    "TidemineError",
    "TooManyResults",
    "Transactions",
    "__version__",
    "synthetic",
    "transactions",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tidemine' has no attribute {name!r}")
    home = f"tidemine.{_HOMES[name]}"
    globals()[name] = getattr(__import__(home, fromlist=[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
