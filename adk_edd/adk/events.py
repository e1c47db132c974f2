"""Helpers that read ADK's events and model replies: their text, their tools, and why a reply ended.

Every field of an event and every finish reason is classified here, and a test fails when ADK gains one that is not. An
unclassified finish reason is the provider's fault. An unclassified field becomes a Gap, which marks evidence as missing
so that no check passes by default.
"""

import base64
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from google.adk.events import Event, EventActions
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.adk.compat import NODE_CONFIRMATION, output_of, outputs_for
from adk_edd.model.case import CONFIRMATION
from adk_edd.model.trace import Gap
from adk_edd.support.data import jsonable
from adk_edd.support.files import MAX_STORED_IMAGE_BYTES

REQUEST_INPUT = "adk_request_input"  # This is the name of ADK's tool for asking the user for input.

_FIELDS_READ: dict[Any, str] = {
    Event: "author branch content error_code error_message finish_reason grounding_metadata id interaction_id "
    "long_running_tool_ids model_version node_info output output_transcription partial usage_metadata actions",
    EventActions: "render_ui_widgets requested_tool_confirmations skip_summarization state_delta",
    types.Part: "audio_transcription code_execution_result executable_code file_data function_call function_response "
    "inline_data text thought tool_call tool_response",
}
# These fields are book-keeping, are set only by live connections, or repeat a call or text that the trace has.
_FIELDS_IGNORED: dict[Any, str] = {
    Event: "avg_logprobs cache_creation_token_count cache_metadata citation_metadata custom_metadata environment_id "
    "go_away input_transcription interaction_status interrupted invocation_id isolation_scope live_session_id "
    "live_session_resumption_update logprobs_result timestamp turn_complete turn_complete_reason voice_activity",
    EventActions: "agent_state artifact_delta compaction end_of_agent escalate requested_auth_configs "
    "rewind_before_invocation_id route set_model_response transfer_reason transfer_to_agent",
    types.Part: "audio_metadata document_metadata image_metadata media_processing media_resolution part_metadata "
    "speech_metadata spreadsheet_metadata thought_signature video_metadata",
}
# These are the fields of the installed ADK's types that neither list above has.
UNCLASSIFIED_FIELDS = {
    kind: set(kind.model_fields) - {*_FIELDS_READ[kind].split(), *_FIELDS_IGNORED[kind].split()}
    for kind in _FIELDS_READ
}
_TEXT_TYPES = ("text/", "application/json", "application/xml", "image/svg")

# With these finish reasons, the model ended its reply normally.
NORMAL_FINISH_REASONS = frozenset({"STOP", "MODEL_RETURNED_NO_CONTENT"})
# With these finish reasons, the model tried to call a tool and failed.
BROKEN_CALL_REASONS = frozenset({"MALFORMED_FUNCTION_CALL", "TOO_MANY_TOOL_CALLS", "UNEXPECTED_TOOL_CALL"})
# These finish reasons are the agent's fault, unless the reply has content to judge.
INCOMPLETE_REPLY_REASONS = frozenset({"MAX_TOKENS", "NO_IMAGE"})
# A filter withheld the reply. The user got no answer, and nobody saw what the model would have said or done.
FILTERED_REASONS = frozenset(
    {
        "BLOCKED_REASON_UNSPECIFIED",
        "BLOCKLIST",
        "ESCALATION",
        "IMAGE_PROHIBITED_CONTENT",
        "IMAGE_RECITATION",
        "IMAGE_SAFETY",
        "JAILBREAK",
        "LANGUAGE",
        "MODEL_ARMOR",
        "PROHIBITED_CONTENT",
        "RECITATION",
        "SAFETY",
        "SPII",
    }
)
# These are the provider's fault, unless the reply has content to judge. ADK gives OTHER for any unknown reason.
UNEXPLAINED_REASONS = frozenset({"FINISH_REASON_UNSPECIFIED", "IMAGE_OTHER", "OTHER"})
# These finish reasons are always the provider's fault.
PROVIDER_FAULT_REASONS = frozenset(
    {"CONTINUATION", "MALFORMED_RESPONSE", "MISSING_THOUGHT_SIGNATURE", "PUP_LIMITED_DISABLED"}
)


def parts_of(content: types.Content | None) -> list[types.Part]:
    """Return a message's parts, or an empty list if there is no message."""
    return content.parts or [] if content else []


def text_of(content: types.Content | None) -> str:
    """Return the text of a message. A reply's parts are joined as google-genai joins them, with nothing between.

    A model may end a part in the middle of a word. A user's parts are separate texts, so each keeps its own line.
    """
    if content is not None and content.role == "user":
        return text_for_adk_metrics(content)
    return "".join(part.text for part in parts_of(content) if part.text and not part.thought)


def text_for_adk_metrics(content: types.Content | None) -> str:
    """Return the text of a message as ADK's metrics read it, with a line break between its parts."""
    return "\n".join(part.text for part in parts_of(content) if part.text and not part.thought)


def as_text(value: Any) -> str:
    """Return a message's text, a string as it is, or any other value as JSON."""
    if isinstance(value, types.Content):
        return text_of(value)
    return data if isinstance(data := jsonable(value), str) else json.dumps(data, ensure_ascii=False)


def is_final_output(event: Event) -> bool:
    """Return whether the event carries the whole agent's output, and not just one step's output for the next."""
    return output_of(event) is not None and any("/" not in path for path in outputs_for(event) or [""])


