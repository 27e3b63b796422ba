"""Database URLs. The password is split off at once, and only the driver ever sees it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import printable


class _Engine(NamedTuple):
    module: str
    """In ``engines``. It has a `Session` named ``Connection``, and that has the `Dialect`."""
    is_file: bool


_ENGINES = {
    "postgresql": _Engine("postgres", is_file=False),
    "duckdb": _Engine("duck", is_file=True),
    "sqlite": _Engine("sqlite", is_file=True),
}
"""By the scheme of their URLs."""

_ALIASES = {"postgres": "postgresql"}
_URL = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
# People paste passwords without escaping them, so one runs up to the last @. What looks like a
# port, a path and a query that holds an @ is none.
_LOGIN = re.compile(r"([^:/?]*):(?!\d+(?:/[^?@]*)?\?\w+=)(.*)@([^@]*)", re.DOTALL)
_SECRET = re.compile(r"([?&])((?:ssl)?password)=([^&]*)&?", re.IGNORECASE)


def _split(url: str) -> tuple[str, dict[str, str]]:
    scheme, _, rest = url.partition("://")
    secrets = {}
    while match := _SECRET.search(rest):
        secrets[match[2].lower()] = unquote(match[3])
        rest = (rest[: match.end(1)] + rest[match.end() :]).rstrip("?&")
    if login := _LOGIN.fullmatch(rest):
        secrets.setdefault("password", unquote(login[2]))
        rest = f"{login[1].replace('@', '%40')}@{login[3]}"
    return f"{scheme}://{rest}", secrets


@dataclass(frozen=True)
class Address:
    engine: str
    """The module of ``engines`` that talks to it."""
    url: str
    """Without any password."""
    path: Path | None = None
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        match = _URL.fullmatch(url.strip()) if isinstance(url, str) else None
        scheme, rest = (match[1].lower(), match[2]) if match else ("", "")
        scheme = _ALIASES.get(scheme, scheme)
        if (engine := _ENGINES.get(scheme)) is None:  # not repeated, since it may hold a password
            *forms, last = (
                f"{known}:///file" if each.is_file else f"{known}://user@host/name"
                for known, each in _ENGINES.items()
            )
            raise TidemineError(
                f"A database is named by a URL: {', '.join(forms)} or {last}. An absolute path has "
                "four slashes."
            )
        if not engine.is_file:
            public, secrets = _split(f"{scheme}://{rest}")
            return cls(engine.module, public, None, secrets)
        if not rest.startswith("/") or rest[1:] in ("", ":memory:"):
            raise TidemineError(
                f"Name a file after three slashes, as in {scheme}:///shop.db, or after four for an "
                "absolute path."
            )
        path = Path(rest[1:]).expanduser().absolute()
        if not path.is_file():
            rooted = Path(rest).is_file()
            hint = f" For {printable(rest)}, write four slashes." if rooted else ""
            raise TidemineError(f"There is no database file {printable(str(path))}.{hint}")
        return cls(engine.module, f"{scheme}:///{path.resolve()}", path.resolve())

    def __str__(self) -> str:
        return printable(self.url)
