"""tidemine: fast, exact pattern mining for data that keeps arriving.

Names are imported when first used, so that ``import tidemine`` costs next to nothing.
"""

from typing import TYPE_CHECKING, Any

from tidemine.runtime.errors import TidemineError, TooManyResults
from tidemine.runtime.version import __version__

if TYPE_CHECKING:
    from tidemine import streams as streams
    from tidemine.clusters.birch import Birch as Birch
    from tidemine.clusters.clique import Clique as Clique
    from tidemine.clusters.dbscan import DBSCAN as DBSCAN
    from tidemine.clusters.kmeans import KMeans as KMeans
    from tidemine.clusters.mixture import GaussianMixture as GaussianMixture
    from tidemine.data import synthetic as synthetic
    from tidemine.data.loading import transactions as transactions
    from tidemine.data.model import Model as Model
    from tidemine.data.model import load as load
    from tidemine.data.records import records as records
    from tidemine.data.transactions import Transactions as Transactions
    from tidemine.distributed import partitions as partitions
    from tidemine.evolving import ItemsetModel as ItemsetModel
    from tidemine.evolving import SequenceModel as SequenceModel
    from tidemine.evolving import Window as Window
    from tidemine.evolving.changes import Changes as Changes
    from tidemine.language import query as query
    from tidemine.patterns.itemsets import Itemsets as Itemsets
    from tidemine.patterns.rules import Rules as Rules
    from tidemine.patterns.sequences import SequenceRules as SequenceRules
    from tidemine.patterns.sequences import Sequences as Sequences
    from tidemine.patterns.taxonomy import Taxonomy as Taxonomy
    from tidemine.results.estimates import Estimates as Estimates
    from tidemine.sql.database import database as database
    from tidemine.svm import SVMClassifier as SVMClassifier
    from tidemine.trees import HoeffdingTree as HoeffdingTree
    from tidemine.trees import TreeClassifier as TreeClassifier
    from tidemine.verbs.compare import compare as compare
    from tidemine.verbs.estimate import estimate as estimate
    from tidemine.verbs.evaluate import evaluate as evaluate
    from tidemine.verbs.itemsets import itemsets as itemsets
    from tidemine.verbs.read import read as read
    from tidemine.verbs.rules import rules as rules
    from tidemine.verbs.sequences import sequences as sequences
    from tidemine.verbs.trend import trend as trend
    from tidemine.warehouse import Warehouse as Warehouse

_HOMES = {
    "Birch": "clusters.birch",
    "Changes": "evolving.changes",
    "Clique": "clusters.clique",
    "DBSCAN": "clusters.dbscan",
    "Estimates": "results.estimates",
    "GaussianMixture": "clusters.mixture",
    "HoeffdingTree": "trees",
    "ItemsetModel": "evolving",
    "Itemsets": "patterns.itemsets",
    "KMeans": "clusters.kmeans",
    "Model": "data.model",
    "Rules": "patterns.rules",
    "SVMClassifier": "svm",
    "SequenceModel": "evolving",
    "SequenceRules": "patterns.sequences",
    "Sequences": "patterns.sequences",
    "Taxonomy": "patterns.taxonomy",
    "Transactions": "data.transactions",
    "TreeClassifier": "trees",
    "Warehouse": "warehouse",
    "Window": "evolving",
    "compare": "verbs.compare",
    "database": "sql.database",
    "estimate": "verbs.estimate",
    "evaluate": "verbs.evaluate",
    "itemsets": "verbs.itemsets",
    "load": "data.model",
    "partitions": "distributed",
    "query": "language",
    "read": "verbs.read",
    "records": "data.records",
    "rules": "verbs.rules",
    "sequences": "verbs.sequences",
    "streams": "streams",
    "synthetic": "data",
    "transactions": "data.loading",
    "trend": "verbs.trend",
}

__all__ = ["TidemineError", "TooManyResults", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tidemine' has no attribute {name!r}")
    home = __import__(f"tidemine.{_HOMES[name]}", fromlist=[name])
    globals()[name] = home if name == _HOMES[name] else getattr(home, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
