"""What a provider's error says: whether waiting can cure it, how long to wait, and why it happened."""

import contextlib
import json
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from adk_edd.core.errors import describe
from adk_edd.core.text import clip

_OUT_OF_CREDIT = "insufficient_quota"
_RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"


@dataclass(frozen=True, slots=True)
class Failure:
    status: int | None
    may_pass: bool
    delay: float | None  # the provider's own
    parameter: str | None  # of the request, which the provider refused
    cause: str


def read_failure(error: BaseException) -> Failure:
    body = _body(error)
    status = _status(error, body)
    details = _mappings(body.get("details"))
    quotas = [str(v["quotaId"]) for item in details for v in _mappings(item.get("violations")) if "quotaId" in v]
    if status is None:
        # By the names of its classes, as each provider's client brings its own HTTP library.
        kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
        may_pass = any(word in kinds for word in ("Connection", "Timeout", "TransportError"))
    else:
        spent = _OUT_OF_CREDIT in (body.get("code"), body.get("type")) or any("PerDay" in quota for quota in quotas)
        may_pass = (status in (408, 429) or status >= 500) and not spent
    cause = describe(error)
    if body.get("message"):  # each client leaves another part of the body out of its own text
        labels = dict.fromkeys(map(str, filter(None, [status, *map(body.get, ("status", "type", "code")), *quotas])))
        cause = f"{' '.join(labels) or type(error).__name__}: {body['message']}"
    cause = " ".join([clip(" ".join(cause.split()), 600), *getattr(error, "__notes__", ())])
    return Failure(status, may_pass, _delay(error, details), body.get("param"), cause)


def _body(error: BaseException) -> dict[str, Any]:
    """google-genai keeps the JSON in `details`; its Interactions client, openai and anthropic keep it in `body`."""
    body = getattr(error, "body", None) or getattr(error, "details", None)
    if not body:  # LiteLLM keeps it nowhere but inside its message
        with contextlib.suppress(ValueError):
            body, _ = json.JSONDecoder().raw_decode(text := str(error), text.index("{"))
    match body:
        # Gemini's OpenAI endpoint sends a list of one, and OpenRouter may put the error in a choice.
        case {"error": inner} | [{"error": inner}] | {"choices": [{"error": inner}, *_]}:
            body = inner
    return body if isinstance(body, dict) else {"message": body} if isinstance(body, str) else {}


def _mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _status(error: BaseException, body: dict[str, Any]) -> int | None:
    """An error in the middle of a stream has its status only in the body."""
    of_response = getattr(getattr(error, "response", None), "status_code", None)
    codes = getattr(error, "status_code", None), getattr(error, "code", None), of_response, body.get("code")
    return next((code for code in codes if isinstance(code, int)), None)


def _delay(error: BaseException, details: list[dict[str, Any]]) -> float | None:
    for detail in details:
        if detail.get("@type") == _RETRY_INFO:
            with contextlib.suppress(ValueError):
                return float(str(detail.get("retryDelay")).removesuffix("s")) + 1  # Gemini rounds down
    headers: Any = getattr(getattr(error, "response", None), "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(TypeError, ValueError):
            return max(0.0, float(headers.get(name)) * unit)
    with contextlib.suppress(TypeError, ValueError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after")).timestamp() - time.time())
    return None
