"""The limits on an answer's size."""

MAX_RESULTS = 20_000_000
"""The default of `max_results`."""

ITEMS_PER_RESULT = 14
"""Long patterns reach the limit sooner: it allows this many items a result, on average."""
