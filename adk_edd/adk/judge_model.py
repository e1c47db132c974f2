"""A model asked for structured output at temperature 0."""

from dataclasses import dataclass
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.genai import types
from pydantic import BaseModel

from adk_edd.adk.models import is_scripted, require_credentials, resolve_model
from adk_edd.adk.replies import collect, usage_of
from adk_edd.adk.retries import call_with_retries
from adk_edd.adk.tracing import text_of
from adk_edd.core.trace import Usage


@dataclass(slots=True)
class Reply:
    text: str
    usage: Usage
    version: str
    blocked: str | None


class JudgeModel:
    def __init__(self, model: Any, role: str = "the judge", *, offline: bool = False, rpm: float | None = None) -> None:
        self._model = resolve_model(model)
        if not offline:
            require_credentials(self._model, role)
        self._rpm = rpm
        self.name, self.scripted = self._model.model, is_scripted(self._model)
        # Two servers may serve different models under one name.
        origin = (
            model if isinstance(model, str) else f"{type(self._model).__qualname__}@{getattr(model, 'base_url', '')}"
        )
        self.identity = f"{origin} {self.name}"

    async def ask(self, instruction: str, prompt: str, schema: type[BaseModel]) -> Reply:
        def request() -> LlmRequest:
            config = types.GenerateContentConfig(
                system_instruction=instruction,
                temperature=0,
                response_mime_type="application/json",
                response_schema=schema,
            )
            return LlmRequest(model=self.name, contents=[types.UserContent(prompt)], config=config)

        replies = await call_with_retries(
            lambda: collect(self._model.generate_content_async(request())), self.name, self._rpm
        )
        whole = [reply for reply in replies if not reply.partial]
        stops = [reply.error_code or reply.finish_reason for reply in whole]
        blocked = next((stop for stop in stops if stop not in (None, types.FinishReason.STOP)), None)
        return Reply(
            text="".join(text_of(reply.content) for reply in whole),
            usage=usage_of(replies),
            version=next((reply.model_version for reply in replies if reply.model_version), self.name),
            blocked=None if blocked is None else str(getattr(blocked, "value", blocked)),
        )
