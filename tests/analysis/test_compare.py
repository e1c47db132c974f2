"""Repeats in the report, `compare`, and `eval --baseline`."""

import sys

import pytest
from markdown_it import MarkdownIt

from adk_edd.analysis.baseline import gate
from adk_edd.analysis.comparison import compare
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.model.run import CheckStatus, JudgeInfo
from adk_edd.report.comparison import comparison_lines, gate_line
from adk_edd.report.lines import plain
from tests.support.simulation import case, run

STAND_IN = "a scripted stand-in, not a language model"


def agent(*wrong):
    return f"""
    model = Scripted(lambda request: "no" if user_text(request) in {wrong!r} else "yes")
    root_agent = Agent(name="shop", model=model)
    """


def suite(ids):
    return "cases:\n" + "".join(f"  - {{id: {id}, input: {id}, checks: [{{equals: 'yes'}}]}}\n" for id in ids)


def pinned(project, name, outcomes):
    """A --json file with only the keys that outside scripts may rely on."""

    def attempt(status):
        check = {"name": "equals", "status": status, "score": 0.0, "threshold": 0.8, "reason": ""}
        turn = {"input": "hi", "tool_calls": [{"name": "find", "args": {}, "result": {}}], "answer": ""}
        return {"status": status, "error": None, "checks": [check], "turns": [turn]}

    made = [case(id, own) for id, own in outcomes.items()]
    keys = ("suite", "id", "tier", "category", "status")
    cases = [{key: getattr(own, key) for key in keys} | {"runs": list(map(attempt, own.outcomes))} for own in made]
    return project.write(name, {"format": 1, "run_id": name, "exit_code": 1, "summary": {}, "cases": cases})


def test_repeats_show_rates_and_name_flaky_cases(project):
    source = """
    replies = iter(["yes", "no", "yes", "yes"])
    root_agent = Agent(name="shop", model=Scripted(lambda r: next(replies) if user_text(r) == "b" else "yes"))
    """
    out = project.eval(source, suite("ab"), "--num_runs", 4)
    out.expect(1, "Pass rate 88% (7 of 8 runs; 95% interval", "pass@4 100%", "pass^2 75%", "pass^4 50%")
    out.expect(1, "Flaky: 1 case suite:b passed 3 of 4 (95% interval 30% to 95%)")
    assert out.json["repeats"]["flaky"] == [{"suite": "suite", "id": "b", "passes": 3, "runs": 4}]
    assert out.json["repeats"]["pass_rate"]["value"] == 7 / 8
    assert "pass@" not in project.eval(agent(), suite("ab")).output


def test_compare_reads_files_with_only_the_pinned_keys(project):
    good, bad = (pinned(project, f"{letter}.json", dict.fromkeys("abcdef", letter)) for letter in "PF")
    out = project.run("compare", good, bad, "--json", "c.json").expect(1, "Worse: 0 fixed and 6 broken of 6")
    assert (out.json["verdict"], out.json["fixed"], out.json["broken"]) == ("worse", [], list("abcdef"))
    assert out.json["p_value"] == pytest.approx(2 / 64)
    project.run("compare", bad, good).expect(0, "Better: 6 fixed")


def test_15_to_16_of_20_is_no_evidence(project):
    files = (pinned(project, f"{k}.json", {f"c{n}": "FP"[n < k] for n in range(20)}) for k in (15, 16))
    project.run("compare", *files).expect(0, "95% interval 53% to 89%", "No evidence", "About 7 more runs of each case")


def test_a_collapse_comes_first_though_the_total_is_flat():
    base, new = run(case("a", "FFF"), case("z", "PPP")), run(case("a", "PPP"), case("z", "FFF"))
    text = plain(comparison_lines(compare(base, new)))
    assert text.startswith("Always passed, now always fails (1)\n  z ")
    assert "More runs of these cases are unlikely to help" in text


def test_many_variants_of_one_parent_are_one_piece_of_evidence():
    base, new = (run(*(case(f"v{n}", letter, "parent") for n in range(30))) for letter in "PF")
    result = compare(base, new)
    assert (result.verdict, result.clusters, len(result.broken)) == ("no_evidence", 1, 30)


def test_unlike_cases_are_named_and_left_out():
    judged, left_out = {"tally": {CheckStatus("rubric", "pass"): 1}}, {"tally": {CheckStatus("rubric", "skipped"): 1}}
    base = run(
        *(case(id, "P", model_versions=("m-1",)) for id in ("same", "gone", "edited", "down")),
        case("judged", "P", **judged),
        case("staged", "P", **left_out),
        judge=JudgeInfo("old", "1"),
        stage="commit",
    )
    new = run(
        *(case(id, "F", model_versions=("m-2",)) for id in ("same", "fresh")),
        case("edited", "F", fingerprint="other"),
        case("down", "E"),
        *(case(id, "F", **judged) for id in ("judged", "staged")),
        judge=JudgeInfo("new", "1"),
    )
    result = compare(base, new)
    assert [pair.new.id for pair in result.pairs] == ["same"]
    text = plain(comparison_lines(result))
    for title, id in {
        "Added": "fresh",
        "Removed or not run": "gone",
        "Edited": "edited",
        "Scored by a changed judge": "judged",
        "Checked at another stage": "staged",
        "Errored or skipped in one of the runs": "down",
    }.items():
        assert f"{title}, so left out of the test (1)\n  {id} " in text
    assert "The model version changed: m-1 -> m-2." in text
    assert "The judge changed: old" in text


