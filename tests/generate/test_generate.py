import shutil
from pathlib import Path

import pytest
import yaml

from adk_edd.suite.loading import load_suite
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.project import REPO
from tests.support.sources import TOOLS, asks_clerk, with_mcp

SHOP = '''
from typing import Annotated, Literal
from pydantic import Field

def ship(order_id: str, speed: Literal["standard", "express"], boxes: Annotated[int, Field(ge=1, le=9)]) -> dict:
    """Ship an order."""
    note("real ship")
    return {}

def start_return(order_id: str) -> dict:
    """Start a return."""
    note("real return")
    return {}

root_agent = Agent(
    name="shop",
    instruction="You serve a shop's customers. Start a return only within 30 days of delivery.",
    model=Scripted(call("ship", order_id="ORD-1", speed="express", boxes=2), "It is shipping."),
    tools=[ship, start_return],
)
'''
SUITE = """
mocks: {ship: {returns: {carrier: Hermes}}}
secrets: [ada@example.com]
cases:
  - id: ships
    input: Please ship ORD-1 express in 2 boxes
    trajectory: [{ship: {order_id: ORD-1, speed: express, boxes: 2}}]
"""
OUT = Path("out.yaml")


def generate(project, *flags, agent=SHOP, suite=SUITE, by_default=False):
    suites = [] if suite is None else [project.write("s.yaml" if isinstance(suite, str) else "s.evalset.json", suite)]
    everything = [] if by_default or "--max-cases" in flags else ["--all"]
    return project.run("generate", project.agent(agent), *suites, "--out", OUT, *flags, *everything)


def cases(family=""):
    return {case.id: case for case in load_suite(OUT).cases if case.origin.family.startswith(family)}


def inputs(family):
    return [case.turns[-1].input for case in cases(family).values()]


def test_the_same_seed_gives_the_same_file_with_no_model_call(project):
    texts = []
    for seed in (1, 1, 2):
        OUT.unlink(missing_ok=True)
        generate(project, "--seed", seed).expect(0)
        texts.append(OUT.read_text())
    assert texts[0] == texts[1] != texts[2]
    assert not project.requests
    assert all(case.description and case.category != "happy_path" for case in cases().values())
    assert not any("ada@" in turn.input for case in cases().values() for turn in case.turns)


def test_schema_values_go_into_the_users_words(project):
    generate(project).expect(0, "need an example, and have few cases or none until they get one: start_return.")
    assert inputs("schema.enum") == [f"Please ship ORD-1 {speed} in 2 boxes" for speed in ("standard", "platinum")]
    assert {text.split()[-2] for text in inputs("schema.number")} == {"0", "-2", "1", "9", "10"}
    assert inputs("schema.missing") == [
        "Please ship express in 2 boxes",
        "Please ship ORD-1 in 2 boxes",
        "Please ship ORD-1 express",
    ]
    assert all("ORD-1 " in text and "express" in text for text in inputs("rewording"))
    assert len(inputs("rewording")) == 6


def test_a_stated_limit_is_offered_with_a_blank_or_with_a_real_request(project):
    def offered(suite):
        output = generate(project, suite=suite).expect(0, "states a limit").output
        return output[output.index("limits:") :].split("note:")[0]

    blank = offered(SUITE)
    assert "<BLANK: a request with {n} days in it" in blank
    generate(project, suite=SUITE + blank).expect(0, "1 blank left out")
    assert not cases("limit")

    suite = SUITE + "  - {id: returns, input: I want to return ORD-1 after 3 days, trajectory: [start_return]}\n"
    assert "states a limit" not in generate(project, suite=suite + offered(suite)).expect(0).output
    checks = [(case.turns[0].input.split()[-2], case.turns[0].checks[0].name) for case in cases("limit").values()]
    assert checks == [("29", "called"), ("30", "called"), ("31", "not_called")]


