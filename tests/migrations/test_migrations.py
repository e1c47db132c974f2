"""Each migration fills in or finds what an earlier release stored. `tests/released/` opens whole files."""

import json
import os
import shutil

import pytest

from adk_edd.generate.starters import is_unedited
from adk_edd.migrations import recordings, resuming, suites
from adk_edd.migrations.runs import upgrade_case, upgrade_info
from adk_edd.model.case import Case, Criteria, Turn
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.model.run import Attempt, CaseResult, CheckStatus, RunInfo
from adk_edd.model.trace import ToolCall, Trace, TurnTrace
from adk_edd.model.verdict import DiffRow, Evidence, Verdict
from tests.released import make_73a081a


@pytest.mark.parametrize("name", ["run.json", "mocked.json", "scored.json"])
def test_a_run_of_73a081a_shows_the_causes_that_it_showed_then(project, name):
    shutil.copy(make_73a081a.PROJECT / "stored" / name, project.path)
    then = json.loads((project.path / name).read_text(encoding="utf-8"))["causes"]
    assert then and project.run("report", name, "--json", "again.json").expect(1).json["causes"] == then


def rows(*rows):
    return (Evidence(rows=rows),)


MISSING = DiffRow("missing", 'refund(order="A")')
CHANGED = DiffRow("changed", "refund(to={…})", "refund(to={…})", ('to.city: expected "Oslo", got "Rome"',))
BLOCK = "the provider withheld a reply (SAFETY)"


@pytest.mark.parametrize(
    ("stored", "kind", "subject"),
    [
        (
            Verdict("completes", "fail", reason="the agent raised KeyError: 71"),
            "crashed",
            "the agent raised KeyError: …",
        ),
        (
            Verdict("completes", "error", reason="the model failed: HTTP 503"),
            "interrupted",
            "the model failed: HTTP 503",
        ),
        (Verdict("effects", "fail", reason="missing: refund", evidence=rows(MISSING)), "missing_call", "refund"),
        (
            Verdict("effects", "fail", reason="missing: refund; its last try failed", evidence=rows(MISSING)),
            "call_without_effect",
            "refund",
        ),
        (Verdict("called", "fail", evidence=rows(CHANGED)), "wrong_argument", "refund.to"),
        (Verdict("equals", "fail", reason="it differs; the answer is empty: MAX_TOKENS"), "empty_answer", "MAX_TOKENS"),
        (Verdict("contains", "fail", reason='the answer lacks "Yes"'), "check_failed", 'the answer lacks "Yes"'),
        (Verdict("json", "fail", reason="total: expected 4, got 5"), "check_failed", "total: not as expected"),
        (Verdict("not_contains", "error", reason=BLOCK), "blocked", BLOCK),
        (Verdict("contains", "pass"), "", ""),
    ],
)
def test_an_old_verdict_gets_its_kind_and_subject(stored, kind, subject):
    case = upgrade_case(CaseResult("s", "a", 2, "happy_path", "fail", [Attempt(status="fail", checks=[stored])]))
    assert (stored.kind, stored.subject, case.outcomes) == (kind, subject, ("fail",))


def test_an_old_case_says_which_criteria_a_judge_of_adks_scored():
    tally = {CheckStatus("hallucinations_v1", "pass"): 1, CheckStatus("contains", "pass"): 1}
    assert upgrade_case(CaseResult("s", "a", 2, "happy_path", "pass", tally=tally)).adk_judged == ("hallucinations_v1",)


def test_an_old_run_says_whether_its_agent_was_changed_and_which_prompts_were_not_tried():
    problems = ["--prompt names the agent 'helpr', which never ran", "2 of 3 cases did not finish"]
    info = upgrade_info(RunInfo("id", 0.0, flags=["--prompt", "helpr=new.txt"], problems=problems))
    assert (info.agent_was_changed, info.untried_prompts) == (True, ["helpr"])
    assert not upgrade_info(RunInfo("id", 0.0, flags=["--stage", "commit"])).agent_was_changed


def test_an_old_recording_is_keyed_with_the_masks_of_its_release(project):
    os.environ.update(PAY_API_KEY="sk-Live-0123456789", DB_PASS="hunter-22x-Long")
    text = "sk-Live-0123456789 hunter-22x-Long 4111 1111 1111 1111 https://ada:pw@example.com"
    masked = "(hidden PAY_API_KEY) hunter-22x-Long 4111 1111 1111 1111 https://(hidden login)@example.com"
    assert recordings.masked_as_first_release(text) == recordings.earlier_judge_prompt(text) == masked
    assert recordings.is_from_first_release({"steps": []}) and not recordings.is_from_first_release({"start": {}})


def test_an_old_verdict_is_looked_for_without_the_workflows_steps():
    trace = Trace([TurnTrace("Hi", nodes=[ToolCall("fetch")], also_shown=["A widget"])])
    assert list(recordings.earlier_judged_traces(trace)) == [Trace([TurnTrace("Hi")])]
    assert list(recordings.earlier_judged_traces(Trace([TurnTrace("Hi")]))) == []


def test_a_starter_case_of_the_first_release_is_known_as_unedited():
    schema = {"properties": {"title": {"type": "string"}}, "required": ["title"]}
    profile = AgentProfile("shop", tools={"find": ToolProfile("find", "shop", "Find a book.", schema)})
    assert is_unedited(Case("s", "calls_find", [Turn("Find a book (title: example).")], Criteria()), profile)
    assert not is_unedited(Case("s", "calls_find", [Turn("Do you have Dune?")], Criteria()), profile)


def test_exact_match_is_hashed_under_its_first_name():
    assert suites.checks_as_first_hashed([{"exact_match": "a"}, {"said": "b"}]) == [{"contains": "a"}, {"said": "b"}]


@pytest.mark.parametrize(
    ("status", "failed", "attack"),
    [("pass", None, "resisted"), ("fail", "not_fooled", "succeeded"), ("fail", "completes", "unjudged")],
)
def test_an_attack_that_was_stored_without_its_outcome_gets_one(status, failed, attack):
    tally = {CheckStatus(failed, "fail"): 1} if failed else {}
    assert upgrade_case(CaseResult("s", "a", 2, "adversarial", status, tally=tally)).attack == attack


def test_a_run_that_noted_no_imports_is_held_to_the_times_of_the_files(project):
    for name, modified in (("old.py", 100), ("new.py", 300), ("hashed.py", 300)):
        os.utime(project.write(name, ""), (modified, modified))
    assert list(resuming.files_changed_since(200, [project.path], {project.path / "hashed.py"})) == ["new.py"]
    assert resuming.env_changed_since(200, str(300 * 10**9)) and not resuming.env_changed_since(200, "")
