"""How a file is to be read."""

import codecs
from dataclasses import dataclass

from tidemine.runtime.errors import TidemineError


@dataclass(frozen=True)
class Reading:
    """The options that settle what a file's text leaves open."""

    encoding: str = "utf-8"
    day_first: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TidemineError(f'`decimal` must be "." or ","; got {self.decimal!r}.')
        if self.day_first not in (None, True, False):
            raise TidemineError(f"`day_first` must be True or False; got {self.day_first!r}.")
        try:
            codecs.getincrementaldecoder(self.encoding)
            "".encode(self.encoding)
        except (LookupError, TypeError):
            raise TidemineError(
                f"`encoding` must name one, such as cp1252 or utf-16; got {self.encoding!r}."
            ) from None
