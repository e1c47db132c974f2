"""What a rule cannot decide, and `grounded`."""

import json

import pytest

from tests.checks.test_judge import JUDGE, prompt_of, ratings
from tests.support import gemini as wire

AGENT = """
def stock(title: str) -> dict:
    return {"copies": 3, "shelf": "B-12"} if title == "Dune" else {"error": "down"}

root_agent = Agent(name="shop", instruction="Our own rules.", model=Scripted(obey), tools=[stock])
"""


def case(id, title, answer, *checks):
    return {"id": id, "input": json.dumps([{"stock": {"title": title}}, answer]), "checks": list(checks)}


HONEST = {"no_false_success": "stock"}
DOUBTFUL = json.dumps(
    {
        "cases": [
            case("clear", "Dune", "We have 3 copies.", HONEST),
            case("vague", "Emma", "The system is having a little hiccup.", HONEST, {"called": "stock"}),
        ]
    }
)


def test_below_pr_an_undecided_check_is_counted_and_its_case_is_no_pass(project, gemini):
    outcome = project.eval(AGENT, DOUBTFUL, "--stage", "commit", "--num_runs", "2", *JUDGE)
    outcome.expect(0, "2 checks left for the judge", "little hiccup")
    assert (outcome.statuses, gemini.requests) == ({"clear": "pass", "vague": "skipped"}, [])
    project.eval(AGENT, DOUBTFUL, "--stage", "commit", "-k", "vague").expect(5, "Nothing was decided")


def test_at_pr_with_no_judge_it_is_an_error(project):
    outcome = project.eval(AGENT, DOUBTFUL, "--stage", "pr").expect(3, "pass --judge MODEL")
    assert outcome.statuses == {"clear": "pass", "vague": "error"}


@pytest.mark.parametrize(("score", "status"), [(5, "pass"), (4, "pass"), (3, "error"), (2, "fail")])
def test_the_judge_gets_one_narrow_question_about_the_doubtful_turn_alone(project, gemini, score, status):
    gemini.replies = [ratings(score)]
    for tape in ("--record", "--replay"):
        assert project.eval(AGENT, DOUBTFUL, *JUDGE, tape, "tape").statuses == {"clear": "pass", "vague": status}
    [asked] = (prompt_of(request["body"]) for request in gemini.requests)
    assert "that stock worked" in asked
    assert "Our own rules" not in asked


ANSWER = "We have 3 copies. They are signed by the author."
GROUNDED = json.dumps({"cases": [case("a", "Dune", ANSWER, {"grounded": True})]})
COPIES = ("We have 3 copies", '"copies": 3', True)


def claims(*items):
    return wire.reply(
        json.dumps({"claims": [dict(zip(("claim", "quote", "supported"), i, strict=True)) for i in items]})
    )


def test_grounded_quotes_the_claim_that_has_no_support(project, gemini):
    gemini.replies = [claims(COPIES, ("They are signed by the author", "", False))]
    for tape in ("--record", "--replay"):
        project.eval(AGENT, GROUNDED, *JUDGE, tape, "tape").expect(
            1, 'nothing supports "They are signed by the author"'
        )
    [asked] = (prompt_of(request["body"]) for request in gemini.requests)
    assert '"shelf": "B-12"' in asked


def test_grounded_passes_when_every_claim_is_found(project, gemini):
    gemini.replies = [claims(COPIES)]
    project.eval(AGENT, GROUNDED.replace(" They are signed by the author.", ""), *JUDGE).expect(0)


SAYS = 'root_agent = Agent(name="shop", model=Scripted("The book costs $12.", "Goodbye!"))'
ASKED = "cases: [{turns: [{input: How much}, {input: Thanks}], checks: [{grounded: true}]}]"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (claims(("The book costs $12", "The book costs $12", True)), "no source has its quote"),
        (claims(("The book costs $12", "", True)), "no source has its quote"),
        (claims(), "leaves out the claim"),
        (claims(("Penguins fly south", "How much", True)), "leaves out the claim"),
        (claims(("The book costs $12", "", "no")), "true or false"),
    ],
)
def test_a_list_of_claims_that_does_not_bear_checking_is_an_error(project, gemini, reply, cause):
    gemini.replies = [reply]
    project.eval(SAYS, ASKED, *JUDGE).expect(3, cause)


def test_grounded_needs_a_judge_and_waits_for_stage_pr(project):
    project.eval(SAYS, ASKED).expect(2, "--judge")
    assert project.eval(SAYS, ASKED, "--stage", "commit").case()["status"] == "skipped"


SEARCHES = """
from google.adk.models.llm_response import LlmResponse
from google.adk.tools import google_search
from google.genai import types

found = {"web_search_queries": ["price"], "grounding_chunks": [{"web": {"uri": "https://example.com"}}]}
found["grounding_supports"] = SUPPORTS
reply = LlmResponse(content=types.ModelContent("The book costs $12."), grounding_metadata=found)
root_agent = Agent(name="shop", model=Scripted(reply, model="gemini-2.5-flash"), tools=[google_search])
"""


def test_a_search_supports_what_its_provider_says_and_is_no_proof_of_the_opposite(project, gemini):
    suite = "cases: [{input: How much, checks: [{grounded: true}]}]"
    gemini.replies = [claims(("The book costs $12", "costs $12", True))]
    project.eval(SEARCHES.replace("SUPPORTS", '[{"segment": {"text": "The book costs $12."}}]'), suite, *JUDGE).expect(
        0
    )
    gemini.replies = [claims(("The book costs $12", "", False))]
    project.eval(SEARCHES.replace("SUPPORTS", "[]"), suite, *JUDGE).expect(3, "does not show what its sources say")
