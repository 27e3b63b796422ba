"""Keeping other sites away from the data, and the page away from other sites."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
"""Any port, since a tunnel may end at another. A rebound DNS name is never one of these."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_data = scope["path"].startswith("/api/")

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = {"Cache-Control": "no-store" if is_data else "no-cache"}
                MutableHeaders(scope=message).update(_HEADERS | caching)
            await send(message)

        refusal = _refusal(Headers(scope=scope), is_data)
        app = self._app if refusal is None else PlainTextResponse(refusal, 403)
        await app(scope, receive, guarded)


def _refusal(headers: Headers, is_data: bool) -> str | None:
    host = headers.get("host", "").lower()
    if not _LOCAL.fullmatch(host):
        return "The explorer answers only at 127.0.0.1 and localhost."
    foreign = is_data and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    if foreign or any(origin != f"http://{host}" for origin in headers.getlist("origin")):
        return "The explorer answers only its own page."
    return None
