"""One attempt at one case, over HTTP."""

import asyncio
import time
from collections import Counter
from contextlib import aclosing
from typing import Any, Literal, NoReturn

from google.adk.events import Event
from google.genai import types
from pydantic import ValidationError

from adk_edd.adk.events import parts_of
from adk_edd.adk.traces.file_types import event_of
from adk_edd.adk.traces.trace_from_events import Retold, fill_in, trace_of
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.trace import Gap, Trace
from adk_edd.targets.dialogue import messages
from adk_edd.targets.served.client import NotFound, RunFailed, ServerFault
from adk_edd.targets.served.sessions import Session

_NO_PROMPT = Gap("prompt", "a server does not show the prompt that the model was sent")
_SESSION_LOST = (
    "The server had just created that session. Most likely it runs several instances, each with its own sessions in "
    "memory, or it has restarted. Give it a shared store with --session_service_uri, or turn on session affinity."
)


class _Ended(Exception):
    """The reason is on the trace."""


def as_sent(value: Event | types.Content) -> dict[str, Any]:
    """With no field that is only our release's default, which an older server would refuse."""
    return value.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=isinstance(value, Event))


class ServedConversation:
    def __init__(self, case: Case, request: Request, profile: AgentProfile | None, history: list[Event]) -> None:
        self.case, self.request, self._profile = case, request, profile
        (retold := Retold()).tracer.add_history(history)
        self.trace = Trace(history=retold.trace.history, started_as=case.started_as)
        self.events: list[Event] = []
        self._seconds: list[float] = []  # of each turn, by our clock: the server's may differ

    async def run(self, session: Session) -> None:
        """What went wrong, and whose fault it was, is on the trace."""
        try:
            async for message in messages(self, self.events, lambda ask: ask):
                await self._take_turn(session, message)
            self._read_back(await session.read())
        except NotFound as fault:
            self.trace.blame, self.trace.error = "environment", f"{fault}. {_SESSION_LOST}"
        except ServerFault as fault:
            self.trace.blame, self.trace.error = "environment", str(fault)
        except _Ended:
            pass

    def abandon(self, whom: Literal["agent", "environment"], reason: str) -> NoReturn:
        self.trace.blame, self.trace.error = whom, reason
        raise _Ended

    def tell(self, notice: str) -> None:
        if notice not in self.trace.notices:
            self.trace.notices.append(notice)

    async def _take_turn(self, session: Session, message: types.Content) -> None:
        self.events.append(Event(author="user", content=message))
        began, failure = time.monotonic() - session.client.waited, None
        try:
            async with asyncio.timeout(self.request.timeout - sum(self._seconds)):
                await self._listen(session, message)
        except TimeoutError:
            self.abandon("environment", f"the case passed its time limit of {self.request.timeout:g} s")
        except RunFailed as fault:
            failure = str(fault)
        finally:
            self._seconds.append(time.monotonic() - session.client.waited - began)
            self._retell()
        if len(self.trace.turns) != len(self._seconds):
            self.abandon(
                "environment", "the agent sent a message in the user's name, so its turns cannot be told apart"
            )
        turn = self.trace.turns[-1]
        if turn.crashed and turn.cut_short:
            self.abandon("agent", turn.cut_short)
        if why := failure or turn.cut_short:
            self.abandon("environment", why)

    async def _listen(self, session: Session, message: types.Content) -> None:
        app, cap, replies = session.client.address.app, self.request.max_model_calls, Counter[str | None]()
        body = {"appName": app, "userId": session.user_id, "sessionId": session.id, "newMessage": as_sent(message)}

        async def was_taken() -> bool:
            stored = map(event_of, (await session.read())["events"][len(self.case.history) :])
            return sum(event.author == "user" and bool(event.content) for event in stored) > len(self._seconds)

        async with aclosing(session.client.run(body, was_taken)) as stream:
            async for data in stream:
                try:
                    event = event_of(data)
                except (ValidationError, TypeError, AttributeError):
                    raise ServerFault("the server sent an event that the installed ADK cannot read") from None
                self._note_what_stays(session, event)
                if event.actions.artifact_delta and not event.content and event.id == self.events[-1].id:
                    self.events[-1].actions.artifact_delta = event.actions.artifact_delta  # the server split it in two
                    continue
                self.events.append(event)
                is_a_reply = event.usage_metadata or event.model_version or event.get_function_calls()
                replies[event.branch] += bool(is_a_reply and not event.partial and not event.long_running_tool_ids)
                if replies[event.branch] > cap:
                    self.abandon(
                        "agent", f"the agent reached the cap of {cap} model calls in one turn: it seems to loop"
                    )

    def _note_what_stays(self, session: Session, event: Event) -> None:
        session.artifacts.update(event.actions.artifact_delta)
        for key in event.actions.state_delta:
            if key.startswith("app:"):
                self.tell(f"the agent wrote the state '{key}', which stays on the server for every user and attempt")
            elif key.startswith("user:") and not session.is_new_user:
                self.tell(f"the agent wrote the state '{key}', which stays with the user '{session.user_id}'")

    def _retell(self) -> None:
        told = trace_of(self.events)
        if self._profile:
            fill_in(told, self._profile)
        for turn, seconds in zip(told.turns, self._seconds, strict=False):
            turn.seconds = round(seconds, 4)
        trace = self.trace  # which a simulated user holds
        trace.turns, trace.model_versions = told.turns, told.model_versions
        trace.instructions, trace.schemas = told.instructions, told.schemas
        # An agent's own instruction is only a part of it: a global or a static one is not listed.
        trace.unseen = [*(gap for gap in told.unseen if gap.part != "prompt"), _NO_PROMPT]

    def _read_back(self, session: dict[str, Any]) -> None:
        """A proxy may end a stream early and in good order. The session then holds more than we heard."""
        stored = [event_of(data) for data in session["events"][len(self.case.history) :]]
        if _spoken(stored) > _spoken(self.events):
            self.abandon("environment", "the server's reply was cut short: its session holds events that never came")
        self.trace.final_state = session["state"]
        written = {key for event in self.events for key in event.actions.state_delta}
        if shared := tuple(sorted(key for key in {*session["state"], *written} if key.startswith("app:"))):
            self.trace.unseen.append(Gap("state", "the server's `app:` state is shared with others", shared))


def _spoken(events: list[Event]) -> int:
    return sum(event.author != "user" and not event.partial and bool(parts_of(event.content)) for event in events)
