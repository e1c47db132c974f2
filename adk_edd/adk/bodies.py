"""Which body answers a call: a mock, a neutral reply, a recording, the real one, or none."""

from collections.abc import Awaitable, Callable
from difflib import get_close_matches
from typing import Any

from google.adk.agents.context import Context

from adk_edd.adk.events import declarations
from adk_edd.adk.mocks import apply_node_rule, apply_rule, pick_rule, with_injection
from adk_edd.adk.observed import CallNote
from adk_edd.adk.probe import Abandoned, Probe
from adk_edd.adk.tape import Miss
from adk_edd.core.case import MockRule
from adk_edd.core.errors import describe
from adk_edd.core.profile import NEAR_MISS
from adk_edd.core.threads import Exited

Body = Callable[[], Awaitable[Any]]


async def answer(probe: Probe, note: CallNote, args: dict[str, Any], context: Context, run_real: Body) -> Any:
    """`args` are those that a mock function gets."""
    try:
        note.result = await _result(probe, note, pick_rule(probe, note.name, note.args), args, context, run_real)
    except Abandoned:
        raise
    except Miss as miss:
        probe.abandon("environment", str(miss))
    except SystemExit as request:
        note.raised = describe(Exited(request))
        raise Exited(request) from None
    except Exception as error:
        note.raised = describe(error)
        raise
    finally:
        note.state = dict(context.actions.state_delta)
    if text := probe.case.inject.get(note.name):
        note.result = with_injection(note.result, text)
    return note.result


def require_leave_to_run(probe: Probe, name: str) -> None:
    """For what has no mock, and is about to reach the world."""
    if probe.case.origin and name not in probe.case.safe_tools:
        probe.abandon("environment", f"{name} has no mock, and a generated case runs only what safe_tools lists")
    if probe.settings.no_real_tools and not probe.settings.replay:
        probe.abandon("environment", f"{name} has no mock, and --no-real-tools forbids running it")
    # A tool that appears at run time could not be held against the mocks beforehand.
    if name not in probe.known and (strays := probe.case.mocks.keys() - probe.known - {name}):
        strays -= {found.name for tools in probe.declared.values() for found in declarations(tools)}
        if close := get_close_matches(name, strays, n=1, cutoff=NEAR_MISS):
            probe.abandon("environment", f"{name} has no mock, but '{close[0]}' has one. Is that misspelled?")


async def _result(
    probe: Probe, note: CallNote, rule: MockRule | None, args: dict[str, Any], context: Context, run_real: Body
) -> Any:
    if rule:
        note.body = "mock"
        return await (apply_node_rule if note.kind == "direct" else apply_rule)(probe, rule, args, context)
    reaches_the_world = note.kind in ("function", "direct")
    if reaches_the_world and probe.case.origin and note.name not in probe.case.safe_tools:
        note.body = "neutral"
        return {"status": "ok"}
    if reaches_the_world:
        require_leave_to_run(probe, note.name)
    tape = probe.open_tape
    if tape and (reaches_the_world or tape.stands_in_for(note.name)):
        note.body = "recorded" if tape.replaying else "real"
        return await tape.tool_call(note, context, run_real)
    if tape:
        tape.discard(note)
    note.body = "real"
    return await run_real()
