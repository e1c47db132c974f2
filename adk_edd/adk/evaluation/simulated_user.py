"""Builds the user's messages in a test conversation, from scripted turns or with a model that plays the user.

A scripted turn is a message that the test case spells out. A case's `user` describes our own simulated user, and its
`scenario` describes ADK's. A `Request` holds the options of the run. A trace is the record of what the agent did in one
conversation.
"""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from google.adk.events import Event
from google.adk.models.base_llm import BaseLlm
from google.adk.utils.model_name_utils import is_gemini_model
from google.genai import types

from adk_edd.adk.events import finish_reason_of
from adk_edd.adk.providers.judge_model import CriterionJudge
from adk_edd.adk.providers.resolving import INSTALL_EVAL_EXTRA, require_credentials, resolve_model
from adk_edd.model.case import CONFIRMATION, Case, Turn
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace, Usage
from adk_edd.support.call_limit import count_model_call
from adk_edd.support.errors import CannotJudge, InputError, describe_error
from adk_edd.support.text import show, show_call

# This matches ADK's stop signal, including the variants that small models write.
_STOP = re.compile(r"</? ?finished ?/?>", re.IGNORECASE)
# Some models write their reasoning into the reply. A chat template may hold the opening tag, and either may be missing.
_TAG = "(?:think|thinking|thought|reasoning)"
_THINKING = re.compile(rf"<{_TAG}>.*?(?:</{_TAG}>|\Z)|\A(?:(?!<{_TAG}>).)*?</{_TAG}>", re.DOTALL | re.IGNORECASE)
# This replaces ADK's prompt, which needs a fixed first message and a model that keeps its reasoning out of its reply.
_INSTRUCTIONS = """\
You are a customer who is chatting with a company's AI agent. You are never the agent.

What you want, and all that you know:
{{ conversation_plan }}

{% if conversation_history %}The chat so far, in which you are "user":
{{ conversation_history }}

Write only your next message to the agent, in a sentence or two. If the agent has asked you something, answer it. \
Never make up a fact, and never ask for more than you want. Only when the agent has said that all that you want is \
done, or that it will not do it, write {{ stop_signal }} and nothing else.\
{% else %}Write only your first message to the agent, in a sentence or two. Never make up a fact.{% endif %}"""


def message_of(turn: Turn) -> types.Content:
    """Return the message that a scripted turn sends: text and files, a confirmation, or raw content."""
    if turn.content is not None:
        return types.Content.model_validate_json(json.dumps(turn.content))  # Only pydantic's JSON mode decodes base64.
    if turn.confirm is not None:
        reply = types.FunctionResponse(name=CONFIRMATION, response={"confirmed": turn.confirm})
        return types.Content(role="user", parts=[types.Part(function_response=reply)])
    parts = [types.Part(text=turn.input)] if turn.input or not turn.files else []
    for file in turn.files:
        parts.append(types.Part(inline_data=types.Blob(data=base64.b64decode(file.base64), mime_type=file.mime_type)))
    return types.Content(role="user", parts=parts)


def history_of(case: Case, root: str) -> list[Event]:
    """Return the case's earlier messages as events. One that names no author is attributed to `root`."""
    return [Event.model_validate_json(json.dumps({"author": root, **earlier})) for earlier in case.history]


def user_model(case: Case, request: Request) -> BaseLlm | None:
    """Return the model that plays the user. It is None if no user is simulated, or if ADK chooses the model."""
    config = case.criteria.sections.get("user_simulator_config") or {}
    is_ours_to_choose = case.user or (case.scenario is not None and "model" not in config)
    chosen = (request.user_model or request.judge) if is_ours_to_choose else None
    return None if chosen is None else resolve_model(chosen, request.max_output_tokens)


def require_simulator(case: Case, request: Request) -> None:
    """Raise InputError if the case's simulated user has no model, lacks credentials or cannot be set up."""
    if (model := user_model(case, request)) is None and case.user:
        raise InputError("a `user` needs a model to play it, and none is set. Pass --user-model MODEL, or --judge.")
    try:
        simulator = _simulator(case, model)
    except ModuleNotFoundError as error:
        raise InputError(f"a simulated user needs ADK's eval extra ({error}). {INSTALL_EVAL_EXTRA}") from None
    except Exception as error:
        raise InputError(f"the simulated user cannot be set up: {describe_error(error)}") from None
    if (model := model or getattr(simulator, "_llm", None)) is not None:
        require_credentials(model, "the simulated user")


