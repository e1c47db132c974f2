"""Every suite under a folder runs or is refused, and no key that states an expectation is ignored."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.evalsets import eval_case, eval_set, invocation

ECHO = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
GOOD = "[{id: good, input: Hi, expected: Hi}]"
BAD = {"id": "bad", "input": "Hi", "expected": "Bye"}


def in_folder(project):
    project.write("evals/good.yaml", GOOD)
    return project.run("eval", project.agent(ECHO), "evals")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.jsonl", json.dumps({"state": {"run_id": 7}, **BAD})),
        ("s.json", {"format": 1, "cases": [{"state": {"run_id": "7"}, **BAD}]}),
        ("s.yaml", f"description: {'word ' * 15_000}\ncases: [{json.dumps(BAD)}]"),
        ("s.yaml", f"cases: [{json.dumps(BAD)}]".encode("utf-32")),
        ("s.csv", "id|input|expected\nbad|Hi|Bye"),
    ],
    ids=range(5),
)
def test_a_suite_in_a_folder_runs_whatever_it_starts_with(project, name, content):
    project.write(f"evals/{name}", content)
    assert in_folder(project).expect(1).statuses == {"good": "pass", "bad": "fail"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.yaml", f"format: 1\ntests: [{json.dumps(BAD)}]", "s.yaml:2: unknown key 'tests'"),
        ("s.yaml", "a: [", "start its name with _"),
        ("s.json", {"format": 1, "run_id": "7", "cases": [BAD]}, "unknown key 'run_id'"),
        ("s.csv", "Frage;Antwort\nCafé;x".encode("cp1252"), "s.csv:2: byte 0xe9"),
    ],
)
def test_a_file_that_may_be_a_suite_is_refused_by_name(project, name, content, message):
    project.write(f"evals/{name}", content)
    in_folder(project).expect(2, message)


def test_data_attachments_and_results_may_lie_among_suites(project):
    project.write("evals/prices.json", [{"id": 1, "price": 2}])
    project.write("evals/letter.csv", "input;Café".encode("cp1252"))
    project.write("evals/attaches.yaml", "[{id: b, input: Hi, files: [letter.csv], expected: Hi}]")
    in_folder(project).expect(0, "prices.json is passed over")
    for _ in range(2):
        project.run("eval", "shop", "evals", "--json", "evals/run.json").expect(0, "2 pass")
        project.run("check", "evals", "--json", "evals/check.json").expect(0, "2 cases")


def test_links_are_followed_once_and_a_dangling_one_is_refused(project):
    project.write("shared/s.json", [BAD])
    Path("evals").mkdir()
    for name, target in {"evals/one": "../shared", "evals/two": "../shared", "shared/back": "../evals"}.items():
        Path(name).symlink_to(target)
    assert [case["id"] for case in in_folder(project).expect(1).json["cases"]] == ["good", "bad"]
    for name in ("gone", "gone.yaml", "test_config.json"):
        Path("evals", name).symlink_to("nowhere")
        in_folder(project).expect(2, f"evals/{name}: this link leads nowhere")
        Path("evals", name).unlink()
    Path("evals/test_config.json").symlink_to("nowhere")
    project.run("check", "evals/good.yaml").expect(2, "test_config.json: no such file")


def test_pytest_finds_suites_where_it_looks_for_no_tests(project):
    project.agent(ECHO)
    project.write("pytest.ini", "[pytest]\nadk_edd_agent = shop\nadk_edd_suites = evals")
    project.write("evals/build/deep/s.json", [BAD])
    project.write("evals/build/test_built.py", "raise RuntimeError")
    project.write("shared/s.yaml", GOOD)
    Path("evals/linked").symlink_to("../shared")
    command = (sys.executable, "-m", "pytest", "-q")
    project.execute(*command).expect(1, "1 failed, 1 passed in")
    project.execute(*command, "evals", "--ignore", "evals/build").expect(0, "1 passed in")


CALL = {"tool_name": "find", "tool_input": {}}
TURN = {"query": "Hi", "reference": "Hi", "expected_tool_use": []}
CASE = eval_case("a", invocation("Hi"))
EVENTS = {"user_content": {"parts": [{"text": "Hi"}]}}
PLACES = {
    "set": lambda extra: eval_set(CASE) | extra,
    "case": lambda extra: eval_set(CASE | extra),
    "turn": lambda extra: eval_set(eval_case("a", invocation("Hi") | extra)),
    "session": lambda extra: eval_set(CASE | {"session_input": {"app_name": "a", "user_id": "u", **extra}}),
    "event": lambda extra: eval_set(
        eval_case("a", EVENTS | {"intermediate_data": {"invocation_events": [{"author": "a", **extra}]}})
    ),
    "flat turn": lambda extra: [TURN | extra],
    "flat call": lambda extra: [TURN | {"expected_tool_use": [CALL | extra]}],
    "old case": lambda extra: [{"name": "a", "data": [TURN], **extra}],
    "old turn": lambda extra: [{"name": "a", "data": [TURN, TURN | extra]}],
    "old session": lambda extra: [{"name": "a", "data": [TURN], "initial_session": {"state": {}, **extra}}],
}
STATED = {
    "checks": [{"not_contains": "Hi"}],
    "mocks": {"find": {"returns": 1}},
    "criteria": {"response_match_score": 1},
    "tier": 3,
}
NOWHERE = ("not_called", "final_state", "expected_response", "mock_tool_output", "response_match_score", "cheks")


@pytest.mark.parametrize("place", PLACES)
def test_in_adks_files_an_expectation_is_used_or_refused(project, place):
    def check(extra):
        return project.run("check", project.write("s.test.json", PLACES[place](extra)))

    check({} if place == "turn" else {"_checks": "later", "owner": "me"}).expect(0)
    for key, value in STATED.items():
        check({key: value}).expect(*((0,) if place.endswith("case") else (2, "s.test.json:", key)))
    for key in NOWHERE:
        check({key: "x"}).expect(2, "s.test.json:", key)


@pytest.mark.parametrize("place", ["case", "old case"])
def test_checks_on_one_of_adks_cases_decide(project, place):
    project.write("test_config.json", {"criteria": {"tool_trajectory_avg_score": 1}})
    for word, code in (("Hi", 1), ("Bye", 0)):
        file = project.write("s.test.json", PLACES[place]({"checks": [{"not_contains": word}]}))
        project.run("eval", project.agent(ECHO), file).expect(code)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (eval_set(CASE) | {"evalCases": [CASE]}, "'eval_cases' is given twice"),
        (PLACES["flat call"]({"args": {"title": "Dune"}}), "`args` would be ignored"),
        (PLACES["old case"]({"conversation": [invocation("Bye")]}), "mean the same"),
    ],
)
def test_no_key_hides_another(project, content, message):
    project.run("check", project.write("s.test.json", content)).expect(2, message)


@pytest.mark.parametrize(
    ("kind", "ours"), [("TOOL_USE_QUALITY", False), ("FINAL_RESPONSE_QUALITY", True), (None, True)]
)
def test_a_rubric_that_adks_criterion_would_drop_goes_to_the_judge(project, kind, ours):
    project.write("test_config.json", {"criteria": {"rubric_based_tool_use_quality_v1": 1, "response_match_score": 0}})
    rubric = {"rubric_id": "r", "rubric_content": {"text_property": "Is kind"}, "type": kind}
    outcome = project.eval(ECHO, eval_set(CASE | {"rubrics": [rubric]}), "--stage", "commit")
    assert ("rubric" in [check["name"] for check in outcome.attempt()["checks"]]) is ours


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"_comment": {"why": "x"}, "$schema": "x", "comment": "x", "version": 2}, None),
        ({"criteria": {"response_match_score": {"threshold": 0.1, "_comment": "x"}}}, None),
        ({"critera": {}}, "Did you mean 'criteria'?"),
        ({"metrics": {"response_match_score": 1}}, "unknown key 'metrics'"),
        ({"response_match_score": 1}, "`response_match_score` would be ignored"),
        ({"mocks": {}}, "`mocks` would be ignored"),
        ({"criteria": {"final_response_match_v2": {"threshold": 1, "rubrics": []}}}, "`rubrics` would be ignored"),
        ({"criteria": {"hallucinations_v1": {"threshold": 1, "judge_model": "x"}}}, "`judge_model` would be ignored"),
        ({"custom_metrics": {"m": {"code_config": {"name": "a.b"}, "threshold": 1}}}, "`threshold` would be ignored"),
    ],
)
def test_a_config_may_hold_remarks_and_nothing_else_that_is_ignored(project, config, message):
    project.write("test_config.json", {"criteria": {"response_match_score": 0.1}} | config)
    outcome = project.run("check", project.write("s.test.json", [TURN]))
    outcome.expect(*((2, "test_config.json:", message) if message else (0,)))


HALF = "input: one two, expected: one three"


@pytest.mark.parametrize(
    "case",
    [
        "{HALF, threshold: T}",
        "{turns: [Hi, {HALF, threshold: T}]}",
        "{turns: [{HALF}, {HALF}], threshold: T}",
    ],
)
def test_a_threshold_beside_a_plain_expected_is_the_response_threshold(project, case):
    cases = [{"T": "0.9", "id": "strict"}, {"T": "0.4", "id": "lax"}]
    written = [f"{{id: {c['id']}, {case[1:].replace('HALF', HALF).replace('T', c['T'])}" for c in cases]
    outcome = project.eval(ECHO, f"[{', '.join(written)}, {{id: plain, {HALF}}}]")
    assert outcome.statuses == {"strict": "fail", "lax": "pass", "plain": "pass"}


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("input: Hi, trajectory: [], threshold: 0.9", "a threshold needs `expected`"),
        (f"turns: [{{input: Hi, threshold: 0.9}}, {{{HALF}}}]", "a threshold needs `expected`"),
        (f"turns: [{{{HALF}, threshold: 0.9}}, {{{HALF}}}]", "put one `threshold` beside `turns`"),
        (f"{HALF}, threshold: 0.9, criteria: {{response_match_score: 0.1}}", "twice"),
        (f"{HALF}, threshold: 4", "out of range"),
        (f"{HALF}, similarity_threshold: 0.9", "needs `eval_type: semantic_similarity`"),
    ],
)
def test_a_threshold_that_cannot_be_applied_is_refused(project, case, message):
    project.run("check", project.write("s.yaml", f"[{{{case}}}]")).expect(2, "s.yaml:1:", message)
