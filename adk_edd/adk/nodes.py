"""What runs with no tool call: a workflow's steps, task agents, and Runners that the agent's own code starts."""

import contextlib
import copy
from collections.abc import AsyncGenerator, Callable
from typing import Any

from google.adk.agents.context import Context
from google.adk.events import Event
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.plugins.plugin_manager import PluginManager
from google.adk.runners import Runner
from google.adk.workflow import BaseNode, Workflow
from google.genai import types

from adk_edd.adk import kinds
from adk_edd.adk.bodies import answer
from adk_edd.adk.events import text_of
from adk_edd.adk.hooks import hook_class
from adk_edd.adk.probe import ENCLOSING_CALL, CallNote, Probe
from adk_edd.core.errors import describe
from adk_edd.core.jsonable import jsonable
from adk_edd.core.trace import Gap

Events = AsyncGenerator[Event, None]
_UNMOCKED = object()


def watch_nodes(plugin: BasePlugin) -> None:
    def run_with_plugin(probe: Probe, runner: Runner, original: Any, *args: Any, **options: Any) -> Any:
        """An AgentTool may leave the user's plugins out, but mocks and the trace depend on ours."""
        if any(other.name == plugin.name for other in runner.plugin_manager.plugins):
            return original(*args, **options)
        twin = copy.copy(runner)
        twin.plugin_manager = PluginManager([plugin, *runner.plugin_manager.plugins])
        return original.__func__(twin, *args, **options)

    hook_class(Runner, "run_async", run_with_plugin)
    hook_class(BaseNode, "run", _run_node)


def _run_node(
    probe: Probe, node: BaseNode, original: Callable[..., Events], *, ctx: Context, node_input: Any
) -> Events:
    events = original(ctx=ctx, node_input=node_input)
    outer = ENCLOSING_CALL.get()
    if getattr(node, "mode", None) == "task":
        events = _task(probe, node, ctx, node_input, events)
    elif kinds.is_step(node) and not (outer and outer.name == node.name):  # else it is that tool's own body
        events = _step(probe, node, ctx, node_input, events)
    parent = ctx.parent_ctx
    if parent and parent.node and not isinstance(parent.node, Workflow) and ctx.session.id == probe.session_id:
        return _as_child(probe, parent, events)
    return events


async def _as_child(probe: Probe, parent: Context, events: Events) -> Events:
    async with contextlib.aclosing(events):
        with probe.lanes.child_of(parent.branch, parent.node_path):
            async for event in events:
                yield event


async def _task(probe: Probe, agent: BaseNode, ctx: Context, node_input: Any, events: Events) -> Events:
    """ADK starts a task agent from the model's call, without running the tool that declares it."""
    delegated = ctx.run_id in probe.asked
    async with contextlib.aclosing(events):
        if delegated and probe.case.tier == 1:
            probe.selected.append(probe.lane(ctx.parent_ctx or ctx))
            yield Event(output="not run: tier 1 stops at the first tool call")
            return
        if agent.name in probe.case.mocks:
            args = _arguments(node_input, spread=delegated)
            note = probe.note(ctx, agent.name, args, *(("plumbing", ctx.run_id) if delegated else ("node",)))
            if (result := await _mocked(probe, note, ctx)) is not _UNMOCKED:
                yield Event(output=result)
                return
        async for event in events:
            yield event


async def _step(probe: Probe, node: BaseNode, ctx: Context, node_input: Any, events: Events) -> Events:
    note = probe.note(ctx, node.name, _arguments(node_input), "node")
    if kinds.is_a(node, "ClassifierNode"):
        probe.cannot_see(ctx, Gap("usage", f"the tokens of the classifier {node.name} are not counted"))
    async with contextlib.aclosing(events):
        if node.name in probe.case.mocks and (result := await _mocked(probe, note, ctx)) is not _UNMOCKED:
            yield Event(output=result)
            return
        note.body = "real"
        try:
            async for event in events:
                if event.output is not None:
                    note.result = jsonable(event.output)
                yield event
        except Exception as error:
            note.raised = describe(error)
            raise


async def _mocked(probe: Probe, note: CallNote, ctx: Context) -> Any:
    async def unmocked() -> None:
        """A generated case may match no entry of the mock. The node then runs."""

    result = await answer(probe, note, note.args, ctx, unmocked)
    return result if note.body == "mock" else _UNMOCKED


def _arguments(node_input: Any, *, spread: bool = False) -> dict[str, Any]:
    value = text_of(node_input) if isinstance(node_input, types.Content) else jsonable(node_input)
    return value if spread and isinstance(value, dict) else {"node_input": value}
