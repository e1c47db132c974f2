"""Calls the models that judge an agent's answers or play its user, with retries and rate limiting.

To judge is to score an answer against written criteria. `CannotJudge` means that no verdict could be reached, which is
not the agent's fault. `rpm` limits the requests per minute.
"""

import json
import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, NamedTuple

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.model_name_utils import is_gemini_model
from google.genai import types
from pydantic import BaseModel, Field

from adk_edd.adk.events import finish_reason_of, text_of
from adk_edd.adk.kinds import is_adk_instance
from adk_edd.adk.providers.resolving import is_scripted, require_credentials, resolve_model
from adk_edd.adk.providers.retries import call_with_retries, collect_replies, read_failure, usage_of
from adk_edd.adk.providers.truncation import ensure_prompt_was_whole
from adk_edd.model.trace import Usage
from adk_edd.support.errors import CannotJudge

_OLDER_GEMINI = re.compile(r"gemini-[12]\.")
_IN_THIS_SCHEMA = "Reply with one JSON object and nothing else. It must match this JSON Schema:"


@dataclass(slots=True)
class Reply:
    """A judge model's answer, with its token usage and model version. `blocked` is why it was cut off, if it was."""

    text: str
    usage: Usage
    version: str
    blocked: str | None


class _RequestForm(NamedTuple):
    """The settings of a judge's request that some models refuse."""

    temperature: float | None
    enforces_schema: bool  # If it is false, the schema is only described in the instruction.


class JudgeModel:
    """Asks a model for structured JSON. It is used by our judge, by `generate --model` and by `improve`."""

    def __init__(
        self,
        model: Any,
        role: str = "the judge",
        *,
        offline: bool = False,
        rpm: float | None = None,
        temperature: float | None = None,
        max_output_tokens: int | None = None,
    ) -> None:
        self._model = resolve_model(model, max_output_tokens)
        if not offline:
            require_credentials(self._model, role)
        self._rpm = rpm
        self.name, self.scripted = self._model.model, is_scripted(self._model)
        self._forms = _forms_to_try(self._model, temperature)
        # Two servers may serve different models under one name.
        origin = (
            model if isinstance(model, str) else f"{type(self._model).__qualname__}@{getattr(model, 'base_url', '')}"
        )
        # This text tells this model from any other, including one of the same name.
        self.identity = f"{origin} {self.name}"

    async def ask(self, instruction: str, prompt: str, schema: type[BaseModel] | None) -> Reply:
        """Ask for a JSON reply of this schema, or for free text if it is None.

        Raise CannotJudge if the model fails, or saw only part of the prompt.
        """

        async def send(request: LlmRequest) -> list[LlmResponse]:
            return await collect_replies(self._model.generate_content_async(request))

        async def send_with_fallbacks() -> list[LlmResponse]:
            forms = self._forms
            while True:
                try:
                    replies = await send(self._request(forms[0], instruction, prompt, schema))
                except Exception as error:
                    if not (forms := [form for form in forms[1:] if _may_help(form, forms[0], error)]):
                        raise
                else:
                    self._forms = forms  # Later requests start with the form that worked.
                    return replies

        replies = await call_with_retries(send_with_fallbacks, self.name, self._rpm)
        usage = usage_of(replies)
        await ensure_prompt_was_whole(
            self._model,
            self._request(self._forms[0], instruction, prompt, schema),
            usage,
            lambda request: call_with_retries(lambda: send(request), self.name, self._rpm),
        )
        whole = [reply for reply in replies if not reply.partial]
        return Reply(
            text="".join(text_of(reply.content) for reply in whole),
            usage=usage,
            version=next((reply.model_version for reply in replies if reply.model_version), self.name),
            blocked=next((reason for reason in map(finish_reason_of, whole) if reason not in (None, "STOP")), None),
        )

    def _request(self, form: _RequestForm, instruction: str, prompt: str, schema: type[BaseModel] | None) -> LlmRequest:
        config = types.GenerateContentConfig(system_instruction=instruction, temperature=form.temperature)
        if schema and form.enforces_schema:
            config.response_mime_type, config.response_schema = "application/json", schema
        elif schema:
            config.system_instruction = f"{instruction}\n\n{_IN_THIS_SCHEMA}\n{json.dumps(schema.model_json_schema())}"
        return LlmRequest(model=self.name, contents=[types.UserContent(prompt)], config=config)


def _forms_to_try(model: BaseLlm, chosen_temperature: float | None) -> list[_RequestForm]:
    """Return the forms of a request, from the one that gives the steadiest verdicts to the one that any model takes.

    Which model refuses what changes with each release, so the provider's own answer decides. A temperature that the
    user chose is never dropped.
    """
    preferred = _default_temperature(model.model) if chosen_temperature is None else chosen_temperature
    if is_adk_instance(model, "Gemini"):
        return [_RequestForm(preferred, enforces_schema=True)]
    temperatures = dict.fromkeys([preferred, chosen_temperature])
    # ADK gives Claude a schema as a forced tool call, which current Claude refuses. Older releases drop the schema.
    schemas = [False] if is_adk_instance(model, "AnthropicLlm") else [True, False]
    return [_RequestForm(temperature, enforces) for enforces in schemas for temperature in temperatures]


def _may_help(form: _RequestForm, refused: _RequestForm, error: Exception) -> bool:
    """Return whether the provider may take this form of a request, after it has refused another with this error."""
    failure = read_failure(error)
    if failure.status not in (400, 422):
        return False
    if failure.parameter == "temperature":
        return form.temperature != refused.temperature
    if failure.parameter == "response_format":
        return form.enforces_schema != refused.enforces_schema
    return not failure.parameter  # Anthropic and LiteLLM do not say which parameter they refuse.


def _default_temperature(name: str) -> float | None:
    """Return 0, which makes verdicts repeatable, or None for Gemini 3 and later, which ignore or refuse it.

    ADK itself omits the temperature for OpenAI's reasoning models.
    """
    name = name.rpartition("/")[2]
    return None if is_gemini_model(name) and not _OLDER_GEMINI.match(name) else 0


class CriterionJudge(BaseLlm):
    """Wraps the model `judge` for ADK's evaluators and simulated user, adding our retries and rate limit.

    It also keeps the failure and the last reply, which ADK itself only logs.
    """

    judge: BaseLlm
    rpm: float | None = None
    temperature: float | None = None
    failure: str | None = None
    last_reply: LlmResponse | None = None
    last_text: str = ""
    usage: Usage = Field(default_factory=Usage)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if self.failure:  # After one sample has failed, the others cannot give a verdict.
            raise CannotJudge(self.failure)
        request = llm_request.model_copy(update={"model": self.model}, deep=True)
        if request.config.http_options:
            request.config.http_options.retry_options = None
        if request.config.temperature is None:
            request.config.temperature = self.temperature

        async def send(outgoing: LlmRequest) -> list[LlmResponse]:
            return await call_with_retries(
                lambda: collect_replies(self.judge.generate_content_async(outgoing)), self.model, self.rpm
            )

        try:
            replies = await send(request)
            usage = usage_of(replies)
            await ensure_prompt_was_whole(self.judge, request, usage, send)
        except CannotJudge as failure:
            self.failure = str(failure)
            raise
        self.usage.add(usage)
        self.last_text = "".join(text_of(reply.content) for reply in replies if not reply.partial)
        for reply in replies:
            if not reply.partial:
                self.last_reply = reply
                yield reply
