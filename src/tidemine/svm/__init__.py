"""Support vector machines: linear and RBF, exact and approximate."""

from tidemine.svm.classifier import SVMClassifier

__all__ = ["SVMClassifier"]