class UserSimulator:
    """A simulated user for one attempt at a case. It is given only its goal and what a real user could read."""

    def __init__(self, case: Case, request: Request, trace: Trace) -> None:
        model = user_model(case, request)
        self._user, self._trace, self._simulator = case.user, trace, _simulator(case, model)
        self._has_begun = self._has_ended = False
        self._model = None
        if model:
            # ADK's config accepts only a model name from its registry, so the model object is set afterwards.
            self._model = self._simulator._llm = CriterionJudge(model=model.model, judge=model, rpm=request.rpm)

    async def next_message(
        self, events: list[Event], unconfirmed: list[types.FunctionCall]
    ) -> tuple[types.Content | None, bool]:
        """Return the next message, or None if the user is done, and whether it stopped at its turn limit.

        `unconfirmed` are the confirmation requests that are waiting for a yes or no.
        """
        if self._user is None:
            step = await self._ask([event.model_copy(deep=True) for event in events])
            return step.user_message, step.status.name == "TURN_LIMIT_REACHED"
        if not self._has_begun:  # ADK's first message is a fixed text, so it is skipped.
            self._has_begun = bool(await self._simulator.get_next_user_message([]))
        # The agent may have answered the user's last message with a question, and it would be unfair to leave that
        # open.
        if self._has_ended and not unconfirmed and not re.search("[?？]", self._trace.turns[-1].said):
            return None, False
        step = await self._ask(list(self._as_the_user_saw_it(unconfirmed)))
        assert self._model is not None
        written = self._model.last_text
        message = _THINKING.sub("", written)
        # ADK also stops at a signal that appears only in the model's reasoning, which does not end the conversation
        # here.
        self._has_ended = bool(_STOP.search(message)) or (step.user_message is None and not _STOP.search(written))
        if self._model.last_reply and (reason := finish_reason_of(self._model.last_reply)) not in (None, "STOP"):
            raise CannotJudge(f"its message was blocked or cut short ({reason})")
        # ADK drops all of "Yes, go ahead. </finished>", and the agent would be blamed for not going ahead.
        text = _STOP.split(message)[0].strip()
        if not text and not self._has_ended:
            raise CannotJudge("its message is empty")
        if not text or len(self._trace.turns) >= self._user.max_turns:
            return None, bool(text) and (not self._has_ended or bool(unconfirmed))
        if not unconfirmed:
            return message_of(Turn(text)), False
        # "No problem" must not count as a no.
        if not (answer := re.match(r"\W*(yes\b|no\b(?! (?!thank)\w))", text, re.IGNORECASE)):
            raise CannotJudge(f"it was asked to confirm a call with yes or no, and said {show(text)}")
        return message_of(Turn(confirm=answer[1].lower() == "yes")), False

    async def _ask(self, events: list[Event]) -> Any:
        if self._model is None and self._trace.turns:  # ADK calls its own choice of model, after a fixed first message.
            count_model_call()
        try:
            step = await self._simulator.get_next_user_message(events)
        finally:
            self._trace.user_usage = replace(self._model.usage) if self._model else Usage()
        return step

    def _as_the_user_saw_it(self, unconfirmed: list[types.FunctionCall]) -> Iterator[Event]:
        lines = [("user" if earlier.agent == "user" else "agent", earlier.text) for earlier in self._trace.history]
        for turn in self._trace.turns:
            lines += [("user", turn.input), ("agent", turn.said or "(says nothing)")]
        if unconfirmed:
            calls = [(call.args or {}).get("originalFunctionCall") or {"name": "this"} for call in unconfirmed]
            shown = " and ".join(show_call(call["name"], call.get("args")) for call in calls)
            lines.append(("app", f"Do you allow {shown}? Start your message with yes or no."))
        for author, text in lines:  # Later lines are indented, so that no text can pose as another speaker's.
            yield Event(author=author, content=types.UserContent("\n    ".join(text.splitlines())))


def _simulator(case: Case, model: BaseLlm | None) -> Any:
    from google.adk.evaluation.eval_case import EvalCase
    from google.adk.evaluation.eval_config import EvalConfig
    from google.adk.evaluation.simulation.user_simulator_provider import UserSimulatorProvider

    config, scenario = case.criteria.sections.get("user_simulator_config"), case.scenario
    if case.user:
        plan = case.user.goal + (f"\n\nYour manner: {case.user.persona}" if case.user.persona else "")
        scenario = {"starting_prompt": "unused", "conversation_plan": plan}
        config = {"custom_instructions": _INSTRUCTIONS, "max_allowed_invocations": -1, "model_configuration": {}}
    elif model or (config and "model" in config and not is_gemini_model(config["model"])):
        config = _without_default_settings(config or {})
    chosen = EvalConfig.model_validate({"user_simulator_config": config}).user_simulator_config
    eval_case = EvalCase.model_validate({"eval_id": case.id, "conversation_scenario": scenario})
    return UserSimulatorProvider(user_simulator_config=chosen).provide(eval_case)


def _without_default_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Turn off ADK's default model settings. They are a thinking budget, which other models refuse."""
    return (
        config
        if config.keys() & {"model_configuration", "modelConfiguration"}
        else config | {"model_configuration": {}}
    )
