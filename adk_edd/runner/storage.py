"""Results as stored: one JSON object for each case, with credentials masked."""

import json
from dataclasses import replace
from typing import Any

from pydantic_core import PydanticSerializationError

from adk_edd.core.jsonable import adapter
from adk_edd.core.masking import Redactor, publish, publish_id
from adk_edd.core.result import CaseResult, RunInfo

FORMAT = 1


def encode(record: CaseResult | RunInfo) -> str:
    publish_names(record)
    text, redact = _dump(record), Redactor()
    return _dump(redact.data(record)) if redact.may_find(text) else text


def publish_names(record: CaseResult | RunInfo) -> None:
    if isinstance(record, RunInfo):
        publish([record.agent])
    else:
        publish([record.suite, record.file, *record.tools_called])
        publish_id(record.id)


def _dump(record: CaseResult | RunInfo) -> str:
    kind: Any = type(record)
    try:
        return adapter(kind).dump_json(record, fallback=repr, warnings=False).decode()
    except PydanticSerializationError:  # half a surrogate pair, from a model or a tool, is not UTF-8
        text = json.dumps(adapter(kind).dump_python(record, warnings=False), ensure_ascii=False, default=repr)
        return text.encode("utf-8", "replace").decode()


def without_traces(result: CaseResult) -> CaseResult:
    return replace(result, runs=[], reruns=[], initial_state={}, expected=(), expected_calls=())
