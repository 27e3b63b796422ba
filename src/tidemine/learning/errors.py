"""A user's mistakes, as the kinds of exception that scikit-learn's tools expect."""

import contextlib
import re
from collections.abc import Iterator

from sklearn.exceptions import NotFittedError

from tidemine.runtime.errors import TidemineError


class BadInput(TidemineError, ValueError):
    """Data or a setting that a learner cannot use."""


class BadType(BadInput, TypeError):
    """Data of a type that a learner cannot use."""


class NotFitted(TidemineError, NotFittedError):  # type: ignore[misc]
    """A question to a learner that has seen no data."""


@contextlib.contextmanager
def as_bad_input() -> Iterator[None]:
    """Make a TidemineError of whatever one of scikit-learn's checks raises."""
    try:
        yield
    except TidemineError:
        raise
    except (TypeError, ValueError) as error:
        message = re.sub(r"^The '(\w+)' parameter of \w+", r"`\1`", str(error))
        raise (BadType if isinstance(error, TypeError) else BadInput)(message) from None
