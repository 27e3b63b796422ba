"""The limits on answers and on what is read. docs/limits.md lists these and all others."""

MAX_RESULTS = 20_000_000
"""The default of `max_results`."""

ITEMS_PER_RESULT = 14
"""Long patterns reach the limit sooner: it allows this many items a result, on average."""

MAX_BASKET = 100_000
"""The most different items in a basket. Mining one takes time with the square of its length."""

MAX_ITEM_BYTES = 100_000

MAX_LINE = 10_000_000
"""The most characters in a line of a text file."""

MAX_COLUMNS = 100_000
"""In a text file."""

MAX_UNPACKED = 10**9
"""The most bytes from a compressed file, or `MAX_PACKING` times its size if that is more."""

MAX_PACKING = 100
