"""The target that runs test cases on an agent in this process, and returns a trace of what it did in each.

A target is where the test runner gets each case's trace, the record of what the agent did. An attempt is one execution
of one test case, and a run is one invocation of the tool over many cases. A profile (`AgentProfile`) describes an
agent's sub-agents, instructions and tools as plain data. `variant` holds the model and prompts that `--model` and
`--prompt` substitute, and `listings` records or replays the tools of toolsets. The guard is the set of hooks that keeps
real tools from running.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm

from adk_edd.adk import kinds, tree
from adk_edd.adk.evaluation.simulated_user import user_model
from adk_edd.adk.loading import as_app, load_app
from adk_edd.adk.providers.resolving import is_scripted, require_credentials
from adk_edd.model.case import Case
from adk_edd.model.fault import BreakableParts, Sandbox
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import Run, RunInfo
from adk_edd.model.trace import Trace
from adk_edd.support import recording
from adk_edd.support.errors import InputError, describe_error, suggest
from adk_edd.targets.local.conversation import LocalConversation
from adk_edd.targets.local.inspection.breakable import breakable_parts
from adk_edd.targets.local.inspection.inventory import build_agent_profile, own_model, unsupported_built_in_reason
from adk_edd.targets.local.interception.blocking import catch_sys_exit, watchdog
from adk_edd.targets.local.interception.faults import forget_removed_tool
from adk_edd.targets.local.interception.guard import needs_guard
from adk_edd.targets.local.interception.hooks import is_in_use, keep_hooks_installed, shared_contexts
from adk_edd.targets.local.interception.plugin import EvalPlugin, watch_app
from adk_edd.targets.local.interception.world import finish_world, start_world
from adk_edd.targets.local.mocking_self_test import verify_mocking_works
from adk_edd.targets.local.overrides import AgentOverrides
from adk_edd.targets.local.probe import Probe
from adk_edd.targets.local.recording.case_recording import CaseRecording, EarlierRecordings, ReplayMiss
from adk_edd.targets.local.recording.toolsets import RecordedToolsets
from adk_edd.targets.target import Abilities
from adk_edd.targets.world.validation import validate_worlds

_CLOSING_SECONDS = 10


class LocalTarget:
    """Runs cases on a loaded ADK app. It implements the Target protocol, and `open_target` creates it."""

    abilities = Abilities()

    def __init__(self, app: App, request: Request, variant: AgentOverrides, listings: RecordedToolsets | None) -> None:
        self._app, self._request, self._listings = app, request, listings
        self._variant, self._earlier_recordings = variant, EarlierRecordings(request.resume)
        # The apps are keyed by the agent under test, and "" is the root agent.
        self._apps = {"": self._variant.apply_to_app(app, EvalPlugin())}
        self._known: set[str] = set()
        self._guard_is_proven = False
        self.profile = AgentProfile(tree.root_of(app).name)

    async def prepare(self, cases: Sequence[Case]) -> AgentProfile:
        """Check that the agent can run these cases and that mocking works, and return the agent's profile."""
        self._models()
        for agent in tree.llm_agents(self._app):
            if problem := await unsupported_built_in_reason(self._variant.of(agent)):
                raise InputError(problem)
        root = self.profile.root
        if root in self._variant.prompts and cases and all(case.agent not in ("", root) for case in cases):
            name = cases[0].agent
            raise InputError(
                f"the cases run {name}, and would not try a prompt of {root}. Name that agent: {name}=FILE"
            )
        profile = await self.inventory(cases)
        profile.models = {agent: model.model for agent, model in self._models().items()}
        # The simulated user's model defaults to the judge's.
        if self._request.judge is None and self._request.stage != "commit":
            self._request = self._request.with_options(judge=profile.own_model)
        is_guarded = self._variant.sandbox or any(needs_guard(case, self._request) for case in cases)
        if is_guarded and not self._guard_is_proven:
            await verify_mocking_works(self._request, with_nodes=bool(profile.steps) or profile.open_ended)
            self._guard_is_proven = True
        return profile

    async def inventory(self, cases: Sequence[Case]) -> AgentProfile:
        """Inspect the agent without calling a model, and store and return its profile."""
        for case in cases:
            self._app_for(case)
        profile = await build_agent_profile(self._app, cases[0].state if cases else {}, self._variant, self._listings)
        for case in cases:  # A toolset may offer a tool only in some session states.
            if case.state and not case.mocks.keys() <= profile.names:
                other = await build_agent_profile(self._app, case.state, self._variant, self._listings)
                profile.tools = other.tools | profile.tools
        self._known |= profile.names
        await validate_worlds(cases, profile)
        profile.own_model = own_model(self._app, self._variant, self._request)
        self.profile = profile
        return profile

    async def breakable_parts(self, cases: Sequence[Case]) -> BreakableParts:
        """Return the parts of the agent in which a fault can be planted."""
        return breakable_parts(self._app, self._variant, await self.inventory(cases))

    def require_credentials(self) -> None:
        """Raise InputError if the model of any agent lacks its credentials."""
        for agent, model in self._models().items():
            require_credentials(model, f"the agent '{agent}'")

    def describe(self, info: RunInfo, cases: Sequence[Case]) -> RunInfo:
        """Return `info` with the agent's name, its models and the number of attempts filled in."""
        models, replay = self._models().values(), self._request.replay
        simulator_model = next(filter(None, (user_model(case, self._request) for case in cases)), None)
        return replace(
            info,
            user_model=simulator_model.model if simulator_model else None,
            user_scripted=bool(simulator_model and is_scripted(simulator_model)),
            agent=self.profile.root,
            models=sorted({model.model for model in models}),
            scripted=any(map(is_scripted, models)),
            agent_was_changed=self._variant.changes_anything,
            num_runs=max(map(self.attempts_of, cases), default=1),
            replayed_from=str(replay) if replay else None,
        )

    def attempts_of(self, case: Case) -> int:
        """Return how many times to run the case."""
        return self._request.attempts_of(case)

    async def trace(self, case: Case, attempt: int, *, keep_invocations: bool = False) -> Trace:
        """Run the case once and return its trace. A failure to run it is reported on the trace, and not raised."""
        try:
            return await self._converse(case, attempt, keep_invocations)
        except ReplayMiss as miss:
            return Trace(error=str(miss), blame="environment")
        except Exception as error:
            return Trace(error=f"the case could not be run: {describe_error(error)}", blame="environment")

    def untried_prompts(self, run: Run) -> list[str]:
        """Return the agents that --prompt names and that never ran."""
        unmet = set(self._variant.unused_prompts)
        # The agent may have run inside a recording, or before the run was resumed.
        for case in run.full_cases() if unmet else ():
            unmet -= {agent for attempt in case.runs for agent in attempt.instructions}
        return sorted(unmet)

    async def _converse(self, case: Case, attempt: int, keep_invocations: bool) -> Trace:
        recorder = CaseRecording(case, attempt, self._request, self._earlier_recordings) if self._listings else None
        probe = Probe(case, self._request, self._variant, recorder, self._listings, self._known)
        await start_world(probe)
        if probe.trace.error is not None:
            return probe.trace
        probe.started = time.monotonic()  # Building the world is not the agent's time.
        trace = await (conversation := LocalConversation(self._app_for(case), probe)).run()
        await finish_world(probe)
        forget_removed_tool(self._variant.fault, trace)
        trace.started_as = case.started_as
        if recorder:
            recorder.finish(trace)
        if keep_invocations and trace.error is None:
            from adk_edd.adk.evaluation.invocations import dump_invocations

            trace.adk_invocations = dump_invocations(conversation.events, probe)
        return trace

    def _app_for(self, case: Case) -> App:
        """Return the app with the case's `agent` as its root, keeping the plugins, as ADK's AgentEvaluator does."""
        if case.agent not in self._apps:
            agents = {node.name: node for node in tree.walk(self._app) if not kinds.is_step(node)}
            if case.agent not in agents:
                raise InputError(f"{case.place}: there is no agent '{case.agent}'. {suggest(case.agent, agents)}")
            agent = agents[case.agent]
            # ADK lets a user talk only to an agent in chat mode.
            if getattr(agent, "mode", None) not in (None, "chat"):
                agent = agent.model_copy(update={"mode": "chat"})
            self._apps[case.agent] = self._apps[""].model_copy(update={"root_agent": agent})
        return self._apps[case.agent]

    def _models(self) -> dict[str, BaseLlm]:
        """Return each agent's model by the agent's name, with any override applied."""
        found = {}
        for agent in tree.llm_agents(self._app):
            try:
                found[agent.name] = self._variant.of(agent).canonical_model
            except Exception as error:
                raise InputError(
                    f"the model of the agent '{agent.name}' cannot be used: {describe_error(error)}"
                ) from None
        return found


