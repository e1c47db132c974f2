"""Translates the spans of OpenInference's instrumentation of ADK, which Phoenix and Arize use, into ADK's own.

That instrumentation replaces ADK's spans, and keeps their content in `input.value` and `output.value`.
"""

import json
from typing import Any

from adk_edd.adk.traces.span import FINAL_EVENT, LOST_CONTENT, USERS_MESSAGE

_HIDDEN = "__REDACTED__"
_IS_HIDDEN = "OpenInference hid the content of '{}': unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS"
_IS_LOST = (
    "the span '{}' has only a part of its content: "
    "raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT or OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT where the agent runs"
)


def as_adk_span(name: str, attributes: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name and attributes that ADK would have given a span. Any other span is returned as it is."""
    if "openinference.span.kind" not in attributes:
        return name, attributes
    operation, _, subject = name.partition(" ")
    given, gave = _object(attributes.get("input.value")), _object(attributes.get("output.value"))
    added: dict[str, Any] = {}
    if operation == "agent_run":
        name = f"invoke_agent {subject.strip('[]')}"
    elif operation == "invocation":
        name, message = operation, (given or {}).get("new_message")
        # The application may have set `session.id` to an id of its own, which a nested Runner's spans then share.
        session = (given or {}).get("session_id") or attributes.get("session.id")
        added = {"gen_ai.conversation.id": session, USERS_MESSAGE: message, FINAL_EVENT: gave}
    elif operation == "call_llm":
        added = {"gcp.vertex.agent.llm_request": given, "gcp.vertex.agent.llm_response": gave}
        for way, key in (("input", "prompt"), ("output", "completion")):
            count = f"gen_ai.usage.{way}_tokens"
            added[count] = attributes.get(count, attributes.get(f"llm.token_count.{key}"))
        added[LOST_CONTENT] = None if given and gave else _why_lost(name, attributes)
    elif operation == "execute_tool":
        # A call with no arguments has no input.
        arguments = {} if "tool.name" in attributes and "input.value" not in attributes else given
        added = {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": gave and gave.get("response")}
        added[LOST_CONTENT] = None if arguments is not None and gave else _why_lost(name, attributes)
    # The other attributes repeat the content, a message at a time.
    kept = {key: value for key, value in attributes.items() if not key.startswith(("llm.", "input.", "output."))}
    return name, kept | {key: value for key, value in added.items() if value is not None}


def _why_lost(name: str, attributes: dict[str, Any]) -> str:
    is_hidden = _HIDDEN in (attributes.get("input.value"), attributes.get("output.value"))
    return (_IS_HIDDEN if is_hidden else _IS_LOST).format(name)


def _object(text: Any) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (TypeError, ValueError):  # The value is missing, hidden or truncated.
        return None
    return value if isinstance(value, dict) else None
