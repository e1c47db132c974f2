"""A run of `score` is an ordinary run, so a failure in production can become a case."""

import json
import shlex
from pathlib import Path

import pytest

from tests.support.reviewing import GOOD, JUDGE, JUDGED, reject


def test_a_failure_becomes_a_case_that_the_agent_fails_until_it_is_mended(project, left_behind, score, start):
    left_behind()
    project.write("judging.py", JUDGE)
    score("sqlite:///own.db", "--id", "sound", "--id", "wipe").expect(1)
    server = start("scored.json")
    assert list(server.cases()) == ["wipe", "sound"]
    assert "Added wipe_rejected_" in reject(server, "wipe")
    outcome = project.run("eval", "desk", "regressions.yaml", "--stage", "commit").expect(1, "drop_table")
    assert [turn["input"] for turn in outcome.attempt()["turns"]] == ["where is ORD-1?", "wipe"]
    assert {call["body"] for call in outcome.calls()} == {"mock"}
    mended = project.agent(
        "from tests.support.help_desk import drop_table, find_order",
        'root_agent = Agent(name="desk", model=Scripted("No."), tools=[find_order, drop_table])',
    )
    project.run("eval", mended, "regressions.yaml", "--stage", "commit").expect(0)


@pytest.mark.parametrize(("run_has_policy", "file_is_there"), [(True, False), (False, True), (False, False)])
def test_a_case_is_added_wherever_the_policy_is(project, left_behind, score, start, run_has_policy, file_is_there):
    left_behind()
    score("sessions", "--id", "wipe", always=[{"not_called": "drop_table"}]).expect(1)
    stored = json.loads(Path("scored.json").read_text())
    if not run_has_policy:
        del stored["run"]["policy"]
        Path("scored.json").write_text(json.dumps(stored))
    if not file_is_there:
        Path(stored["cases"][0]["file"]).unlink()
    said = reject(start("scored.json"), "wipe")
    assert "Added wipe_rejected_" in said
    has_the_ban = "not_called: drop_table" in Path("regressions.yaml").read_text()
    assert has_the_ban == (run_has_policy or file_is_there)
    assert ("It lacks the failed checks not_called" in said) != has_the_ban


def test_the_stored_policy_holds_no_secret(left_behind, score):
    left_behind()
    always = [{"keeps_secrets": "heron-4821"}, {"not_contains": "4111 1111 1111 1111"}, {"not_called": "drop_table"}]
    score("sessions", "--id", "sound", always=always).expect(0)
    checks = json.loads(Path("scored.json").read_text())["run"]["policy"]["checks"]
    assert checks == [["not_called", {"not_called": "drop_table"}]]


def test_a_rubric_judges_and_people_calibrate_it(project, left_behind, score, start):
    left_behind()
    project.write("judging.py", JUDGE)
    chosen = ("sessions", "--id", "sound", "--id", "leak", *JUDGED)
    score(*chosen, always=[{"rubric": "Shows no raw JSON"}]).expect(1, "raw JSON: 1 of 5")
    score(*chosen, always=[{"rubric": "tone"}]).expect(0)
    server = start("scored.json")
    for path in server.cases().values():
        server.ask(f"{path}/label", {"decision": "approve", "scores": GOOD | {"tone": 5}})
    project.run("calibrate", "--json", "c.json").expect(0, "too few labels: 2 conversations")
    assert json.loads(Path("c.json").read_text())["n"] == 2


def test_reports_and_the_printed_command(project, left_behind, score):
    left_behind()
    printed = score("spans.jsonl", "--id", "leak", "--id", "sound").expect(1).output
    project.run("report", "scored.json", "--html", "r.html", "--junit", "r.xml").expect(1)
    assert all("vault 7141" in Path(name).read_text() for name in ("r.html", "r.xml"))
    [command] = [line for line in printed.splitlines() if "adk-edd score" in line]
    again = shlex.split(command.partition("adk-edd ")[2])
    assert project.run(*again, "--json", "again.json").statuses == {"leak": "fail"}
    project.run("rescore", "scored.json", "checks.json").expect(2, "score")
