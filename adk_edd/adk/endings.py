"""Why a model's reply ended, and whose fault that is. A reason that is not here is the provider's."""

from google.adk.models.llm_response import LlmResponse

from adk_edd.adk.events import parts_of, text_of
from adk_edd.core.trace import Gap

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


def reason_of(reply: LlmResponse) -> str | None:
    reason = reply.error_code or reply.finish_reason
    return None if reason is None else str(getattr(reason, "value", reason))


def providers_fault(reply: LlmResponse) -> str | None:
    reason = reason_of(reply)
    if reason is None or reason in ORDINARY | BROKEN_CALL | RAN_OUT | WITHHELD:
        return None
    if reason in UNEXPLAINED and has_substance(reply):
        return None
    return f"the provider ended the model's reply with {_in_full(reply)}"


def agents_fault(reply: LlmResponse) -> str | None:
    """If the agent leaves it at that."""
    reason = reason_of(reply)
    if (reason in BROKEN_CALL and not reply.get_function_calls()) or (reason in RAN_OUT and not has_substance(reply)):
        return f"the model's reply ended with {_in_full(reply)}"
    return None


def gaps_in(reply: LlmResponse) -> list[Gap]:
    reason = reason_of(reply)
    if reason in WITHHELD or (reason is None and not parts_of(reply.content)):
        why = f"the provider withheld a reply ({reason or 'with no reason'})"
        return [Gap("said", why, doubts=("pass",)), Gap("calls", why, doubts=("pass",))]
    if reason in UNEXPLAINED:
        return [Gap("answer", f"the provider may have cut the reply short ({reason})", doubts=("fail",))]
    return []


def has_substance(reply: LlmResponse) -> bool:
    others = (
        part.function_call or part.inline_data or part.file_data or part.executable_code
        for part in parts_of(reply.content)
    )
    return bool(text_of(reply.content).strip()) or any(others)


def _in_full(reply: LlmResponse) -> str:
    return f"{reason_of(reply)}{f': {reply.error_message}' if reply.error_message else ''}"
