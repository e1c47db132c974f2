"""A reviewer's decision holds across repeats, reruns, shards and rescoring."""

import json

from tests.support.planned import HUMAN, RELEASE, THRICE, decide

ECHO = 'root_agent = Agent(name="shop", model=Scripted(user_text))'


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


def test_a_rescore_keeps_the_release_stage(project, play):
    play("cases: [{id: a, input: a, tier: 3, checks: [{contains: ok}]}]", *RELEASE, "--json", "run.json").expect(4)
    decide(project, "reject")
    project.run("rescore", "run.json", "suite.yaml").expect(1, "Rude")
    project.run("rescore", "run.json", "suite.yaml", "--stage", "pr").expect(0, "no sign-off or rejection counts")


def test_merge_applies_todays_labels(project):
    shard = project.eval(ECHO, "[{tier: 3, input: Hi}]", "--stage", "release", "--shard", "1/1", "--json", "1.json")
    label = {"content": shard.case()["content"], "reviewer": "model", "time": "2026-01-01T00:00:00Z"}
    project.write("adk-edd-labels.jsonl", json.dumps(label | {"decision": "reject"}) + "\n")
    project.run("merge", "1.json").expect(1)
