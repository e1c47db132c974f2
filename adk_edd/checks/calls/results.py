"""Whether a call worked, by what it raised or gave back."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from adk_edd.model.case import Case
from adk_edd.model.matching import mismatches
from adk_edd.model.trace import ToolCall
from adk_edd.support.data import leaves
from adk_edd.support.node import canonical_name

Reading = Literal["worked", "failed", "unclear"]

_ERROR_KEYS = ("error", "errors", "error_message", "error_msg", "error_code", "error_details", "is_error", "exception")
_NO_ERROR = ("none", "null", "false", "no", "0", "ok", "success", "n/a")
_STATUS_KEYS = ("status", "status_code", "http_status", "code", "state", "result", "outcome")
_FAILED = re.compile(
    r"(^|_)(error|fail|failed|failure|time_?out|timed_out|forbidden|unauthori[sz]ed|unauthenticated|not_found|invalid"
    r"|permission_denied|rate_limited|exhausted|exceeded)($|_)"
)
# A payment that is "declined" has failed, and an invitation that is "declined" has not.
_UNCLEAR = re.compile(
    r"rejected|denied|declined|refused|blocked|unavailable|not_\w+|(in|un)(sufficient|successful|eligible)\w*|out_of_\w+"
)
_ERROR_TEXT = re.compile(r"\W*((?i:error)(?![\w-])|\w*(Error|Exception):|Traceback \()")
_UNCLEAR_TEXT = re.compile(
    r"\W*(sorry|(\w+ ){0,3}(failed|failure|unable|cannot|can't|could not|couldn't|invalid|error|not found))(?![\w-])",
    re.I,
)


def reading_of(call: ToolCall, case: Case) -> Reading:
    if call.raised is not None:
        return "failed"
    reading = read_result(call.gave or call.result, case.fails_when.get(call.name))
    # A tool that asks for its own confirmation runs on a no too, and may or may not heed it.
    return "unclear" if reading == "worked" and call.declined and call.name not in case.fails_when else reading


def has_run(call: ToolCall) -> bool:
    """Not if a callback answered in the tool's place, nor while it waits for a confirmation."""
    return not call.waits and (call.body is not None or (call.kind is None and call.result is not None))


def read_result(result: Any, fails_when: list[Any] | None = None) -> Reading:
    layers = list(_layers(result))
    if fails_when is not None:
        return "failed" if any(not mismatches(shape, layer) for shape in fails_when for layer in layers) else "worked"
    readings = {reading for layer in layers for reading in _signs(layer)}
    return "failed" if "failed" in readings else "unclear" if readings else "worked"


def _layers(result: Any) -> Iterator[Any]:
    """The result, and what ADK or MCP wrapped in it."""
    yield result
    if isinstance(result, str) and result.lstrip().startswith("{"):
        try:
            yield from _layers(json.loads(result))
        except (ValueError, RecursionError):
            return
    elif isinstance(result, list) and len(result) == 1:
        yield from _layers(result[0])
    elif isinstance(result, dict):
        for key in ("result", "structuredContent"):
            yield from _layers(result[key]) if key in result else ()
        for part in result["content"] if isinstance(result.get("content"), list) else ():
            yield from _layers(part.get("text")) if isinstance(part, dict) and part.get("type") == "text" else ()


def _signs(layer: Any) -> Iterator[Reading]:
    if layer is False or (isinstance(layer, str) and _UNCLEAR_TEXT.match(layer)):
        yield "unclear"
    if isinstance(layer, str) and _ERROR_TEXT.match(layer):
        yield "failed"
    for key, value in layer.items() if isinstance(layer, dict) else ():
        name, word = (
            canonical_name(str(key)),
            canonical_name(value) if isinstance(value, str) and len(value.split()) < 3 else "",
        )
        has_an_error = name in _ERROR_KEYS and any(
            leaf and str(leaf).lower() not in _NO_ERROR for leaf in leaves(value)
        )
        if has_an_error or (name in ("success", "succeeded", "ok") and (value == 0 or word == "false")):
            yield "unclear" if layer.get("success") is True else "failed"
        elif (value is False and name.endswith("ed") and len(layer) < 3) or (name == "exit_code" and value):
            yield "unclear"
        elif name in _STATUS_KEYS:
            is_http_error = name != "result" and re.match(r"[45]\d\d\b", str(value))
            is_a_word = name != "result" or " " not in str(value)  # else it is a sentence, and read as a layer
            if (
                is_http_error
                or (isinstance(value, str) and _ERROR_TEXT.match(value))
                or (is_a_word and _FAILED.search(word) and not word.startswith("no_"))
            ):
                yield "failed"
            elif value is False or word == "false" or _UNCLEAR.fullmatch(word):
                yield "unclear"
        elif name in ("message", "detail") and layer.keys() == {key}:
            yield from _signs(value)
