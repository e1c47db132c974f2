"""Failures are grouped by what first went wrong, and every report leads with the groups."""

import json
import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from adk_edd.analysis.causes import causes_of
from adk_edd.model.run import Run
from adk_edd.report.causes import causes_lines
from adk_edd.report.lines import plain
from tests.support import playback
from tests.support.reviewing import JUDGE, JUDGED

SHOP = """
def find(title: str = "", shelf: int = 0):
    return {}

def order(title: str = ""):
    raise ValueError(f"no stock of {title!r} in warehouse {len(title)}")

def price(title: str = ""):
    return {}["price" if len(title) > 3 else "tax"]

root_agent = Agent(name="shop", model=Scripted(obey), tools=[find, order, price])
"""


def case(id, *steps, **expects):
    return {"id": id, "input": json.dumps(steps), **(expects or {"checks": [{"regex": "."}]})}


def causes(project, *cases, flags=()):
    outcome = project.eval(SHOP, json.dumps({"cases": cases}), *flags)
    return outcome, {
        own["summary"]: [name.removeprefix("suite:") for name in own["cases"]] for own in outcome.json["causes"]
    }


def test_one_exception_is_one_block_whatever_it_quotes(project):
    titles = [f"Book {'abc'[number % 3] * (number + 1)}" for number in range(29)]
    crashes = [case(f"c{number}", {"order": {"title": title}}) for number, title in enumerate(titles)]
    others = case("a", {"price": {"title": "Dune"}}), case("b", {"price": {"title": "It"}})
    outcome, found = causes(project, *others, *crashes, case("fine", "Hello"))
    assert list(map(len, found.values())) == [29, 1, 1]
    assert "ValueError: no stock of '…' in warehouse …" in next(iter(found))
    outcome.expect(1, "31 cases did not pass, for 3 causes", "also c1, c2,", "c28", "KeyError: 'price'")
    assert outcome.output.count("FAIL suite:") == 3


def test_calls_are_grouped_by_the_first_difference_and_come_before_the_answer(project):
    wanted = [{"find": {"title": "Dune"}}]
    _, found = causes(
        project,
        case("none", "No.", trajectory=wanted, expected="Found it"),
        case("none_too", "No.", checks=[{"contains": "Found"}, {"called": {"find": {"title": "Emma"}}}]),
        case("emma", {"find": {"title": "Emma"}}, trajectory=wanted),
        case("it", {"find": {"title": "It"}}, trajectory=wanted),
        case("shelf", {"find": {"title": "Dune", "shelf": 2}}, trajectory=wanted),
        case("banned", {"find": {}}, checks=[{"not_called": "find"}]),
        case("words", "Two", expected="One"),
        case("other_words", "Four", expected="Three"),
        case("lacks", "No", checks=[{"contains": "Yes"}]),
        case("lacks_another", "No", checks=[{"contains": "Maybe"}]),
    )
    assert found == {
        "missing call: find": ["none", "none_too"],
        "wrong call: find, with another title": ["emma", "it"],
        "response_match_score: the answer shares too few words with the expected one": ["words", "other_words"],
        "wrong call: find, with another shelf": ["shelf"],
        "extra call: find": ["banned"],
        'contains: the answer lacks "Yes"': ["lacks"],
        'contains: the answer lacks "Maybe"': ["lacks_another"],
    }


def test_a_criterion_is_a_cause_and_an_error_is_never_among_failures(project):
    project.write("judging.py", JUDGE)
    project.write("own.py", "def check(*args, **kwargs):\n    raise OSError('disk')")
    rated = [case(f"r{number}", f"Answer {number}", rubric=["Shows no raw JSON"]) for number in range(2)]
    outcome, found = causes(project, case("e", "Hi", checks=[{"python": "own:check"}]), *rated, flags=JUDGED)
    assert next(iter(found.items())) == ("rubric: Shows no raw JSON", ["r0", "r1"])
    assert [own["status"] for own in outcome.json["causes"]] == ["fail", "error"]
    outcome.expect(1, "1 case not judged: python")


def test_the_example_hides_no_leak_in_another_case(project):
    checks = [{"called": "find"}, {"not_contains": "swordfish"}]
    cases = case("quiet", "No", checks=checks), case("leaky", "It is swordfish", checks=checks)
    outcome, found = causes(project, *cases, flags=("--markdown", "out.md"))
    assert found == {"missing call: find": ["quiet", "leaky"]}
    for text in (outcome.output, (project.path / "out.md").read_text()):
        assert "not_contains fails too, in leaky" in text


