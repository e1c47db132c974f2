"""Reads one row of ADK's BigQuery agent analytics plugin, which logs a row for each of ADK's callbacks."""

import json
import re
from dataclasses import dataclass
from typing import Any

from google.genai import types

# The plugin writes one of these in place of what it cut off, redacted, moved to Cloud Storage or could not serialize.
_PLACEHOLDER = re.compile(
    r"\[(TRUNCATED|OFFLOADED|REDACTED\w*|UNSUPPORTED_\w+|\w+_EXCEEDED|[A-Z_]+[_ ]FAILED|UNPARSEABLE_JSON_BLOB"
    r"|CIRCULAR_REFERENCE|BINARY_DATA)\]"
)
# A reply is logged as one string, such as "text: 'One moment.' | call: find_order".
_NEXT_PART = r"(?: \| (?=text: '|call: |resp: |other\b|Executable code \(|Code execution result \()|\Z)"
_PART = re.compile(
    rf"(?:text: '(?P<text>.*?)'|call: (?P<call>\S+)|(?P<code>(?:Executable code|Code execution result) \(.*?)"
    rf"|resp: \S+|other){_NEXT_PART}",
    re.DOTALL,
)


@dataclass(slots=True)
class LoggedReply:
    """A model's reply as a row has it. The calls have no arguments, and thoughts look like any other text."""

    texts: list[str]
    calls: list[str]
    has_code: bool = False
    has_unread_part: bool = False  # The reply has a part that is only named, such as a file.


@dataclass(slots=True, eq=False)
class Row:
    """The columns of one row that say what the agent did."""

    time: float
    kind: str  # This is the column `event_type`.
    agent: str
    invocation: str
    span: str
    parent_span: str
    content: Any
    content_parts: list[dict[str, Any]]
    attributes: dict[str, Any]
    error: str
    is_truncated: bool

    @property
    def envelope(self) -> dict[str, Any]:
        """Return what newer plugins add about the app and the source event. It is empty for an older plugin."""
        return self.attributes.get("adk") or {}

    @property
    def parent_invocation(self) -> str | None:
        """Return the invocation that this row's one ran inside, as an AgentTool's does."""
        return self.envelope.get("parent_invocation_id")

    @property
    def node_names(self) -> list[str]:
        """Return the names on the path of the workflow step or agent that the row is about."""
        path = (self.envelope.get("node") or {}).get("path") or ""
        return [step.partition("@")[0] for step in path.split("/") if step]

    @property
    def tool(self) -> str:
        """Return the name of the tool that the row is about."""
        return str(self.field("tool") or "")

    def field(self, name: str) -> Any:
        """Return one field of the content, or None."""
        return self.content.get(name) if isinstance(self.content, dict) else None

    def why_incomplete(self, name: str) -> str | None:
        """Explain why a field of the content is not all there. Return None if it is."""
        if not isinstance(self.content, dict) or name not in self.content:
            return f"a {self.kind} row has no `{name}`: see the plugin's content_formatter and payload_column_denylist"
        if self.is_truncated or has_placeholder(self.content[name]):
            return f"the plugin truncated or redacted a {self.kind} row: see its max_content_length"
        return None

    def reply(self) -> LoggedReply:
        """Return the parts of the reply in an LLM_RESPONSE row."""
        reply, logged, position = LoggedReply([], []), str(self.field("response") or "None"), 0
        while logged != "None" and position < len(logged):
            if not (part := _PART.match(logged, position)):
                reply.has_unread_part = True
                break
            if part["text"] is not None:
                reply.texts.append(part["text"])
            elif part["call"]:
                reply.calls.append(part["call"])
            elif part["code"]:
                reply.has_code = True
            else:
                reply.has_unread_part = True
            position = part.end()
        return reply

    def final_text(self) -> str:
        """Return the text that an AGENT_RESPONSE row says the user got."""
        logged = str(self.field("response") or "")
        return logged.removeprefix("text: '").removesuffix("'").replace("' | text: '", "")

    def users_message(self) -> types.Content:
        """Return the message of a USER_MESSAGE_RECEIVED row."""
        parts = [_part(part) for part in self.content_parts] or [types.Part(text=str(self.field("text_summary") or ""))]
        return types.Content(role="user", parts=parts)

    def declared_tools(self) -> types.Tool | None:
        """Return the tools of an LLM_REQUEST row, or None if it has only their names, as an older plugin writes."""
        tools = self.attributes.get("tools") or []
        if not all(isinstance(tool, dict) for tool in tools) or has_placeholder(tools):
            return None
        return types.Tool(function_declarations=[_declaration(tool) for tool in tools])

    def usage(self) -> types.GenerateContentResponseUsageMetadata | None:
        """Return the token counts of an LLM_RESPONSE row, if it has any."""
        whole, short = self.attributes.get("usage_metadata"), self.field("usage") or {}
        counts = {
            f"{name}_token_count": short.get(key) for name, key in (("prompt",) * 2, ("candidates", "completion"))
        }
        if isinstance(whole, dict):
            known = types.GenerateContentResponseUsageMetadata.model_fields
            counts |= {key: count for key, count in whole.items() if key in known and isinstance(count, int)}
        is_reported = any(count is not None for count in counts.values())
        return types.GenerateContentResponseUsageMetadata.model_validate(counts) if is_reported else None


def has_placeholder(value: Any) -> bool:
    """Return whether the plugin left out some of a value."""
    return bool(_PLACEHOLDER.search(json.dumps(value, ensure_ascii=False)))


def _part(logged: dict[str, Any]) -> types.Part:
    if response := json.loads(logged.get("part_attributes") or "{}").get("function_response"):
        fields = {key: response.get(key) for key in ("id", "name", "response")}
        return types.Part(function_response=types.FunctionResponse(**fields))
    if logged.get("mime_type") == "text/plain" and logged.get("text") not in (None, "[BINARY DATA]"):
        return types.Part(text=logged["text"])
    return types.Part(file_data=types.FileData(mime_type=logged.get("mime_type")))


def _declaration(tool: dict[str, Any]) -> types.FunctionDeclaration:
    schema = tool.get("parameters")
    form = "parameters" if schema and schema.get("type") == "OBJECT" else "parameters_json_schema"
    return types.FunctionDeclaration.model_validate({"name": tool["name"], form: schema})
