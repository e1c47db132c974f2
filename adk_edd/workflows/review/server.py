"""The review page's server. It has no login, so it answers only this machine, and only its own page.

In `adk-edd review`, a person reads the conversations of a run, and approves or rejects each. That decision and its
scores are stored as a label. `Review` holds the queue of conversations and saves the ratings. A case's `content` is a
hash of its conversation, and its review key adds a hash of the starting state.
"""

import json
import re
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

from adk_edd.checks.sign_off import labels_of
from adk_edd.model.run import CaseResult
from adk_edd.support.errors import InputError
from adk_edd.workflows.review.queue import RatingForm, Review, UnseenRejection
from adk_edd.workflows.review.regression import add_regression
from adk_edd.workflows.review.views import case_view, queue_view

LOOPBACK = "127.0.0.1"
# The browser keeps unfinished ratings by address, so a restart should come back on the same port.
USUAL_PORT = 8642
# Any port is allowed, so that a tunnel works. A name that a stranger's DNS points here is not.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def listen(port: int | None) -> socket.socket:
    """Open a socket on this machine. With no port given, use the usual one, or else any free one."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise InputError(f"cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


def serve(review: Review, listener: socket.socket) -> None:
    """Serve the review page on the socket until the process is interrupted."""
    config = uvicorn.Config(create_app(review), log_level="error", lifespan="off", ws="none", proxy_headers=False)
    uvicorn.Server(config).run([listener])


def create_app(review: Review) -> FastAPI:
    """Return the web app of the review page. Its handlers never await, so two ratings cannot interleave."""

    async def same_review(request: Request) -> None:
        if request.headers.get("x-review", review.identity) != review.identity:
            raise HTTPException(
                412,
                f"The server was restarted, and now saves as {review.reviewer} to {review.labels_file}, for the run "
                f"{review.run.info.run_id}. Start it as it was before, or reload this page to go on like that.",
            )

    app = FastAPI(openapi_url=None, dependencies=[Depends(same_review)])
    app.middleware("http")(_guard)

    def find(key: str) -> CaseResult:
        """Return a case by its review key, or by its content hash if only one case has that."""
        if key in review.queue:
            return review.queue[key]
        alike = [case for case in review.queue.values() if case.content == key]
        if len(alike) != 1:
            raise HTTPException(404, "that case is not in this queue: reload the page")
        return alike[0]

    @app.exception_handler(InputError)
    async def refuse(request: Request, error: InputError) -> Response:
        return _json({"detail": str(error)}, 409 if isinstance(error, UnseenRejection) else 400)

    @app.get("/api/queue")
    async def queue() -> Response:
        return _json(queue_view(review))

    @app.get("/api/cases/{content}")
    async def case(content: str) -> Response:
        return _json(case_view(review, find(content)))

    @app.post("/api/cases/{content}/label")
    async def label(content: str, rating: RatingForm, shown: str | None = None) -> Response:
        review.rate(find(content), rating, shown)
        return _json(case_view(review, find(content)))

    @app.post("/api/cases/{content}/regression")
    async def regression(content: str) -> Response:
        labels = labels_of(find(content), review.labels())
        result = review.run.load(find(content))
        return _json({"message": add_regression(result, labels, review.regressions, review.run.info.policy)})

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    host = request.headers.get("host", "")
    # A browser names the origin of every request that can write.
    origin = request.headers.get("origin", f"http://{host}" if request.method in ("GET", "HEAD") else "")
    if _OWN_HOST.fullmatch(host) and origin == f"http://{host}":
        response = await proceed(request)
    else:
        response = _json({"detail": "this server answers only its own page, on this machine"}, 403)
    response.headers.update(_HEADERS)
    return response


def _json(value: Any, status: int = 200) -> Response:
    # The JSON is ASCII, so half a surrogate pair does no harm.
    return Response(json.dumps(value), status, media_type="application/json")
