"""Reads one OpenTelemetry span that ADK emitted, in either of ADK's two telemetry schemas.

The first schema has `call_llm` spans and `gcp.vertex.agent.*` attributes. The second follows OpenTelemetry's `gen_ai.*`
conventions.

`adk-edd score` reads spans to check conversations from production. ADK captures messages and arguments in spans only if
it is configured to, so many values here may be unknown.
"""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from google.adk.events import Event
from google.genai import types
from pydantic import ValidationError

from adk_edd.adk.events import text_of
from adk_edd.adk.traces.file_types import event_of, without_unknown_fields
from adk_edd.model.trace import Usage

_ADK = "gcp.vertex.agent."
# A reader of a format adds these attributes. The first says why the span lacks some of its content. The others are the
# user's message and the agent's last event, as JSON, on the span of a turn.
LOST_CONTENT, USERS_MESSAGE, FINAL_EVENT = "adk_edd.lost_content", "adk_edd.users_message", "adk_edd.final_event"
_ROLES = {"invoke_agent": "agent", "invoke_node": "node", "execute_tool": "tool", "compact_events": "compaction"}
_REASONS = {"length": "MAX_TOKENS", "error": "OTHER", "content_filter": "SAFETY", "tool_calls": "STOP"}
_FILE = re.compile(r"<inline_data: (.+), \d+ bytes>")
_RELAYED = "For context:"  # ADK starts with this when it passes one agent's words to another as a user message.


def role_of(name: str, attributes: dict[str, Any]) -> str | None:
    """Return what a span represents, such as "turn", "agent", "model" or "tool".

    Return None for a span that is not ADK's, such as that of a model call which a tool makes itself.
    """
    operation = attributes.get("gen_ai.operation.name") or name.partition(" ")[0]
    if operation in ("invocation", "invoke_workflow"):
        return "workflow" if attributes.get("gen_ai.workflow.nested") else "turn"
    if name == "call_llm" or (operation == "generate_content" and f"{_ADK}event_id" in attributes):
        return "model"
    return None if "(merged" in name else _ROLES.get(operation)


def conversation_of(attributes: dict[str, Any]) -> str | None:
    """Return the id of the conversation or session that a span's attributes name, if any."""
    found = attributes.get("gen_ai.conversation.id") or attributes.get(f"{_ADK}session_id")
    return str(found) if found else None


