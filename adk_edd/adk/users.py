"""The user's side of a conversation: a case's turns, or ADK's simulated user."""

import base64
import importlib.util
import json
from collections.abc import AsyncIterator
from typing import Any

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.events import is_confirmation
from adk_edd.adk.models import INSTALL_EVAL_EXTRA, require_credentials
from adk_edd.adk.probe import Probe
from adk_edd.core.case import CONFIRMATION, Case, Turn
from adk_edd.core.errors import InputError, describe


def message_of(turn: Turn) -> types.Content:
    if turn.content is not None:
        return types.Content.model_validate_json(json.dumps(turn.content))  # only JSON mode decodes base64
    if turn.confirm is not None:
        reply = types.FunctionResponse(name=CONFIRMATION, response={"confirmed": turn.confirm})
        return types.Content(role="user", parts=[types.Part(function_response=reply)])
    parts = [types.Part(text=turn.input)] if turn.input or not turn.files else []
    for file in turn.files:
        parts.append(types.Part(inline_data=types.Blob(data=base64.b64decode(file.base64), mime_type=file.mime_type)))
    return types.Content(role="user", parts=parts)


async def user_messages(probe: Probe, events: list[Event]) -> AsyncIterator[types.Content]:
    """Each message in turn. The caller adds to `events` between messages."""
    for turn in probe.case.turns:
        yield with_live_ids(probe, message_of(turn), events)
    if probe.case.scenario is not None:
        simulator = None if probe.settings.replay else simulator_for(probe.case)

        async def ask() -> tuple[types.Content | None, bool]:
            assert simulator is not None
            step = await simulator.get_next_user_message([event.model_copy(deep=True) for event in events])
            return step.user_message, step.status.name == "TURN_LIMIT_REACHED"

        while True:
            try:
                message, capped = await (probe.tape.user_message(ask) if probe.tape else ask())
            except Exception as error:
                probe.abandon("environment", f"the simulated user failed: {describe(error)}")
            if message is None:
                if not events:
                    probe.abandon("environment", "the simulated user said nothing")
                if capped:
                    probe.tell("the simulated user reached its cap on turns, so the conversation may be unfinished")
                return
            yield message


def simulator_for(case: Case) -> Any:
    from google.adk.evaluation.eval_case import EvalCase
    from google.adk.evaluation.eval_config import EvalConfig
    from google.adk.evaluation.simulation.user_simulator_provider import UserSimulatorProvider

    config = EvalConfig.model_validate({"user_simulator_config": case.criteria.sections.get("user_simulator_config")})
    eval_case = EvalCase.model_validate({"eval_id": case.id, "conversation_scenario": case.scenario})
    return UserSimulatorProvider(user_simulator_config=config.user_simulator_config).provide(eval_case)


def require_simulator(case: Case) -> None:
    try:
        simulator = simulator_for(case)
    except ModuleNotFoundError as error:
        raise InputError(f"a simulated user needs ADK's eval extra ({error}). {INSTALL_EVAL_EXTRA}") from None
    except Exception as error:
        raise InputError(f"the simulated user cannot be set up: {describe(error)}") from None
    if (model := getattr(simulator, "_llm", None)) is not None:
        require_credentials(model, "the simulated user")
    if importlib.util.find_spec("jinja2") is None:  # ADK imports it only when it writes the first prompt
        raise InputError(f"a simulated user needs ADK's eval extra. {INSTALL_EVAL_EXTRA}")


def with_live_ids(probe: Probe, message: types.Content, events: list[Event]) -> types.Content:
    """Point replies at the calls that wait in this run: a recorded id belongs to the run that recorded it."""
    replies = [part.function_response for part in message.parts or () if part.function_response]
    if not replies:
        return message
    answered = {reply.id for event in events if event.author == "user" for reply in event.get_function_responses()}
    waiting = [
        call
        for event in events
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ())
    ]
    waiting.sort(key=lambda call: call.id in answered)  # a long-running tool may be answered more than once
    parts = [part for part in message.parts or () if not part.function_response]
    for reply in replies:
        if reply.name == CONFIRMATION:
            calls = [call for call in waiting if is_confirmation(call) and call.id not in answered]
        else:
            calls = [call for call in waiting if call.name == reply.name]
        if not calls and reply.name == CONFIRMATION:
            probe.abandon("agent", "the case answers a confirmation, but the agent had not asked for one")
        if not calls:
            probe.abandon("agent", f"the case answers a call of {reply.name}, but the agent had not made one")
        # `confirm:` has no id, and answers all that is being asked.
        for call in calls if reply.id is None and len(replies) == 1 and reply.name == CONFIRMATION else calls[:1]:
            waiting.remove(call)
            parts.append(types.Part(function_response=reply.model_copy(update={"id": call.id, "name": call.name})))
    return types.Content(role="user", parts=parts)
