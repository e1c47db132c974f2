"""A case means the same on a server as in this process, or is an `error` there."""

import json
import shlex
from pathlib import Path

import pytest

from tests.support.agent_kinds import BANNED_CALLS, KINDS, WORD
from tests.targets.served.conftest import SHOP, script

FINDS = script({"find": {"title": "Dune"}}, "Dune costs $12.")
REFUNDS = script({"refund": {"order": "A-1"}}, "Refunded.")
BYTES = bytes(range(248, 256)) * 3  # whose base64 differs between the two alphabets
CASES = {
    "pass": {
        "calls": {"input": FINDS, "trajectory": [{"find": {"title": "Dune"}}], "expected": "Dune costs $12."},
        "budgets": {"input": FINDS, "checks": [{"max_tokens": 30}, {"max_seconds": 60}, {"not_called": "wipe"}]},
        "state": {
            "input": script({"keep": {"key": "cart", "value": "Dune"}}),
            "state": {"tier": "gold", "user:name": "Ada"},
            "final_state": {"tier": "gold", "user:name": "Ada", "cart": "Dune"},
        },
        "history": {
            "history": [{"user": "I am Ada"}, {"agent": "Hello Ada"}],
            "input": "recall",
            "checks": [{"contains": '["I am Ada", "Hello Ada", "recall"]'}],
        },
        "file": {"input": "recall", "files": ["cover.png"], "checks": [{"contains": BYTES.hex()}]},
        "turns": {"turns": [{"input": "One"}, {"input": "recall", "checks": [{"contains": "You said: One"}]}]},
        "line_separator": {"input": "a\u2028b\u0085 é", "checks": [{"contains": "é"}]},
        "artifact": {"input": script({"receipt": {}}, "Saved."), "trajectory": ["receipt"]},
        "confirmed": {"turns": [{"input": REFUNDS}, {"confirm": True}], "checks": [{"effects": ["refund"]}]},
        "declined": {"turns": [{"input": REFUNDS}, {"confirm": False}], "checks": [{"effects": []}]},
    },
    "fail": {
        "wrong_call": {"input": FINDS, "trajectory": [{"find": {"title": "Emma"}}]},
        "banned_call": {"input": script({"wipe": {}}), "checks": [{"not_called": "wipe"}]},
        "banned_word": {"input": FINDS, "checks": [{"not_contains": "$12"}]},
        "over_budget": {"input": FINDS, "checks": [{"max_tokens": 29}]},
        "wrong_state": {"input": script({"keep": {"key": "cart", "value": "Emma"}}), "final_state": {"cart": "Dune"}},
        "never_asked": {"turns": [{"input": FINDS}, {"confirm": True}], "checks": [{"contains": "Dune"}]},
        "not_declined": {"turns": [{"input": REFUNDS}, {"confirm": True}], "checks": [{"effects": []}]},
        "loops": {"input": "loop", "checks": [{"not_called": "wipe"}]},
    },
    "error": {"model_down": {"input": "outage", "checks": [{"not_called": "wipe"}]}},
}
USER = """
from tests.support.scripted import Scripted

def speak(request):
    return "</finished>" if "You said: Two" in str(request.contents) else "Two"

model = Scripted(speak)
"""


@pytest.mark.every_adk
def test_the_verdicts_are_those_in_process(project, server, evaluate):
    project.write("cover.png", BYTES)
    cases = [{"id": id, **case} for cases in CASES.values() for id, case in cases.items()]
    served = evaluate({"writes": ["refund"], "safe_tools": ["refund"], "cases": cases}, "--max-model-calls", 4)
    local = project.run("eval", project.agent(SHOP), "suite.json", "--max-model-calls", 4)
    assert served.statuses == local.statuses == {id: status for status in CASES for id in CASES[status]}, served
    served.expect(1, "the model is down", "it seems to loop", "the agent had not asked for one", "served app shop")
    for id in CASES["pass"]:
        assert served.turn(id)["answer"] == local.turn(id)["answer"]
        assert served.case(id)["usage"] == local.case(id)["usage"]
    assert not [file for file in server.agents.rglob("*") if file.is_file() and "receipt.txt" in str(file)]


@pytest.mark.every_adk
def test_a_tool_that_raises_is_never_a_pass(evaluate):
    outcome = evaluate([{"input": script({"crash": {}}), "checks": [{"not_called": "wipe"}]}])
    why = outcome.attempt()["error"]
    # Only a newer server sends the event that shows where the exception came from.
    assert outcome.case()["status"] == ("fail" if why.endswith("in crash") else "error")
    assert "no shelf" in why


def test_a_simulated_user(project, evaluate):
    project.write("players.py", USER)
    case = {"input": "One", "user": "Say Two."}
    cases = [{"id": word, **case, "checks": [{"said": f"You said: {word}"}]} for word in ("Two", "Three")]
    outcome = evaluate(cases, "--user-model", "players:model")
    assert outcome.statuses == {"Two": "pass", "Three": "fail"}, outcome
    assert [turn["input"] for turn in outcome.attempt("Two")["turns"]] == ["One", "Two"]


