"""Intercepts what ADK runs without a tool call: workflow nodes, task agents, remote agents and nested Runners.

A test case treats such a node or agent as a tool: it can be mocked, and it is blocked where real tools are.

A `Probe` holds the settings and observations of the test case that is running. A note (`CallNote`) records one tool
call while it runs. A call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool
never ran. A `Gap` marks something that could not be observed, so that a check which depends on it gives `error` instead
of a guess. A tier 1 case tests only the choice of the first tool call, and stops before that tool runs. A lane
identifies the parallel branch that something ran in. A recording holds the model replies and tool results that
`--record` saved, so that `--replay` can run without them.
"""

import asyncio
import contextlib
import copy
import json
from collections.abc import AsyncGenerator, Callable
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.plugins.plugin_manager import PluginManager
from google.adk.runners import Runner
from google.genai import types

from adk_edd.adk import kinds
from adk_edd.adk.compat import HAS_WORKFLOWS, BaseNode, FunctionNode, Workflow, branch_of
from adk_edd.adk.events import text_of
from adk_edd.adk.traces.observed import CallNote
from adk_edd.model.trace import Gap
from adk_edd.support.data import jsonable
from adk_edd.support.errors import describe_error
from adk_edd.targets.local.interception.blocking import call_as_adk_does
from adk_edd.targets.local.interception.guard import ensure_node_allowed, ensure_real_tool_allowed, ensure_write_allowed
from adk_edd.targets.local.interception.hooks import hook_class
from adk_edd.targets.local.interception.mocks import answer_tool_call, apply_node_rule, apply_rule, pick_rule
from adk_edd.targets.local.interception.world import source_of
from adk_edd.targets.local.probe import ENCLOSING_CALL, Probe
from adk_edd.targets.local.recording.case_recording import ReplayMiss

Events = AsyncGenerator[Event, None]


def watch_remote_agents(base: type = BaseAgent) -> bool:
    """Hook every remote agent class that is imported by now. Return whether any was not hooked before."""
    new = kinds.remote_class(base) is base and hook_class(base, "_run_async_impl", _run_remote_agent)
    return any([new, *map(watch_remote_agents, base.__subclasses__())])


async def _run_remote_agent(
    probe: Probe, agent: BaseAgent, original: Callable[..., Events], ctx: InvocationContext
) -> Events:
    context = Context(ctx)
    note = probe.note(context, agent.name, {"request": text_of(ctx.user_content)}, "node")
    if rule := pick_rule(probe, agent.name, note.args):
        note.body, note.result = source_of(rule), await apply_rule(probe, rule, note.args, context)
        text = note.result if isinstance(note.result, str) else json.dumps(jsonable(note.result), ensure_ascii=False)
        reply = types.ModelContent(text)
        yield Event(
            invocation_id=ctx.invocation_id,
            author=agent.name,
            branch=ctx.branch,
            content=reply,
            actions=context.actions,
        )
        return
    probe.record_gap(
        context, Gap("calls", f"the calls inside the remote agent {agent.name} cannot be seen", (), agent.name)
    )
    probe.record_gap(context, Gap("usage", f"the tokens of the remote agent {agent.name} cannot be seen"))
    probe.record_gap(context, Gap("prompt", f"the instruction of the remote agent {agent.name} cannot be seen"))
    if probe.case.tier == 1:  # The remote agent would run its tools, and tier 1 runs none.
        probe.tier_1_stopped_lanes.append(note.lane)
        return
    recorder = probe.active_recorder
    if not (recorder and recorder.replaying):
        ensure_real_tool_allowed(probe, agent.name)
    if probe.request.model is not None:
        probe.tell(f"--model does not reach the remote agent {agent.name}, which keeps its own")
    probe.remote.add(agent.name)
    note.body = "recorded" if recorder and recorder.replaying else "real"
    try:
        async with contextlib.aclosing(recorder.remote_run(ctx, original) if recorder else original(ctx)) as events:
            async for event in events:
                # ADK reports an outage as an event with no text, which would pass every check that forbids something.
                if event.error_code or event.error_message:
                    cause = event.error_message or event.error_code
                    probe.blame("environment", f"the remote agent {agent.name} failed: {cause}")
                yield event
    except ReplayMiss as miss:
        probe.abandon("environment", str(miss))


def watch_nodes(plugin: BasePlugin) -> None:
    """Hook workflow nodes, and add `plugin` to every Runner that is started during a test case."""

    def run_with_plugin(probe: Probe, runner: Runner, original: Any, *args: Any, **options: Any) -> Any:
        """Add our plugin if it is missing. An AgentTool may omit plugins, but mocks and tracing need ours."""
        if any(other.name == plugin.name for other in runner.plugin_manager.plugins):
            return original(*args, **options)
        runner_copy = copy.copy(runner)
        runner_copy.plugin_manager = PluginManager([plugin, *runner.plugin_manager.plugins])
        return original.__func__(runner_copy, *args, **options)

    hook_class(Runner, "run_async", run_with_plugin)
    if HAS_WORKFLOWS:
        hook_class(BaseNode, "run", _run_node)


