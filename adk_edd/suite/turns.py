"""Reading a turn: what the user sends, and what is expected back."""

import base64
import mimetypes
from typing import Any

from adk_edd.checks.registry import CHECKS, parse_check
from adk_edd.checks.trajectory import parse_calls
from adk_edd.core import limits
from adk_edd.core.case import Attachment, CheckSpec, Turn
from adk_edd.core.errors import InputError
from adk_edd.core.files import read_bytes
from adk_edd.core.node import Node

MESSAGE_KEYS = ("input", "files", "confirm")
EXPECTATION_KEYS = ("trajectory", "expected", "checks", "eval_type", "threshold", "similarity_threshold", "rubric")
TURN_KEYS = (*MESSAGE_KEYS, *EXPECTATION_KEYS)
EVAL_TYPES = {"exact_match": "contains", "semantic_similarity": "semantic_similarity", "rubric": "rubric"}
_ROLES = {"user": "user", "agent": "model", "assistant": "model", "model": "model"}


def parse_turn(node: Node, fields: dict[str, Node]) -> Turn:
    if not fields.keys() & set(MESSAGE_KEYS):
        node.fail("there is nothing to send: a turn needs `input`, `files` or `confirm`")
    if "confirm" in fields and fields.keys() & {"input", "files"}:
        fields["confirm"].fail("`confirm` is a turn of its own: move `input` and `files` to another turn")
    turn = Turn(input=fields["input"].text() if "input" in fields else "")
    if "confirm" in fields:
        turn.confirm = fields["confirm"].switch()
    if "files" in fields:
        turn.files = tuple(_attachment(item) for item in fields["files"].one_or_many())
    if "trajectory" in fields:
        if fields["trajectory"].is_blank:
            fields["trajectory"].fail("'trajectory' is empty. Write [] if no tool may be called.")
        turn.trajectory = parse_calls(fields["trajectory"])
    if "expected" in fields and "eval_type" not in fields:
        turn.expected = fields["expected"].filled_text()
    turn.checks = parse_expected_checks(fields)
    return turn


def parse_expected_checks(fields: dict[str, Node]) -> tuple[CheckSpec, ...]:
    """`checks`, and the checks that `eval_type` and `rubric` are short for."""
    if "threshold" in fields and "similarity_threshold" in fields:
        fields["threshold"].fail("`threshold` and `similarity_threshold` mean the same: keep one")
    threshold = fields.get("threshold") or fields.get("similarity_threshold")
    kind = fields["eval_type"].choice(EVAL_TYPES, "eval_type") if "eval_type" in fields else None
    checks = []
    if kind:
        key = "rubric" if kind == "rubric" else "expected"
        if key not in fields:
            fields["eval_type"].fail(f"eval_type {kind} needs `{key}`")
        reference = fields.get("expected") if kind == "rubric" else None
        checks.append(long_form(EVAL_TYPES[kind], value=fields[key], threshold=threshold, reference=reference))
    if "rubric" in fields and kind != "rubric":
        checks.append(long_form("rubric", value=fields["rubric"], threshold=None if kind else threshold))
    if threshold and not checks and not response_threshold(fields):
        threshold.fail("`similarity_threshold` needs `eval_type: semantic_similarity`")
    if "checks" in fields:
        checks += [parse_check(item) for item in fields["checks"].one_or_many()]
    return tuple(checks)


def response_threshold(fields: dict[str, Node]) -> Node | None:
    """A `threshold` that neither `eval_type` nor `rubric` claims is that of a plain `expected`."""
    return None if fields.keys() & {"eval_type", "rubric"} else fields.get("threshold")


def long_form(name: str, **options: Node | None) -> CheckSpec:
    return CheckSpec(name, {key: CHECKS[name].options[key](node) for key, node in options.items() if node})


def parse_history(node: Node) -> tuple[dict[str, Any], ...]:
    """Messages, as `{user: text}` and `{agent: text}` or as `{role: …, text: …}`, to ADK events."""
    events = []
    for item in node.items():
        if "role" in item.entries():
            fields = item.fields(("role", "text", "content"))
            role = fields["role"].choice(_ROLES, "role")
            text = fields.get("text") or fields.get("content") or item.fail("the message has no `text`")
        else:
            item.only_entry("an earlier message, such as {user: Hello},")
            [(role, text)] = item.fields(_ROLES, "role").items()
        content = {"role": _ROLES[role], "parts": [{"text": text.text()}]}
        events.append({"author": "user", "content": content} if role == "user" else {"content": content})
    return tuple(events)


def _attachment(node: Node) -> Attachment:
    fields = node.fields(("path", "mime_type", "base64")) if node.is_map else {"path": node}
    if "path" not in fields:
        node.fail("a file needs a `path`")
    name = fields["path"].filled_text()
    mime_type = fields["mime_type"].text() if "mime_type" in fields else mimetypes.guess_type(name)[0]
    if mime_type is None:
        node.fail(f"cannot tell the type of '{name}'. Write {{path: {name}, mime_type: …}}.")
    if "base64" in fields:
        try:
            base64.b64decode(encoded := "".join(fields["base64"].text().split()), validate=True)
        except ValueError as error:
            fields["base64"].fail(f"not valid Base64: {error}")
        return Attachment(name, mime_type, encoded)
    try:
        content = read_bytes(node.source.folder / name, limits.ATTACHMENT_BYTES)
    except InputError as error:
        node.fail(str(error))
    return Attachment(name, mime_type, base64.b64encode(content).decode())