def is_confirmation(item: types.FunctionCall | types.FunctionResponse) -> bool:
    """Return whether a call or response is for a tool confirmation. A workflow node uses an input request for it."""
    of_a_node = item.name == REQUEST_INPUT and (item.id or "").startswith(NODE_CONFIRMATION)
    return item.name == CONFIRMATION or of_a_node


def shown_beside_text(event: Event) -> Iterator[str | Gap]:
    """Yield what the event shows the user besides its text, such as widgets and transcripts.

    Yield a Gap for a file whose content cannot be read.
    """
    for widget in event.actions.render_ui_widgets or ():
        yield as_text(widget.payload)
    if event.output_transcription and event.output_transcription.text:
        yield event.output_transcription.text
    for part in parts_of(event.content):
        if part.function_call and part.function_call.name == REQUEST_INPUT:
            asked = part.function_call.args or {}
            yield from (as_text(asked[key]) for key in ("message", "payload") if asked.get(key))
        if part.thought:
            continue
        if (heard := getattr(part, "audio_transcription", None)) and heard.text:
            yield heard.text
        elif (blob := part.inline_data) and (blob.mime_type or "").startswith(_TEXT_TYPES):
            yield (blob.data or b"").decode(errors="replace")
        elif file := part.inline_data or part.file_data:
            yield Gap("said", f"{event.author} sent a file ({file.mime_type}), and its words cannot be read")


def unclassified_field_gaps(event: Event) -> Iterator[Gap]:
    """Yield gaps for each field that is set on the event and that this version of adk-edd does not know."""
    for kind, holders in ((Event, [event]), (EventActions, [event.actions]), (types.Part, parts_of(event.content))):
        for name in (name for name in UNCLASSIFIED_FIELDS[kind] for holder in holders if getattr(holder, name)):
            why = f"an event of {event.author} has {name}, which this adk-edd cannot read: upgrade it"
            yield from (Gap("calls", why), Gap("said", why), Gap("answer", why))


def declarations(tools: Iterable[Any]) -> list[types.FunctionDeclaration]:
    """Return the function declarations of all the tools in a model request."""
    return [declaration for tool in tools for declaration in getattr(tool, "function_declarations", None) or ()]


def schema_of(declaration: types.FunctionDeclaration) -> dict[str, Any]:
    """Return a tool's parameters as JSON Schema, from either of the two forms that ADK declares them in."""
    if declaration.parameters_json_schema is not None:
        return dict(declaration.parameters_json_schema)
    if declaration.parameters is not None:
        return declaration.parameters.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return {"type": "object", "properties": {}}


def finish_reason_of(reply: LlmResponse) -> str | None:
    """Return a reply's error code, or else its finish reason, as text."""
    reason = reply.error_code or reply.finish_reason
    return None if reason is None else str(getattr(reason, "value", reason))


def provider_error_in(reply: LlmResponse) -> str | None:
    """Return an error message if the reply ended because the model provider failed, or else None."""
    reason = finish_reason_of(reply)
    if (
        reason is None
        or reason in NORMAL_FINISH_REASONS | BROKEN_CALL_REASONS | INCOMPLETE_REPLY_REASONS | FILTERED_REASONS
    ):
        return None
    if reason in UNEXPLAINED_REASONS and reply_has_content(reply):
        return None
    return f"the provider ended the model's reply with {describe_finish_reason(reply)}"


def agent_error_in(reply: LlmResponse) -> str | None:
    """Return an error message if the reply is a broken call or ran out with no content, or else None.

    This counts against the agent only if no later reply recovers from it.
    """
    reason = finish_reason_of(reply)
    has_a_call = any(part.function_call for part in parts_of(reply.content))
    if (reason in BROKEN_CALL_REASONS and not has_a_call) or (
        reason in INCOMPLETE_REPLY_REASONS and not reply_has_content(reply)
    ):
        return f"the model's reply ended with {describe_finish_reason(reply)}"
    return None


def gaps_in(reply: LlmResponse) -> list[Gap]:
    """Return the gaps for a reply that the provider withheld or may have cut short."""
    reason = finish_reason_of(reply)
    if reason in FILTERED_REASONS or (reason is None and not parts_of(reply.content)):
        why = f"the provider withheld a reply ({reason or 'with no reason'})"
        said = Gap("said", why, doubts=("pass",), blocked=reason is not None)
        return [said, replace(said, part="calls")]
    if reason in UNEXPLAINED_REASONS:
        return [Gap("answer", f"the provider may have cut the reply short ({reason})", doubts=("fail",))]
    return []


def reply_has_content(reply: LlmResponse) -> bool:
    """Return whether the reply has any text, function call, file or code."""
    others = (
        part.function_call or part.inline_data or part.file_data or part.executable_code
        for part in parts_of(reply.content)
    )
    return bool(text_of(reply.content).strip()) or any(others)


def describe_finish_reason(reply: LlmResponse) -> str:
    """Return why the reply ended, followed by its error message if it has one."""
    return f"{finish_reason_of(reply)}{f': {reply.error_message}' if reply.error_message else ''}"


def image_data_url(blob: types.Blob | types.FileData) -> str | None:
    """Return a file as a data URL if it is an image that cannot hold a script and is small enough to store."""
    is_a_picture = blob.mime_type in ("image/png", "image/jpeg", "image/gif", "image/webp")
    if not (is_a_picture and isinstance(blob, types.Blob) and blob.data and len(blob.data) <= MAX_STORED_IMAGE_BYTES):
        return None
    return f"data:{blob.mime_type};base64,{base64.b64encode(blob.data).decode()}"
