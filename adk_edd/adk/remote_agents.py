"""Agents that work where we cannot look: over A2A, as a managed service, or in another framework.

To a case, each is a tool: it can be mocked and recorded, and does not run where no real tool may.
"""

import contextlib
import json
from collections.abc import AsyncGenerator, Callable

from google.adk.agents import BaseAgent
from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.genai import types

from adk_edd.adk import kinds
from adk_edd.adk.bodies import require_leave_to_run
from adk_edd.adk.events import text_of
from adk_edd.adk.hooks import hook_class
from adk_edd.adk.mocks import apply_rule, pick_rule
from adk_edd.adk.probe import Probe
from adk_edd.adk.tape import Miss
from adk_edd.core.jsonable import jsonable
from adk_edd.core.trace import Gap

Events = AsyncGenerator[Event, None]


def watch_remote_agents(base: type = BaseAgent) -> bool:
    """Hook every such class that is loaded by now. Returns whether one was new."""
    new = kinds.remote_class(base) is base and hook_class(base, "_run_async_impl", _run)
    return any([new, *map(watch_remote_agents, base.__subclasses__())])


async def _run(probe: Probe, agent: BaseAgent, original: Callable[..., Events], ctx: InvocationContext) -> Events:
    context = Context(ctx)
    note = probe.note(context, agent.name, {"request": text_of(ctx.user_content)}, "node")
    if rule := pick_rule(probe, agent.name, note.args):
        note.body, note.result = "mock", await apply_rule(probe, rule, note.args, context)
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
    probe.cannot_see(
        context, Gap("calls", f"the calls inside the remote agent {agent.name} cannot be seen", (), agent.name)
    )
    probe.cannot_see(context, Gap("usage", f"the tokens of the remote agent {agent.name} cannot be seen"))
    probe.cannot_see(context, Gap("prompt", f"the instruction of the remote agent {agent.name} cannot be seen"))
    if probe.case.tier == 1:  # it would run its tools
        probe.selected.append(note.lane)
        return
    require_leave_to_run(probe, agent.name)
    if probe.settings.model is not None:
        probe.tell(f"--model does not reach the remote agent {agent.name}, which keeps its own")
    probe.remote.add(agent.name)
    tape = probe.open_tape
    note.body = "recorded" if tape and tape.replaying else "real"
    try:
        async with contextlib.aclosing(tape.remote_run(ctx, original) if tape else original(ctx)) as events:
            async for event in events:
                # ADK reports an outage as an event with no text, which would pass every ban.
                if event.error_code or event.error_message:
                    cause = event.error_message or event.error_code
                    probe.blame("environment", f"the remote agent {agent.name} failed: {cause}")
                yield event
    except Miss as miss:
        probe.abandon("environment", str(miss))
