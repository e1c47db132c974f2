"""One run of one case, on ADK's Runner."""

import asyncio
import copy
import json
import math
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from itertools import takewhile

from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.events import Event
from google.adk.memory import InMemoryMemoryService
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types

from adk_edd.adk.events import is_confirmation
from adk_edd.adk.tracing import Tracer
from adk_edd.adk.users import Player, message_of
from adk_edd.model.case import CONFIRMATION
from adk_edd.model.trace import Gap, Trace
from adk_edd.support.data import jsonable
from adk_edd.support.errors import describe
from adk_edd.targets.local.blocking import on_the_clock, tool_threads
from adk_edd.targets.local.hooks import hooks_stay_on
from adk_edd.targets.local.probe import PROBE, Probe

_GRACE_SECONDS = 2.0  # for a cancelled agent to unwind
_USER_SECONDS = 600  # for one message of a simulated user, which may have to wait out a quota
_ADKS_CAP = RunConfig().max_llm_calls
_STATE_ONLY = GetSessionConfig(num_recent_events=0)


class Conversation:
    def __init__(self, app: App, probe: Probe) -> None:
        self.probe = probe
        self.events: list[Event] = []
        self._tracer = Tracer(probe)
        self._open_turn: tuple[types.Content, int, float] | None = None
        # Fresh services, so that no state, artifact or memory passes between cases.
        self._runner = Runner(
            app=app,
            app_name=probe.case.app_name or app.name,
            session_service=InMemorySessionService(),
            artifact_service=InMemoryArtifactService(),
            memory_service=InMemoryMemoryService(),
        )

    async def run(self) -> Trace:
        """Never raises for the agent's sake: what went wrong, and whose fault it was, is on the trace."""
        probe = self.probe
        task = asyncio.create_task(self._converse())
        try:
            with on_the_clock(probe):
                while not task.done() and probe.time_left > 0:
                    await asyncio.wait([task], timeout=min(probe.time_left, probe.request.timeout))
                if not task.done():
                    probe.blame("environment", probe.out_of_time)
                    task.cancel()
                    await asyncio.wait([task], timeout=_GRACE_SECONDS)
                elif task.cancelled():
                    probe.blame("agent", "the agent raised CancelledError")
                elif probe.time_left < 0:  # it blocked where nothing could interrupt it
                    probe.blame("environment", probe.out_of_time)
        finally:
            task.cancel()
        self._close_turn()
        return probe.trace

    async def _converse(self) -> None:
        probe = self.probe
        PROBE.set(probe)
        try:
            session = await self._start_session()
        except Exception as error:
            probe.blame("environment", f"the case's session could not be set up: {describe(error)}")
            return
        try:
            with hooks_stay_on():  # an agent that ignores its cancellation outlives the run
                async for message in user_messages(probe, self.events):
                    await self._take_turn(session, message)
                    if probe.trace.error is not None:
                        break
        except (Exception, SystemExit) as error:
            self._blame_agent(error)
        final = await self._runner.session_service.get_session(
            app_name=session.app_name, user_id=session.user_id, session_id=session.id, config=_STATE_ONLY
        )
        probe.trace.final_state = jsonable(final.state) if final and final.state else {}

    async def _start_session(self) -> Session:
        case, service = self.probe.case, self._runner.session_service
        self.probe.session_id = case.session_id or str(uuid.uuid4())
        session = await service.create_session(
            app_name=self._runner.app_name,
            user_id=case.user_id,
            session_id=self.probe.session_id,
            state=copy.deepcopy(case.state),
        )
        for earlier in case.history:
            event = Event.model_validate_json(json.dumps({"author": self._runner.agent.name, **earlier}))
            await service.append_event(session, event)
        self._tracer.add_history(session.events)
        return session

    async def _take_turn(self, session: Session, message: types.Content) -> None:
        probe = self.probe
        probe.start_turn()
        self.events.append(Event(author="user", content=message))
        first = len(self.events)
        self._open_turn = message, first, time.monotonic() - probe.waited
        config = RunConfig(
            max_llm_calls=max(_ADKS_CAP, probe.request.max_model_calls + 1),  # our own cap comes first
            tool_thread_pool_config=tool_threads(probe.request),
        )
        stream = self._runner.run_async(
            user_id=session.user_id, session_id=session.id, new_message=message, run_config=config
        )
        async with aclosing(stream):
            async for event in stream:
                if probe.selected and self._is_past_tier_1(event):
                    break
                self.events.append(event)
        self._close_turn()

    def _is_past_tier_1(self, event: Event) -> bool:
        """Whether no branch is left that has yet to make its first call."""
        return self.probe.lane_of.get(event.id) == () and not event.get_function_calls()

    def _close_turn(self) -> None:
        if self._open_turn is not None:
            (message, first, started), self._open_turn = self._open_turn, None
            self._tracer.add_turn(message, self.events[first:], time.monotonic() - self.probe.waited - started)

    def _blame_agent(self, error: BaseException) -> None:
        reason = describe(error)
        if self.probe.selected:  # what follows tier 1's stop was given no real result
            if all(self.probe.selected):
                self.probe.gaps.append(Gap("calls", f"a parallel branch was cut short by {reason}"))
            return
        tool = next((note.name for note in reversed(self.probe.notes) if note.raised == reason), None)
        if tool:
            self.probe.blame("agent", f"the tool {tool} raised {reason}, and the agent did not handle it")
        else:
            self.probe.blame("agent", f"the agent raised {reason}")


