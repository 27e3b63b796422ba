"""Summaries of a stream, in one pass and bounded memory."""