@contextlib.asynccontextmanager
async def open_target(
    agent: Any, request: Request, *, reports_unused_prompts: bool = True, sandbox: Sandbox | None = None
) -> AsyncIterator[LocalTarget]:
    """Load an agent, install the hooks and yield a LocalTarget. `agent` is a folder, an agent or an App.

    Runs may overlap, and the last one to end removes the hooks and closes the toolsets.
    """
    app = await load_app(agent) if isinstance(agent, Path) else as_app(agent, getattr(agent, "name", "agent"))
    async with contextlib.AsyncExitStack() as cleanup:
        cleanup.enter_context(keep_hooks_installed())
        cleanup.enter_context(shared_contexts(asyncio.get_running_loop(), catch_sys_exit, watchdog))
        for resource in (*app.plugins, *tree.toolsets(app)):
            cleanup.push_async_callback(_close, resource)
            cleanup.enter_context(shared_contexts(id(resource)))
        variant = AgentOverrides(app, request, reports_unused_prompts=reports_unused_prompts, sandbox=sandbox)
        watch_app(app, variant)
        folder = request.recording_folder
        yield LocalTarget(
            app, request, variant, cleanup.enter_context(_recorded_toolsets(app, folder, request)) if folder else None
        )


@contextlib.contextmanager
def _recorded_toolsets(app: App, folder: Path, request: Request) -> Iterator[RecordedToolsets]:
    index = recording.load(folder / recording.INDEX) or {}
    declared = index.setdefault("toolsets", {})
    if request.record:
        index["model"] = request.model if isinstance(request.model, str) else None
        index |= {"user_model": request.user_model} if isinstance(request.user_model, str) else {}
        index["judge"] = request.judge if isinstance(request.judge, str) else index.get("judge")
        recording.save(folder / recording.INDEX, index)
    try:
        yield RecordedToolsets(app, declared, replaying=bool(request.replay))
    finally:
        if request.record:
            recording.save(folder / recording.INDEX, index)


async def _close(resource: Any) -> None:
    if not is_in_use(id(resource)):
        # The results are complete by now, and a failed clean-up does not change them.
        with contextlib.suppress(Exception):
            await asyncio.wait_for(resource.close(), _CLOSING_SECONDS)
