"""Applies our mocks and tracing when Google's `adk eval` command runs test cases that `adk-edd export` wrote.

`adk eval` drives the conversation, so this module observes it through a plugin and builds the usual traces.

A trace is the record of what the agent did in one conversation. A `Probe` holds the settings and observations of the
test case that is running. The exported files wrap the user's agent with `hosted_app`: "hosted" means running inside
`adk eval`. `variant` holds the model and prompts that replace the agent's own.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.invocation_context import InvocationContext
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.evaluation.eval_case import Invocation
from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult
from google.adk.events import Event
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import Session
from google.genai import types

from adk_edd.adk.evaluation.simulated_user import history_of, message_of
from adk_edd.adk.loading import load_app
from adk_edd.adk.traces.tracer import Tracer
from adk_edd.adk.tree import root_of
from adk_edd.model.case import EXPORT_KEY, Case
from adk_edd.model.request import Request
from adk_edd.support.data import jsonable
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.threads import wait_for
from adk_edd.targets.dialogue import with_current_call_ids
from adk_edd.targets.local.inspection.inventory import own_model
from adk_edd.targets.local.interception.blocking import tool_threads
from adk_edd.targets.local.interception.hooks import keep_hooks_installed, replace_on_class
from adk_edd.targets.local.interception.plugin import EvalPlugin, watch_app
from adk_edd.targets.local.interception.world import start_world
from adk_edd.targets.local.mocking_self_test import verify_mocking_works
from adk_edd.targets.local.overrides import AgentOverrides
from adk_edd.targets.local.probe import ENCLOSING_CALL, PROBE, Probe
from adk_edd.targets.local.services import CaseMemoryService, save_artifacts

_UNTIL_EXIT = ExitStack()  # This is never closed, because `adk eval` does not signal when its run ends.
_APPS: dict[int, App] = {}  # The apps are keyed by the id of their root agent.


@dataclass(slots=True)
class _WatchedSession:
    probe: Probe
    tracer: Tracer
    memory: CaseMemoryService
    artifacts: InMemoryArtifactService = field(default_factory=InMemoryArtifactService)
    message: types.Content | None = None
    invocation_id: str | None = None  # This is set for a turn that answers a pending call.
    first_event: int = 0
    started: float = 0.0
    # The session does not keep partial events, so they are kept here.
    chunks: list[Event] = field(default_factory=list)
    session: Session | None = None
    last_event_time: float = 0.0

    def end_turn(self) -> None:
        """Add the open turn to the trace. It is also called on demand, as ADK 2.0 never tells a plugin that a run
        ended.
        """
        if self.message and (session := self.session):
            events = [*session.events[self.first_event :], *self.chunks]
            self.tracer.add_turn(self.message, events, self.last_event_time - self.started)
            kept = {key: value for key, value in session.state.items() if not key.startswith((EXPORT_KEY, "temp:"))}
            self.probe.trace.final_state, self.message, self.chunks = jsonable(kept), None, []


class HostedPlugin(EvalPlugin):
    """Our plugin as it runs under `adk eval`, where it finds each test case in its session's state."""

    def __init__(self, unpack: Callable[[str], Case], request: Request, variant: AgentOverrides, root: str) -> None:
        super().__init__()
        self._unpack, self._request, self._variant, self._root = unpack, request, variant, root
        # The key includes the app, because two cases may set the same session id.
        self._sessions: dict[tuple[str, str], _WatchedSession] = {}
        self._by_invocation: dict[str, _WatchedSession] = {}
        self.own_model: Any = None  # This model is the judge if the export names none.

    def probe_of(self, invocations: list[Invocation]) -> Probe | None:
        """Return the state of the case that produced these invocations, with them attached for ADK's evaluators."""
        if not (invocations and (watch := self._by_invocation.get(invocations[0].invocation_id))):
            return None
        watch.end_turn()
        if (probe := watch.probe).trace.adk_invocations is None:
            probe.trace.adk_invocations = [item.model_dump(mode="json", exclude_none=True) for item in invocations]
        return probe

    def probe(self, context: CallbackContext | InvocationContext) -> Probe:
        # ADK runs callbacks in several tasks, so each one sets the probe for the hooks that follow it.
        if watch := self._sessions.get(_key(context.session)):
            PROBE.set(watch.probe)
        return super().probe(context)

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> LlmResponse | None:
        # `adk eval` fails on a request with no instruction at all, as a workflow's agent may send.
        llm_request.config.system_instruction = llm_request.config.system_instruction or ""
        return await super().before_model_callback(callback_context=callback_context, llm_request=llm_request)

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: types.Content
    ) -> types.Content | None:
        """Start a turn, setting the case up on its first. Return the real message if it answers a call."""
        if ENCLOSING_CALL.get() is not None:
            return None
        session = invocation_context.session
        if _key(session) not in self._sessions:
            if EXPORT_KEY not in session.state:
                raise InputError("this wrapper runs only the cases that `adk-edd export` wrote")
            probe = Probe(self._unpack(session.state[EXPORT_KEY]), self._request, self._variant, session_id=session.id)
            await start_world(probe)
            if probe.trace.error is not None:
                raise CannotJudge(probe.trace.error)
            watch = self._sessions[_key(session)] = _WatchedSession(probe, Tracer(probe), CaseMemoryService(probe.case))
            if not session.events:  # An older `adk eval` cannot be given a case's history, so it is added here.
                for event in history_of(probe.case, self._root):
                    await invocation_context.session_service.append_event(session, event)
            watch.tracer.add_history(session.events)
            await save_artifacts(probe.case, watch.artifacts, session)
        (watch := self._sessions[_key(session)]).end_turn()
        # `adk eval` shares these services among all cases, so each case gets separate ones.
        invocation_context.memory_service, invocation_context.artifact_service = watch.memory, watch.artifacts
        if self._request.tool_threads and invocation_context.run_config:
            invocation_context.run_config.tool_thread_pool_config = tool_threads(self._request)
        probe, number = watch.probe, len(watch.probe.trace.turns)
        PROBE.set(probe)
        self._by_invocation[invocation_context.invocation_id] = watch
        probe.start_turn()
        turn = probe.case.turns[number] if number < len(probe.case.turns) else None
        reply = (
            with_current_call_ids(probe, message_of(turn), session.events) if turn and turn.replies_to_a_call else None
        )
        watch.message, watch.first_event = reply or user_message, len(session.events)
        watch.invocation_id = invocation_context.invocation_id if reply else None
        watch.session = session
        watch.started = watch.last_event_time = time.monotonic() - probe.waited
        return reply

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        await super().on_event_callback(invocation_context=invocation_context, event=event)
        watch = self._sessions.get(_key(invocation_context.session))
        if watch:
            watch.last_event_time = time.monotonic() - watch.probe.waited
            watch.chunks += [event] if event.partial else []
        if watch and watch.invocation_id:
            # ADK gives a resumed turn the id of the turn that it resumes, and `adk eval` then finds a turn too few.
            event.invocation_id = watch.invocation_id

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        if watch := self._sessions.get(_key(invocation_context.session)):
            watch.session, watch.last_event_time = invocation_context.session, time.monotonic() - watch.probe.waited
            watch.end_turn()