async def user_messages(probe: Probe, events: list[Event]) -> AsyncIterator[types.Content]:
    """Each message in turn. The caller adds to `events` between messages."""
    for turn in probe.case.turns:
        yield with_live_ids(probe, message_of(turn), events)
    if probe.case.simulation is None:
        return
    player = None if probe.request.replay else Player(probe.case, probe.request, probe.trace)

    async def ask() -> tuple[types.Content | None, bool]:
        assert player is not None
        with _aside(probe):
            async with asyncio.timeout(max(_USER_SECONDS, probe.request.timeout)):
                return await player.next_message(events, _unconfirmed(events))

    while True:
        try:
            message, capped = await (probe.tape.user_message(ask) if probe.tape else ask())
        except Exception as error:
            probe.abandon("environment", f"the simulated user failed: {describe(error)}")
        if message is None:
            if not events:
                probe.abandon("environment", "the simulated user said nothing")
            if capped:
                cap = f"max_turns ({probe.case.user.max_turns})" if probe.case.user else "its cap on turns"
                probe.tell(f"the simulated user reached {cap}, so the conversation may be unfinished")
            return
        yield with_live_ids(probe, message, events)


@contextmanager
def _aside(probe: Probe) -> Iterator[None]:
    """Outside the case: the time is not the agent's, and nor are the calls, even of a model that they share."""
    started, waited, began, token = probe.started, probe.waited, time.monotonic(), PROBE.set(None)
    probe.started = math.inf
    try:
        yield
    finally:
        PROBE.reset(token)
        probe.started, probe.waited = started + time.monotonic() - began, waited


def _unconfirmed(events: list[Event]) -> list[types.FunctionCall]:
    """The confirmations that the last turn ended by asking for."""
    last_turn = takewhile(lambda event: event.author != "user", reversed(events))
    return [call for event in last_turn for call in event.get_function_calls() if is_confirmation(call)]


def with_live_ids(probe: Probe, message: types.Content, events: list[Event]) -> types.Content:
    """Point replies at the calls that wait in this run: a recorded id belongs to the run that recorded it."""
    replies = [part.function_response for part in message.parts or () if part.function_response]
    if not replies:
        return message
    answered = {reply.id for event in events if event.author == "user" for reply in event.get_function_responses()}
    waiting = [
        call
        for event in events
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ())
    ]
    waiting.sort(key=lambda call: call.id in answered)  # a long-running tool may be answered more than once
    parts = [part for part in message.parts or () if not part.function_response]
    for reply in replies:
        if reply.name == CONFIRMATION:
            calls = [call for call in waiting if is_confirmation(call) and call.id not in answered]
        else:
            calls = [call for call in waiting if call.name == reply.name]
        if not calls and reply.name == CONFIRMATION:
            probe.abandon("agent", "the case answers a confirmation, but the agent had not asked for one")
        if not calls:
            probe.abandon("agent", f"the case answers a call of {reply.name}, but the agent had not made one")
        # `confirm:` has no id, and answers all that is being asked.
        for call in calls if reply.id is None and len(replies) == 1 and reply.name == CONFIRMATION else calls[:1]:
            waiting.remove(call)
            parts.append(types.Part(function_response=reply.model_copy(update={"id": call.id, "name": call.name})))
    return types.Content(role="user", parts=parts)
