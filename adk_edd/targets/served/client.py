"""An HTTP client for `adk api_server`. Every failure is raised as a ServerFault that explains it.

An attempt is one execution of one test case. An `Address` holds the server's URL, the app's name and the headers to
send.
"""

import asyncio
import json
import logging
import random
import re
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from adk_edd.adk.providers.retries import first_wait, retry_after
from adk_edd.support.errors import describe_error
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import clip
from adk_edd.targets.served.address import Address

# uvicorn drops an idle connection after 5 s, and a message that crossed with that could not be sent again.
_LIMITS = httpx.Limits(keepalive_expiry=2)
_ATTEMPTS = 6
_LONGEST_WAIT = 60.0


class ServerFault(Exception):
    """The server or the network failed. This is never counted as the agent's fault."""


class NotFound(ServerFault):
    """The server answered 404."""


class RunFailed(ServerFault):
    """An exception ended the turn. The server does not say whether the agent or the environment caused it."""


def _mask(record: logging.LogRecord) -> bool:
    record.msg, record.args = Redactor()(record.getMessage()), None
    return True


# These log a reply's status line and headers, which may echo our credentials.
for _name in ("httpx", "httpcore.http11"):
    logging.getLogger(_name).addFilter(_mask)


class Client:
    """An HTTP client for one attempt at a case, so that a session affinity cookie applies to just that attempt."""

    def __init__(self, address: Address, tls: ssl.SSLContext, seconds: float) -> None:
        self.address, self._seconds = address, seconds
        self.waited = 0.0  # These seconds were spent waiting for a busy server, and are not the agent's time.
        # It follows no redirect, so the headers go to no other host.
        self._http = httpx.AsyncClient(headers=address.headers, verify=tls, timeout=None, limits=_LIMITS)

    async def aclose(self) -> None:
        """Close the client's connections."""
        await self._http.aclose()

    async def call(self, method: str, *path: str, body: Any = None, query: str = "", seconds: float = 0) -> Any:
        """Send a request and return its JSON reply, or None for a DELETE. `seconds` overrides the time limit."""
        where, seconds = "/" + "/".join(quote(part, safe="") for part in path), seconds or self._seconds

        async def send() -> httpx.Response:
            async with asyncio.timeout(seconds):
                return await self._http.send(self._request(method, where + query, body))

        try:
            with self._as_server_fault("could not be reached"):
                response = await self._send_with_retries(send)
        except TimeoutError:
            raise ServerFault(f"{self.address.url} did not answer {method} {where} within {seconds:g} s") from None
        self._require_success(response, f"{method} {where}")
        try:
            return None if method == "DELETE" else response.json()
        except ValueError:
            raise self.unexpected_reply_error(f"{method} {where}") from None

    async def run(
        self, body: dict[str, Any], was_taken: Callable[[], Awaitable[bool]]
    ) -> AsyncGenerator[dict[str, Any]]:
        """Yield one turn's events. Closing the generator ends the turn on the server.

        The message is sent again only after a 429, and only if `was_taken` finds that it did not reach the agent.
        """
        with self._as_server_fault("could not be reached"):
            response = await self._send_with_retries(
                lambda: self._http.send(self._request("POST", "/run_sse", body), stream=True), was_taken
            )
        try:
            with self._as_server_fault("broke off its reply"):
                if not response.is_success:
                    await response.aread()
                    self._require_success(response, "POST /run_sse")
                if not response.headers.get("content-type", "").startswith("text/event-stream"):
                    raise self.unexpected_reply_error("POST /run_sse")
                async for data in self._messages(response):
                    yield self._event(data)
        finally:
            await response.aclose()

    def unexpected_reply_error(self, what: str) -> ServerFault:
        """Return the error for a reply that `adk api_server` would not have given."""
        return ServerFault(f"{self.address.url} did not answer {what} as `adk api_server` does")

    async def _send_with_retries(
        self, send: Callable[[], Awaitable[httpx.Response]], was_taken: Callable[[], Awaitable[bool]] | None = None
    ) -> httpx.Response:
        """Send a request again while the answer is 429, as Cloud Run's is when it has no free instance."""
        clock = asyncio.get_running_loop().time
        began, waited_before = clock(), self.waited
        response = await send()
        for attempt in range(_ATTEMPTS - 1):
            wait = max(retry_after(response.headers) or 0, first_wait() * 2**attempt * random.uniform(1, 1.25))
            if response.status_code != 429 or wait > _LONGEST_WAIT:
                break
            await response.aread()
            await asyncio.sleep(wait)
            if was_taken and await was_taken():
                break
            self.waited = waited_before + clock() - began
            response = await send()
        return response

    def _request(self, method: str, where: str, body: Any) -> httpx.Request:
        content = None if body is None else json.dumps(body)  # JSON escaped to ASCII can hold even a lone surrogate.
        kind = None if body is None else {"Content-Type": "application/json"}
        return self._http.build_request(method, self.address.url + where, content=content, headers=kind)

    async def _messages(self, response: httpx.Response) -> AsyncIterator[bytes]:
        """Yield each server-sent event. Lines are split as bytes, as httpx also splits at U+2028 inside an answer."""
        line, data = bytearray(), list[bytes]()
        async for chunk in response.aiter_bytes():
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                whole, line = bytes(line + end).removesuffix(b"\r"), bytearray()
                if whole.startswith(b"data:"):
                    data.append(whole[5:])
                elif not whole and data:
                    yield b"\n".join(data)
                    data = []
            line += rest
        if data or line.strip():
            raise ServerFault(f"{self.address.url} broke off its reply in the middle of an event")

    def _event(self, data: bytes) -> dict[str, Any]:
        with suppress(ValueError):
            match json.loads(data):
                case {"author": str()} as event:
                    return dict(event)
                case {"error": error}:
                    raise RunFailed(f"the turn ended on the server with {self._quoted(str(error))}")
        raise ServerFault(f"{self.address.url} sent something that is not an ADK event")

    def _require_success(self, response: httpx.Response, what: str) -> None:
        if response.is_success:
            return
        status = response.status_code
        summary = f"{self.address.url} answered {what} with {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
        # The reply's text is not shown, as it may quote part of a credential that masking would miss.
        if status in (401, 403):
            hint = "it did not accept the credentials" if self.address.headers else "give credentials with --header"
            raise ServerFault(f"{summary}: {hint}")
        if response.is_redirect:
            to = "elsewhere"
            with suppress(ValueError):
                parts = urlsplit(response.headers.get("location", ""))
                to = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else to
            raise ServerFault(f"{summary}, to {self._quoted(to)}. No redirect is followed: give the final URL.")
        detail = "" if "html" in response.headers.get("content-type", "") else response.text
        with suppress(ValueError, LookupError, TypeError):
            detail = str(response.json()["detail"])
        fault = NotFound if status == 404 else ServerFault
        raise fault(summary if detail.strip() in summary else f"{summary}: {self._quoted(detail)}")

    def _quoted(self, text: str) -> str:
        """Return the server's text, redacted and truncated. Even secrets too short to mask elsewhere are masked."""
        text = Redactor(strict=True)(text)
        for _, secret in self.address.secrets:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "(hidden)", text)
        return clip(" ".join(text.split()), 500)

    @contextmanager
    def _as_server_fault(self, what: str) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerFault(f"{self.address.url} {what}: {self._quoted(describe_error(error))}") from None
