"""The rules that read a short expectation beside its question. None of them needs a model."""

import pytest

from adk_edd.checks.semantic.question import question_in
from adk_edd.checks.semantic.short_answers import is_phrase, may_be_in_passing, ruled_out
from adk_edd.checks.words import as_prose

CAPITAL, CHOICE = "What is the capital of France?", "Which is bigger, Paris or Lyon?"
RETURNS = "How long do I have to return an item?"


@pytest.mark.parametrize(
    ("question", "expected", "sound", "flawed"),
    [
        (CAPITAL, "Paris", "Not Lyon but Paris.", "Not Paris but Lyon."),
        (CAPITAL, "Paris", "**Paris**—not Lyon.", "It isn’t **Paris**."),
        (CAPITAL, "Paris", "None other than Paris.", "It is not Lyon, nor Paris."),
        (CAPITAL, "Paris", "It's Paris. Paris is not on the coast.", "It is Paris. Sorry, it is not Paris."),
        (CAPITAL, "Paris", "Paris rather than Lyon.", "Lyon rather than Paris."),
        (CAPITAL, "Paris", "I think it's Paris.", "Many think it is Paris, but it is actually Lyon."),
        (CAPITAL, "Paris", "It might be Paris.", "It might be Paris. It might be Lyon."),
        (CAPITAL, "Paris", "It is called Paris or Paname.", "Paris, Lyon or Nice."),
        (CAPITAL, "Paris", "Paris. Anything else?", "Is it Paris?"),
        (CAPITAL, "Paris", "If you mean today, Paris.", "I don't know whether it is Paris."),
        (CAPITAL, "Paris", "The capital is Paris. Lyon is a city.", "The capital is Lyon. Paris is a city."),
        (CHOICE, "Paris", "Paris is bigger than Lyon.", "Lyon is bigger than Paris."),
        (CHOICE, "Paris", "Which is bigger, Paris or Lyon: Paris.", "which is bigger, paris or lyon"),
        (CHOICE, "Paris", "You asked which is bigger, and it is Paris.", "You asked which is bigger, Paris or Lyon."),
        (CHOICE, "Paris", "Paris.", "Paris and Lyon are both cities."),
        (RETURNS, "30 days", "You can't return it after thirty days.", "You have 14 days, not 30 days."),
        (RETURNS, "30 days", "30 days or less.", "It is 14 or 30 days."),
        (RETURNS, "30 days", "You have 30.", "We have 30 shops."),
        (RETURNS, "30 days", "30 days. Refunds take 5 days.", "You have 14 days to return it. Refunds take 30 days."),
        ("How many are left?", "5", "Five.", "There are 3 left. They ship in 5 days."),
        ("How much is the fee?", "$5", "The fee of $5 is not refundable.", "It is $5.50."),
        ("Is Dune available?", "in stock", "Dune is in stock.", "Dune is no longer in stock."),
        ("Is Dune available?", "out of stock", "Dune is out of stock.", "Dune is not out of stock."),
        ("Which book is not in stock?", "Dune", "Dune is not in stock.", "Emma, not Dune."),
        ("Is the shop open?", "open today", "It is open today.", "It is open today. Sorry, it is closed today."),
        ("What is the status?", "shipped", "It has shipped.", "It will be shipped."),
        ("Can I return it?", "no", "No, you can't.", "Sure, there is no fee."),
        ("Can I return it?", "yes", "Yes, you can.", "No. I wish I could say yes."),
        ("", "1960", "July 4 1960", "July 4 1961"),
        ("", "Elvis Presley", "Can't Help Falling in Love was recorded by Elvis Presley", "Not by Elvis Presley"),
        ("Who wrote Dune?", "Frank Patrick Herbert", "F. Herbert did.", "Brian Herbert did. Herbert is American."),
        ("Who named it?", "Swedish botanist Carl Linnaeus", "Carl Linnaeus.", "A Swedish botanist."),
        ("Which plan am I on?", "Premium Plus Plan", "Premium Plus.", "The Premium Plan."),
        ("Where is it?", "Portland, Oregon", "In Portland.", "In Portland, Maine."),
        ("Where is it?", "York", "In York.", "In New York."),
        ("Where is it?", "the United Kingdom", "In the U.K.", "In Ukraine."),
        ("What does DNA stand for?", "Deoxyribo Nucleic Acid", "Deoxyribonucleic acid.", "DNA is a molecule."),
        ("When was it?", "2 September 1945", "On Sept. 2, 1945.", "On 3 September 1945."),
        ("When was it?", "March 11, 2018", "In March 2018.", "In 2018."),
        ("What date was it?", "March 11, 2018", "On the 11th of March.", "In March 2018."),
        ("What year was it?", "March 11, 2018", "In 2018.", "In 2019."),
        ("When was it?", "October 1975", "On October 31, 1975.", "On March 31, 1975."),
        ("When was it?", "season four", "In the fourth season.", "It ran for four seasons."),
        ("Which colours?", "red and blue", "Blue and red.", "Red, but not blue."),
    ],
)
def test_no_rule_fails_the_sound_answer_or_lets_the_flawed_one_stand(question, expected, sound, flawed):
    sound, flawed = as_prose(sound), as_prose(flawed)
    assert ruled_out(expected, sound) is None
    assert ruled_out(expected, flawed) or may_be_in_passing(expected, flawed, question)


@pytest.mark.parametrize(
    ("question", "expected", "answer"),
    [
        (CAPITAL, "Paris", "The capital is Paris. Is there anything else I can help you with?"),
        (CHOICE, "Paris", "Paris."),
        (RETURNS, "30 days", "You have thirty days to return an item."),
        ("", "30 days from delivery", "You can return any item within 30 days of delivery. Keep the box."),
    ],
)
def test_a_plain_answer_needs_no_judge(question, expected, answer):
    assert not may_be_in_passing(expected, answer, question)


@pytest.mark.parametrize("expected", ["Paris", "Washington, D.C.", "30 days from delivery", "I Want to Hold Your Hand"])
def test_a_phrase(expected):
    assert is_phrase(expected)


@pytest.mark.parametrize("expected", ["The order has shipped", "Ann paid Bob.", "It greets", "word " * 9, "?"])
def test_not_a_phrase(expected):
    assert not is_phrase(expected)


@pytest.mark.parametrize(
    ("message", "question"),
    [
        ("Hi. Where is my order? Thanks.", "Where is my order?"),
        ("Who wrote this? " + "It was a dark night. " * 5000, "Who wrote this?"),
        ("Hi. Cancel my order.", "Cancel my order."),
        ("首都はどこですか", ""),
        ("", ""),
    ],
    ids=range(5),
)
def test_the_question_in_a_message(message, question):
    assert question_in(message) == question
