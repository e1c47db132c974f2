"""Converts our test cases and traces (records of what an agent did) to the Invocations that ADK's evaluators score.

An Invocation is ADK's form of one turn. `Observed` holds the trace that is being built, and the tool declarations that
each agent's model was sent. An entry's `depth` is above 0 if it happened inside an agent that was called as a tool.
"""

import copy
import json
from collections.abc import Iterator
from typing import Any

from google.adk.evaluation.app_details import AgentDetails, AppDetails
from google.adk.evaluation.eval_case import IntermediateData, Invocation, InvocationEvent, InvocationEvents
from google.adk.events import Event
from google.genai import types
from pydantic import ValidationError

from adk_edd.adk.compat import supported_fields
from adk_edd.adk.evaluation.simulated_user import message_of
from adk_edd.adk.traces.file_types import EvalCase, without_unknown_fields
from adk_edd.adk.traces.observed import Observed
from adk_edd.model.case import Case, Turn
from adk_edd.model.matching import literals
from adk_edd.model.trace import Message, ToolCall, Trace, TurnTrace


def dump_invocations(events: list[Event], observed: Observed) -> list[dict[str, Any]]:
    """Return a conversation's invocations as JSON data, exactly as `adk eval` would pass them to a metric."""
    from google.adk.evaluation.evaluation_generator import EvaluationGenerator

    agents = {
        name: AgentDetails(name=name, instructions=instruction, tool_declarations=observed.declared[name])
        for name, instruction in observed.trace.instructions.items()
    }
    # Each turn gets a new id, because ADK gives a confirmation the id of the turn that it resumes and would merge them.
    turn, numbered = 0, []
    for event in events:
        turn += event.author == "user" and not event.invocation_id
        numbered.append(event.model_copy(update={"invocation_id": f"turn-{turn}"}))
    invocations = EvaluationGenerator.convert_events_to_eval_invocations(numbered)
    for index, traced in enumerate(observed.trace.turns[: len(invocations)]):
        added = supported_fields(Invocation, app_details=AppDetails(agent_details=agents), duration=traced.seconds)
        invocations[index] = invocations[index].model_copy(update=added)
    return [invocation.model_dump(mode="json", exclude_none=True) for invocation in invocations]


def actual_invocations(trace: Trace) -> list[Invocation]:
    """Return the invocations that are stored on the trace, or else rebuild them from its turns."""
    if trace.adk_invocations is not None:
        return [_load_invocation(stored) for stored in trace.adk_invocations]
    agents = {name: AgentDetails(name=name, instructions=text) for name, text in trace.instructions.items()}
    details = AppDetails(agent_details=agents)
    top_level_entries = ([entry for entry in turn.timeline() if not entry.depth] for turn in trace.turns)
    return [
        invocation_from_turn(
            turn, next(top_level_entries), **supported_fields(Invocation, duration=turn.seconds, app_details=details)
        )
        for turn in trace.turns
    ]


def _load_invocation(stored: dict[str, Any]) -> Invocation:
    try:
        return Invocation.model_validate_json(json.dumps(stored))
    except ValidationError:  # A newer ADK release may have stored fields that this one does not know.
        return Invocation.model_validate_json(json.dumps(without_unknown_fields(Invocation, copy.deepcopy(stored))))


def eval_case_of(case: Case) -> EvalCase:
    """Return the case as an ADK EvalCase, using its original JSON if it came from an ADK file."""
    if case.adk_json is not None:
        return EvalCase.model_validate_json(case.adk_json)
    return EvalCase.model_construct(eval_id=case.id, conversation=[expected_invocation(turn) for turn in case.turns])


def expected_invocation(turn: Turn) -> Invocation:
    """Return a turn's input, expected tool calls and expected answer as an Invocation."""
    calls = [types.FunctionCall(name=call.name, args=literals(call.args)) for call in turn.trajectory or ()]
    return Invocation(
        user_content=message_of(turn),
        final_response=None if turn.expected is None else _text("model", turn.expected),
        intermediate_data=IntermediateData(tool_uses=calls),
    )


def invocation_from_turn(turn: TurnTrace, entries: list[Message | ToolCall], **fields: Any) -> Invocation:
    """Build an Invocation from one turn of a trace, with `entries` as its intermediate steps."""
    if entries and isinstance(last := entries[-1], Message) and last.text == turn.answer:
        entries = entries[:-1]
    events = [
        InvocationEvent(author=entry.agent or "agent", content=content)
        for index, entry in enumerate(entries)
        for content in _contents(entry, str(index))
    ]
    asked, answer, steps = (
        _text("user", turn.input),
        _text("model", turn.answer_for_adk_metrics),
        InvocationEvents(invocation_events=events),
    )
    return Invocation(user_content=asked, final_response=answer, intermediate_data=steps, **fields)


def _text(role: str, text: str) -> types.Content:
    return types.Content(role=role, parts=[types.Part(text=text)])


def _contents(entry: Message | ToolCall, call_id: str) -> Iterator[types.Content]:
    if isinstance(entry, Message):
        yield _text("model", entry.text)
        return
    if not entry.resumed:
        call = types.FunctionCall(id=call_id, name=entry.name, args=entry.args)
        yield types.Content(role="model", parts=[types.Part(function_call=call)])
    if (result := {"raised": entry.raised} if entry.result is None and entry.raised else entry.result) is not None:
        response = result if isinstance(result, dict) else {"result": result}
        reply = types.FunctionResponse(id=call_id, name=entry.name, response=response)
        yield types.Content(role="user", parts=[types.Part(function_response=reply)])