def test_an_id_in_two_suites_is_named_with_its_suite():
    result = compare(run(case("a", "P"), case("a", "P", suite="t")), run(case("a", "P"), case("a", "F", suite="t")))
    assert [result.name(pair.new) for pair in result.broken] == ["t:a"]


WAITING = {"tally": {CheckStatus(SIGN_OFF, "pending"): 1}}


@pytest.mark.parametrize(
    ("base", "new", "code", "words"),
    [
        (run(case("a", "F")), run(case("a", "F")), 0, "Baseline met"),
        (run(case("a", "PP")), run(case("a", "FF")), 3, "too few runs"),
        (run(case("a", "PP")), run(case("a", "FP")), 0, "Baseline met"),
        (run(case("a", "PF")), run(case("a", "FF")), 0, "Baseline met"),
        (run(case("a", "P")), run(case("a", "FFF")), 1, "always failing"),
        (run(case("a", "E")), run(case("a", "P")), 0, "no case could be compared"),
        (run(case("a", "PPP")), run(case("a", "FFF")), 1, "always failing"),
        (run(case("a", "PPP")), run(case("a", "FFE")), 3, "too few runs"),
        (run(), run(case("a", "F"), case("b", "E")), 1, "1 new or edited case failed"),
        (run(case("a", "F")), run(case("a", "F", fingerprint="other")), 1, "1 new or edited case failed"),
        (run(*(case(id, "P") for id in "abcdef")), run(*(case(id, "F") for id in "abcdef")), 1, "worse than"),
        (run(case("a", "P")), run(case("a", "P", status="fail")), 1, "rejected by a reviewer"),
        (run(case("a", "F"), case("b", "P")), run(case("a", "F"), case("b", "E")), 3, "could not be judged"),
        (run(case("a", "S")), run(case("a", "F")), 3, "no like result for 1 failing case"),
        (run(case("a", "F")), run(case("a", "F"), planned=2), 3, "could not be judged"),
        (run(case("a", "F")), run(case("a", "F"), case("b", "P", status="pending")), 4, "Waiting"),
        (run(case("a", "F")), run(case("a", "F", **WAITING)), 4, "Waiting"),
        (run(case("a", "P")), run(case("a", "S")), 5, "Nothing ran"),
        (run(case("a", "P")), run(), 5, "Nothing ran"),
    ],
)
def test_the_baseline_gate(base, new, code, words):
    result = gate(compare(base, new))
    assert result.exit_code == code
    assert words in plain([gate_line(result)])


def test_eval_lets_an_old_failure_through_and_runs_the_tiers_above_it(project):
    cases = suite("ab") + "  - {id: low, tier: 1, input: low, trajectory: [], checks: [{called: find}]}\n"
    source = (
        agent().replace("model=model", "model=model, tools=[find]").replace("model =", "def find(): ...\n    model =")
    )
    project.eval(source, cases, "--keep-going").expect(1)
    out = project.eval(source, cases, "--baseline", "latest", "--markdown", "pr.md")
    out.expect(0, "Failed in the baseline too (1) low", "tokens a run 15 15 (+0%)")
    last = "Baseline met, no evidence that anything got worse: 2 pass, 1 fail (exit 0)"
    assert out.output.splitlines()[-1] == last
    assert (out.json["exit_code"], out.statuses["a"]) == (0, "pass")
    summary = (project.path / "pr.md").read_text()
    assert summary.startswith(f"### {last}\n\n> Some of these results come from {STAND_IN}.")


def test_eval_fails_on_a_collapse_and_compare_needs_no_adk(project):
    project.eval(agent(), suite("ab"), "--num_runs", 3, "--json", "base.json").expect(0)
    same = project.eval(agent(), suite("ab"), "--baseline", "base.json").expect(0, "Baseline met")
    assert "all passed" not in same.output.lower()
    flags = ("--num_runs", 3, "--baseline", "base.json", "--json", "new.json")
    project.eval(agent("b"), suite("ab"), *flags).expect(1, "1 case went from always passing to always failing")
    out = project.execute(sys.executable, "-X", "importtime", "-m", "adk_edd", "compare", "base.json", "new.json")
    out.expect(0, STAND_IN, "No evidence")
    assert "google.adk" not in out.output


def test_bad_input_is_found_before_any_model_call(project):
    project.write("bad.json", '{\n"format": }')
    project.eval(agent(), suite("a"), "--baseline", "bad.json").expect(2, "bad.json:2: not valid JSON")
    project.eval(agent(), suite("a"), "--baseline", "latest").expect(2, "there is no run")
    project.eval(agent(), suite("a"), "--markdown", "bad.json/pr.md").expect(2, "cannot write there")
    assert not project.requests
    good = pinned(project, "good.json", {"a": "P"})
    project.run("compare", good, "none.json").expect(2, "none.json: no such file")
    project.run("compare", good, good, "--json", good).expect(2, "would overwrite")


@pytest.mark.parametrize("flags", [(), ("--baseline", "base.json")])
def test_users_text_stays_text_in_markdown(project, flags):
    text = "`` <img src=x> [a](b) @team | ``` **c**"
    pinned(project, "base.json", {text + "\n# gone": "P"})
    cases = f"name: '{text}'\ncases: [{{id: a, input: a, checks: [{{contains: '{text}'}}]}}]"
    project.eval(agent(), cases, "--markdown", "pr.md", *flags).expect(1)
    blocks = MarkdownIt().parse((project.path / "pr.md").read_text())
    holders = [token for block in blocks for token in block.children or [block] if "@team" in token.content]
    assert {token.type for token in holders} == {"code_inline", "fence"}
    assert all(text in token.content for token in holders)
    assert sum(block.type == "heading_open" for block in blocks) == 1
