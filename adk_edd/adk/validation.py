"""Checking input against ADK's own types, so that what we accept is what ADK accepts."""

from typing import Any, NoReturn

from google.adk.evaluation.eval_case import EvalCase
from google.adk.evaluation.eval_config import EvalConfig
from pydantic import ValidationError
from pydantic.alias_generators import to_camel

from adk_edd.core.node import Node


def validate_case(node: Node, as_json: str) -> None:
    try:
        EvalCase.model_validate_json(as_json)
    except ValidationError as error:
        _report(node, error)


def validate_config_sections(node: Node, config: dict[str, Any]) -> None:
    try:
        EvalConfig.model_validate(config)
    except ValidationError as error:
        _report(node, error)


def _report(node: Node, error: ValidationError) -> NoReturn:
    def locate(location: tuple[int | str, ...]) -> Node:
        found = node
        for step in location:  # a location also names union members, which are no keys
            keys = range(len(found.value)) if found.is_list else found.value if found.is_map else ()
            for key in (step, to_camel(str(step))):
                if key in keys:
                    found = found.child(key)
                    break
        return found

    # Of a union's complaints, the deepest is about the member that was meant.
    problem = max(error.errors(), key=lambda problem: len(locate(problem["loc"]).path))
    key = problem["loc"][-1] if problem["loc"] else ""
    message = {
        "extra_forbidden": f"unknown key '{key}'",
        "missing": f"'{key}' is missing",
    }.get(problem["type"], f"{f'{key}: ' if key != '' else ''}{problem['msg'].removeprefix('Value error, ')}")
    locate(problem["loc"]).fail(message)
