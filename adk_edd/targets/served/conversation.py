"""Runs one test case once against an agent on `adk api_server`, and builds a trace from the events that it streams.

A trace is the record of what the agent did in one conversation. A profile (`AgentProfile`) describes an agent's
sub-agents, instructions and tools as plain data. A `Gap` marks something that could not be observed, so that a check
which depends on it gives `error` instead of a guess. Gaps are listed in the `unseen` field of a trace or a turn. An
error is blamed on the "agent", which fails the case, or on the "environment", which leaves it without a verdict.
"""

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
from adk_edd.adk.traces.trace_from_events import TraceBuilder, fill_in_from_profile, trace_of
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.trace import Gap, Trace
from adk_edd.targets.dialogue import user_messages
from adk_edd.targets.served.client import NotFound, RunFailed, ServerFault
from adk_edd.targets.served.sessions import Session

_NO_PROMPT = Gap("prompt", "a server does not show the prompt that the model was sent")
_SESSION_LOST = (
    "The server had just created that session. Most likely it runs several instances, each with its own sessions in "
    "memory, or it has restarted. Give it a shared store with --session_service_uri, or turn on session affinity."
)


class _Ended(Exception):
    """Ends the conversation early. The reason is on the trace."""


def to_request_json(value: Event | types.Content) -> dict[str, Any]:
    """Return an event or message as JSON for the server, without default fields that an older server would refuse."""
    return value.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=isinstance(value, Event))


class ServedConversation:
    """One conversation with an agent over HTTP. Its result is in `trace`."""

    def __init__(self, case: Case, request: Request, profile: AgentProfile | None, history: list[Event]) -> None:
        self.case, self.request, self._profile = case, request, profile
        (builder := TraceBuilder()).tracer.add_history(history)
        self.trace = Trace(history=builder.trace.history, started_as=case.started_as)
        self.events: list[Event] = []
        self._seconds: list[float] = []  # Each turn is timed by our clock, because the server's may differ.

    async def run(self, session: Session) -> None:
        """Send the case's messages. If something goes wrong, the trace says what, and whose fault it was."""
        try:
            async for message in user_messages(self, self.events, lambda ask: ask):
                await self._take_turn(session, message)
            self._check_final_session(await session.read())
        except NotFound as fault:
            self.trace.blame, self.trace.error = "environment", f"{fault}. {_SESSION_LOST}"
        except ServerFault as fault:
            self.trace.blame, self.trace.error = "environment", str(fault)
        except _Ended:
            pass

    def abandon(self, whom: Literal["agent", "environment"], reason: str) -> NoReturn:
        """End the conversation with an error, and record whether the agent or the environment is at fault."""
        self.trace.blame, self.trace.error = whom, reason
        raise _Ended

    def tell(self, notice: str) -> None:
        """Add a notice for the user to the trace, unless it is there already."""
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
            self._rebuild_trace()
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
        body = {
            "appName": app,
            "userId": session.user_id,
            "sessionId": session.id,
            "newMessage": to_request_json(message),
        }

        async def was_taken() -> bool:
            stored = map(event_of, (await session.read())["events"][len(self.case.history) :])
            return sum(event.author == "user" and bool(event.content) for event in stored) > len(self._seconds)

        async with aclosing(session.client.run(body, was_taken)) as stream:
            async for data in stream:
                try:
                    event = event_of(data)
                except (ValidationError, TypeError, AttributeError):
                    raise ServerFault("the server sent an event that the installed ADK cannot read") from None
                self._note_persistent_changes(session, event)
                if event.actions.artifact_delta and not event.content and event.id == self.events[-1].id:
                    # The server split one event in two.
                    self.events[-1].actions.artifact_delta = event.actions.artifact_delta
                    continue
                self.events.append(event)
                is_a_reply = event.usage_metadata or event.model_version or event.get_function_calls()
                replies[event.branch] += bool(is_a_reply and not event.partial and not event.long_running_tool_ids)
                if replies[event.branch] > cap:
                    self.abandon(
                        "agent", f"the agent reached the cap of {cap} model calls in one turn: it seems to loop"
                    )

    def _note_persistent_changes(self, session: Session, event: Event) -> None:
        session.artifacts.update(event.actions.artifact_delta)
        for key in event.actions.state_delta:
            if key.startswith("app:"):
                self.tell(f"the agent wrote the state '{key}', which stays on the server for every user and attempt")
            elif key.startswith("user:") and not session.is_new_user:
                self.tell(f"the agent wrote the state '{key}', which stays with the user '{session.user_id}'")

    def _rebuild_trace(self) -> None:
        rebuilt = trace_of(self.events)
        if self._profile:
            fill_in_from_profile(rebuilt, self._profile)
        for turn, seconds in zip(rebuilt.turns, self._seconds, strict=False):
            turn.seconds = round(seconds, 4)
        trace = self.trace  # It is updated in place, because a simulated user holds a reference to it.
        trace.turns, trace.model_versions = rebuilt.turns, rebuilt.model_versions
        trace.instructions, trace.schemas = rebuilt.instructions, rebuilt.schemas
        # The listed instruction is only part of the prompt, because a global or static instruction is not listed.
        trace.unseen = [*(gap for gap in rebuilt.unseen if gap.part != "prompt"), _NO_PROMPT]

    def _check_final_session(self, session: dict[str, Any]) -> None:
        """Take the final state from the session, and fail if it holds events that we never received.

        That happens when a proxy ends a stream early without an error.
        """
        stored = [event_of(data) for data in session["events"][len(self.case.history) :]]
        if _count_agent_messages(stored) > _count_agent_messages(self.events):
            self.abandon("environment", "the server's reply was cut short: its session holds events that never came")
        self.trace.final_state = session["state"]
        written = {key for event in self.events for key in event.actions.state_delta}
        if shared := tuple(sorted(key for key in {*session["state"], *written} if key.startswith("app:"))):
            self.trace.unseen.append(Gap("state", "the server's `app:` state is shared with others", shared))


def _count_agent_messages(events: list[Event]) -> int:
    return sum(event.author != "user" and not event.partial and bool(parts_of(event.content)) for event in events)
