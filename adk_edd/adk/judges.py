"""The models behind our judge, and behind ADK's own judges and simulated user."""

import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.utils.model_name_utils import is_gemini_model
from google.genai import types
from pydantic import BaseModel, Field

from adk_edd.adk.events import reason_of, text_of
from adk_edd.adk.models import is_scripted, require_credentials, resolve_model
from adk_edd.adk.providers import call_with_retries, collect, read_failure, usage_of
from adk_edd.model.trace import Usage
from adk_edd.support.errors import CannotJudge

_OLDER_GEMINI = re.compile(r"gemini-[12]\.")


@dataclass(slots=True)
class Reply:
    text: str
    usage: Usage
    version: str
    blocked: str | None


class JudgeModel:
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
        self._chosen_temperature = temperature is not None
        self._temperature = _default_temperature(self.name) if temperature is None else temperature
        # Two servers may serve different models under one name.
        origin = (
            model if isinstance(model, str) else f"{type(self._model).__qualname__}@{getattr(model, 'base_url', '')}"
        )
        self.identity = f"{origin} {self.name}"

    async def ask(self, instruction: str, prompt: str, schema: type[BaseModel]) -> Reply:
        async def send(temperature: float | None) -> list[LlmResponse]:
            config = types.GenerateContentConfig(
                system_instruction=instruction,
                temperature=temperature,
                response_mime_type="application/json",
                response_schema=schema,
            )
            request = LlmRequest(model=self.name, contents=[types.UserContent(prompt)], config=config)
            try:
                return await collect(self._model.generate_content_async(request))
            except Exception as error:
                if self._chosen_temperature or temperature is None or read_failure(error).parameter != "temperature":
                    raise
            self._temperature = None  # a reasoning model under a name that ADK does not know as one
            return await send(None)

        replies = await call_with_retries(lambda: send(self._temperature), self.name, self._rpm)
        whole = [reply for reply in replies if not reply.partial]
        return Reply(
            text="".join(text_of(reply.content) for reply in whole),
            usage=usage_of(replies),
            version=next((reply.model_version for reply in replies if reply.model_version), self.name),
            blocked=next((reason for reason in map(reason_of, whole) if reason not in (None, "STOP")), None),
        )


def _default_temperature(name: str) -> float | None:
    """0 makes verdicts repeatable, but Gemini from version 3 ignores or refuses it.

    ADK itself leaves it out for OpenAI's reasoning models.
    """
    name = name.rpartition("/")[2]
    return None if is_gemini_model(name) and not _OLDER_GEMINI.match(name) else 0


class CriterionJudge(BaseLlm):
    """Asks `judge` with our retries and pace, and keeps what went wrong, which ADK itself only logs."""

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
        if self.failure:  # the other samples cannot make a verdict
            raise CannotJudge(self.failure)
        request = llm_request.model_copy(update={"model": self.model}, deep=True)
        if request.config.http_options:
            request.config.http_options.retry_options = None
        if request.config.temperature is None:
            request.config.temperature = self.temperature
        try:
            replies = await call_with_retries(
                lambda: collect(self.judge.generate_content_async(request)), self.model, self.rpm
            )
        except CannotJudge as failure:
            self.failure = str(failure)
            raise
        self.usage.add(usage_of(replies))
        self.last_text = "".join(text_of(reply.content) for reply in replies if not reply.partial)
        for reply in replies:
            if not reply.partial:
                self.last_reply = reply
                yield reply
