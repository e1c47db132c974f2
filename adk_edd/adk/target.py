"""The agent under test, with its overrides, for the length of one run."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models.base_llm import BaseLlm
from google.adk.tools.base_toolset import BaseToolset

from adk_edd.adk import tree
from adk_edd.adk.blocking import watchdog
from adk_edd.adk.conversation import Conversation
from adk_edd.adk.exits import contain_exits
from adk_edd.adk.hooks import hook
from adk_edd.adk.inventory import refused_built_in
from adk_edd.adk.loading import as_app, load_app
from adk_edd.adk.model_calls import watch_model
from adk_edd.adk.models import require_credentials
from adk_edd.adk.plugin import EvalPlugin, watch_adk
from adk_edd.adk.probe import Probe
from adk_edd.adk.recorded_toolsets import taped_toolsets
from adk_edd.adk.tape import Miss, Takes, Tape
from adk_edd.adk.tool_calls import watch_tool, watch_toolset
from adk_edd.adk.variant import Variant, no_such_agent
from adk_edd.core import recording
from adk_edd.core.case import Case
from adk_edd.core.errors import InputError, describe
from adk_edd.core.settings import Settings
from adk_edd.core.trace import Trace

_CLOSING_SECONDS = 10


class Target:
    def __init__(self, app: App, settings: Settings, variant: Variant) -> None:
        self.app, self.variant = app, variant
        self.name = tree.root_of(app).name
        self.settings = settings
        self.takes = Takes()
        self._watched_app = app.model_copy(update={"plugins": [EvalPlugin(), *app.plugins]})

    def models(self) -> dict[str, BaseLlm]:
        """Each agent's model."""
        found = {}
        for agent in tree.llm_agents(self.app):
            try:
                found[agent.name] = agent.canonical_model
            except Exception as error:
                raise InputError(f"the model of the agent '{agent.name}' cannot be used: {describe(error)}") from None
        return found

    async def require_fitting_models(self) -> None:
        for agent in tree.llm_agents(self.app):
            if problem := await refused_built_in(agent):
                raise InputError(problem)

    def problems(self) -> list[str]:
        """Once the cases have run: why they say nothing of the variant that was asked for."""
        return [f"--prompt names the agent '{name}', which never ran" for name in self.variant.unmet_prompts]

    def require_credentials(self) -> None:
        for agent, model in self.models().items():
            require_credentials(model, f"the agent '{agent}'")

    async def run(self, case: Case, repeat: int, *, keep_invocations: bool = False) -> Trace:
        folder = self.settings.replay or self.settings.record
        try:
            tape = Tape(case, repeat, self.settings, self.takes) if folder else None
        except Miss as miss:
            return Trace(error=str(miss), blame="environment")
        conversation = Conversation(self._watched_app, Probe(case, self.settings, self.variant, tape))
        trace = await conversation.run()
        trace.started_as = case.started_as
        if tape:
            tape.finish(trace)
        if keep_invocations and trace.error is None:
            from adk_edd.adk.invocations import dump_invocations

            trace.adk_invocations = dump_invocations(conversation.events, conversation.probe)
        return trace


@contextlib.asynccontextmanager
async def open_target(agent: Any, settings: Settings) -> AsyncIterator[Target]:
    """`agent` is a folder, an agent or an App. Overrides are undone, and toolsets closed, on the way out."""
    app = await load_app(agent) if isinstance(agent, Path) else as_app(agent, getattr(agent, "name", "agent"))
    async with contextlib.AsyncExitStack() as undo:
        undo.enter_context(contain_exits())
        undo.enter_context(watchdog())
        for plugin in app.plugins:
            undo.push_async_callback(_close, plugin)
        watch_app(app)
        for toolset in tree.toolsets(app):
            undo.push_async_callback(_close, toolset)
        if settings.record or settings.replay:
            undo.enter_context(_taping(app, settings))
        variant = Variant(app, settings)
        undo.callback(variant.lift)
        yield Target(app, settings, variant)


@contextlib.contextmanager
def _taping(app: App, settings: Settings) -> Iterator[None]:
    folder = settings.replay or settings.record
    assert folder is not None
    index = recording.load(folder / recording.INDEX) or {}
    declared = index.setdefault("toolsets", {})
    if settings.record:
        index["model"] = settings.model if isinstance(settings.model, str) else None
        index["judge"] = settings.judge if isinstance(settings.judge, str) else index.get("judge")
        recording.save(folder / recording.INDEX, index)
    try:
        with taped_toolsets(app, declared, replaying=bool(settings.replay)):
            yield
    finally:
        if settings.record:
            recording.save(folder / recording.INDEX, index)


def watch_app(app: App) -> None:
    watch_adk()
    for model in tree.other_models(app):
        watch_model(model)
    for tool in tree.held_tools(app):
        watch_tool(tool)
    for toolset in tree.toolsets(app):
        watch_toolset(toolset)
        hook(toolset, "close", _stay_open)


def agents_named(app: App, name: str) -> list[LlmAgent]:
    """The agent called `name` (the root, if that is empty), and any clones that a workflow made of it."""
    agents = tree.llm_agents(app)
    name = name or tree.root_of(app).name
    if found := [agent for agent in agents if agent.name == name]:
        return found
    raise no_such_agent(name, agents)


async def _stay_open(probe: Probe, toolset: BaseToolset, original: Callable[..., Any]) -> None:
    """An AgentTool closes its agent's toolsets after each call, while other cases still use them."""


async def _close(resource: Any) -> None:
    with contextlib.suppress(Exception):  # the verdicts are in; a failed clean-up changes none of them
        await asyncio.wait_for(resource.close(), _CLOSING_SECONDS)
