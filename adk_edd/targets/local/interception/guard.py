"""The rules for when a tool that has no mock may really run. A call that is stopped ends its case as an `error`.

These rules are called the guard. The code that intercepts tool calls applies them just before a real tool would run. A
`Probe` holds the settings and observations of the test case that is running. A case has an `origin` only if it was
generated rather than written by a person. A write is a tool that changes something real, and a suite lists such tools
under `writes`. `safe_tools` lists the tools that may really run all the same. A tier 1 case tests only the choice of
the first tool call, and stops before that tool runs.
"""

from adk_edd.adk.events import declarations
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.support.spelling import likely_meant
from adk_edd.targets.local.probe import Probe

_SANDBOXED = "an agent that is broken on purpose really runs only what safe_tools lists"


def needs_guard(case: Case, request: Request) -> bool:
    """Return whether the case relies on our hooks to keep some real tool from running."""
    stops_every_tool = case.origin or case.no_real_tools or case.tier == 1 or request.no_real_tools or request.replay
    return bool(stops_every_tool or case.mocks or case.world or case.blocked_writes)


def ensure_real_tool_allowed(probe: Probe, name: str) -> None:
    """Stop the case unless this tool, which may reach the outside world, is allowed to run."""
    ensure_write_allowed(probe, name)
    case = probe.case
    if name in case.safe_tools:
        return
    if probe.variant.sandbox:
        _stop(probe, name, _SANDBOXED)
    if case.origin:
        _stop(probe, name, "a generated case runs only what safe_tools lists")
    if case.no_real_tools:
        _stop(probe, name, "the case has `no_real_tools`")
    if probe.request.no_real_tools:
        _stop(probe, name, "--no-real-tools forbids running it")


def ensure_write_allowed(probe: Probe, name: str) -> None:
    """Stop the case if this tool or workflow node is in `writes` and not in `safe_tools`."""
    if name in probe.case.safe_tools:
        return
    if name in probe.case.blocked_writes:
        _stop(probe, name, "it is in `writes`")
    if name not in probe.known:
        _stop_if_misspelled(probe, name)


def ensure_node_allowed(probe: Probe, name: str) -> None:
    """Stop the case if this workflow node, which runs the user's code, is a write or is in a sandbox."""
    ensure_write_allowed(probe, name)
    if probe.variant.sandbox and name not in probe.case.safe_tools:
        _stop(probe, name, _SANDBOXED)


def keep_bans_in_force(probe: Probe) -> None:
    """Call this before stopping a call. In a sandbox, the attempt alone can then fail a check that forbids it."""
    if probe.variant.sandbox and probe.trace.error is None:
        probe.trace.unfinished = True


def _stop(probe: Probe, name: str, why: str) -> None:
    keep_bans_in_force(probe)
    probe.abandon(
        "environment",
        f"{name} has no mock, and {why}, so it did not run. Mock it with `mocks: {{{name}: {{returns: …}}}}`, "
        f"or let it really run with `safe_tools: [{name}]`.",
    )


def _stop_if_misspelled(probe: Probe, name: str) -> None:
    """Stop the case if the suite seems to misspell this tool's name.

    A tool that appears only at run time could not be compared with the suite's names before the run.
    """
    case = probe.case
    if not (unmatched := {*case.mocks, *case.blocked_writes} - probe.known - {name, *case.intended_names}):
        return
    unmatched -= {found.name for tools in probe.declared.values() for found in declarations(tools)}
    for written in sorted(unmatched):
        if likely_meant(written, [name]):
            where = "has one" if written in case.mocks else "is in `writes`"
            probe.abandon("environment", f"{name} has no mock, but '{written}' {where}. Is that misspelled?")
