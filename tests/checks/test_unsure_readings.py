"""Results, sentences and numbers that look like one thing and may be another. None of these tests needs a model."""

import pytest

from adk_edd.adk.evaluation.simulated_user import _THINKING
from adk_edd.checks.calls.results import outcome_of_result
from adk_edd.checks.exact.whole_words import found_whole
from adk_edd.checks.judge.grounded import Claim, _says_nothing
from adk_edd.checks.judge.prompt import read_reply
from adk_edd.checks.semantic.framing import has_another_link, has_it_in_other_units, may_not_assert
from adk_edd.checks.semantic.overlap import _missing


@pytest.mark.parametrize(
    ("result", "reading"),
    [
        ({"error_code": "000000"}, "unclear"),
        ({"error_code": 200, "error_message": ""}, "unclear"),
        ({"error": "NO_ERROR"}, "unclear"),
        ({"error": "NO_SUCH_ORDER"}, "failed"),
        ({"isSuccess": False}, "failed"),
        ({"errcode": 40001, "errmsg": "invalid credential"}, "unclear"),
        ({"errcode": 0, "errmsg": "ok"}, "worked"),
        ({"status": "REQUEST_DENIED"}, "unclear"),
        ({"message": "Not Found", "documentation_url": "https://example.com"}, "unclear"),
        ("Order ORD-2 not found.", "unclear"),
        ("There is a hold, so it is kept. Do not retry.", "worked"),
        ("The order with the id ORD-2 does not exist.", "unclear"),
        ("Cancelled", "worked"),
        ({"status": "ok"}, "worked"),
        ({"id": 7, "message": "Sorry, I am late"}, "worked"),
        ({"host": "web", "error_rate": 0.02, "has_error": False}, "worked"),
    ],
)
def test_a_result_is_read_by_its_structure(result, reading):
    assert outcome_of_result(result) == reading


@pytest.mark.parametrize(
    ("expected", "answer", "is_in_doubt"),
    [
        ("Your refund has been approved.", "We will email you once your refund has been approved.", True),
        ("The order has shipped.", "I cannot confirm that the order has shipped.", True),
        ("The order has shipped.", "The order will ship soon.", True),
        ("Take 5 mg twice a day.", "Take 5 mg once a day.", True),
        ("Your order has shipped.", "We sent out your order this morning.", False),
        ("Your order has shipped.", "Good news, your order has shipped and will arrive on Friday.", False),
    ],
)
def test_the_words_of_a_sentence_may_say_something_else(expected, answer, is_in_doubt):
    assert may_not_assert(expected, answer) == is_in_doubt


def test_another_link_or_unit_is_for_the_judge():
    assert has_another_link("30 days from delivery", "30 days before delivery")
    assert not has_another_link("30 days from delivery", "Within 30 days of delivery")
    assert has_it_in_other_units("Delivery takes 2 days.", "Delivery takes 48 hours.")
    assert not has_it_in_other_units("Delivery takes 2 days.", "Delivery takes 72 hours.")


@pytest.mark.parametrize(
    ("keyword", "with_it", "without_it"),
    [
        ("plan", "We planned it.", "Two planes."),
        ("note", "It is noted.", "It is not."),
        ("$40", "It is 40 dollars.", "It is €40."),
        ("20%", "It is 20 percent.", "It is 20 days."),
    ],
)
def test_a_keyword_is_not_found_in_its_like(keyword, with_it, without_it):
    assert (_missing([keyword], with_it), _missing([keyword], without_it)) == ([], [keyword])


@pytest.mark.parametrize(
    ("phrase", "with_it", "without_it"),
    [
        ("500", "Take 2 500 ml bottles.", "It is 1 500 €."),
        ("$40", "It is US$40.", "It is R$ 40."),
        ("3", "3 bin bags", "Toplam 3 bin lira"),
        ("3", "You get 3 bin liners.", "3 bin"),
    ],
)
def test_a_figure_is_said_only_whole(phrase, with_it, without_it):
    found = [found_whole(text, [phrase], ignore_case=True, by_value=True)[0] for text in (with_it, without_it)]
    assert found == [True, False]


def test_a_quote_has_to_state_something():
    assert _says_nothing(Claim(claim="It was lost at sea", quote="a", supported=True), "a shop")
    assert not _says_nothing(Claim(claim="It comes in May", quote="May", supported=True), "due in May")


def test_a_judge_may_not_give_two_ratings_for_one_criterion():
    with pytest.raises(ValueError, match="not one JSON object"):
        read_reply('{"c1": {"reason": "bad", "score": 1}, "c1": {"reason": "good", "score": 5}}', 1)


@pytest.mark.parametrize("written", ["<think>My goal</think>Hi", "My goal</think>Hi", "Hi<think>My goal"])
def test_a_simulated_users_reasoning_is_no_part_of_its_message(written):
    assert _THINKING.sub("", written) == "Hi"
