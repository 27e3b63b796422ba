"""tidemine: fast, exact pattern mining for data that keeps arriving.

Names are imported when first used, so that ``import tidemine`` costs next to nothing.
"""

from typing import TYPE_CHECKING, Any

from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.version import __version__

if TYPE_CHECKING:
    from tidemine.data import synthetic as synthetic
    from tidemine.data.loading import transactions as transactions
    from tidemine.data.transactions import Transactions as Transactions
    from tidemine.patterns.itemsets import Itemsets as Itemsets
    from tidemine.patterns.rules import Rules as Rules
    from tidemine.patterns.sequences import SequenceRules as SequenceRules
    from tidemine.patterns.sequences import Sequences as Sequences
    from tidemine.verbs.itemsets import itemsets as itemsets
    from tidemine.verbs.read import read as read
    from tidemine.verbs.rules import rules as rules
    from tidemine.verbs.sequences import sequences as sequences

_HOMES = {
    "Itemsets": "patterns.itemsets",
    "Rules": "patterns.rules",
    "SequenceRules": "patterns.sequences",
    "Sequences": "patterns.sequences",
    "Transactions": "data.transactions",
    "itemsets": "verbs.itemsets",
    "read": "verbs.read",
    "rules": "verbs.rules",
    "sequences": "verbs.sequences",
    "synthetic": "data",
    "transactions": "data.loading",
}

__all__ = ["TidemineError", "TooManyResults", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tidemine' has no attribute {name!r}")
    home = f"tidemine.{_HOMES[name]}"
    globals()[name] = getattr(__import__(home, fromlist=[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
