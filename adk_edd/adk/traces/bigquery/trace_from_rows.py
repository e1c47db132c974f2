"""Builds a trace, our record of what an agent did, from the BigQuery rows of one conversation.

A `Gap` marks something that the rows cannot show, so that a check which depends on it gives `error` instead of a guess.
A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as plain data.
"""

from itertools import pairwise

from google.genai import types

from adk_edd.adk import built_in_tools
from adk_edd.adk.events import as_text, provider_error_in
from adk_edd.adk.traces.bigquery.invocation import ENDS, Conversation, Invocation
from adk_edd.adk.traces.bigquery.row import Row, has_placeholder
from adk_edd.adk.traces.trace_from_events import TraceBuilder, callback_gaps, fill_in_from_profile, mark_cut_short
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import CODE_EXECUTION, Gap, Trace, TurnTrace
from adk_edd.support.errors import CannotJudge

_MESSAGE = "USER_MESSAGE_RECEIVED"
_NO_BUILT_INS = Gap(
    "unreported",
    "BigQuery rows do not say what ran inside the model or in a code executor",
    tuple(sorted({*built_in_tools.NAMES.values(), CODE_EXECUTION})),
)
_NO_STEPS = "there is no LLM_RESPONSE or TOOL_STARTING row: see the plugin's event_allowlist and event_denylist"
_NO_ORDER = (
    "its rows have times in whole seconds, as `bq query` prints them, and are not in order. "
    "Add ORDER BY timestamp to the query, or use `bq extract`."
)


def trace_of_rows(rows: list[Row], profile: AgentProfile | None) -> Trace:
    """Return a conversation's trace. `rows` are in the order of the source, and include those of nested agents."""
    runs = _runs(_in_order(rows))
    invocations = {row.invocation for row in rows}
    turns = [run for run in runs if run[0].parent_invocation not in invocations]
    conversation = Conversation(TraceBuilder(), profile, [run for run in runs if run not in turns])
    for turn in turns:
        _add_turn(turn, conversation)
    trace, kinds = conversation.builder.trace, {row.kind for row in rows}
    trace.unseen += [_NO_BUILT_INS, *conversation.trace_gaps.values()]
    if "LLM_REQUEST" not in kinds:
        trace.unseen += [Gap(part, "there is no LLM_REQUEST row") for part in ("prompt", "schemas")]
    if kinds.isdisjoint(("LLM_RESPONSE", "LLM_ERROR", "TOOL_STARTING", "NODE_OUTPUT")):
        trace.unseen += [Gap(part, _NO_STEPS, doubts=("pass",)) for part in ("calls", "usage", "said")]
    if conversation.nested:
        why = f"{conversation.nested[0][0].agent} ran inside this conversation, and outside any tool call in its rows"
        trace.unseen += [Gap("calls", why), Gap("usage", why)]
    _add_state(trace, [row for turn in turns for row in turn])
    if profile:
        fill_in_from_profile(trace, profile)
    return trace


def _in_order(rows: list[Row]) -> list[Row]:
    if len(rows) > 2 and all(row.time.is_integer() for row in rows):
        is_sorted = all(one.time <= other.time for one, other in pairwise(rows))
        if not is_sorted or any(run[0].kind != _MESSAGE for run in _runs(rows)):
            raise CannotJudge(_NO_ORDER)
    return sorted(rows, key=lambda row: row.time)


def _runs(rows: list[Row]) -> list[list[Row]]:
    """Group the rows by run of the Runner. A resumed invocation keeps its id, so one id may have several runs."""
    runs: list[list[Row]] = []
    latest: dict[str, list[Row]] = {}
    for row in rows:
        run = latest.get(row.invocation)
        if run is None or row.kind == _MESSAGE or (row.kind == "INVOCATION_STARTING" and run[-1].kind in ENDS):
            runs.append([])
            run = latest[row.invocation] = runs[-1]
        run.append(row)
    return runs


def _why_no_message(rows: list[Row]) -> str | None:
    if rows[0].kind != _MESSAGE:
        return f"a turn has no {_MESSAGE} row"
    if has_placeholder(rows[0].content_parts):
        return "the plugin truncated, redacted or offloaded a message of the user"
    return rows[0].why_incomplete("text_summary")


def _add_turn(rows: list[Row], conversation: Conversation) -> None:
    builder, profile, before = conversation.builder, conversation.profile, list(conversation.nested)
    (invocation := Invocation(rows, conversation)).convert()
    message = rows[0].users_message() if rows[0].kind == _MESSAGE else types.Content(role="user", parts=[])
    turn = builder.add_turn(message, invocation.events, rows[-1].time - rows[0].time)
    turn.also_shown += dict.fromkeys(map(as_text, invocation.shown))
    if why := _why_no_message(rows):
        turn.unseen += [Gap("input", why), Gap("answer", why)]
    if all(row.time.is_integer() for row in rows):
        turn.unseen.append(Gap("time", "these rows have times in whole seconds"))
    if profile:
        turn.unseen += callback_gaps(turn, profile, has_arguments_as_run=False)
        for agent in (start.name for start in turn.starts if profile.alters_replies.get(start.name) == "adds"):
            why = f"{agent} has code or a callback that can add words, and rows hold only its final replies"
            turn.unseen.append(Gap("said", why, doubts=("pass",)))
    if fault := next(filter(None, map(provider_error_in, invocation.replies)), None):
        mark_cut_short(turn, fault)
    _check_turn_ended(turn, rows, [row for run in before if run not in conversation.nested for row in run])


def _check_turn_ended(turn: TurnTrace, rows: list[Row], nested: list[Row]) -> None:
    end = next((row for row in rows if row.kind in ENDS), None)
    if rows[0].parent_invocation:
        mark_cut_short(turn, "it ran inside a tool of another conversation, whose rows are missing")
    elif end is None:
        mark_cut_short(turn, "the turn has no end: it crashed, is still going, or its last rows are missing")
    elif end.kind == "INVOCATION_ERROR":
        # The exception is certainly the agent's only if a tool raised it, with no failed or unseen model inside.
        raised_in = next((call.name for call in turn.tool_calls if call.raised is not None), None)
        may_be_a_models = any(row.kind == "LLM_ERROR" for row in (*rows, *nested)) or any(
            gap.depth for gap in turn.unseen
        )
        why = f"the turn ended with an exception{f' in {raised_in}' if raised_in else ''}: {end.error}"
        mark_cut_short(turn, why, by_the_agent=bool(raised_in) and not may_be_a_models)


def _add_state(trace: Trace, rows: list[Row]) -> None:
    first, last = (row.attributes.get("session_metadata") for row in (rows[0], rows[-1]))
    if not (isinstance(first, dict) and isinstance(last, dict)):
        trace.unseen.append(Gap("state", "these rows have no state: set the plugin's log_session_metadata"))
    elif has_placeholder([first, last]):
        trace.unseen.append(Gap("state", "the plugin truncated or redacted the session's state"))
    else:
        trace.given_state, trace.final_state = (
            {key: value for key, value in (metadata.get("state") or {}).items() if not key.startswith("temp:")}
            for metadata in (first, last)
        )
