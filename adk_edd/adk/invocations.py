"""Cases and traces as ADK's Invocations, for ADK's own evaluators."""

import json
from typing import Any

from google.adk.evaluation.app_details import AgentDetails, AppDetails
from google.adk.evaluation.eval_case import EvalCase, IntermediateData, Invocation, InvocationEvent, InvocationEvents
from google.adk.events import Event
from google.genai import types

from adk_edd.adk.observed import Observed
from adk_edd.adk.users import message_of
from adk_edd.model.case import Case, Turn
from adk_edd.model.matching import literals
from adk_edd.model.trace import Message, Trace, TurnTrace


def dump_invocations(events: list[Event], seen: Observed) -> list[dict[str, Any]]:
    """The invocations exactly as `adk eval` would hand them to a metric."""
    from google.adk.evaluation.evaluation_generator import EvaluationGenerator

    agents = {
        name: AgentDetails(name=name, instructions=instruction, tool_declarations=seen.declared[name])
        for name, instruction in seen.trace.instructions.items()
    }
    # One id for each turn: ADK gives a confirmation the id of the turn that it resumes, and would merge the two.
    turn, numbered = 0, []
    for event in events:
        turn += event.author == "user" and not event.invocation_id
        numbered.append(event.model_copy(update={"invocation_id": f"turn-{turn}"}))
    invocations = EvaluationGenerator.convert_events_to_eval_invocations(numbered)
    for invocation, traced in zip(invocations, seen.trace.turns, strict=False):
        invocation.app_details, invocation.duration = AppDetails(agent_details=agents), traced.seconds
    return [invocation.model_dump(mode="json", exclude_none=True) for invocation in invocations]


def actual_invocations(trace: Trace) -> list[Invocation]:
    if trace.adk_invocations is not None:
        return [Invocation.model_validate_json(json.dumps(stored)) for stored in trace.adk_invocations]
    agents = {name: AgentDetails(name=name, instructions=text) for name, text in trace.instructions.items()}
    return [_rebuilt(turn, AppDetails(agent_details=agents)) for turn in trace.turns]


def eval_case_of(case: Case) -> EvalCase:
    if case.adk_json is not None:
        return EvalCase.model_validate_json(case.adk_json)
    return EvalCase(eval_id=case.id, conversation=[expected_invocation(turn) for turn in case.turns])


def expected_invocation(turn: Turn) -> Invocation:
    calls = [types.FunctionCall(name=call.name, args=literals(call.args)) for call in turn.trajectory or ()]
    return Invocation(
        user_content=message_of(turn),
        final_response=None if turn.expected is None else said_by_model(turn.expected),
        intermediate_data=IntermediateData(tool_uses=calls),
    )


def said_by_model(text: str) -> types.Content:
    return types.Content(role="model", parts=[types.Part(text=text)])


def _rebuilt(turn: TurnTrace, details: AppDetails) -> Invocation:
    events = []
    for index, entry in enumerate(turn.timeline()):
        if entry.depth:
            continue
        if isinstance(entry, Message):
            if entry.text != turn.answer:
                events.append(InvocationEvent(author=entry.agent, content=said_by_model(entry.text)))
        elif not entry.resumed:
            call = types.FunctionCall(id=str(index), name=entry.name, args=entry.args)
            reply = types.FunctionResponse(id=str(index), name=entry.name, response=entry.result)
            for role, part in (
                ("model", types.Part(function_call=call)),
                ("user", types.Part(function_response=reply)),
            ):
                events.append(InvocationEvent(author=entry.agent, content=types.Content(role=role, parts=[part])))
    return Invocation(
        user_content=types.Content(role="user", parts=[types.Part(text=turn.input)]),
        final_response=said_by_model(turn.answer),
        intermediate_data=InvocationEvents(invocation_events=events),
        duration=turn.seconds,
        app_details=details,
    )
