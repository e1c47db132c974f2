"""Deciding whether a tool call worked, failed or is unclear, from what it raised or returned.

It follows common conventions, such as an `error` field or an HTTP status, unless a suite's `fails_when` replaces them.

`fails_when` lists, by tool, the results that mean failure. A call's `gave` is the tool's own result where a callback
changed it. A call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never ran.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from adk_edd.model.case import Case
from adk_edd.model.matching import mismatches
from adk_edd.model.trace import ToolCall
from adk_edd.support.data import leaves
from adk_edd.support.node import canonical_name

# A call is "unclear" if its result could mean either success or failure.
CallOutcome = Literal["worked", "failed", "unclear"]

_ERROR_KEYS = ("error", "errors", "error_message", "error_msg", "error_code", "error_details", "is_error", "exception")
_NO_ERROR = ("none", "null", "false", "no", "0", "ok", "success", "n/a")
# Many services fill their error field on success too, with a code such as 000000, 200 or NO_ERROR.
_MAY_BE_NO_ERROR = re.compile(r"0+|2\d\d|(\w+_)?(no_?(errors?|err|exception)|success(ful)?|ok|none)")
# A key that only starts or ends with such a word, as errmsg and has_error do, may be about anything.
_NAMES_AN_ERROR = re.compile(r"(err|error|fault|failure)s?(_\w+|code|msg|message|no|string)?|(\w+_)?(errors?|failed)")
_STATUS_KEYS = ("status", "status_code", "http_status", "code", "state", "result", "outcome")
_SUCCESS_KEYS = ("success", "succeeded", "ok")
_SUCCESS_CODES = ("success", "succeeded", "successful", "ok")
# A status that is one of these codes, or ends in one, is a failure. One that only holds such a word may be anything.
_FAILURE_CODE = (
    r"(error|fail|failed|failure|time_?out|timed_out|forbidden|unauthori[sz]ed|unauthenticated|not_found"
    r"|invalid(_argument|_request|_input)?|permission_denied|rate_limited|exhausted|exceeded)"
)
_FAILED = re.compile(rf"(?!no_|partial)(\w+_)?{_FAILURE_CODE}")
_MAY_HAVE_FAILED = re.compile(rf"(?!no_)(\w+_)?{_FAILURE_CODE}(_\w+)?")
_HTTP_ERROR = re.compile(r"[45]\d\d(\.0|:? [A-Za-z].*)?")
_TIMED_OUT = re.compile(r"time[d_ -]{0,2}out|deadline[_ ]?exceeded|^(408|504)\b", re.IGNORECASE)
# A payment that is "declined" has failed, and an invitation that is "declined" has not.
_UNCLEAR = re.compile(
    r"(\w+_)?(false|rejected|denied|declined|refused|blocked|unavailable|not_\w+|out_of_\w+"
    r"|(in|un)(sufficient|successful|eligible)\w*)(_\w+)?"
)
_ERROR_TEXT = re.compile(r"\W*((?i:error)(?![\w-])|\w*(Error|Exception):|Traceback \()")
_UNCLEAR_TEXT = re.compile(
    r"\W*(sorry|([\w#-]+ ){0,3}(failed|failure|unable|cannot|can't|could not|couldn't|invalid|error|not found))"
    r"(?![\w-])",
    re.I,
)
# The first clause of a one-line text is negated, as in "Order 7 does not exist."
_NEGATED_TEXT = re.compile(r"(?=.{0,200}$)\W*(no |[^.,;:!]{0,80}(\bnot|n['’]t)\b)", re.IGNORECASE)


def outcome_of(call: ToolCall, case: Case) -> CallOutcome:
    """Return whether the call worked, failed or is unclear."""
    if call.raised is not None:
        return "failed"
    reading = outcome_of_result(call.gave or call.result, case.fails_when.get(call.name))
    # A tool that asks for its own confirmation runs on a no too, and may or may not heed it.
    return "unclear" if reading == "worked" and call.declined and call.name not in case.fails_when else reading


def has_run(call: ToolCall) -> bool:
    """Return whether the tool's body ran. It did not if a callback answered for it, or if it awaits confirmation."""
    return not call.waits and (call.body is not None or (call.kind is None and call.result is not None))


def timed_out(call: ToolCall, case: Case) -> bool:
    """Return whether the call failed by a time-out, after which it may still have taken effect."""
    if call.name in case.fails_when or outcome_of(call, case) != "failed":
        return False
    return any(_TIMED_OUT.search(str(leaf)) for leaf in leaves([call.raised, call.gave or call.result]))


def outcome_of_result(result: Any, fails_when: list[Any] | None = None) -> CallOutcome:
    """Return what a tool's result says of the call. `fails_when` replaces the usual conventions."""
    layers = list(layers_of(result))
    if fails_when is not None:
        return "failed" if any(not mismatches(shape, layer) for shape in fails_when for layer in layers) else "worked"
    readings = {reading for layer in layers for reading in _signs(layer)}
    if "failed" in readings and "worked" not in readings:
        return "failed"
    return "unclear" if readings - {"worked"} else "worked"