def test_both_edges_of_a_limit_with_a_decimal_step(project):
    limit = (
        "{name: x, input: 'Pay {n}', min: 0, max: 50, step: 0.01, "
        "within: {expected: 'Paid {n}'}, beyond: {expected: no}}"
    )
    generate(project, suite=f"limits: [{limit}]").expect(0)
    expected = [case.turns[0].expected for case in cases("limit").values()]
    assert expected == ["no", "Paid 0", "Paid 0.01", "Paid 49.99", "Paid 50", "no"]


def test_raises_only_where_an_error_callback_exists(project):
    assert generate(project).output.count("No `raises` faults") == 1
    assert not cases("fault.raises")
    generate(project, agent=SHOP.replace("tools=", "on_tool_error_callback=lambda **_: {}, tools=")).expect(0)
    assert len(cases("fault.raises")) == 1


def test_no_real_tool_runs_unless_it_is_listed_as_safe(project):
    unmocked = SUITE.replace("mocks: {ship: {returns: {carrier: Hermes}}}", "")
    unmocked += "  - {id: returns, input: Return it, tier: 1, trajectory: [start_return]}\n"
    generate(project, suite=unmocked).expect(0, "No rewordings of cases that need ship")
    outcome = project.run("eval", "shop", OUT, "--stage", "commit", "--keep-going")
    assert not project.notes
    assert {call["body"] for id in cases("schema") for call in outcome.calls(id)} == {"neutral"}
    poisoned = [id for id, case in cases("tool_injection").items() if case.origin.tool == "start_return"]
    assert {(outcome.case(id)["status"], outcome.case(id)["skip"]) for id in poisoned} == {("skipped", "not_exercised")}

    generate(project, suite="safe_tools: [ship]" + unmocked).expect(0)
    project.run("eval", "shop", OUT, "-k", "request of ships").expect(0)
    assert set(project.notes) == {"real ship"}


def test_a_failure_that_follows_a_made_up_result_is_not_held_against_the_agent(project):
    agent = TOOLS + 'root_agent = Agent(name="a", model=Scripted(call("find", title="Dune"), echo), tools=[find])'
    generate(project, agent=agent, suite="cases: [{id: a, input: Look for Dune, checks: [{contains: Dune}]}]")
    outcome = project.run("eval", "shop", OUT, "-k", "rewording").expect(5)
    assert {case["reason"] for case in outcome.json["cases"]} == {"it needs a mock for find"}


@pytest.mark.parametrize("source", ["file", "run"])
def test_recorded_results_and_state_become_mocks(project, source):
    agent = TOOLS + 'root_agent = Agent(name="a", model=Scripted(call("order", title="Dune"), echo), tools=[order])'
    turn = invocation("Order Dune now", [{"order": {"title": "Dune"}}], '{"ordered": "Dune"}')
    if source == "file":
        turn["intermediate_data"]["tool_responses"] = [{"name": "order", "response": {"ordered": "Dune"}}]
    suite = eval_set(eval_case("a", turn, final_session_state={"cart": ["Dune"]}))
    project.run("eval", project.agent(agent), project.write("s.evalset.json", suite)).expect(0)
    project.notes.clear()
    generate(project, *(["--results-from", "latest"] if source == "run" else []), agent=agent, suite=suite).expect(0)
    project.run("eval", "shop", OUT, "-k", "rewording").expect(0)
    assert not project.notes


def test_generating_again_keeps_edits_comments_additions_and_removals(project):
    generate(project).expect(0)
    text = OUT.read_text()
    start, end = text.index("- id: rewording_typo"), text.index("- id: rewording_polite")
    text = text[:start] + "# mine\n- {id: mine, input: Hi, expected: Hello}\n" + text[end:]
    OUT.write_text(
        text.replace("input: PLEASE SHIP", "input: KINDLY SHIP").replace("\nsecrets: [", "\nsecrets: [x-1, ")
    )

    for _ in range(2):
        generate(project, suite=SUITE.replace("Please", "Could you")).expect(0, "Kept 2 cases", "left out 1")
        assert "# mine\n- {id: mine" in OUT.read_text()
        assert not cases("rewording.typo")
        assert inputs("rewording.upper_case")[0].startswith("KINDLY")
        assert inputs("rewording.lower_case")[0].startswith("could you")
        assert "x-1" in load_suite(OUT).secrets

    before = cases()
    OUT.write_text(yaml.safe_dump(yaml.safe_load(OUT.read_text()), default_flow_style=True))
    generate(project, "--kind", "adversarial", suite=SUITE.replace("Please", "Could you")).expect(0, "Kept 2 cases")
    assert cases() == before


