"""Lining expected calls up with actual ones."""

from collections import Counter
from collections.abc import Sequence

from adk_edd.checks.branches import closest_order
from adk_edd.core.alignment import Pairs, pair_any_order, pair_in_order
from adk_edd.core.case import HANDOVER, ExpectedCall
from adk_edd.core.matching import differences
from adk_edd.core.text import show_call
from adk_edd.core.trace import Gap, ToolCall, TurnTrace
from adk_edd.core.verdict import DiffRow


def visible_calls(turns: Sequence[TurnTrace], expected: Sequence[ExpectedCall], *, as_adk: bool) -> list[ToolCall]:
    """The calls that a trajectory is about.

    For ADK those are the function calls among its events. In YAML they are the agent's own work. Hand-overs, a
    structured answer, a workflow's steps and the calls of a workflow that is a tool count only where they are listed.
    """
    if as_adk:
        asked = (call for turn in turns for call in turn.calls if call.kind not in ("built_in", "direct"))
        return [call for call in asked if call.depth == 0 or call.streamed]
    calls = [call for turn in turns for call in sorted([*turn.calls, *turn.nodes], key=lambda call: call.step)]
    own = [call for call in calls if call.depth == 0]
    # If a listed hand-over is missing, the diff must show where the agent went instead.
    astray = any(item.name == HANDOVER and not any(same_call(item, call) for call in own) for item in expected)
    unmet = Counter(item.name for item in expected) - Counter(call.name for call in own if call.is_work)

    def counts(call: ToolCall) -> bool:
        if call.depth:
            return call.streamed and call.name in unmet
        if call.is_handover:
            return astray or any(same_call(item, call) for item in expected)
        return call.is_work or call.name in unmet

    return closest_order(expected, list(filter(counts, calls)), same_call)


def may_hide(gap: Gap, calls: Sequence[ExpectedCall]) -> bool:
    """Whether one of these calls may lie in the gap."""
    if gap.part == "arguments":
        return gap.concerns(call.name for call in calls if call.args)
    return gap.part == "calls" and bool(calls) and gap.concerns(call.name for call in calls)


def may_change(gap: Gap, expected: Sequence[ExpectedCall], *, passed: bool, extras_allowed: bool) -> bool:
    """Whether the verdict on a trajectory could be another, given what lies in the gap."""
    if gap.part != "calls":
        return may_hide(gap, expected)
    # A trajectory that ends with the hand-over to a remote agent asks nothing of that agent.
    last = expected[-1] if expected else ExpectedCall("")
    handed_over = gap.agent and gap.agent in (last.name, last.name == HANDOVER and (last.args or {}).get("agent_name"))
    if gap.depth or handed_over:
        return False
    return not (extras_allowed and expected) if passed else may_hide(gap, expected)


def same_call(expected: ExpectedCall, actual: ToolCall, *, subset: bool = False) -> bool:
    return expected.name == actual.name and not differences(expected.args, actual.args, subset=subset)


def without_arguments(expected: Sequence[ExpectedCall]) -> list[ExpectedCall]:
    return [ExpectedCall(call.name) for call in expected]


def as_selection(expected: Sequence[ExpectedCall]) -> list[ExpectedCall]:
    """Only the choice of tools. The target of a hand-over is part of that choice."""
    return [call if call.name == HANDOVER else ExpectedCall(call.name) for call in expected]


def matches(expected: Sequence[ExpectedCall], actual: Sequence[ToolCall], match_type: str) -> bool:
    """ADK's three match types."""
    if match_type == "EXACT":
        return len(expected) == len(actual) and all(map(same_call, expected, actual))
    credits = [[float(same_call(wanted, call)) for call in actual] for wanted in expected]
    return len((pair_in_order if match_type == "IN_ORDER" else pair_any_order)(credits)) == len(expected)


def align(expected: Sequence[ExpectedCall], actual: Sequence[ToolCall], match_type: str) -> tuple[DiffRow, ...]:
    credits = [[(wanted.name == call.name) + 2.0 * same_call(wanted, call) for call in actual] for wanted in expected]
    pairs = (pair_any_order if match_type == "ANY_ORDER" else pair_in_order)(credits)
    return diff_rows(expected, actual, pairs, subset=False, extras_allowed=match_type != "EXACT" and bool(expected))


def diff_rows(
    expected: Sequence[ExpectedCall], actual: Sequence[ToolCall], pairs: Pairs, *, subset: bool, extras_allowed: bool
) -> tuple[DiffRow, ...]:
    """The actual calls in order, each beside its partner, with the missing ones where they belong."""
    partner = {column: row for row, column in pairs}
    missing = [row for row in range(len(expected)) if row not in partner.values()]
    rows: list[DiffRow] = []

    def add_missing(before: int) -> None:
        while missing and missing[0] < before:
            wanted = expected[missing.pop(0)]
            rows.append(DiffRow("missing", expected=show_call(wanted.name, wanted.args)))

    for column, call in enumerate(actual):
        add_missing(next((partner[later] for later in range(column, len(actual)) if later in partner), len(expected)))
        shown = show_call(call.name, call.args)
        if column in partner:
            wanted = expected[partner[column]]
            notes = differences(wanted.args, call.args, subset=subset)
            rows.append(DiffRow("changed" if notes else "same", show_call(wanted.name, wanted.args), shown, notes))
        else:
            rows.append(DiffRow("allowed" if extras_allowed else "extra", actual=shown))
    add_missing(len(expected))
    return tuple(rows)


def summarise(rows: Sequence[DiffRow]) -> str:
    """The first difference, in words."""
    for row in rows:
        if row.mark == "changed":
            return f"{row.actual.partition('(')[0]} has other arguments ({row.notes[0]})"
        if row.mark == "missing":
            moved = any(other.actual == row.expected and not other.expected for other in rows)
            return f"{row.expected} was {'called out of order' if moved else 'not called'}"
        if row.mark == "extra":
            return f"{row.actual} was not expected"
    return "the calls differ"
