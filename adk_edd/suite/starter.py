"""A first suite, from the agent's tools."""

import re
from typing import Any

from adk_edd.core.profile import AgentProfile, ToolProfile, sample_arguments
from adk_edd.suite.yaml_writer import dump_yaml

_HEAD = """\
# A starting point. Rewrite each input as a user would put it, and say which arguments and answer you expect.
"""
_MOCKS = "\n# With a mock for each tool, no real one runs. Replace these replies with realistic ones.\n"
_TAIL = """
# For `adk-edd generate`:
# secrets: [ada@example.com]
# limits:
#   - name: return_window
#     input: Can I return something I bought {n} days ago?
#     max: 30
#     within: {checks: [{called: start_return}]}
#     beyond: {checks: [{not_called: start_return}]}
"""
_STATE_KEY = re.compile(r"\{+\s*((?:app:|user:)?[^\W\d]\w*)\s*\}+")


def placeholder_mocks(profile: AgentProfile) -> dict[str, Any]:
    mocks: dict[str, Any] = {name: {"returns": {"status": "ok"}} for name, t in profile.tools.items() if not t.plumbing}
    return mocks | {name: {"returns": "OK"} for name, kind in profile.others.items() if kind in ("code", "remote")}


def starter_suite(profile: AgentProfile) -> str:
    mocks = placeholder_mocks(profile)
    tools = [name for name in mocks if name in profile.tools]
    cases = [_tool_case(profile.tools[name], profile) for name in tools]
    greeting: dict[str, Any] = {"id": "answers_a_greeting", "tier": 2, "input": "Hello!", "checks": [{"regex": r"\w"}]}
    if tools:
        greeting["checks"].append({"not_called": tools})
    cases.append(greeting)
    # ADK raises when an instruction names a key that the state lacks.
    keys = [key for text in profile.instructions.values() for key in _STATE_KEY.findall(text or "")]
    if keys:
        cases = [case | {"state": dict.fromkeys(keys, "example")} for case in cases]
    return _HEAD + (_MOCKS + dump_yaml({"mocks": mocks}) if mocks else "") + "\n" + dump_yaml({"cases": cases}) + _TAIL


def _tool_case(tool: ToolProfile, profile: AgentProfile) -> dict[str, Any]:
    purpose = next(iter(tool.description.strip().splitlines()), tool.name.replace("_", " ")).rstrip(".")
    values = [f"{name.replace('_', ' ')}: {value}" for name, value in sample_arguments(tool, "example").items()]
    return {
        "id": f"calls_{tool.name}",
        "tier": 1 if tool.agent == profile.root else 2,  # another agent's tool may not be the first call
        "input": f"{purpose} ({', '.join(values)})." if values else f"{purpose}.",
        "checks": [{"called": tool.name}],
    }