@dataclass(slots=True, eq=False)
class Span:
    """One span of an agent's run, with the spans that ran inside it."""

    trace: str  # This is the OpenTelemetry trace id.
    role: str  # This is what the span represents, as `role_of` gives it.
    began: float
    ended: float
    name: str
    attributes: dict[str, Any]
    failure: str | None = None  # This is the span's status message, if its status is an error.
    raised: str | None = None  # This describes the exception that the span recorded, if any.
    children: list["Span"] = field(default_factory=list)
    is_orphan: bool = False  # This is true if the span's parent is missing.

    @property
    def subject(self) -> str:
        """Return the name of the tool, agent, step or workflow that the span is about."""
        named = self.attributes.get("gen_ai.tool.name" if self.role == "tool" else "gen_ai.agent.name")
        return str(named or self.name.partition(" ")[2])

    @property
    def tool_class(self) -> str:
        """Return the class name of a tool span's tool, or "" if it is not given."""
        return str(self.attributes.get("gen_ai.tool.type", ""))

    @property
    def call_id(self) -> str | None:
        """Return the id of the function call that a tool span answers, if it is given."""
        found = self.attributes.get("gen_ai.tool.call.id")
        return None if found in (None, "<not specified>") else str(found)

    @property
    def has_events(self) -> bool:
        """Return whether ADK associated any events with this span."""
        return bool(self.attributes.get(f"{_ADK}associated_event_ids"))

    @property
    def has_first_schemas_content(self) -> bool:
        """Return whether the span holds a model request in the first schema.

        With content capture off, that schema writes `{}`, which could also be a tool's real arguments or result.
        """
        return str(self.attributes.get(f"{_ADK}llm_request", "{}")) != "{}"

    @property
    def why_unknown(self) -> str:
        """Explain why the span lacks its messages, arguments or results, and which setting would capture them."""
        attributes = self.attributes
        texts = (
            attributes.get(key) for key in (f"{_ADK}llm_request", "gen_ai.input.messages", "gen_ai.tool.call.arguments")
        )
        if self.failure and self.role == "model":
            return f"a model call failed ({self.raised or self.failure}), and spans do not hold what took its place"
        if LOST_CONTENT in attributes:
            return str(attributes[LOST_CONTENT])
        if any(text not in (None, "{}") for text in texts) or attributes.get(f"{_ADK}tool_response", "{}") != "{}":
            return f"the span '{self.name}' has only a part of its content: see OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"
        if f"{_ADK}llm_request" in attributes:
            setting = "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true"
        else:
            setting = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"
        return f"the spans hold no messages, arguments or results: set {setting} where the agent runs"

    @property
    def has_lost_request(self) -> bool:
        """Return whether a model span's request was captured, and was then cut off or hidden."""
        return LOST_CONTENT in self.attributes and self._request() is None

    def final_text(self) -> str:
        """Return the text of the last reply that the user got, if the span of a turn holds it."""
        event = self._data(FINAL_EVENT)
        return text_of(event_of(event).content) if isinstance(event, dict) else ""

    def arguments(self, content_is_captured: bool) -> dict[str, Any] | None:
        """Return a tool span's arguments, or None if unknown. `{}` is believed only if content is being captured."""
        return self._tool_data("gen_ai.tool.call.arguments", "tool_call_args", content_is_captured)

    def result(self, content_is_captured: bool) -> dict[str, Any] | None:
        """Return a tool span's result, or None if unknown. `{}` is believed only if content is being captured."""
        return self._tool_data("gen_ai.tool.call.result", "tool_response", content_is_captured)

    def _tool_data(self, key: str, first_key: str, content_is_captured: bool) -> dict[str, Any] | None:
        found = self._data(key) if key in self.attributes else self._data(_ADK + first_key)
        is_known = isinstance(found, dict) and (found or content_is_captured or key in self.attributes)
        return found if is_known and found != {"result": "<not specified>"} else None

    @property
    def usage(self) -> Usage:
        """Return the token usage of a model span."""
        input_tokens, output_tokens = (self.attributes.get(f"gen_ai.usage.{way}_tokens") for way in ("input", "output"))
        return (
            Usage(calls=1, unreported=1)
            if input_tokens is None and output_tokens is None
            else Usage(int(input_tokens or 0), int(output_tokens or 0), 1)
        )

    @property
    def marks_thoughts(self) -> bool:
        """Return whether thoughts can be told from text. The second schema needs an experimental feature for that."""
        return self.has_first_schemas_content or '"type":"reasoning"' in str(
            self.attributes.get("gen_ai.output.messages")
        )

    def reply(self) -> Event | None:
        """Return a model span's reply as an event, or None if it is not known."""
        attributes = self.attributes
        if whole := self._data(f"{_ADK}llm_response"):
            for part in (whole.get("content") or {}).get("parts") or ():
                if file := _FILE.fullmatch(part.get("text") or ""):
                    part |= {"text": None, "file_data": {"mime_type": file[1]}}
            return event_of({**whole, "author": "", "partial": None})
        messages = self._data("gen_ai.output.messages")
        is_empty = (
            "gen_ai.input.messages" in attributes and "gen_ai.output.messages" not in attributes and not self.failure
        )
        if not (messages or is_empty):
            return None
        parts = [_part(part) for part in _without_streamed_chunks(messages[0]["parts"] if messages else [])]
        content = types.Content(role="model", parts=parts) if parts else None
        word = str(next(iter(attributes.get("gen_ai.response.finish_reasons") or ()), ""))
        reason = types.FinishReason.__members__.get(_REASONS.get(word, word.upper()))
        reply = Event(
            author="", content=content, finish_reason=reason, model_version=attributes.get("gen_ai.response.model")
        )
        if content is None and reason is None:  # The second schema drops a reply's error code.
            reply.error_code, reply.error_message = "OTHER", "its span has no reply, and no reason for that"
        elif content is None and reason and reason != types.FinishReason.STOP:
            reply.error_code = reason.value  # ADK sets the error code in the same way.
        return reply

    def _request(self) -> list[tuple[str, list[dict[str, Any]]]] | None:
        """Return the role and parts of each message in the model's request, in the second schema's form."""
        if whole := self._data(f"{_ADK}llm_request"):
            return [
                (content.get("role", ""), [_in_second_schema(part) for part in content.get("parts") or ()])
                for content in whole.get("contents") or ()
            ]
        messages = self._data("gen_ai.input.messages")
        return messages and [("user" if m["role"] in ("user", "tool") else "model", m["parts"]) for m in messages]

    def texts_in_request(self) -> tuple[list[str], list[str]]:
        """Return the texts of the agent's earlier messages in a model request, and those of the user's."""
        texts: dict[str, list[str]] = {"model": [], "user": []}
        for role, parts in self._request() or ():
            text = "".join(part["content"] for part in parts if part["type"] == "text")
            texts.get(role, []).extend([text] if text and not text.startswith(_RELAYED) else [])
        return texts["model"], texts["user"]

    def users_message(self) -> types.Content | None:
        """Return the message that started a turn span, or the last one in a model request that came from the user."""
        if message := self._data(USERS_MESSAGE):
            return event_of({"author": "user", "content": message}).content
        for role, parts in reversed(self._request() or ()):
            visible = [part for part in parts if part["type"] in ("text", "blob", "file_data", "uri")]
            if role == "user" and visible and not str(visible[0].get("content")).startswith(_RELAYED):
                return types.Content(role="user", parts=[_part(part) for part in visible])
        return None

    def setting(self) -> tuple[str | None, list[types.Tool] | None]:
        """Return a model call's instruction and tools, each None if unknown. Without content, tools lack parameters."""
        if whole := self._data(f"{_ADK}llm_request"):
            config = whole.get("config") or {}
            instruction = config.get("system_instruction") or ""
            return str(instruction), _tools(json.dumps(config.get("tools") or []), is_first=True)
        parts, offered = self._data("gen_ai.system_instructions"), self.attributes.get("gen_ai.tool.definitions")
        if (
            parts is None
            and "gen_ai.input.messages" in self.attributes
            and "gen_ai.system_instructions" not in self.attributes
        ):
            parts = []
        instruction = None if parts is None else "\n".join(part.get("content", "") for part in parts)
        return instruction, _tools(offered if isinstance(offered, str) else json.dumps(offered), is_first=False)

    def _data(self, key: str) -> Any:
        try:
            return json.loads(value) if isinstance(value := self.attributes.get(key), str) else value
        except ValueError:  # The value was truncated, or is "<not serializable>".
            return None


