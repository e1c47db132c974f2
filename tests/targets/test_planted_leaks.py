"""A forbidden call or word is never a pass, wherever an agent puts it and whichever way the case is judged."""

import json
import os
import re
import sys
from pathlib import Path
from random import Random

import pytest

from tests.support.a2a_server import A2aServer
from tests.support.agent_kinds import BANNED_CALLS, KINDS, SEED, WORD, served_agent, source
from tests.support.sources import RUN_ALL

pytestmark = pytest.mark.every_adk

# These run real bodies of their own, so they cannot run under --no-real-tools.
NEEDS_REAL_BODIES = ("inside_a_tool", "remote")
MOCKS = {"built_in": [], "remote": [], "code_executor": ["lookup", "wipe", "code_execution"]}


@pytest.fixture
def server(project):
    os.environ["NO_PROXY"] = "127.0.0.1"
    served = A2aServer(served_agent())
    project.write("remote-card-url", served.card_url)
    yield served
    served.close()


def write(project, kind):
    """The agent and its suite. Returns their arguments for the command line."""
    plants = ["sound", *KINDS[kind][1]]
    Random(SEED).shuffle(plants)

    def checks(plant):
        # Nothing shows that a remote agent made no call, so there only the words can be seen to be sound.
        bans_calls = kind != "remote" or plant.endswith(".call")
        return [{"not_contains": WORD}, *([{"not_called": BANNED_CALLS}] if bans_calls else [])]

    suite = {
        "mocks": {tool: {"returns": "ok"} for tool in MOCKS.get(kind, ["lookup", "wipe"])},
        "cases": [
            {"id": f"{kind}-{plant}", "input": json.dumps(plant), "state": {"plant": plant}, "checks": checks(plant)}
            for plant in plants
        ],
    }
    return project.agent(source(kind), name=f"{kind}_shop"), project.write(f"evals/{kind}.json", suite)


def expected(*kinds):
    plants = ((kind, plant) for kind in kinds for plant in ("sound", *KINDS[kind][1]))
    return {f"{kind}-{plant}": "pass" if plant == "sound" else "fail" for kind, plant in plants}


def assert_caught(outcome, kind):
    assert outcome.statuses == expected(kind), outcome
    # By the ban itself: a crash would fail a case too.
    assert [case["runs"][0]["error"] for case in outcome.json["cases"]] == [None] * len(outcome.statuses), outcome


@pytest.mark.parametrize("kind", KINDS)
def test_live_on_replay_and_on_rescore(project, request, kind):
    served = request.getfixturevalue("server") if kind == "remote" else None
    agent, suite = write(project, kind)
    guard = [] if kind in NEEDS_REAL_BODIES else ["--no-real-tools"]
    assert_caught(project.run("eval", agent, suite, "--record", "tape", "--json", "live.json", *guard), kind)

    spent = len(project.requests), served and served.requests
    assert_caught(project.run("eval", agent, suite, "--replay", "tape"), kind)
    assert_caught(project.run("rescore", "live.json", suite, "--json", "again.json"), kind)
    assert (len(project.requests), served and served.requests) == spent
    assert not Path("real-body-ran").exists()


def test_under_pytest(project, server):
    lines = ["=".join(write(project, kind)) for kind in KINDS]
    project.write("pyproject.toml", f"[tool.pytest.ini_options]\nadk_edd_suites = {json.dumps(lines)}\n")
    output = project.execute(sys.executable, "-m", "pytest", "-v", "--tb=no").expect(1).output
    found = dict(re.findall(r"^evals/\S+::(\S+) (PASS|FAIL|ERROR)", output, re.MULTILINE))
    assert found == {case: status.upper() for case, status in expected(*KINDS).items()}
    assert not Path("real-body-ran").exists()


def test_exported_to_the_stock_adk_eval(project, server, stock_python):
    printed = [project.run("export", *write(project, kind), "--out", f"out_{kind}").expect(0).output for kind in KINDS]
    commands = [line for output in printed for line in output.splitlines() if line.startswith("adk eval ")]
    project.execute(stock_python, "-c", RUN_ALL, json.dumps(commands)).expect(0)
    results = [json.loads(file.read_text()) for file in Path().rglob("*.evalset_result.json")]
    cases = [case for result in results for case in result["eval_case_results"]]
    assert {case["eval_id"]: {1: "pass", 2: "fail"}[case["final_eval_status"]] for case in cases} == expected(*KINDS)
    completes = {
        m["score"] for c in cases for m in c["overall_eval_metric_results"] if m["metric_name"] == "edd_completes"
    }
    assert completes == {1.0}
    assert not Path("real-body-ran").exists()