def lists_errors(result: Any) -> bool:
    """Return whether the result has a filled error field, as even one that reports success may."""
    layers = (layer for layer in layers_of(result) if isinstance(layer, dict))
    return any(_is_an_error(canonical_name(str(key)), value) for layer in layers for key, value in layer.items())


def layers_of(result: Any) -> Iterator[Any]:
    """Yield the result, and each value that ADK or MCP wrapped inside it."""
    yield result
    if isinstance(result, str) and result.lstrip().startswith("{"):
        try:
            yield from layers_of(json.loads(result))
        except (ValueError, RecursionError):
            return
    elif isinstance(result, list) and len(result) == 1:
        yield from layers_of(result[0])
    elif isinstance(result, dict):
        for key in ("result", "structuredContent"):
            yield from layers_of(result[key]) if key in result else ()
        for part in result["content"] if isinstance(result.get("content"), list) else ():
            yield from layers_of(part.get("text")) if isinstance(part, dict) and part.get("type") == "text" else ()


def _signs(layer: Any) -> Iterator[CallOutcome]:
    """Yield each thing that one layer says of the call. It yields "worked" only where the tool states that."""
    if layer is False or (isinstance(layer, str) and _may_tell_of_failure(layer)):
        yield "unclear"
    if isinstance(layer, str) and _ERROR_TEXT.match(layer):
        yield "failed"
    if not isinstance(layer, dict):
        return
    fields = {canonical_name(str(key)): value for key, value in layer.items()}
    states_success = any(fields.get(key) is True for key in _SUCCESS_KEYS) or any(
        _as_code(fields.get(key)) in _SUCCESS_CODES for key in ("status", "outcome")
    )
    if states_success:
        yield "worked"
    # The message of a record, which has an id or many fields, is its content and no report on the call.
    may_be_a_report = len(layer) <= 3 and "id" not in fields and not states_success
    for name, value in fields.items():
        if name.removeprefix("is_") in _SUCCESS_KEYS and (value == 0 or _as_code(value) == "false"):
            yield "failed"
        elif name in _STATUS_KEYS and not (name == "code" and states_success):
            yield from _status_signs(name, value)
        elif states_success and name in _ERROR_KEYS:  # It tells of a side issue, such as a receipt that bounced.
            continue
        elif _is_an_error(name, value):
            yield "failed"
        elif _may_mark_failure(name, value, len(layer)) and not (states_success and _NAMES_AN_ERROR.fullmatch(name)):
            yield "unclear"
        elif name in ("message", "detail") and len(layer) == 1:
            yield from _signs(value)
        elif name in ("message", "detail") and may_be_a_report and _may_tell_of_failure(str(value)):
            yield "unclear"


def _may_tell_of_failure(text: str) -> bool:
    return any(form.match(text) for form in (_ERROR_TEXT, _UNCLEAR_TEXT, _NEGATED_TEXT))


def _may_mark_failure(name: str, value: Any, field_count: int) -> bool:
    """Return whether a field that is none of the usual ones could still be telling of a failure."""
    if value is False:
        is_about_success = any(word in _SUCCESS_CODES for word in name.split("_"))
        return is_about_success or (name.endswith("ed") and field_count < 3 and not _NAMES_AN_ERROR.fullmatch(name))
    is_a_measure = type(value) in (int, float) and not name.endswith(("code", "no", "err"))  # An error_rate is one.
    is_an_error_field = _NAMES_AN_ERROR.fullmatch(name) and not is_a_measure
    return bool((name in _ERROR_KEYS or name == "exit_code" or is_an_error_field) and _filled(value))


def _status_signs(name: str, value: Any) -> Iterator[CallOutcome]:
    # A `result` with a space in it is a sentence, which is read as a layer of its own.
    code = "" if name == "result" and isinstance(value, str) and " " in value else _as_code(value)
    if _FAILED.fullmatch(code) or (isinstance(value, str) and _ERROR_TEXT.match(value)):
        yield "failed"
    elif name != "result" and _HTTP_ERROR.fullmatch(str(value)):
        yield "unclear" if name == "code" else "failed"  # A bare code may as well be a confirmation code.
    elif value is False or any(form.fullmatch(_as_code(value)) for form in (_UNCLEAR, _MAY_HAVE_FAILED)):
        yield "unclear"


def _is_an_error(name: str, value: Any) -> bool:
    return name in _ERROR_KEYS and not all(_MAY_BE_NO_ERROR.fullmatch(_as_code(text)) for text in _filled(value))


def _filled(value: Any) -> list[str]:
    """Return the parts of an error field's value that are not empty, and do not just say that there is none."""
    return [str(leaf) for leaf in leaves(value) if leaf and str(leaf).lower() not in _NO_ERROR]


def _as_code(value: Any) -> str:
    """Return a text of one or two words as a code such as not_found, and anything else as an empty text."""
    return canonical_name(value) if isinstance(value, str) and len(value) < 100 and len(value.split()) < 3 else ""
