"""What the library tells its user, through the ``tidemine`` logger.

Warnings reach stderr unless logging is configured otherwise; the command line also shows
information. Messages name options in backticks, as in `min_support`, so that the command line
can respell them as flags.
"""

import logging
import re

log = logging.getLogger("tidemine")

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """'1 basket' or '1,200 baskets'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
