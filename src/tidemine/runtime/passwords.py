"""Finding the passwords of database URLs in any text, to keep them out of sight."""

import re
from collections.abc import Iterator

_PASSWORD = re.compile(
    # Up to the last @ of the string, or of the word if quotes went astray. A port is no password.
    r"://[^\s:/']{0,200}(:(?!\d+(?:/[^?@]{0,200})?\?\w+=)(?:(?:[^'\n]|''){0,500}|\S{0,500}))@"
    r"|(?<=[?&])((?:ssl)?password=(?:[^&'\n]|'')*&?)",
    re.IGNORECASE,
)


def passwords(text: str) -> Iterator[tuple[int, int]]:
    """Where the database URLs of a text, sound or not, hold their passwords."""
    return (match.span(match.lastindex or 0) for match in _PASSWORD.finditer(text))


def without_passwords(text: str) -> str:
    """The text as it may be shown or kept."""
    for start, end in reversed(list(passwords(text))):
        text = text[:start] + text[end:]
    return text
