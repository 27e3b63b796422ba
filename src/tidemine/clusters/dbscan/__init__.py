"""DBSCAN that takes rows in and out, and always equals a refit."""

from tidemine.clusters.dbscan.estimator import DBSCAN

__all__ = ["DBSCAN"]
