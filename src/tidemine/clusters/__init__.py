"""Clusterers: scikit-learn estimators that are also models."""
