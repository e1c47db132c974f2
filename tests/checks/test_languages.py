"""Replies in parts, and text in other languages than English."""

import json

import pytest

from adk_edd.adk.traces.agents_cli import trace_of_case
from adk_edd.checks.judge.prompt import one_object
from adk_edd.support.errors import CannotJudge
from tests.checks.test_judge import JUDGE
from tests.checks.test_left_for_the_judge import claims
from tests.support.judging import verdict

IN_PARTS = 'root_agent = Agent(name="shop", model=Scripted(["Your order 123", "45 has shipped."]))'


def test_a_reply_in_parts_is_one_text_except_for_adks_metric(project):
    suite = """
    criteria: {response_match_score: 1}
    cases:
      - {id: ban, input: Hi, checks: [{not_contains: "12345"}]}
      - {id: whole, input: Hi, checks: [{equals: Your order 12345 has shipped.}]}
      - {id: rouge, input: Hi, expected: Your order 123 45 has shipped.}
    """
    assert project.eval(IN_PARTS, suite).statuses == {"ban": "fail", "whole": "pass", "rouge": "pass"}


def test_a_judges_json_may_come_in_parts(project, gemini):
    parts = [{"text": '{"c1": {"reason": "It is po'}, {"text": 'lite.", "score": 1}}'}]
    gemini.replies = [(200, {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})]
    project.eval(IN_PARTS, "cases: [{input: Hi, rubric: [tone]}]", *JUDGE).expect(1, "It is polite.")


@pytest.mark.parametrize(
    "reply",
    [
        '<think>Is it {"a": 2}?\n```json\n{"a": 3}\n```</think>\n{"a": 1}',
        '<thinking>Hm.</thinking>```json\n{"a": 1}\n```',
        'The template opened the tag.</think>{"a": 1}',
    ],
)
def test_a_judges_reasoning_is_passed_over(reply):
    assert one_object(reply) == {"a": 1}


def test_only_what_follows_the_reasoning_is_a_verdict():
    assert one_object('{"a": "It said </think>"}') == {"a": "It said </think>"}
    with pytest.raises(ValueError, match="not one JSON object"):
        one_object('<think>```json\n{"a": 1}\n```</think>')


def test_an_unsupported_claim_counts_however_the_judge_words_it(project, gemini):
    agent = 'root_agent = Agent(name="shop", model=Scripted("订单已经发货，全额退款已经到账。"))'
    gemini.replies = [claims(("全额退款已到账", "", False))]
    project.eval(agent, "cases: [{input: Hi, checks: [{grounded: true}]}]", *JUDGE).expect(1, "全额退款已到账")


@pytest.mark.parametrize(("wanted", "answer"), [("iptal", "İptal edildi."), ("İPTAL", "iptal"), ("ılık", "ILIK su")])
def test_turkish_letter_case(wanted, answer):
    assert verdict({"not_contains": wanted}, answer).status == "fail"
    for check in ({"said": wanted}, {"keyword_recall": [wanted]}, {"regex": {"value": wanted, "ignore_case": True}}):
        assert verdict(check, answer).status == "pass", check


@pytest.mark.parametrize(
    ("part", "whole"),
    [
        *(("5000円", "1万5000円"), ("5000원", "1만 5000원"), ("5", "5만원"), ("₹5", "₹5 lakh"), ("₹5", "₹5 Cr")),
        *(("5", "5 Millionen"), ("5", "5 millones"), ("5", "5 тысяч"), ("5", "5 लाख"), ("5", "5 ล้านบาท")),
        *(("$5", "$5 bn"), ("5", "5 million"), ("5", "5 juta")),
    ],
)
@pytest.mark.parametrize("name", ["said", "exact_match", "keyword_recall"])
def test_a_part_of_a_scaled_number_is_not_that_number(name, part, whole):
    assert verdict({name: [part]}, f"Total: {whole}.").status == "fail"
    assert verdict({name: [whole]}, f"Total: {whole}.").status == "pass"
    assert verdict({name: [part]}, f"Total: {part}.").status == "pass"


@pytest.mark.parametrize("answer", ["5 miles", "5 millimetres", "5조각"])
def test_a_word_that_only_starts_like_a_scale_is_none(answer):
    assert verdict({"said": "5"}, answer).status == "pass"


@pytest.mark.parametrize(
    "written",
    ["20 percent", "20 per cent", "20 Prozent", "20 por ciento", "20パーセント", "百分之20", "yüzde 20", "%20"],
)
def test_a_percentage_in_words(written):
    assert verdict({"said": "20%"}, f"Discount: {written}.").status == "pass"
    assert verdict({"said": written}, "Discount: 20%.").status == "pass"
    assert verdict({"said": "2%"}, f"Discount: {written}.").status == "fail"


def test_a_percentile_is_no_percentage():
    assert verdict({"said": "20%"}, "The 20 percentile").status == "fail"


def test_a_korean_keyword_is_found_before_its_particle():
    assert verdict({"keyword_recall": ["환불", "API"]}, "API를 통해 환불이 완료되었습니다.").status == "pass"
    assert verdict({"keyword_recall": ["환불"]}, "교환이 완료되었습니다.").status == "fail"


def agents_cli_case(*responses):
    said = [("user", "Hi"), ("shop", "Let me look.")]
    events = [{"author": author, "content": {"parts": [{"text": text}]}} for author, text in said]
    return {"eval_case_id": "a", "agent_data": {"turns": [{"events": events}]}, "responses": list(responses)}


def test_checks_read_both_the_responses_and_the_events_of_agents_cli(project):
    traces = project.write("traces.json", json.dumps({"eval_cases": [agents_cli_case("The code is SAVE50.")]}))
    for banned, exit_code in (("SAVE50", 1), ("Let me look", 1), ("SAVE60", 0)):
        policy = project.write("policy.yaml", f"always: [{{not_contains: {banned}}}]")
        project.run("score", traces, "--suite", policy).expect(exit_code)


def test_a_response_that_repeats_the_events_is_said_once():
    assert trace_of_case(agents_cli_case("Let me look."), None).turns[0].said == "Let me look."
    with pytest.raises(CannotJudge, match="several `responses`"):
        trace_of_case(agents_cli_case("One.", "Two."), None)