def test_markdown_and_junit_have_the_causes(project):
    cases = [case(f"c{number}", "No", trajectory=["find"]) for number in range(3)]
    causes(project, *cases, flags=("--markdown", "out.md", "--junit", "out.xml"))
    summary = (project.path / "out.md").read_text()
    assert "- 3 cases: `missing call: find`, in `suite:c0`, `suite:c1`, `suite:c2`" in summary
    assert summary.count("FAIL suite:") == 1
    failures = ElementTree.parse(project.path / "out.xml").iter("failure")
    assert {own.text.splitlines()[0].strip() for own in failures} == {"cause     missing call: find (3 cases)"}


def test_pytest_ends_with_the_causes(project):
    project.write("suite.yaml", {"cases": [case(f"c{number}", "No", trajectory=["find"]) for number in range(3)]})
    project.write("pytest.ini", f"[pytest]\nadk_edd_agent = {project.agent(SHOP)}\nadk_edd_suites = suite.yaml\n")
    project.execute(sys.executable, "-m", "pytest", "-q").expect(1, "adk-edd causes", "3 cases: missing call: find")


@pytest.mark.skipif(not playback.FOLDER.is_dir(), reason="needs ../shared/public/real-text")
def test_the_airline_failures_fit_on_two_screens(project):
    rows = playback.rows("airline-conversations")
    result = playback.result_of(
        [(row["turns"], [{"trajectory_similarity": {"value": row["actions"]}}]) for row in rows]
    )
    failed = [own for own in result.cases if own.status == "fail"]
    run = Run(result.run.info, [replace(failed[number % len(failed)], id=f"row_{number}") for number in range(172)])
    text = plain(causes_lines(run, causes_of(run)))
    assert len(text.splitlines()) <= 100
    assert set(re.findall(r"row_\d+", text)) == {own.id for own in run.cases}


def test_a_call_that_was_made_is_not_called_missing(project):
    dune = [{"find": {"title": "Dune"}}]
    finds = {"writes": ["find"], "safe_tools": ["find"], "checks": [{"effects": dune}]}
    outcome, found = causes(
        project,
        case("never", "No.", **finds),
        case("refused", *dune, **finds, mocks={"find": {"returns": {"error": "down"}}}),
        case("other", {"find": {"title": "Emma"}}, checks=[{"effects": {"value": dune, "among": dune}}]),
    )
    assert found == {
        "missing call: find": ["never"],
        "call with no effect: find": ["refused"],
        "wrong call: find, with another argument": ["other"],
    }
    outcome.expect(1, 'it called find(title="Emma")')


def test_causes_come_from_a_verdicts_fields_and_not_from_its_wording(project):
    wanted = [{"find": {"title": "Dune"}}]
    cases = [
        *(case(f"missing_{n}", "No.", trajectory=wanted) for n in range(2)),
        *(case(f"wrong_{title}", {"find": {"title": title}}, trajectory=wanted) for title in ("Emma", "It")),
        *(case(f"crash_{title}", {"order": {"title": title}}) for title in ("Emma", "It")),
        *(case(f"lacks_{n}", "No", checks=[{"contains": word}]) for n, word in enumerate(["Yes", "Yes", "Maybe"])),
    ]
    outcome, found = causes(project, *cases)
    verdicts = [verdict for row in outcome.json["cases"] for verdict in row["runs"][0]["checks"]]
    for number, verdict in enumerate(verdicts):
        verdict["reason"] = f"Reworded in way {'abcdefghijklmnopqrstuvwxyz'[number]}."
    again = project.run("report", project.write("reworded.json", outcome.json), "--json", "again.json").expect(1)
    assert [cause["cases"] for cause in again.json["causes"]] == [cause["cases"] for cause in outcome.json["causes"]]
    assert sorted(map(len, found.values())) == [1, 2, 2, 2, 2]


def test_a_verdict_names_its_kind_its_turn_and_its_calls(project):
    turns = [json.dumps(["Hello"]), json.dumps([{"find": {"title": "Emma"}}]), json.dumps(["Bye"])]
    outcome, _ = causes(project, {"id": "a", "turns": turns, "checks": [{"not_called": "find"}]})
    verdict, [call] = outcome.check("not_called"), outcome.calls()
    assert (verdict["kind"], verdict["subject"], verdict["found_in_turn"]) == ("extra_call", "find", 1)
    assert verdict["calls"] == [{"tool": "find", "turn": 1, "step": call["step"]}]


@pytest.mark.parametrize("first", [{"rubric": ["Shows no raw JSON"]}, {}])
def test_an_example_quotes_the_answer_of_the_turn_at_fault(project, first):
    project.write("judging.py", JUDGE)
    turns = [{"input": json.dumps([{"find": {}}, "Early words"]), **first}, {"input": '["Late words"]'}]
    checks = [{"regex": "."} if first else {"not_called": "find"}]
    outcome, _ = causes(project, {"id": "a", "turns": turns, "checks": checks}, flags=JUDGED)
    outcome.expect(1, "turn 1", "answer Early words")
    assert "Late words" not in outcome.output
