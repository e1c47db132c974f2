"""The user's side of a conversation: a case's turns, or ADK's simulated user."""

import base64
import importlib.util
import json
from typing import Any

from google.genai import types

from adk_edd.adk.models import INSTALL_EVAL_EXTRA, require_credentials
from adk_edd.model.case import CONFIRMATION, Case, Turn
from adk_edd.support.errors import InputError, describe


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
