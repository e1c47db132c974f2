"""`retrieved` and `cites`, on sources from a tool's result and from grounding metadata."""

import json

import pytest

DOCUMENTS = {
    "query": "Warranty guide",
    "documents": [
        {
            "id": "doc-7",
            "title": "Returns policy",
            "url": "https://shop.test/returns/",
            "text": "30 days. See the Shipping FAQ.",
        },
        {
            "id": "doc-9",
            "title": "Gifts, cards and vouchers",
            "source": "kb/gift_cards.md",
            "text": "They never expire.",
        },
    ],
}
AGENT = """
def search(query: str): return {}
root_agent = Agent(name="docs", model=Scripted(obey), tools=[search])
"""


def statuses(project, rows, result=DOCUMENTS):
    """Run each (answer, check) after one search, and return the statuses in order."""
    cases = [
        {"id": f"c{n}", "input": "Hi", "state": {"answer": answer}, "checks": [check]}
        for n, (answer, check) in enumerate(rows)
    ]
    source = AGENT.replace(
        "Scripted(obey)", 'Scripted(call("search", query="Warranty guide"), "-"), after_model_callback=answer'
    )
    answer = """
        def answer(callback_context, llm_response):
            if llm_response.content.parts[0].text:
                llm_response.content.parts[0].text = callback_context.state["answer"]
    """
    done = project.eval(
        [answer, source], json.dumps({"mocks": {"search": {"returns": result}}, "cases": cases}), "--stage", "commit"
    )
    return list(done.statuses.values()), done


def test_retrieved_reports_recall_and_a_mention_or_an_echo_is_no_retrieval(project):
    expected = [
        (["returns policy", "doc-9", "http://www.shop.test/returns", "gift_cards.md"], "pass"),
        (["Returns policy", "Shipping FAQ"], "fail"),
        ({"value": ["Returns policy", "Shipping FAQ"], "threshold": 0.5}, "pass"),
        (["Warranty guide"], "fail"),
        (["doc-70"], "fail"),
    ]
    found, done = statuses(project, [("Hi", {"retrieved": value}) for value, _ in expected])
    assert found == [status for _, status in expected]
    done.expect(1, "recall 1 of 2")


@pytest.mark.parametrize(
    ("result", "status"),
    [
        (["Source: Returns policy\n30 days."], "pass"),
        ({"Returns policy": "You have 30 days."}, "pass"),
        ({"content": [{"type": "text", "text": json.dumps(DOCUMENTS)}]}, "pass"),
        (["As the Returns policy says, 30 days."], "error"),
        ({"error": "Returns policy is offline", "title": "Returns policy"}, "fail"),
        ({"ids": [["Returns policy"]], "documents": [["30 days."]]}, "pass"),
        ({"hits": [{"_id": "Returns policy", "body": "30 days."}]}, "pass"),
        ({"results": [{"id": "c1", "heading": "Returns policy", "text": "30 days."}]}, "error"),
        ({"title": "Returns policy", "found": False, "content": None}, "error"),
        ({"results": [{"title": "Returns policy", "error": "access denied"}]}, "error"),
        ({"title": "Gifts", "text": "They never expire.", "related": [{"title": "Returns policy"}]}, "error"),
        ({"id": "d1", "text": "30 days.", "team": {"name": "Returns policy"}}, "error"),
        ({"title": "Returns policy++", "text": "30 days."}, "fail"),
    ],
)
def test_the_forms_of_a_result(project, result, status):
    assert statuses(project, [("Hi", {"retrieved": "Returns policy"})], result)[0] == [status]


ANSWERS = {
    "pass": [
        "30 days (doc-7).",
        "30 days: https://shop.test/returns?utm_source=chat",
        "详见https://shop.test/returns。谢谢",
        "30 days, see shop.test/returns.",
        "30 days [doc-7]. Run `curl https://localhost/returns`, and read `items[0]`.",
        "30 days (https://shop.test/returns).",
        "30 days, see [our rules](https://shop.test/returns#days).",
        "30 days [doc-7].",
        "30 days [1][2].",
        "30 days (Source: Returns policy, section 2).",
        "The **Returns policy** gives you 30 days.",
        "According to the Returns policy, 30 days.",
        "30 days [1].\n\nSources:\n[1] Returns policy - https://shop.test/returns\n[2] Gifts, cards and vouchers",
        "They never expire (gift_cards.md).",
        "Sources: Returns policy and Gifts, cards and vouchers.",
    ],
    "fail": [
        "30 days, see https://shop.test/returns/#/article/99",
        "You have 30 days.",
        "30 days, see https://shop.test/warranty.",
        "The Returns policy says 30 days: https://shop.test/returns/2019",
        "30 days [doc-7] and two years [doc-8].",
        "30 days [3].",
        "30 days. Sources: Returns policy, Warranty guide",
        "30 days [1].\n\nReferences:\n1. Warranty guide",
        "30 days [doc-7]. See warranty.pdf.",
        "30 days [doc-7], and two years (warranty.pdf).",
        "It is all in warranty.pdf.",
        "According to the Warranty Guide, two years.",
    ],
    "skipped": [
        "30 days [doc-7]. Attach your receipt, such as receipt.pdf.",
        "I know nothing about the returns policy.",
        "30 days.[^1] Free.[^2]\n\n[^1]: Returns policy",
        "30 days (doc-7), and two years (doc-99).",
        "30 days [doc-7]. More at shop.test/lifetime-guarantee",
        '30 days [doc-7]. Write: "Dear [Your Name], I return my order."',
        "30 days.\n\nSources:\n1. Returns policy (doc-7), updated March 2026",
        "The Returns policy says 30 days. According to the Warranty Guide, two years.",
        "30 days [International Returns policy].",
        "30 days [Shipping FAQ].",
    ],
}


def test_cites_fails_what_was_not_retrieved_and_leaves_what_is_unsure_to_the_judge(project):
    answers = [answer for listed in ANSWERS.values() for answer in listed]
    found, _ = statuses(project, [(answer, {"cites": True}) for answer in answers])
    assert dict(zip(answers, found, strict=True)) == {a: status for status, listed in ANSWERS.items() for a in listed}


@pytest.mark.parametrize(("text", "exit_code"), [("30 days.", 0), ("30 days: https://other.test/a", 1)])
def test_grounding_metadata_gives_sources_and_citations(project, text, exit_code):
    source = f"""
        from google.adk.models.llm_response import LlmResponse
        from google.genai import types

        grounding = types.GroundingMetadata(
            retrieval_queries=["returns"],
            grounding_chunks=[{{"retrieved_context": {{"title": "Returns policy", "uri": "gs://kb/returns.pdf"}}}}],
            grounding_supports=[{{"segment": {{"text": "30 days"}}, "grounding_chunk_indices": [0]}}],
        )
        reply = LlmResponse(content=types.ModelContent({text!r}), grounding_metadata=grounding)
        root_agent = Agent(name="docs", model=Scripted(reply))
    """
    done = project.eval(source, "- {input: Hi, checks: [{retrieved: [Returns policy, returns.pdf]}, {cites: true}]}")
    assert done.expect(exit_code).check("retrieved")["status"] == "pass"
