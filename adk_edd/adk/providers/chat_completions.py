"""An ADK model for any server with OpenAI's chat API. It does not stream.

It serves models given as NAME@URL when the installed ADK has no such client.
"""

import base64
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from openai import AsyncOpenAI, BadRequestError, pydantic_function_tool
from openai.types.chat import ChatCompletion
from pydantic import BaseModel

from adk_edd.adk.events import as_text, declarations, parts_of, schema_of
from adk_edd.support.data import jsonable

_REASONS = {"stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}
_TOOL_CHOICES = {"ANY": "required", "NONE": "none"}


class ChatLlm(BaseLlm):
    """A fallback for ADK's OpenAILlm, with the same fields and defaults."""

    client: AsyncOpenAI | None = None
    max_tokens: int = 4096

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        assert self.client is not None
        body = {"model": self.model, **_body(llm_request)}
        limit = llm_request.config.max_output_tokens or self.max_tokens
        try:
            completion = await self.client.chat.completions.create(**body, max_tokens=limit)
        except BadRequestError as error:
            if error.param != "max_tokens":
                raise
            # OpenAI's reasoning models use another name for this limit.
            completion = await self.client.chat.completions.create(**body, max_completion_tokens=limit)
        yield _reply(completion)


def _body(request: LlmRequest) -> dict[str, Any]:
    config = request.config
    system = [{"role": "system", "content": as_text(config.system_instruction)}] if config.system_instruction else []
    tools = [
        {
            "type": "function",
            "function": {"name": d.name, "description": d.description or "", "parameters": schema_of(d)},
        }
        for d in declarations(config.tools or ())
    ]
    calling = config.tool_config.function_calling_config if config.tool_config else None
    body = {
        "messages": [*system, *(message for content in request.contents for message in _messages(content))],
        "tools": tools or None,
        "tool_choice": _TOOL_CHOICES.get(calling.mode if calling and calling.mode else "", "auto") if tools else None,
        "response_format": _response_format(config),
        "temperature": config.temperature,
        "top_p": config.top_p,
        "stop": config.stop_sequences,
    }
    return {key: value for key, value in body.items() if value is not None}


def _response_format(config: types.GenerateContentConfig) -> dict[str, Any] | None:
    schema: Any = config.response_schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        strict = pydantic_function_tool(schema)["function"]["parameters"]
        return {"type": "json_schema", "json_schema": {"name": schema.__name__, "strict": True, "schema": strict}}
    if isinstance(schema, dict):
        return {"type": "json_schema", "json_schema": {"name": "response", "schema": schema}}
    return {"type": "json_object"} if config.response_mime_type == "application/json" else None


def _messages(content: types.Content) -> Iterator[dict[str, Any]]:
    texts, images, calls = [], [], []
    for part in parts_of(content):
        if call := part.function_call:
            function = {"name": call.name, "arguments": json.dumps(jsonable(call.args or {}))}
            calls.append({"id": call.id or "", "type": "function", "function": function})
        elif result := part.function_response:
            yield {"role": "tool", "tool_call_id": result.id or "", "content": json.dumps(jsonable(result.response))}
        elif blob := part.inline_data:
            images.append(f"data:{blob.mime_type};base64,{base64.b64encode(blob.data or b'').decode()}")
        elif part.file_data and part.file_data.file_uri:
            images.append(part.file_data.file_uri)
        elif part.text and not part.thought:
            texts.append(part.text)
    message_content: Any = "\n".join(texts)
    if images:
        message_content = [{"type": "text", "text": text} for text in texts]
        message_content += [{"type": "image_url", "image_url": {"url": url}} for url in images]
    if fields := {key: value for key, value in (("content", message_content), ("tool_calls", calls)) if value}:
        yield {"role": "assistant" if content.role == "model" else "user", **fields}


def _reply(completion: ChatCompletion) -> LlmResponse:
    reply = LlmResponse(finish_reason=types.FinishReason.OTHER)
    if usage := getattr(completion, "usage", None):
        reply.usage_metadata = types.GenerateContentResponseUsageMetadata(
            prompt_token_count=usage.prompt_tokens,
            candidates_token_count=usage.completion_tokens,
            total_token_count=usage.total_tokens,
        )
    if choice := next(iter(getattr(completion, "choices", None) or ()), None):
        parts = [types.Part(text=choice.message.content)] if choice.message.content else []
        parts += [types.Part(function_call=_call(call)) for call in choice.message.tool_calls or ()]
        reply.content = types.Content(role="model", parts=parts) if parts else None
        reply.finish_reason = types.FinishReason(_REASONS.get(choice.finish_reason, "FINISH_REASON_UNSPECIFIED"))
    if reply.content is None and reply.finish_reason != types.FinishReason.STOP:
        reply.error_code, reply.error_message = reply.finish_reason, "The reply has no content."
    return reply


def _call(tool_call: Any) -> types.FunctionCall:
    call = types.FunctionCall(id=tool_call.id, name=tool_call.function.name, args={})
    # Malformed arguments are left empty, as in ADK. The tool then tells the model which ones are missing.
    with suppress(ValueError, TypeError):
        call.args = dict(json.loads(tool_call.function.arguments))
    return call
