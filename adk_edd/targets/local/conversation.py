"""Runs one test case once on ADK's Runner, in a fresh in-memory session, and records what the agent did.

A `Probe` holds the settings and observations of the test case that is running. A trace is the record of what the agent
did in one conversation. A tier 1 case tests only the choice of the first tool call, and stops before that tool runs. A
lane identifies the parallel branch that something ran in. A `Gap` marks something that could not be observed, so that a
check which depends on it gives `error` instead of a guess. An error is blamed on the "agent", which fails the case, or
on the "environment", which leaves it without a verdict.
"""

import asyncio
import copy
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from functools import partial

from google.adk.agents.run_config import RunConfig
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.events import Event
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types

from adk_edd.adk.evaluation.simulated_user import history_of
from adk_edd.adk.traces.tracer import Tracer
from adk_edd.model.trace import Gap, Trace
from adk_edd.support.data import jsonable
from adk_edd.support.errors import describe_error
from adk_edd.targets.dialogue import AskSimulatedUser, user_messages
from adk_edd.targets.local.interception.blocking import tool_threads, track_time_limit
from adk_edd.targets.local.interception.hooks import keep_hooks_installed
from adk_edd.targets.local.probe import PROBE, Probe
from adk_edd.targets.local.services import CaseMemoryService, save_artifacts

_GRACE_SECONDS = 2.0  # A cancelled agent gets this long to unwind.
_ADK_MAX_LLM_CALLS = RunConfig().max_llm_calls
_STATE_ONLY = GetSessionConfig(num_recent_events=0)


class LocalConversation:
    """One conversation with an agent in this process. `probe` holds the case and collects its trace."""

    def __init__(self, app: App, probe: Probe) -> None:
        self.probe = probe
        self.events: list[Event] = []
        self._tracer = Tracer(probe)
        self._open_turn: tuple[types.Content, int, float] | None = None
        self._artifacts = InMemoryArtifactService()
        self._runner = Runner(
            app=app,
            app_name=probe.case.app_name or app.name,
            session_service=InMemorySessionService(),
            artifact_service=self._artifacts,
            memory_service=CaseMemoryService(probe.case),
        )

    async def run(self) -> Trace:
        """Run the conversation within its time limit, and return the trace.

        An agent's failure is not raised. The trace says what went wrong, and whose fault it was.
        """
        probe = self.probe
        task = asyncio.create_task(self._converse())
        try:
            with track_time_limit(probe):
                while not task.done() and probe.time_left > 0:
                    await asyncio.wait([task], timeout=min(probe.time_left, probe.request.timeout))
                if not task.done():
                    probe.blame("environment", probe.timeout_message)
                    task.cancel()
                    await asyncio.wait([task], timeout=_GRACE_SECONDS)
                elif task.cancelled():
                    probe.blame("agent", "the agent raised CancelledError")
                # The agent blocked past its time limit in code that could not be interrupted.
                elif probe.time_left < 0:
                    probe.blame("environment", probe.timeout_message)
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
            probe.blame("environment", f"the case's session could not be set up: {describe_error(error)}")
            return
        try:
            # An agent that ignores its cancellation outlives the run, and must still reach no real tool.
            with keep_hooks_installed():
                async for message in user_messages(probe, self.events, partial(_wrap_simulated_user, probe)):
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
        await save_artifacts(case, self._artifacts, session)
        for event in history_of(case, self._runner.agent.name):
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
            max_llm_calls=max(
                _ADK_MAX_LLM_CALLS, probe.request.max_model_calls + 1
            ),  # Our limit must be reached before ADK's.
            tool_thread_pool_config=tool_threads(probe.request),
        )
        stream = self._runner.run_async(
            user_id=session.user_id, session_id=session.id, new_message=message, run_config=config
        )
        async with aclosing(stream):
            async for event in stream:
                if probe.tier_1_stopped_lanes and self._is_past_tier_1(event):
                    break
                self.events.append(event)
        self._close_turn()

    def _is_past_tier_1(self, event: Event) -> bool:
        """Return whether a tier 1 case can stop, because every parallel branch has made its first tool call."""
        return self.probe.lane_of.get(event.id) == () and not event.get_function_calls()

    def _close_turn(self) -> None:
        if self._open_turn is not None:
            (message, first, started), self._open_turn = self._open_turn, None
            self._tracer.add_turn(message, self.events[first:], time.monotonic() - self.probe.waited - started)

    def _blame_agent(self, error: BaseException) -> None:
        reason = describe_error(error)
        # Tier 1 stopped a tool call without a real result, so a later error is not the agent's fault.
        if self.probe.tier_1_stopped_lanes:
            if all(self.probe.tier_1_stopped_lanes):
                self.probe.gaps.append(Gap("calls", f"a parallel branch was cut short by {reason}"))
            return
        tool = next((note.name for note in reversed(self.probe.notes) if note.raised == reason), None)
        if tool:
            self.probe.blame("agent", f"the tool {tool} raised {reason}, and the agent did not handle it")
        else:
            self.probe.blame("agent", f"the agent raised {reason}")


def _wrap_simulated_user(probe: Probe, ask: AskSimulatedUser) -> AskSimulatedUser:
    """Wrap a simulated user so that its time is not counted as the agent's, and its messages are recorded."""

    async def ask_outside_the_case() -> tuple[types.Content | None, bool]:
        with _outside_the_case(probe):
            return await ask()

    return partial(probe.recorder.user_message, ask_outside_the_case) if probe.recorder else ask_outside_the_case


@contextmanager
def _outside_the_case(probe: Probe) -> Iterator[None]:
    """Within this block, count neither time nor model calls as the agent's, even calls to a model that it shares."""
    started, waited, began, token = probe.started, probe.waited, time.monotonic(), PROBE.set(None)
    probe.started = math.inf
    try:
        yield
    finally:
        PROBE.reset(token)
        probe.started, probe.waited = started + time.monotonic() - began, waited
