"""The questions that can be put to any source."""