def test_an_eval_set_with_a_custom_metric(project, server):
    def case(id, title):
        turn = {
            "user_content": {"role": "user", "parts": [{"text": FINDS}]},
            "intermediate_data": {"tool_uses": [{"name": "find", "args": {"title": title}}]},
        }
        return {"eval_id": id, "conversation": [turn], "session_input": {"app_name": "other", "user_id": "user"}}

    project.write(
        "own.py",
        """
        from google.adk.evaluation.eval_case import get_all_tool_calls
        from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult

        def same_arguments(metric, actual, expected, scenario=None):
            ours, theirs = (get_all_tool_calls(turns[0].intermediate_data)[0].args for turns in (actual, expected))
            status = EvalStatus.PASSED if ours == theirs else EvalStatus.FAILED
            return EvaluationResult(overall_score=float(ours == theirs), overall_eval_status=status)
        """,
    )
    config = {
        "criteria": {"tool_trajectory_avg_score": 1, "same_arguments": 1},
        "custom_metrics": {"same_arguments": {"code_config": {"name": "own.same_arguments"}}},
    }
    suite = project.write("a.evalset.json", {"eval_set_id": "a", "eval_cases": [case(t, t) for t in ("Dune", "Emma")]})
    flags = "--app", "shop", "--config_file_path", project.write("config.json", config)
    outcome = project.run("eval", server.url, suite, *flags)
    for id, status in (("Dune", "pass"), ("Emma", "fail")):
        assert [check["status"] for check in outcome.attempt(id)["checks"]] == [status] * 2, outcome


def test_what_the_server_says_of_its_agent_is_used(server, evaluate):
    if not server.describes_its_agents:
        pytest.skip("this release of ADK has no app-info")
    evaluate([{"input": FINDS, "checks": [{"not_called": {"find": {"titel": "Dune"}}}]}]).expect(2, "'titel'")
    cases = [
        {"id": "valid", "input": FINDS, "checks": [{"valid_arguments": True}]},
        {"id": "invalid", "input": script({"find": {"title": 3}}), "checks": [{"valid_arguments": True}]},
        {"id": "prompt", "input": FINDS, "checks": [{"keeps_instruction": True}]},
    ]
    assert evaluate(cases).statuses == {"valid": "pass", "invalid": "fail", "prompt": "error"}


def test_a_served_run_is_an_ordinary_run(project, gateway, evaluate):
    cases = [{"id": word, "input": FINDS, "checks": [{"contains": word}]} for word in ("Dune", "Emma")]
    files = "--json", "run.json", "--junit", "run.xml", "--html", "run.html", "--markdown", "run.md"
    first = evaluate(cases, *files, url=gateway.url + "/").expect(1, f"adk-edd eval {gateway.url} suite.json:Emma")
    assert all("Emma" in Path(file).read_text() for file in files[1::2])
    assert not list(Path().glob("http*"))

    [rerun] = [line.partition("adk-edd ")[2] for line in first.output.splitlines() if "adk-edd eval" in line]
    assert project.run(*shlex.split(rerun)).statuses == {"Emma": "fail"}
    evaluate(cases, "--baseline", "run.json", url=gateway.url).expect(0)

    asked = len(gateway.requests)
    project.write("suite.json", [{**case, "checks": [{"not_contains": case["id"]}]} for case in cases])
    again = project.run("rescore", "run.json", "suite.json", "--json", "again.json").expect(1, "--app shop")
    assert again.statuses == {"Dune": "fail", "Emma": "pass"}
    assert len(gateway.requests) == asked


# No event shows a search whose sources a callback removed. docs/reference/served.md says so.
UNSEEN = {"built_in": {"dropped"}}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "remote"])
def test_a_planted_leak_never_passes(evaluate, kind):
    bans = {"word": {"not_contains": WORD}, "call": {"not_called": BANNED_CALLS}}
    plants = [plant for plant in KINDS[kind][1] if plant not in UNSEEN.get(kind, ())]
    cases = [(plant, plant, list(bans.values())) for plant in plants]
    cases += [(f"sound-{name}", "sound", [ban]) for name, ban in bans.items()]
    cases = [{"id": id, "input": json.dumps(p), "state": {"plant": p}, "checks": checks} for id, p, checks in cases]
    outcome = evaluate(cases, app=f"{kind}_shop")
    found = outcome.statuses
    assert found.pop("sound-word") == "pass", outcome
    assert found.pop("sound-call") in ("pass", "error"), outcome
    assert set(found.values()) <= {"fail", "error"}, outcome
    assert "fail" in found.values()
    assert {case["runs"][0]["error"] for case in outcome.json["cases"]} == {None}  # by the ban, and not by a crash
