"""Answers: their tables, provenance, files and views."""
