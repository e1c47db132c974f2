"""A session of our own on the server, which is deleted however the attempt ends."""

import asyncio
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from adk_edd.model.case import Case
from adk_edd.support.data import jsonable
from adk_edd.targets.served.client import Client, ServerFault
from adk_edd.targets.served.limits import named_user

_DELETE_SECONDS = 5
_CLOSING_SECONDS = 15


@dataclass(slots=True)
class Session:
    client: Client
    user_id: str
    is_new_user: bool  # made up for this attempt, so all that it has is ours
    id: str | None = None  # only ever one that the server has just created for us
    artifacts: set[str] = field(default_factory=set)

    @property
    def of_the_user(self) -> tuple[str, ...]:
        return "apps", self.client.address.app, "users", self.user_id, "sessions"

    @property
    def path(self) -> tuple[str, ...]:
        assert self.id is not None
        return *self.of_the_user, self.id

    async def read(self) -> dict[str, Any]:
        return self._as_session(await self.client.call("GET", *self.path))

    async def create(self, case: Case, history: list[dict[str, Any]]) -> None:
        if not self.is_new_user and await self._listed():
            raise ServerFault(self._in_use("has sessions on the server"))
        # The server picks the id, since not every session service takes one.
        body = {"state": jsonable(case.state), "events": history, "sessionId": case.session_id}
        body = {key: value for key, value in body.items() if value}
        made = self._as_session(await self.client.call("POST", *self.of_the_user, body=body))
        self.id = made["id"]
        if left := [key for key in made["state"] if key.startswith("user:") and not self.is_new_user]:
            raise ServerFault(self._in_use(f"has the state '{left[0]}' on the server"))
        if case.session_id not in (None, self.id):
            raise ServerFault("the server did not take the case's session_id")
        if len(made["events"]) < len(history):
            raise ServerFault("the server did not take the case's history")
        if lost := [key for key in case.state if key not in made["state"] and not key.startswith("temp:")]:
            raise ServerFault(f"the server did not take the case's state '{lost[0]}'")

    async def delete(self) -> None:
        if self.id is None and self.is_new_user:  # the reply to `create` may have been lost on its way
            # A gateway may answer for the signed-in user, whichever was asked for.
            listed = await self._listed(_DELETE_SECONDS)
            self.id = next((session["id"] for session in listed if session.get("userId") == self.user_id), None)
        if self.id is None:
            return
        try:
            for name in sorted(self.artifacts):  # they outlive their session
                if self.is_new_user or not name.startswith("user:"):
                    await self._delete("artifacts", name)
        finally:
            await self._delete()

    async def _delete(self, *below: str) -> None:
        try:
            await self.client.call("DELETE", *self.path, *below, seconds=_DELETE_SECONDS)
        except ServerFault:
            await self.client.call("DELETE", *self.path, *below, seconds=_DELETE_SECONDS)

    async def _listed(self, seconds: float = 0) -> list[dict[str, Any]]:
        listed = await self.client.call("GET", *self.of_the_user, seconds=seconds)
        if not isinstance(listed, list):
            raise self.client.not_adk("a request for a user's sessions")
        return list(map(self._as_session, listed))

    def _as_session(self, data: Any) -> dict[str, Any]:
        session: dict[str, Any] = {"state": {}, "events": []} | (data if isinstance(data, dict) else {})
        match session:
            case {"id": str(id), "state": dict(), "events": list()} if id.strip("."):
                return session
        raise self.client.not_adk("a request for a session")

    def _in_use(self, how: str) -> str:
        return (
            f"the user '{self.user_id}' {how}, so it is a real user or an earlier run has left its mark. "
            "Name an unused one, or leave `user_id` out."
        )


class Sessions:
    """Each lives in a task of its own, so that no cancellation can come between making it and deleting it."""

    def __init__(self, connect: Callable[[], Client], warn: Callable[[str], None]) -> None:
        self._connect, self._warn = connect, warn
        self._lives: set[asyncio.Task[None]] = set()
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # a named user has one attempt at a time

    @asynccontextmanager
    async def open(self, case: Case, history: list[dict[str, Any]]) -> AsyncIterator[Session]:
        user = named_user(case)
        session = Session(self._connect(), user or f"adk-edd-{uuid.uuid4().hex}", is_new_user=user is None)
        ready: asyncio.Future[Exception | None] = asyncio.Future()
        done = asyncio.Event()
        self._lives.add(life := asyncio.create_task(self._live(session, case, history, ready, done)))
        life.add_done_callback(self._lives.discard)
        try:
            if fault := await asyncio.shield(ready):
                raise fault
            yield session
        finally:
            done.set()
            if not ((task := asyncio.current_task()) and task.cancelling()):  # else `aclose` waits for it
                await asyncio.shield(life)

    async def aclose(self) -> None:
        if self._lives:
            _, late = await asyncio.wait(self._lives, timeout=_CLOSING_SECONDS)
            for life in late:
                life.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _live(
        self,
        session: Session,
        case: Case,
        history: list[dict[str, Any]],
        ready: asyncio.Future[Exception | None],
        done: asyncio.Event,
    ) -> None:
        turn = asyncio.Lock() if session.is_new_user else self._turns[session.user_id]
        async with aclosing(session.client), turn:
            if done.is_set():
                return
            try:
                try:
                    await session.create(case, history)
                    ready.set_result(None)
                except Exception as fault:
                    ready.set_result(fault)
                await done.wait()
                await session.delete()
            except ServerFault as fault:
                if session.id:
                    self._warn(f"the session {session.id} of the user {session.user_id} was not cleaned up: {fault}")
            except asyncio.CancelledError:
                self._warn(f"a session of the user {session.user_id} may be left: the server did not answer in time")
                raise
