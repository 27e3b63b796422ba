"""CLIQUE: clusters that lie in a few of many columns, described by rectangles."""

from tidemine.clusters.clique.estimator import Clique

__all__ = ["Clique"]