def _without_streamed_chunks(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Remove the text chunks of a streamed reply, which a span holds both as chunks and whole."""
    texts = [part["content"] if part["type"] in ("text", "reasoning") else "" for part in parts]
    whole, length = "".join(texts), 0
    if whole and whole[: len(whole) // 2] * 2 == whole:
        for index, text in enumerate(texts):
            if (length := length + len(text)) * 2 == len(whole):
                return [part for part, chunk in zip(parts, texts[: index + 1], strict=False) if not chunk] + parts[
                    index + 1 :
                ]
    return parts


def _part(part: dict[str, Any]) -> types.Part:
    if part["type"] in ("text", "reasoning"):
        return types.Part(text=part["content"], thought=part["type"] == "reasoning" or None)
    if part["type"] == "tool_call":
        arguments = json.loads(given) if isinstance(given := part.get("arguments"), str) else given
        return types.Part(function_call=types.FunctionCall(id=part.get("id"), name=part["name"], args=arguments))
    return types.Part(file_data=types.FileData(mime_type=part.get("mime_type") or part["type"]))


def _in_second_schema(part: dict[str, Any]) -> dict[str, Any]:
    if "text" in part:
        return {"type": "reasoning" if part.get("thought") else "text", "content": part["text"]}
    return {"type": "file_data", **part["file_data"]} if "file_data" in part else {"type": "other"}


@lru_cache(maxsize=256)
def _tools(text: str, *, is_first: bool) -> list[types.Tool] | None:
    try:
        listed = json.loads(text)
        tools = listed if is_first else [_as_tool(definition) for definition in listed]
        return [types.Tool.model_validate(without_unknown_fields(types.Tool, tool)) for tool in tools]
    except (ValueError, TypeError, ValidationError):
        return None


def _as_tool(definition: dict[str, Any]) -> dict[str, Any]:
    if definition["type"] != "function":
        return {definition["type"]: [] if definition["type"] == "mcp_servers" else {}}
    schema = definition.get("parameters")
    form = "parameters" if schema and schema.get("type") == "OBJECT" else "parameters_json_schema"
    return {"function_declarations": [{"name": definition["name"], form: schema}]}
