"""Checking input against ADK's own types, so that what we accept is what ADK accepts."""

from typing import Any

from google.adk.evaluation.eval_case import EvalCase
from google.adk.evaluation.eval_config import EvalConfig
from pydantic import ValidationError

from adk_edd.model.values import input_error
from adk_edd.support.node import Node


def validate_case(node: Node, as_json: str) -> None:
    try:
        EvalCase.model_validate_json(as_json)
    except ValidationError as error:
        raise input_error(error, node) from None


def validate_config_sections(node: Node, config: dict[str, Any]) -> None:
    try:
        EvalConfig.model_validate(config)
    except ValidationError as error:
        raise input_error(error, node) from None
