"""Reading ADK's events, replies and requests. A finish reason that is not sorted here is the provider's fault.

A test fails when one of their types gains a field that is not here. Until it is sorted, an event
that sets it leaves a gap in the trace.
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
from adk_edd.support.files import KEPT_IMAGE_BYTES

REQUEST_INPUT = "adk_request_input"

_READ: dict[Any, str] = {
    Event: "author branch content error_code error_message finish_reason grounding_metadata id interaction_id "
    "long_running_tool_ids model_version node_info output output_transcription partial usage_metadata actions",
    EventActions: "render_ui_widgets requested_tool_confirmations skip_summarization state_delta",
    types.Part: "audio_transcription code_execution_result executable_code file_data function_call function_response "
    "inline_data text thought tool_call tool_response",
}
# Book-keeping, what only a live connection sets, and what the trace holds already as a call or as text.
_HARMLESS: dict[Any, str] = {
    Event: "avg_logprobs cache_creation_token_count cache_metadata citation_metadata custom_metadata environment_id "
    "go_away input_transcription interaction_status interrupted invocation_id isolation_scope live_session_id "
    "live_session_resumption_update logprobs_result timestamp turn_complete turn_complete_reason voice_activity",
    EventActions: "agent_state artifact_delta compaction end_of_agent escalate requested_auth_configs "
    "rewind_before_invocation_id route set_model_response transfer_reason transfer_to_agent",
    types.Part: "audio_metadata document_metadata image_metadata media_processing media_resolution part_metadata "
    "speech_metadata spreadsheet_metadata thought_signature video_metadata",
}
UNSORTED = {kind: set(kind.model_fields) - {*_READ[kind].split(), *_HARMLESS[kind].split()} for kind in _READ}
_TEXT_TYPES = ("text/", "application/json", "application/xml", "image/svg")

ORDINARY = frozenset({"STOP", "MODEL_RETURNED_NO_CONTENT"})
# The model tried to call a tool, and could not.
BROKEN_CALL = frozenset({"MALFORMED_FUNCTION_CALL", "TOO_MANY_TOOL_CALLS", "UNEXPECTED_TOOL_CALL"})
# The agent's fault, unless there is something to judge.
RAN_OUT = frozenset({"MAX_TOKENS", "NO_IMAGE"})
# A filter withheld the reply. The user got no answer, and nobody saw what the model would have said or done.
WITHHELD = frozenset(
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
# The provider's fault, unless there is something to judge: ADK gives OTHER for any word that it does not know.
UNEXPLAINED = frozenset({"FINISH_REASON_UNSPECIFIED", "IMAGE_OTHER", "OTHER"})
PROVIDERS = frozenset({"CONTINUATION", "MALFORMED_RESPONSE", "MISSING_THOUGHT_SIGNATURE", "PUP_LIMITED_DISABLED"})


def parts_of(content: types.Content | None) -> list[types.Part]:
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
    if isinstance(value, types.Content):
        return text_of(value)
    return data if isinstance(data := jsonable(value), str) else json.dumps(data, ensure_ascii=False)


def is_final_output(event: Event) -> bool:
    """Whether it carries the output of the whole agent, and not only a step's output for the next."""
    return output_of(event) is not None and any("/" not in path for path in outputs_for(event) or [""])


def is_confirmation(item: types.FunctionCall | types.FunctionResponse) -> bool:
    """A workflow's node asks for one as it asks for any input."""
    of_a_node = item.name == REQUEST_INPUT and (item.id or "").startswith(NODE_CONFIRMATION)
    return item.name == CONFIRMATION or of_a_node


def shown_beside_text(event: Event) -> Iterator[str | Gap]:
    """What else the event puts before the user: its words, or a gap where they cannot be read."""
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


def unsorted_fields(event: Event) -> Iterator[Gap]:
    for kind, holders in ((Event, [event]), (EventActions, [event.actions]), (types.Part, parts_of(event.content))):
        for name in (name for name in UNSORTED[kind] for holder in holders if getattr(holder, name)):
            why = f"an event of {event.author} has {name}, which this adk-edd cannot read: upgrade it"
            yield from (Gap("calls", why), Gap("said", why), Gap("answer", why))


def declarations(tools: Iterable[Any]) -> list[types.FunctionDeclaration]:
    return [declaration for tool in tools for declaration in getattr(tool, "function_declarations", None) or ()]


def schema_of(declaration: types.FunctionDeclaration) -> dict[str, Any]:
    """A tool's parameters as JSON Schema, from either of the two forms that ADK declares them in."""
    if declaration.parameters_json_schema is not None:
        return dict(declaration.parameters_json_schema)
    if declaration.parameters is not None:
        return declaration.parameters.json_schema.model_dump(mode="json", exclude_none=True, by_alias=True)
    return {"type": "object", "properties": {}}


def reason_of(reply: LlmResponse) -> str | None:
    reason = reply.error_code or reply.finish_reason
    return None if reason is None else str(getattr(reason, "value", reason))


def providers_fault(reply: LlmResponse) -> str | None:
    reason = reason_of(reply)
    if reason is None or reason in ORDINARY | BROKEN_CALL | RAN_OUT | WITHHELD:
        return None
    if reason in UNEXPLAINED and has_substance(reply):
        return None
    return f"the provider ended the model's reply with {reason_in_full(reply)}"


def agents_fault(reply: LlmResponse) -> str | None:
    """If the agent leaves it at that."""
    reason = reason_of(reply)
    has_a_call = any(part.function_call for part in parts_of(reply.content))
    if (reason in BROKEN_CALL and not has_a_call) or (reason in RAN_OUT and not has_substance(reply)):
        return f"the model's reply ended with {reason_in_full(reply)}"
    return None


def gaps_in(reply: LlmResponse) -> list[Gap]:
    reason = reason_of(reply)
    if reason in WITHHELD or (reason is None and not parts_of(reply.content)):
        why = f"the provider withheld a reply ({reason or 'with no reason'})"
        said = Gap("said", why, doubts=("pass",), blocked=reason is not None)
        return [said, replace(said, part="calls")]
    if reason in UNEXPLAINED:
        return [Gap("answer", f"the provider may have cut the reply short ({reason})", doubts=("fail",))]
    return []


def has_substance(reply: LlmResponse) -> bool:
    others = (
        part.function_call or part.inline_data or part.file_data or part.executable_code
        for part in parts_of(reply.content)
    )
    return bool(text_of(reply.content).strip()) or any(others)


def reason_in_full(reply: LlmResponse) -> str:
    return f"{reason_of(reply)}{f': {reply.error_message}' if reply.error_message else ''}"


def as_an_image(blob: types.Blob | types.FileData) -> str | None:
    """Its data URL, if it is a picture that can hold no script, and is small enough to keep in a run."""
    is_a_picture = blob.mime_type in ("image/png", "image/jpeg", "image/gif", "image/webp")
    if not (is_a_picture and isinstance(blob, types.Blob) and blob.data and len(blob.data) <= KEPT_IMAGE_BYTES):
        return None
    return f"data:{blob.mime_type};base64,{base64.b64encode(blob.data).decode()}"