def _run_node(probe: Probe, node: BaseNode, original: Any, *, ctx: Context, node_input: Any) -> Events:
    def run(node_to_run: BaseNode = node) -> Events:
        return original.__func__(node_to_run, ctx=ctx, node_input=node_input)  # type: ignore[no-any-return]

    outer, parent = ENCLOSING_CALL.get(), ctx.parent_ctx
    if getattr(node, "mode", None) == "task":
        events = _run_task_agent(probe, node, ctx, node_input, run())
    elif outer and outer.name == node.name:  # This node is the implementation of the tool that is being called.
        events = run(_with_intercepted_function(probe, node, outer, ctx) if kinds.needs_confirmation(node) else node)
    elif kinds.is_step(node) and (not isinstance(node, Workflow) or "/" in ctx.node_path):
        events = _run_step(probe, node, ctx, node_input, run)
    else:
        if isinstance(node, Workflow) or kinds.is_adk_instance(node, "JoinNode"):
            probe.note(ctx, node.name, {}, "start")
        events = run()
    if parent and parent.node and not isinstance(parent.node, Workflow) and ctx.session.id == probe.session_id:
        return _as_child(probe, parent, events)
    return events


async def _as_child(probe: Probe, parent: Context, events: Events) -> Events:
    async with contextlib.aclosing(events):
        with probe.lanes.child_of(branch_of(parent), parent.node_path):
            # Yield once, so that the nodes started together with this one are registered before it does anything.
            await asyncio.sleep(0)
            async for event in events:
                yield event


async def _run_task_agent(probe: Probe, agent: BaseNode, ctx: Context, node_input: Any, events: Events) -> Events:
    """Run or mock a task agent. ADK starts it from the model's call, without running the tool that declares it."""
    delegated = ctx.run_id in probe.model_call_ids
    async with contextlib.aclosing(events):
        if delegated and probe.case.tier == 1:
            probe.tier_1_stopped_lanes.append(probe.lane(ctx.parent_ctx or ctx))
            yield Event(output="not run: tier 1 stops at the first tool call")
            return
        if agent.name in probe.case.mocks:
            args = _arguments(node_input, spread=delegated)
            note = probe.note(ctx, agent.name, args, *(("plumbing", ctx.run_id) if delegated else ("node",)))
            if rule := pick_rule(probe, agent.name, note.args):
                note.body, note.result = source_of(rule), await apply_rule(probe, rule, note.args, ctx)
                yield Event(output=note.result)
                return
        if not probe.request.replay:
            ensure_write_allowed(probe, agent.name)
        async for event in events:
            yield event


async def _run_step(probe: Probe, node: BaseNode, ctx: Context, node_input: Any, run: Callable[..., Events]) -> Events:
    note = probe.note(ctx, node.name, _arguments(node_input), "node")
    if kinds.is_adk_instance(node, "ClassifierNode"):
        probe.record_gap(ctx, Gap("usage", f"the tokens of the classifier {node.name} are not counted"))

    async def mocked(**_: Any) -> Any:
        if (rule := pick_rule(probe, node.name, note.args)) is None:
            probe.abandon("environment", f"no entry of the mock of {node.name} matches")
        note.body = source_of(rule)
        return await apply_node_rule(probe, rule, note.args, ctx)

    async def mocked_whole() -> Events:
        yield result if isinstance(result := await mocked(), Event) else Event(output=result)

    if node.name not in probe.case.mocks:
        # A recording does not hold nodes, so a replay would run it too. A nested workflow's nodes come here one by one.
        (ensure_write_allowed if isinstance(node, Workflow) else ensure_node_allowed)(probe, node.name)
        note.body, events = "real", run()
    else:  # Only the function of a function node is replaced, so that it still asks for confirmation.
        events = run(_with_function(node, mocked)) if isinstance(node, FunctionNode) else mocked_whole()
    try:
        async with contextlib.aclosing(events):
            async for event in events:
                if event.output is not None:
                    note.result = jsonable(event.output)
                yield event
    except Exception as error:
        note.raised = describe_error(error)
        raise


def _with_intercepted_function(probe: Probe, node: BaseNode, note: CallNote, ctx: Context) -> BaseNode:
    async def body(**args: Any) -> Any:
        args_without_context = {name: value for name, value in args.items() if value is not ctx}
        function = node._func  # type: ignore[attr-defined]
        return await answer_tool_call(
            probe, note, args_without_context, ctx, lambda: call_as_adk_does(probe, function, args)
        )

    return _with_function(node, body)


def _with_function(node: BaseNode, function: Callable[..., Any]) -> BaseNode:
    node_copy: Any = node.model_copy()
    node_copy._func = node_copy._unwrapped_func = function
    return node_copy  # type: ignore[no-any-return]


def _arguments(node_input: Any, *, spread: bool = False) -> dict[str, Any]:
    value = text_of(node_input) if isinstance(node_input, types.Content) else jsonable(node_input)
    return value if spread and isinstance(value, dict) else {"node_input": value}
