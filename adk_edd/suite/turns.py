"""Reading a turn: what the user sends, and what is expected back."""

import base64

from pydantic import ValidationError

from adk_edd.checks.registry import CHECKS, parse_check, spec_of
from adk_edd.core import limits
from adk_edd.core.case import Attachment, CheckSpec, ExpectedCall, Turn
from adk_edd.core.errors import InputError
from adk_edd.core.files import read_bytes
from adk_edd.core.node import Node
from adk_edd.core.values import FilledText, input_error, read
from adk_edd.core.written import EVAL_TYPES, Expectations, Message, WrittenFile, WrittenTurn


def turn_of(written: WrittenTurn, node: Node) -> Turn:
    if not (sent := written.model_fields_set & Message.model_fields.keys()):
        node.fail("there is nothing to send: a turn needs `input`, `files` or `confirm`")
    if "confirm" in sent and len(sent) > 1:
        node.at("confirm").fail("`confirm` is a turn of its own: move `input` and `files` to another turn")
    files = tuple(_attachment(file, node.at("files", index)) for index, file in enumerate(written.files))
    return expecting(Turn(written.input or "", files, written.confirm), written, node)


def expecting(turn: Turn, written: Expectations, node: Node) -> Turn:
    if written.trajectory is not None:
        turn.trajectory = [ExpectedCall.from_written(call) for call in written.trajectory]
    if written.expected is not None and written.eval_type is None:
        turn.expected = read(node.at("expected"), FilledText)
    turn.checks = checks_of(written, node)
    return turn


def checks_of(written: Expectations, node: Node) -> tuple[CheckSpec, ...]:
    """`checks`, and the checks that `eval_type` and `rubric` are short for."""

    def short_for(name: str, **keys: str) -> CheckSpec:
        options = {option: getattr(written, key) for option, key in keys.items() if key in given}
        try:
            return spec_of(CHECKS[name].model_validate(options))
        except ValidationError as error:
            raise input_error(error, node, keys) from None

    given, kind, checks = written.model_fields_set, written.eval_type, []
    if {"threshold", "similarity_threshold"} <= given:
        node.at("threshold").fail("`threshold` and `similarity_threshold` mean the same: keep one")
    threshold = "similarity_threshold" if "similarity_threshold" in given else "threshold"
    if kind:
        if (key := "rubric" if kind == "rubric" else "expected") not in given:
            node.at("eval_type").fail(f"eval_type {kind} needs `{key}`")
        reference = "expected" if kind == "rubric" else ""
        checks.append(short_for(EVAL_TYPES[kind], value=key, threshold=threshold, reference=reference))
    if "rubric" in given and kind != "rubric":
        checks.append(short_for("rubric", value="rubric", threshold="" if kind else threshold))
    if "similarity_threshold" in given and not checks:
        node.at(threshold).fail("`similarity_threshold` needs `eval_type: semantic_similarity`")
    if "checks" in given:
        checks += map(parse_check, node.at("checks").one_or_many())
    return tuple(checks)


def _attachment(file: WrittenFile, node: Node) -> Attachment:
    if file.base64 is not None:
        return Attachment(file.path, file.mime_type, file.base64)
    try:
        content = read_bytes(node.source.folder / file.path, limits.ATTACHMENT_BYTES)
    except InputError as error:
        node.fail(str(error))
    return Attachment(file.path, file.mime_type, base64.b64encode(content).decode())
