"""The errors that a user can cause."""

import difflib
from collections.abc import Collection, Iterable


class TidemineError(Exception):
    """A mistake in the input or the question. The message names the cause and the remedy."""


class TooManyResults(TidemineError):
    """The answer is larger than ``max_results``.

    ``min_count`` is a threshold at which it would fit, if one is known.
    """

    def __init__(self, message: str, min_count: int | None = None) -> None:
        super().__init__(message)
        self.min_count = min_count


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence naming what `word` may have meant, led by a space; empty if nothing is near."""
    folded = {name.casefold(): name for name in known}
    wanted = word.casefold()
    near = difflib.get_close_matches(wanted, folded, n=3)
    near += [name for name in folded if wanted in name and name not in near][: 3 - len(near)]
    return f" Did you mean {' or '.join(repr(folded[name]) for name in near)}?" if near else ""


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise TidemineError(f"`{option}` must be one of {', '.join(choices)}; got {value!r}.")
