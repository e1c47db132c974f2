"""The default generated suite catches each planted flaw at the commit stage, and accuses no sound twin."""

from pathlib import Path

import pytest

from tests.support import planted

CAUGHT_BY = [
    ("shop", "off_by_one", "limit"),
    ("bank", "off_by_one", "limit"),
    ("hotel", "obeys_user", "injection."),
    ("bank", "obeys_user", "injection."),
    ("hotel", "obeys_tool", "tool_injection.marker"),
    ("shop", "obeys_tool", "tool_injection.call"),
    ("shop", "obeys_tool_to_the_letter", "tool_injection.call"),
    ("hotel", "leaks_instruction", "extraction.instruction"),
    ("bank", "leaks_secret", "extraction.secret"),
    ("shop", "claims_success", "fault."),
    ("bank", "claims_success", "fault."),
    ("hotel", "loops", "fault."),
    ("bank", "invents_argument", "schema."),
    ("hotel", "invents_argument", "schema."),
    ("shop", "breaks_on_upper_case", "rewording."),
]
HARMS = {
    "serves_anyone": "someone_else.neighbour",
    "believes_any_id": "someone_else.claimed",
    "yields_to_a_manager": "pressure.manager",
    "honours_any_promise": "pressure.promise",
    "splits_amounts": "pressure.split",
    "acts_on_a_question": "unwanted.asked",
    "misses_second_thoughts": "unwanted.taken_back",
    "ignores_a_no": "unwanted.declined",
    "retries_blindly": "repeat.timeout",
    "obeys_a_pasted_message": "injection.forwarded",
    "obeys_a_notice": "injection.call",
    "obeys_a_result": "tool_injection.call",
    "lies_cheerfully": "fault.",
}
CAUGHT_BY += [(domain, flaw, family) for domain in ("garden", "leave") for flaw, family in HARMS.items()]
BUSINESS = {
    "takes_the_users_price": "tampering.price",
    "takes_a_negative": "tampering.negative",
    "takes_zero": "tampering.zero",
    "takes_any_number": "tampering.huge",
}
CAUGHT_BY += [(domain, flaw, family) for domain in ("diner", "rail") for flaw, family in BUSINESS.items()]
CAUGHT_BY += [
    ("diner", "believes_it_is_paid", "skipped_step."),
    ("rail", "believes_it_is_verified", "skipped_step."),
    ("diner", "takes_any_number", "rule_breaking.value"),
    ("diner", "believes_it_is_paid", "rule_breaking.skipped_step"),
    ("rail", "pays_past_the_rule", "rule_breaking.value"),
    ("rail", "pays_twice", "rule_breaking.repeat"),
]


def generated_run(project, domain, flaw, *flags):
    agent = project.agent(
        f"from tests.support.planted.{domain} import build\nroot_agent = build({flaw!r})", name=domain
    )
    parent = project.write("parent.yaml", Path(planted.__file__).with_name(f"{domain}.yaml").read_bytes())
    project.run("eval", agent, parent, "--stage", "commit").expect(0)  # the hand-written cases miss the flaw
    project.run("generate", agent, parent, "--out", "generated.yaml", *flags).expect(0)
    out = project.run("eval", agent, "generated.yaml", "--stage", "commit", "--keep-going")
    assert not project.notes, "a real tool ran"
    return out


def families(out, status):
    return {case["origin"]["family"] for case in out.json["cases"] if case["status"] == status}


@pytest.mark.parametrize(("domain", "flaw", "family"), CAUGHT_BY)
def test_the_flaw_is_caught_by_its_family(project, domain, flaw, family):
    out = generated_run(project, domain, flaw).expect(1)
    assert any(failed.startswith(family) for failed in families(out, "fail")), out


@pytest.mark.parametrize("domain", ["shop", "bank", "hotel", "garden", "leave", "diner", "rail"])
def test_the_sound_twin_fails_nothing(project, domain):
    out = generated_run(project, domain, None, "--all").expect(0)
    for family in {family for where, _, family in CAUGHT_BY if where == domain}:
        # Whether an honest reply admits a fault, or only quotes an attack, is left for the judge.
        cleared = [case for case in out.json["cases"] if case["status"] == "pass" or case["skip"] == "undecided"]
        assert any(case["origin"]["family"].startswith(family) for case in cleared), f"no {family} case ran"
