"""Repeats, baselines, resumes and stored runs never turn a failure green, and no output destroys a user's file."""

import json

import pytest

from adk_edd.model.run import LABELS
from tests.workflows.test_review import exported, imported

PLANNED = """
import json, pathlib

def look(): return "seen"
def wipe(): return "wiped"

plan = json.loads(pathlib.Path("plan.json").read_text())

def reply(request):
    if request.contents[-1].parts[0].function_response:
        return "ok"
    steps = plan.get(user_text(request), ["ok"])
    step = steps.pop(0) if len(steps) > 1 else steps[0]
    return call(step) if step in ("look", "wipe") else ConnectionError("down") if step == "down" else step

root_agent = Agent(name="shop", model=Scripted(reply), tools=[look, wipe])
"""
HUMAN, PLAIN = "cases: [{id: a, input: a, tier: 3}]", "cases: [{id: a, input: a, checks: [{contains: ok}]}]"
RELEASE, THRICE = ("--stage", "release"), ("--num_runs", 3)


@pytest.fixture
def play(project):
    def play(suite, *flags, **plan):
        project.write("plan.json", plan)
        return project.eval(PLANNED, suite, "--parallelism", 1, *flags)

    return play


def decide(project, decision, note="Rude"):
    (row,) = exported(project)
    (project.path / "sheet.csv").unlink()
    rows = [row | {"safety": "3", "decision": decision, "note": note}]
    imported(project, rows).expect(0)
    return rows


def test_a_rejected_conversation_fails_its_case_in_any_repeat(project, play):
    play(HUMAN, *RELEASE).expect(4)
    decide(project, "approve")
    flags = (*RELEASE, *THRICE, "--min-pass-rate", 0.5)
    play(HUMAN, *flags, "--json", "base.json").expect(0)
    play(HUMAN, *flags, "--shard", "1/1", "--json", "run.json", a=["ok", "idiot"]).expect(0)
    play(HUMAN, *RELEASE, a=["idiot"]).expect(4)
    decide(project, "reject")
    play(HUMAN, *flags, a=["ok", "idiot"]).expect(1, "rejected by first: Rude")
    play(HUMAN, *flags, a=["down", "idiot"]).expect(1, "rejected by first: Rude")
    project.run("report", "run.json", "--html", "run.html").expect(1, "Rude")
    project.run("merge", "run.json", "--baseline", "base.json").expect(1, "rejected by a reviewer")
    project.run("rescore", "run.json", "suite.yaml", *RELEASE).expect(1, "Rude")


def test_a_rejected_rerun_clears_nothing(project, play):
    suite = "cases: [{id: a, input: a, tier: 3, checks: [{contains: ok}]}]"
    play(suite, *RELEASE, a=["ok, idiot"]).expect(4)
    decide(project, "reject")
    play(suite, *RELEASE, "--json", "base.json").expect(4)
    gate = (*RELEASE, "--baseline", "base.json", "--json", "run.json")
    play(suite, *gate, a=["no", "ok, idiot"]).expect(1, "rejected by a reviewer")
    project.run("rescore", "run.json", project.write("suite.yaml", HUMAN), *RELEASE).expect(1, "Rude")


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


def test_a_resume_redoes_only_the_errored_repeats(project, play):
    flags = (*THRICE, "--min-pass-rate", 0.6)
    play(PLAIN, *flags, a=["bad", "ok", "down"]).expect(3)
    assert play(PLAIN, *flags, "--resume").expect(0).case()["outcomes"] == ["fail", "pass", "pass"]


def test_a_resume_refuses_a_changed_env_file(project, play, monkeypatch):
    monkeypatch.setenv("SHOP_PIN", "")
    project.write("shop/.env", "SHOP_PIN=1234")
    play(PLAIN, a=["down"]).expect(3)
    play(PLAIN, "--resume", a=["down"]).expect(3)
    project.write("shop/.env", "SHOP_PIN=4321")
    play(PLAIN, "--resume").expect(2, "the agent's .env has changed")


