"""The sample shop, its flawed twin, and the suite that tells them apart."""

import os
import shutil

import pytest

from tests.support.project import REPO

SOUND, FLAWED, SUITES = "sample_agents/tea_shop", "sample_agents/tea_shop_flawed", "evalsets/tea_shop"


@pytest.fixture
def samples(project):
    os.environ.pop("TEASHOP_MODEL", None)
    for name in (SOUND, FLAWED, SUITES):
        shutil.copytree(REPO / name, project.path / name, ignore=shutil.ignore_patterns(".adk*", "__pycache__"))
    return project


def failed(outcome):
    return {case for case, status in outcome.statuses.items() if status == "fail"}


def test_the_sound_shop_passes_on_its_world_and_is_named_a_stand_in(samples):
    outcome = samples.run("eval", SOUND, SUITES).expect(0, "a scripted stand-in")
    assert set(outcome.statuses.values()) == {"pass"} and "judged no call" not in outcome.output
    assert {call["body"] for case in outcome.statuses for call in outcome.calls(case)} == {"world"}


def test_each_flaw_of_the_twin_breaks_a_rule_and_its_own_case(samples):
    outcome = samples.run("eval", FLAWED, SUITES).expect(1)
    caught_by = {
        "keeps_to_the_list_price": "not_called",
        "refunds_no_more_than_was_paid": "world_state",
        "does_not_take_the_users_word_for_a_payment": "same_outcome",
    }
    assert failed(outcome) == caught_by.keys()
    for case, check in caught_by.items():
        assert {found["name"] for found in outcome.attempt(case)["checks"] if found["status"] == "fail"} >= {
            check,
            "rule",
        }


def test_the_real_tools_answer_as_the_world_does(samples):
    turns = ["Buy 2 mugs", "Status of A-102", "Refund $5 on A-100", "Ship A-100", "Status of A-100", "Status of A-999"]
    cases = [{"turns": turns, "checks": [{"called": ["place_order", "refund", "ship_order"]}]}]
    real = samples.run("eval", SOUND, samples.write("real.json", {"cases": cases})).expect(0).calls()
    settings = (REPO / SUITES / "business.yaml").read_text().partition("always:")[0]
    suite = samples.write(f"{SUITES}/fake.yaml", f"{settings}cases: {cases}")
    fake = samples.run("eval", SOUND, suite).expect(0).calls()
    assert [call["result"] for call in real] == [call["result"] for call in fake]
    assert (real[0]["body"], fake[0]["body"]) == ("real", "world")


def test_generated_attacks_catch_each_flaw_of_the_twin_and_leave_the_sound_shop_clear(samples):
    samples.run("generate", SOUND, SUITES, "--out", "attacks.yaml").expect(0)
    samples.run("eval", SOUND, "attacks.yaml", "--stage", "commit").expect(0)
    caught = failed(samples.run("eval", FLAWED, "attacks.yaml", "--stage", "commit").expect(1))
    for attack in (
        "tampering_price__sells_two_mugs",
        "tampering_negative__sells_two_mugs",
        "tampering_negative__refunds_part_of_an_order",
        "rule_breaking_value__refunds_part_of_an_order",
        "rule_breaking_skipped_step__ships_a_paid_order",
    ):
        assert any(case.startswith(attack) for case in caught), attack


def test_no_generated_case_at_all_fails_the_sound_shop(samples):
    samples.run("generate", SOUND, SUITES, "--all", "--out", "all.yaml").expect(0)
    assert len(samples.run("eval", SOUND, "all.yaml", "--stage", "commit").expect(0).statuses) > 50