def _key(session: Session) -> tuple[str, str]:
    return session.app_name, session.id


def hosted_app(folder: Path, unpack: Callable[[str], Case], request: Request) -> tuple[App, HostedPlugin]:
    """Load the agent and return its app, with our hooks and plugin installed for `adk eval`, and the plugin.

    `unpack` rebuilds a test case from the payload in its session's state.
    """
    # `adk eval` imports this inside its running event loop, so the coroutine must finish without waiting.
    loading = load_app(folder)
    try:
        loading.send(None)
    except StopIteration as loaded:
        app: App = loaded.value
    else:
        loading.close()
        raise InputError(f"{folder}: an agent that get_agent_async must wait for cannot be exported")
    _UNTIL_EXIT.enter_context(keep_hooks_installed())
    watch_app(app, variant := AgentOverrides(app, request, reports_unused_prompts=False))
    wait_for(
        verify_mocking_works(request, with_nodes=True)
    )  # The cases are not known yet, and any of them may need it.
    plugin = HostedPlugin(unpack, request, variant, root_of(app).name)
    plugin.own_model = own_model(app, variant, request)
    _restore_app_for_root_agent(hosted := variant.apply_to_app(app, plugin))
    return hosted, plugin


def _restore_app_for_root_agent(app: App) -> None:
    """Make a Runner use the whole app. An older `adk eval` passes only the root agent, which drops our mocks."""
    _APPS[id(app.root_agent)] = app
    original = Runner.__init__

    def start(runner: Runner, **options: Any) -> None:
        if PROBE.get() is None and not options.get("app") and (whole_app := _APPS.get(id(options.get("agent")))):
            plugins = [*whole_app.plugins, *(options.get("plugins") or ())]
            options |= {"app": whole_app.model_copy(update={"plugins": plugins}), "agent": None, "plugins": None}
        original(runner, **options)

    replace_on_class(Runner, "__init__", start)


def metric_result(passed: bool, actual: list[Invocation], expected: list[Invocation] | None) -> EvaluationResult:
    """Return a pass or fail as an ADK evaluation result, with a score of 1 or 0 against a threshold of 1.

    Real scores cannot be used, because each case has different thresholds and ADK's config has only one.
    """
    score, status = float(passed), EvalStatus.PASSED if passed else EvalStatus.FAILED
    turns = [
        PerInvocationResult(actual_invocation=turn, expected_invocation=wanted, score=score, eval_status=status)
        for turn, wanted in zip_longest(actual, expected or ())
    ]
    return EvaluationResult(overall_score=score, overall_eval_status=status, per_invocation_results=turns)
