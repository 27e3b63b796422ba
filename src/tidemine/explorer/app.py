"""The addresses that the page asks. Every one only reads."""

import asyncio
import functools
import io
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeAlias

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tidemine.explorer import answers, details, holdings
from tidemine.explorer.guard import Guard
from tidemine.explorer.session import Session
from tidemine.explorer.state import State
from tidemine.language.spelling import respell
from tidemine.results import files
from tidemine.results.plots import report
from tidemine.results.result import Result
from tidemine.runtime.errors import TidemineError
from tidemine.runtime.messages import log
from tidemine.runtime.passwords import without_passwords

Submit: TypeAlias = Callable[[Callable[[], Any]], "asyncio.Future[Any]"]
Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]

_STATIC = Path(__file__).with_name("static")
_CSV_ROWS = 100_000

_QUESTIONS: dict[str, Callable[[Session, State], Any]] = {
    "source": holdings.source,
    "items": holdings.items,
    "warehouse": holdings.warehouse,
    "model": holdings.model,
    "table": answers.table,
    "figures": answers.figures,
    "reading": details.reading,
    "trend": details.trend,
}


def application(session: Session, submit: Submit) -> Starlette:
    def endpoint(question: Callable[[Session, State], Any], respond: Any) -> Endpoint:
        async def answer(request: Request) -> Response:
            state = State(request.query_params)
            job = submit(lambda: question(session.current(), state))
            left = asyncio.ensure_future(_departure(request))
            await asyncio.wait([job, left], return_when=asyncio.FIRST_COMPLETED)
            left.cancel()
            if job.cancel():  # the page has moved on, so the job is skipped unless it has begun
                return Response(status_code=204)
            try:
                return respond(job.result())
            except Exception as error:
                return _failure(error)

        return answer

    def download(result: Result) -> Response:
        async def pieces() -> AsyncIterator[bytes]:
            for start in range(0, max(1, len(result)), _CSV_ROWS):
                yield await submit(functools.partial(_csv, result, start))

        name = {"Content-Disposition": f'attachment; filename="{result.kind}.csv"'}
        return StreamingResponse(pieces(), headers=name, media_type="text/csv")

    routes = [
        *(Route(f"/api/{name}", endpoint(each, JSONResponse)) for name, each in _QUESTIONS.items()),
        Route("/api/csv", endpoint(answers.result, download)),
        Route("/plotly.js", _plotly),
        Mount("/shared", StaticFiles(packages=[("tidemine.results.plots", "assets")])),
        Mount("/", StaticFiles(directory=_STATIC, html=True)),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard)])


async def _plotly(request: Request) -> Response:
    return FileResponse(str(report.plotly_script()), media_type="text/javascript")


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _csv(result: Result, start: int) -> bytes:
    buffer = io.BytesIO()
    files.format_named("csv").write(result[start : start + _CSV_ROWS], buffer)
    return buffer.getvalue().partition(b"\n")[2] if start else buffer.getvalue()


def _failure(error: Exception) -> Response:
    if isinstance(error, TidemineError):
        usable = {"support": error.support} if isinstance(error, answers.TooLow) else {}
        return JSONResponse({"error": without_passwords(respell(str(error))), **usable}, 400)
    if isinstance(error, MemoryError):
        return JSONResponse({"error": "Out of memory. Raise the support, or take a slice."}, 400)
    log.error("The explorer could not answer.", exc_info=error)
    return JSONResponse({"error": f"tidemine failed with {type(error).__name__}."}, 500)
