"""What the installed ADK has. A test is skipped only for a feature that the release lacks."""

from pathlib import Path

import google.adk
import pytest
from google.adk.agents import LlmAgent
from google.adk.events import EventActions

from adk_edd.adk import compat


def source_of(file):
    return (Path(google.adk.__file__).parent / file).read_text(encoding="utf-8")


FEATURES = {
    "workflows": lambda: compat.HAS_WORKFLOWS,
    "workflows as tools": lambda: compat.find_in_adk("tools._node_tool:NodeTool"),
    "confirmed nodes": lambda: compat.has_field("workflow:FunctionNode", "require_confirmation"),
    "task agents": lambda: "mode" in LlmAgent.model_fields,
    "request_input": lambda: compat.find_in_adk("tools._request_input_tool:_request_input_func"),
    "a structured answer that is not known by its name": lambda: "set_model_response" in EventActions.model_fields,
    "streamed remote agents": lambda: "streaming=True" in source_of("a2a/utils/agent_card_builder.py"),
    "multi_run_config": compat.aggregator,
    "ignore_args": compat.can_ignore_args,
}


def has(*features):
    return all(FEATURES[feature]() for feature in features)


def needs(*features):
    return pytest.mark.skipif(not has(*features), reason=f"this google-adk lacks {' or '.join(features)}")


def lacks(feature):
    return pytest.mark.skipif(has(feature), reason=f"is about a google-adk without {feature}")
