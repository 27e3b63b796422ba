"""The state of the page, as its URL holds it."""

import datetime
import re

from starlette.datastructures import QueryParams

from tidemine.runtime.errors import TidemineError, check_choice


class State:
    """Anyone can edit a URL, so each value is checked as it is read."""

    def __init__(self, parameters: QueryParams) -> None:
        self._parameters = parameters

    def text(self, name: str, default: str = "") -> str:
        return self._parameters.get(name, default).strip()

    def every(self, name: str) -> list[str]:
        return self._parameters.getlist(name)

    def starting(self, prefix: str) -> list[str]:
        """The rest of each name that starts so."""
        return [name.removeprefix(prefix) for name in self._parameters if name.startswith(prefix)]

    def choice(self, name: str, *choices: str) -> str:
        """One of `choices`, by default the first."""
        value = self.text(name) or choices[0]
        check_choice(name, value, choices)
        return value

    def whole(self, name: str, default: int, least: int = 0, most: int = 10**9) -> int:
        value = self._matching(name, "[0-9]{1,18}", "a whole number")
        return max(least, min(int(value), most)) if value else default

    def percent(self, name: str, default: str = "") -> str:
        """A number of percent, as the language spells it; or nothing."""
        value = self._matching(name, r"([0-9]{1,3}\.?|[0-9]{0,3}\.[0-9]{1,12})", "a percentage")
        if value and float(value) > 100:
            raise TidemineError(f"The {name.replace('_', ' ')} is at most 100%; got {value}%.")
        return f"{value or default}%" if value or default else ""

    def date(self, name: str) -> datetime.date | None:
        try:
            return datetime.date.fromisoformat(value) if (value := self.text(name)) else None
        except ValueError:
            raise TidemineError(f"{value!r:.40} is no date. Write one as 2025-04-01.") from None

    def _matching(self, name: str, pattern: str, kind: str) -> str:
        if (value := self.text(name)) and not re.fullmatch(pattern, value):
            raise TidemineError(f"The {name.replace('_', ' ')} must be {kind}; got {value!r:.40}.")
        return value