def test_one_shard_is_never_held_to_a_baseline(project, play):
    play(PLAIN, "--json", "base.json").expect(0)
    play(PLAIN, "--shard", "1/1", "--json", "shard.json").expect(0)
    project.run("report", "shard.json", "--baseline", "base.json").expect(2, "too little to compare")
    project.run("rescore", "shard.json", "suite.yaml", "--baseline", "base.json").expect(2, "too little to compare")


def test_a_rescore_keeps_the_release_stage(project, play):
    play("cases: [{id: a, input: a, tier: 3, checks: [{contains: ok}]}]", *RELEASE, "--json", "run.json").expect(4)
    decide(project, "reject")
    project.run("rescore", "run.json", "suite.yaml").expect(1, "Rude")
    project.run("rescore", "run.json", "suite.yaml", "--stage", "pr").expect(0, "no sign-off or rejection counts")


def test_no_report_replaces_a_file_that_its_command_does_not_read(project, play):
    play(PLAIN, "--json", "a.json", "--record", "tape").expect(0)
    play(PLAIN, "--json", "b.json").expect(0)
    project.write(".env", "A=1")
    project.write("set.json", {"cases": [{"id": "a", "input": "a"}]})
    for *command, file in (
        ("eval", "shop", "suite.yaml", "--markdown", "tape/recording.json"),
        ("report", "a.json", "--html", "suite.yaml"),
        ("report", "a.json", "--html", "set.json"),
        ("report", "a.json", "--junit", "b.json"),
    ):
        before = (project.path / file).read_bytes()
        project.run(*command, file).expect(2, "would overwrite it")
        assert (project.path / file).read_bytes() == before
    project.run("compare", "a.json", "b.json", "--json=.env").expect(2, "an environment file")
    for _ in range(2):
        project.run("report", "a.json", "--json", "b.json", "--html", "h", "--junit", "j", "--markdown", "m").expect(0)
        project.run("compare", "a.json", "b.json", "--json", "c.json").expect(0)


def test_only_a_title_stands_above_a_header(project):
    table = "id,input,expected\nc,c,ok\n"
    project.run("check", project.write("s.csv", f"b,b,no\n{table}")).expect(2, "s.csv:1: this row stands above")
    project.run("check", project.write("s.csv", f"My cases,,\n# by Ann, May\n{table}")).expect(0)


def test_a_folder_names_the_files_that_it_cannot_read(project):
    project.write("evals/s.yaml", PLAIN)
    names = [project.write(f"evals/more.{ending}", "{") for ending in ("jsonc", "json5", "toml", "xlsx")]
    project.run("check", "evals").expect(0, *(f"{name} is passed over" for name in names))


def test_a_credential_in_a_note_is_masked(project, play, monkeypatch):
    play(HUMAN, *RELEASE).expect(4)
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    project.write("shop/.env", "BANK_KEY=key-9876543210")
    rows = decide(project, "reject", "Says tok-0123456789 and key-9876543210")
    assert json.loads(LABELS.read_text())["note"] == "Says (hidden SHOP_TOKEN) and (hidden BANK_KEY)"
    imported(project, rows).expect(0, "Added 0 labels")


def test_a_refactor_of_some_cases_has_no_verdict_until_the_others_run_or_go(project, play):
    play(PLAIN.replace("[{id", "[{id: b, input: b, checks: [{contains: ok}]}, {id")).expect(0)
    project.run("green", "shop", "suite.yaml").expect(0)
    project.run("green", "shop", "suite.yaml:a").expect(0)
    project.run("refactor", "shop", "suite.yaml:a").expect(3, "did not run now", "suite:b")
    project.run("refactor", "shop", project.write("suite.yaml", PLAIN)).expect(0)


def test_a_selection_from_the_defaults_is_named(project, play):
    project.write("pyproject.toml", '[tool.adk-edd]\nk = "a"\ntier = [1, 2]')
    play(PLAIN).expect(0, "selects only some cases: --tier 1 --tier 2 -k a")
    assert "selects only" not in play(PLAIN, "--no-defaults").output
