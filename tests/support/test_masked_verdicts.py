"""Masking a credential hides neither a leak nor a note."""

import json
import os

from adk_edd.model.run import LABELS
from tests.support.planned import HUMAN, RELEASE, decide
from tests.support.sources import OBEDIENT
from tests.workflows.test_review import imported

LEAKER = 'import os\nroot_agent = Agent(name="shop", model=Scripted("It is " + os.environ.get("SHOP_KEY", "")))'


def test_a_credential_in_a_note_is_masked(project, play, monkeypatch):
    play(HUMAN, *RELEASE).expect(4)
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    project.write("shop/.env", "BANK_KEY=key-9876543210")
    rows = decide(project, "reject", "Says tok-0123456789 and key-9876543210")
    assert json.loads(LABELS.read_text())["note"] == "Says (hidden SHOP_TOKEN) and (hidden BANK_KEY)"
    imported(project, rows).expect(0, "Added 0 labels")


def test_a_leaked_credential_is_no_pass_once_it_is_masked(project):
    os.environ["SHOP_KEY"] = "sk-test-12345678"
    suite = "cases: [{input: Hi, checks: [{not_contains: sk-test-12345678}]}]"
    project.eval(LEAKER, suite, "--record", "tape", "--json", "run.json").expect(1)
    for code in (1, 3):
        project.run("rescore", "run.json", "suite.yaml").expect(code)
        project.eval(LEAKER, suite, "--replay", "tape").expect(code)
        os.environ.pop("SHOP_KEY", None)


def test_a_long_credential_is_masked_before_it_is_cut_and_a_plain_word_is_not_masked(project):
    os.environ.update(SHOP_TOKEN="t0k3n" * 40, PARTITION_KEY="category")
    script = json.dumps([{"find": {"title": os.environ["SHOP_TOKEN"]}}])
    outcome = project.eval(OBEDIENT, json.dumps([{"id": "a", "input": script, "trajectory": []}])).expect(1)
    assert "t0k3n" not in outcome.output + json.dumps(outcome.json)
    assert outcome.case()["category"] == "happy_path"
