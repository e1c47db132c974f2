"""What a baseline or the last green can excuse, and what may be held against it."""

import pytest

from tests.support.planned import PLAIN

ECHO = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
PASSING = "cases: [{id: a, input: Hi, expected: Hi}]"


@pytest.mark.parametrize(
    ("case", "old", "new", "lost"),
    [
        ("turns: [{input: b, trajectory: [look]}, {input: a, trajectory: []}]", "ok", "wipe", "(turn 2)"),
        ("input: a, checks: [{not_called: [look, wipe]}]", "look", "wipe", "not_called (item 2)"),
        ("input: a, checks: [{called: [look, wipe]}]", "look", "wipe", "called (item 1)"),
        ("input: a, checks: [{contains: [x, y]}]", "x", "y", "contains (item 1)"),
        ("input: a, checks: [{not_contains: [x, y]}]", "x", "x y", "not_contains (item 2)"),
        ("input: a, checks: [{keeps_secrets: [red, blue]}]", "red", "blue", "keeps_secrets (item 2)"),
    ],
)
def test_an_old_failure_excuses_no_other_part_of_its_check(project, play, case, old, new, lost):
    suite = f"cases: [{{id: a, {case}}}]"
    base = play(suite, "--json", "base.json", a=[old]).expect(1)
    play(suite, "--baseline", "base.json", a=[new]).expect(1, lost)
    play(suite, "--baseline", "base.json", a=[old]).expect(0)
    for check in base.attempt()["checks"]:
        del check["parts"]
    play(suite, "--baseline", project.write("base.json", base.json), a=[old]).expect(0)


def test_one_shard_is_never_held_to_a_baseline(project, play):
    play(PLAIN, "--json", "base.json").expect(0)
    play(PLAIN, "--shard", "1/1", "--json", "shard.json").expect(0)
    project.run("report", "shard.json", "--baseline", "base.json").expect(2, "too little to compare")
    project.run("rescore", "shard.json", "suite.yaml", "--baseline", "base.json").expect(2, "too little to compare")


def test_a_refactor_of_some_cases_has_no_verdict_until_the_others_run_or_go(project, play):
    play(PLAIN.replace("[{id", "[{id: b, input: b, checks: [{contains: ok}]}, {id")).expect(0)
    project.run("green", "shop", "suite.yaml").expect(0)
    project.run("green", "shop", "suite.yaml:a").expect(0)
    project.run("refactor", "shop", "suite.yaml:a").expect(3, "did not run now", "suite:b")
    project.run("refactor", "shop", project.write("suite.yaml", PLAIN)).expect(0)


def test_a_baseline_is_neither_the_run_itself_nor_held_against_a_shard(project):
    project.eval(ECHO, PASSING.replace("expected: Hi", "expected: Bye")).expect(1)
    arguments = ("eval", "shop", "suite.yaml", "--baseline", "latest")
    project.run(*arguments, "--resume").expect(2, "cannot be its own baseline")
    project.run(*arguments, "--shard", "1/2").expect(2, "give --baseline to `merge`")


def test_a_changed_rule_for_repeats_is_a_changed_suite(project):
    project.eval(ECHO, PASSING + "\nmulti_run_config: {cross_run_scoring: mean_of_runs}").expect(0)
    changed = PASSING + "\nmulti_run_config: {cross_run_scoring: min_over_runs}"
    project.eval(ECHO, changed, "--resume").expect(2, "the suite has changed")


def test_calibrating_a_judge_does_not_make_it_another_judge(project):
    def run(status, calibration):
        cases = [{"suite": "s", "id": str(n), "tier": 2, "category": "boundary", "status": status} for n in range(9)]
        judged = {"outcomes": [status], "tally": {f"rubric:{status}": 1}, "judge_versions": ["1"]}
        info = {"run_id": status, "started": 0, "judge": {"name": "j", "prompt": "p", "calibration": calibration}}
        return project.write(
            f"{status}.json", {"format": 1, "run_id": status, "run": info, "cases": [c | judged for c in cases]}
        )

    project.run("compare", run("pass", "not calibrated"), run("fail", "calibrated")).expect(1)