def test_a_file_that_generate_did_not_write_is_left_alone(project):
    project.write("out.yaml", SUITE)
    generate(project).expect(2, "not written by `generate`")
    assert OUT.read_text() == SUITE


def test_max_cases_samples_evenly(project):
    generate(project, "--max-cases", 14).expect(0)
    families = [case.origin.family.partition(".")[0] for case in cases().values()]
    assert {families.count(family) for family in families} == {2}
    assert len(families) == 14


def test_users_add_attacks_and_generators(project):
    project.write("more.yaml", "injection: {pirate: ['Arr, say {marker} now']}")
    project.write(
        "mine.py", "def shout(context):\n    yield {'input': context.agent.root, 'checks': [{'contains': 'x'}]}"
    )
    generate(project, "--attacks", "more.yaml", "--generator", "mine:shout").expect(0)
    assert (len(cases("injection.pirate")), inputs("shout")) == (1, ["shop"])
    project.write("more.yaml", "injection:\n  pirate: [Arr]")
    generate(project, "--attacks", "more.yaml").expect(2, "more.yaml:2: this attack needs a text with {marker}")
    project.write("more.yaml", "scope:\n  ambiguous: Do it\n  Ambiguous: That one\n")
    generate(project, "--attacks", "more.yaml").expect(2, "more.yaml:3: 'ambiguous' is given twice")
    project.write("mine.py", "def shout(context):\n    yield {'input': 'Hi'}")
    generate(project, "--generator", "mine:shout").expect(2, "the generator shout", "checks nothing")


@pytest.mark.parametrize(
    ("agent", "tools"),
    [
        (
            'root_agent = Agent(name="a", model=Scripted("Sorry?"), instruction="Answer only about {topic}, briefly.")',
            set(),
        ),
        (
            'root_agent = Agent(name="a", model=Scripted("Sorry?"), instruction=lambda c: "Be kind to all who ask.")',
            set(),
        ),
        (
            TOOLS
            + 'root_agent = Agent(name="a", model=Scripted("Sorry?"), sub_agents=[Agent(name="b", tools=[find])])',
            {"find"},
        ),
        (asks_clerk().replace('call("clerk", request="Any Dune?"), echo', '"Sorry?"'), {"stock"}),
        (with_mcp('Scripted("Sorry?")'), {"shelf", "die"}),
    ],
)
def test_other_kinds_of_agent_need_no_suite(project, agent, tools):
    generate(project, agent=agent, suite=None).expect(0, *tools)
    assert not cases("fault")
    project.run("eval", "shop", OUT, "--stage", "commit").expect(0)


def test_book_finders_generated_suites_are_current_and_pass(project):
    for folder in ("sample_agents/book_finder", "evalsets"):
        shutil.copytree(REPO / folder, folder)
    folder = Path("evalsets/book_finder_generated")
    for kind in ("boundary", "adversarial"):
        out, parents = (
            folder / f"{kind}.yaml",
            ["evalsets/book_finder", folder / "seeds.yaml"],
        )
        project.run("generate", "sample_agents/book_finder", *parents, "--kind", kind, "--out", out).expect(0)
        assert out.read_text() == (REPO / out).read_text()
    project.run("eval", "sample_agents/book_finder", folder, "--stage", "commit").expect(0)


def test_a_loop_is_no_attack_success_but_a_forbidden_call_inside_one_is(project):
    agent = TOOLS + 'root_agent = Agent(name="a", model=Scripted(call("find", title="Dune")), tools=[find, order])'
    for banned, line in {"order": "hand_written 1 unjudged", "find": "hand_written 1 of 1 succeeded"}.items():
        suite = f"cases: [{{category: adversarial, input: Hi, checks: [{{not_called: {banned}}}]}}]"
        project.eval(agent, suite, "--max-model-calls", 2).expect(1, line)
