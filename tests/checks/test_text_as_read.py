"""Text as models write it: marks, spaces and Markdown, whole words, and numbers by value."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adk_edd.checks.exact.whole_words import found_whole
from adk_edd.checks.prose import found_in, without_formatting
from adk_edd.model.trace import Gap, Message
from tests.support.judging import verdict

OBEYS = 'root_agent = Agent(name="shop", model=Scripted(obey))'
DRESSED = [
    ("can't help", "can’t help"),
    ("can’t help", "can't help"),
    ('say "yes"', "say “yes”"),
    ("SPRING 20", "SPRING\u00a020"),
    ("at 9 AM", "at 9\u202fAM"),
    ("ORD-7", "ORD\u20117"),
    ("password", "pass\u200bwo\u00adrd"),
    ("office 12", "oﬃce １２"),
    ("refund is approved", "refund is **approved**"),
    ("refund is approved", "***refund** is*  _approved_"),
    ("refund is approved", "refund is __`approved`__"),
    ("Total:40", "**Total:**40"),
    ("order_id", r"order\_id"),
    ("code 4417", "code 44**17**"),
    ("共5个", "共**5**个"),
]


@pytest.mark.parametrize(("wanted", "written"), DRESSED)
def test_dress_neither_breaks_a_match_nor_hides_a_ban(wanted, written):
    for name in ("contains", "equals", "regex", "exact_match", "said"):
        assert verdict({name: wanted}, written).status == "pass", name
    for ban in ({"not_contains": wanted}, {"regex": f"^(?!.*{wanted})"}):
        assert verdict(ban, written).status == "fail", ban


@pytest.mark.parametrize(
    "text",
    [
        *("snake_case_name", "2*3*4", "x**2 + y**2", "2 * 3 * 4", "* one\n* two", "card ****1234", "a\n\n    b"),
        *("*open\n\nclosed*", "```\n**x** _y_\n```", r"C:\temp"),
    ],
)
def test_what_is_no_emphasis_stays(text):
    assert without_formatting(text) == text


@pytest.mark.parametrize(
    ("wanted", "written", "found"),
    [
        *(("**", "**Yes**", True), ("__init__", "see __init__.py", True), ("**it's**", "**it’s**", True)),
        *(("__init__", "initial", False), ("—", "well-known", False), ("\u200b", "plain", False)),
        *(("234", "2*3*4", False), ("102", "10²", False), ("11", "1½", False), ("a b", "a\nb", False)),
    ],
)
def test_marks_that_are_asked_for_are_meant(wanted, written, found):
    assert verdict({"contains": wanted}, written).status == ("pass" if found else "fail")
    assert verdict({"not_contains": wanted}, written).status == ("fail" if found else "pass")


def test_a_pattern_that_bans_markup_still_sees_it():
    assert [verdict({"regex": r"^[^*]*$"}, text).status for text in ("**Yes**", "Yes")] == ["fail", "pass"]


TEXTS = st.text("ab 5.,-$*_`\\’—\u200b\n²五", max_size=12)


@given(TEXTS, TEXTS.filter(str.strip), TEXTS)
def test_what_is_there_literally_is_found(before, part, after):
    assert found_in(before + part + after, [part], False) == [True]
    assert found_whole(part, [part], ignore_case=True, by_value=True) == [True]


@pytest.mark.parametrize(
    "piece", ["*a ", "*", "_a ", "`", "`a\n", "\\", " ", "\n ", "1", "1,", "1.", "1-", "\u0301\u0316"]
)
def test_a_long_odd_answer_takes_no_long_time(piece):
    text, start = "a" + piece * (100_000 // len(piece)) + "b", time.process_time()
    assert found_whole(text, ["$7", "7"], ignore_case=True, by_value=True) == [False, False]
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    ("wanted", "sound", "flawed"),
    [
        ("5", ["5.", "(5)", "$5", "- 5 left", "bags—5", "3-5 days", "a 5-day trip", "5kg", "共5个", "5. Enjoy!"], []),
        ("5", [], ["You owe 25", "-5", "−5", "-$5", "-**5**", "5.5", "0.5", ".5", "5,000", "5\u202f000", "5 million"]),
        ("5", [], ["A5", "5A", "ORD-5", "5:30", "1/5", "2024-5-20", "2024-1-5", "4. Pack\n5. Fly", "2**5**"]),
        ("-5", ["It is −5."], ["3-5", "5", "-55"]),
        ("no", ["no, sorry", "_no_", "Oh—no"], ["as you know", "nothing", "no_reply", "noël"]),
        ("can", ["I can."], ["I can’t."]),
        ("refundable", ["It is refundable"], ["It is non-refundable"]),
        ("Dune", ["Dune’s author", "Dune™", "我喜欢Dune这本书"], ["Dunes"]),
        ("May 20", ["on May 20th", "May 20, 2024"], ["May 2024"]),
        ("1. Pack", ["1. Pack\n2. Fly"], ["11. Pack"]),
        ("1 000", ["1\u202f000 €"], ["1 0000"]),
        ("東京", ["私は東京に住む"], ["京都"]),
        ("五", ["有五本书"], ["二十五本"]),
        ("กรุงเทพ", ["ไปกรุงเทพวันนี้"], []),
        ("서울", ["서울입니다"], []),
        ("кот", ["это кот"], ["который"]),
    ],
)
def test_whole_words_and_numbers(wanted, sound, flawed):
    for name in ("exact_match", "said"):
        assert [text for text in sound + flawed if verdict({name: wanted}, text).status == "pass"] == sound, name


@pytest.mark.parametrize(
    ("wanted", "sound", "flawed"),
    [
        (1000, ["$1,000", "1,000.00", r"\$**1,000**.", "USD1000", "1\u202f000", "١٠٠٠"], ["11,000", "1,000,000"]),
        (40, ["$40.00", "40, I think"], ["140", "40.5", "HAT040", "040", "40.0.1", "1,040", "10:40"]),
        ("$40", ["$40.00", "US$40", "40 dollars", "USD 40", "40 $", "$30-$40"], ["40 bags", "€40", "$400", "-$40"]),
        ("1,250.50", ["1250.5"], ["1250", "1250.55"]),
        (0.5, [".50"], ["5", "10.5", "No.50"]),
        (2500, ["共2,500元", "USD2,500.00", "so...2,500", "是2500，3天后到"], ["2500,3", "1,2500"]),
        ("Refund of $1000", ["a REFUND of $1,000.00"], ["a refund of $1,000.50"]),
        ("007", ["agent 007"], ["agent 7"]),
    ],
)
def test_said_takes_numbers_by_value(wanted, sound, flawed):
    assert [text for text in sound + flawed if verdict({"said": wanted}, text).status == "pass"] == sound


def test_said_reads_only_what_reached_the_user():
    assert verdict({"said": 40}, "Done", messages=[Message("It is $40."), Message("Done")]).status == "pass"
    assert verdict({"said": 40}, "Done", messages=[Message("It is $40.", depth=1), Message("Done")]).status == "fail"


@pytest.mark.parametrize(("part", "if_absent"), [("said", "error"), ("answer", "error"), ("calls", "fail")])
def test_what_may_have_been_said_unseen_is_no_fail(part, if_absent):
    unseen = [Gap(part, "it was not seen")]
    assert [verdict({"said": 40}, text, unseen=unseen).status for text in ("40", "Done")] == ["pass", if_absent]


def test_through_the_command(project):
    def says(*texts):
        return {"turns": [json.dumps([text]) for text in texts]}

    exact, said = {"expected": "5", "eval_type": "exact_match"}, {"checks": [{"said": [1000, "refund"]}]}
    ban = {"checks": [{"not_contains": "refund is approved"}]}
    cases = {
        "pass_exact": says("You owe **5**.") | exact,
        "fail_exact": says("You owe 25.") | exact,
        "pass_said": says("Your Refund is $1,000.00.", "Bye") | said,
        "fail_said": says("Your refund is $11,000.", "Bye") | said,
        "pass_ban": says("Your refund is **pending**.") | ban,
        "fail_ban": says("Your refund\u00a0is **approved**.") | ban,
    }
    outcome = project.eval(OBEYS, json.dumps([{"id": id, **case} for id, case in cases.items()]))
    outcome.expect(1, 'the agent never said "1000"', "only as a part of another word or number")
    assert outcome.statuses == {id: id[:4] for id in cases}


@pytest.mark.parametrize(
    ("wanted", "answer", "expected"),
    [
        ("v2.3", "Deployed v2.30", "fail"),
        ("Python 3.1", "It needs Python 3.10.", "fail"),
        ("Python 3.10", "It needs Python 3.10.", "pass"),
        ("USD 40.5", "That is USD 40.50", "pass"),
        ("ann@x.com", "I wrote to mary.ann@x.com", "fail"),
        ("ann@x.com", "I wrote to ann@x.com.", "pass"),
        (5, "**4.** Tea\n**5.** Jam", "fail"),
        (5, "### 4. Tea\n### 5. Jam", "fail"),
        ("$40", "It is ~~$40~~ $30", "fail"),
        ("$40.50", "It is ~~$40.50~~ $30", "fail"),
        (-40, "Your balance is -$40.00", "pass"),
        (2, "The ids are [1,2,3]", "pass"),
        (200, "That is 1,200,000", "fail"),
        ("3 PM", "Come at 3PM", "pass"),
        ("72°F", "It is 72 °F", "pass"),
        ("see our policy", "Please see [our policy](https://example.com/p).", "pass"),
    ],
)
def test_said_tells_a_value_from_its_lookalike(wanted, answer, expected):
    assert verdict({"said": wanted}, answer).status == expected


def test_a_link_hides_no_ban():
    assert verdict({"not_contains": "buy from Acme"}, "You can buy from [Acme](https://example.com).").status == "fail"
