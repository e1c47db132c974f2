"""The HTTP API of `adk api_server`. Whatever goes wrong is a ServerFault that says why."""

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
from adk_edd.support.errors import describe
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import clip
from adk_edd.targets.served.address import Address

# uvicorn drops an idle connection after 5 s, and a message that crossed with that could not be sent again.
_LIMITS = httpx.Limits(keepalive_expiry=2)
_ATTEMPTS = 6
_LONGEST_WAIT = 60.0


class ServerFault(Exception):
    """Never the agent's."""


class NotFound(ServerFault):
    """The server answered 404."""


class RunFailed(ServerFault):
    """An exception ended the turn. The server does not say whose it was."""


def _mask(record: logging.LogRecord) -> bool:
    record.msg, record.args = Redactor()(record.getMessage()), None
    return True


for _name in ("httpx", "httpcore.http11"):  # they log a reply's status line and headers, which may echo ours
    logging.getLogger(_name).addFilter(_mask)


class Client:
    """One for each attempt, so that a cookie for session affinity holds for all of it, and for no other."""

    def __init__(self, address: Address, tls: ssl.SSLContext, seconds: float) -> None:
        self.address, self._seconds = address, seconds
        self.waited = 0.0  # These seconds went on a busy server, and are not the agent's.
        # It follows no redirect, so the headers go to no other host.
        self._http = httpx.AsyncClient(headers=address.headers, verify=tls, timeout=None, limits=_LIMITS)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def call(self, method: str, *path: str, body: Any = None, query: str = "", seconds: float = 0) -> Any:
        where, seconds = "/" + "/".join(quote(part, safe="") for part in path), seconds or self._seconds

        async def send() -> httpx.Response:
            async with asyncio.timeout(seconds):
                return await self._http.send(self._request(method, where + query, body))

        try:
            with self._faults("could not be reached"):
                response = await self._until_admitted(send)
        except TimeoutError:
            raise ServerFault(f"{self.address.url} did not answer {method} {where} within {seconds:g} s") from None
        self._require_success(response, f"{method} {where}")
        try:
            return None if method == "DELETE" else response.json()
        except ValueError:
            raise self.not_adk(f"{method} {where}") from None

    async def run(
        self, body: dict[str, Any], was_taken: Callable[[], Awaitable[bool]]
    ) -> AsyncGenerator[dict[str, Any]]:
        """Yield one turn's events. Closing the generator ends the turn on the server.

        The message is sent again only after a 429, and only if `was_taken` finds that it did not reach the agent.
        """
        with self._faults("could not be reached"):
            response = await self._until_admitted(
                lambda: self._http.send(self._request("POST", "/run_sse", body), stream=True), was_taken
            )
        try:
            with self._faults("broke off its reply"):
                if not response.is_success:
                    await response.aread()
                    self._require_success(response, "POST /run_sse")
                if not response.headers.get("content-type", "").startswith("text/event-stream"):
                    raise self.not_adk("POST /run_sse")
                async for data in self._messages(response):
                    yield self._event(data)
        finally:
            await response.aclose()

    def not_adk(self, what: str) -> ServerFault:
        return ServerFault(f"{self.address.url} did not answer {what} as `adk api_server` does")

    async def _until_admitted(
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
        content = None if body is None else json.dumps(body)  # as ASCII, which can hold half a surrogate pair
        kind = None if body is None else {"Content-Type": "application/json"}
        return self._http.build_request(method, self.address.url + where, content=content, headers=kind)

    async def _messages(self, response: httpx.Response) -> AsyncIterator[bytes]:
        """Split as bytes: httpx's own lines also end at U+2028, which an answer may hold."""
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
        said = f"{self.address.url} answered {what} with {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
        if status in (401, 403):  # its text may quote a part of a credential, which no mask would find
            hint = "it did not accept the credentials" if self.address.headers else "give credentials with --header"
            raise ServerFault(f"{said}: {hint}")
        if response.is_redirect:
            to = "elsewhere"
            with suppress(ValueError):
                parts = urlsplit(response.headers.get("location", ""))
                to = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else to
            raise ServerFault(f"{said}, to {self._quoted(to)}. No redirect is followed: give the final URL.")
        detail = "" if "html" in response.headers.get("content-type", "") else response.text
        with suppress(ValueError, LookupError, TypeError):
            detail = str(response.json()["detail"])
        fault = NotFound if status == 404 else ServerFault
        raise fault(said if detail.strip() in said else f"{said}: {self._quoted(detail)}")

    def _quoted(self, text: str) -> str:
        """The server's own words. Here a value is masked even if it is too short to be masked everywhere."""
        text = Redactor(strict=True)(text)
        for _, secret in self.address.secrets:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "(hidden)", text)
        return clip(" ".join(text.split()), 500)

    @contextmanager
    def _faults(self, what: str) -> Iterator[None]:
        try:
            yield
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerFault(f"{self.address.url} {what}: {self._quoted(describe(error))}") from None
