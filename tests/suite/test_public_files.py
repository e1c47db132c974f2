"""Eval files from Google's own repositories load whole."""

import json

import pytest

from tests.support.project import REPO

FOLDER = REPO.parent / "shared" / "public" / "adk-evals"
FILES = sorted(file for file in FOLDER.rglob("*.json") if file.name != "test_config.json")

pytestmark = pytest.mark.skipif(not FILES, reason="needs ../shared/public/adk-evals")


def conversations(file):
    """Each case's turns as (input, tool names), read without adk-edd."""
    data = json.loads(file.read_text(encoding="utf-8"))
    if isinstance(data, dict):
        return [[new_turn(turn) for turn in case["conversation"]] for case in data["eval_cases"]]
    cases = [case["data"] for case in data] if "data" in data[0] else [data]
    return [
        [(turn["query"], [use["tool_name"] for use in turn.get("expected_tool_use", [])]) for turn in case]
        for case in cases
    ]


def new_turn(turn):
    steps = turn.get("intermediate_data") or {}
    parts = [part for event in steps.get("invocation_events", []) for part in event["content"]["parts"]]
    uses = steps.get("tool_uses") or [part["function_call"] for part in parts if part.get("function_call")]
    return "".join(part.get("text") or "" for part in turn["user_content"]["parts"]), [use["name"] for use in uses]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.relative_to(FOLDER).as_posix())
def test_every_turn_and_expectation_arrives(project, file):
    expected = conversations(file)
    listed = project.run("check", file).expect(0).json["cases"]
    assert [case["turns"] for case in listed] == [len(turns) for turns in expected]

    agent = project.agent('root_agent = Agent(name="shop", model=Scripted("Zzz"))')
    config = project.write("config.json", {"criteria": {"tool_trajectory_avg_score": 1}})
    cases = project.run("eval", agent, file, "--config_file_path", config).json["cases"]
    for case, turns in zip(cases, expected, strict=True):
        (run,) = case["runs"]
        assert [turn["input"] for turn in run["turns"]] == [text for text, _ in turns]
        # An agent that calls nothing is right on just the turns that expect no call.
        assert run["checks"][0]["score"] == pytest.approx(sum(not tools for _, tools in turns) / len(turns))
