"""Creates a session on `adk api_server` for each test attempt, and deletes it however the attempt ends.

An attempt is one execution of one test case. A case may name the user to run as, and otherwise a new user is made up
for the attempt.
"""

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
    """One session on the server, which was created for a test attempt."""

    client: Client
    user_id: str
    is_new_user: bool  # The user was made up for this attempt, so all of its data may be deleted.
    id: str | None = None  # This is only ever the id of a session that the server has just created for us.
    artifacts: set[str] = field(default_factory=set)  # The agent saved artifacts under these names.

    @property
    def user_sessions_path(self) -> tuple[str, ...]:
        """Return the URL path segments of this user's sessions."""
        return "apps", self.client.address.app, "users", self.user_id, "sessions"

    @property
    def path(self) -> tuple[str, ...]:
        """Return the URL path segments of this session."""
        assert self.id is not None
        return *self.user_sessions_path, self.id

    async def read(self) -> dict[str, Any]:
        """Fetch the session, with its state and events, from the server."""
        return self._as_session(await self.client.call("GET", *self.path))

    async def create(self, case: Case, history: list[dict[str, Any]]) -> None:
        """Create the session. Raise ServerFault if the user is in use, or the server drops state or history."""
        if not self.is_new_user and await self._listed():
            raise ServerFault(self._in_use("has sessions on the server"))
        # The server picks the id, since not every session service takes one.
        body = {"state": jsonable(case.state), "events": history, "sessionId": case.session_id}
        body = {key: value for key, value in body.items() if value}
        made = self._as_session(await self.client.call("POST", *self.user_sessions_path, body=body))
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
        """Delete the session and the artifacts that were saved in it."""
        if self.id is None and self.is_new_user:  # The reply to `create` may have been lost, so look for the session.
            # A gateway may list the signed-in user's sessions, whichever user was asked for.
            listed = await self._listed(_DELETE_SECONDS)
            self.id = next((session["id"] for session in listed if session.get("userId") == self.user_id), None)
        if self.id is None:
            return
        try:
            for name in sorted(self.artifacts):  # Artifacts outlive their session, so they are deleted separately.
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
        listed = await self.client.call("GET", *self.user_sessions_path, seconds=seconds)
        if not isinstance(listed, list):
            raise self.client.unexpected_reply_error("a request for a user's sessions")
        return list(map(self._as_session, listed))

    def _as_session(self, data: Any) -> dict[str, Any]:
        session: dict[str, Any] = {"state": {}, "events": []} | (data if isinstance(data, dict) else {})
        match session:
            case {"id": str(id), "state": dict(), "events": list()} if id.strip("."):
                return session
        raise self.client.unexpected_reply_error("a request for a session")

    def _in_use(self, how: str) -> str:
        return (
            f"the user '{self.user_id}' {how}, so it is a real user or an earlier run has left its mark. "
            "Name an unused one, or leave `user_id` out."
        )


class Sessions:
    """Manages each session in a separate task, so that cancelling an attempt cannot skip the session's deletion."""

    def __init__(self, connect: Callable[[], Client], warn: Callable[[str], None]) -> None:
        self._connect, self._warn = connect, warn
        self._tasks: set[asyncio.Task[None]] = set()
        # A user that a case names runs one attempt at a time.
        self._user_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def open(self, case: Case, history: list[dict[str, Any]]) -> AsyncIterator[Session]:
        """Create a session for the case, yield it, and delete it afterwards."""
        user = named_user(case)
        session = Session(self._connect(), user or f"adk-edd-{uuid.uuid4().hex}", is_new_user=user is None)
        ready: asyncio.Future[Exception | None] = asyncio.Future()
        done = asyncio.Event()
        self._tasks.add(session_task := asyncio.create_task(self._manage_session(session, case, history, ready, done)))
        session_task.add_done_callback(self._tasks.discard)
        try:
            if fault := await asyncio.shield(ready):
                raise fault
            yield session
        finally:
            done.set()
            # If this task is being cancelled, `aclose` waits for the deletion instead.
            if not ((task := asyncio.current_task()) and task.cancelling()):
                await asyncio.shield(session_task)

    async def aclose(self) -> None:
        """Wait a limited time for the remaining sessions to be deleted, and then give up on them."""
        if self._tasks:
            _, late = await asyncio.wait(self._tasks, timeout=_CLOSING_SECONDS)
            for session_task in late:
                session_task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    async def _manage_session(
        self,
        session: Session,
        case: Case,
        history: list[dict[str, Any]],
        ready: asyncio.Future[Exception | None],
        done: asyncio.Event,
    ) -> None:
        user_lock = asyncio.Lock() if session.is_new_user else self._user_locks[session.user_id]
        async with aclosing(session.client), user_lock:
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
