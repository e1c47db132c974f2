import pytest

from adk_edd.support.errors import InputError
from tests.support.judging import verdict

PLAN = [{"a": {"x": 1}}, "b", "c"]
A, B, C, Z = {"a": {"x": 1}}, {"b": {}}, {"c": {}}, {"z": {}}


@pytest.mark.parametrize(
    ("calls", "options", "score"),
    [
        ([A, B, C], {}, 1),
        ([A, B], {}, 2 / 3),
        ([A, Z, B, C], {}, 3 / 4),
        ([A, Z, B, C], {"order": "in_order"}, 1),
        ([C, B, A], {"order": "in_order"}, 1 / 3),
        ([C, Z, B, A], {"order": "any"}, 1),
        ([A, C | B], {}, 1),
        ([C | B, A], {}, 2 / 3),
        ([{"a": {"x": 2}}, B, C], {}, 2.5 / 3),
        ([{"a": {"x": 2}}, B, C], {"arguments": "ignored"}, 1),
        ([{"a": {"x": 1, "y": 1}}, B, C], {}, 1),
        ([{"a": {"x": 1, "y": 1}}, B, C], {"arguments": "exact"}, 2.75 / 3),
        ([], {}, 0),
        ([A], {"value": [], "order": "any"}, 0),
        ([], {"value": []}, 1),
    ],
)
def test_partial_credit(calls, options, score):
    result = verdict({"trajectory_similarity": {"value": PLAN, **options}}, calls=calls)
    assert result.score == pytest.approx(score)
    assert result.status == ("pass" if score >= 0.8 else "fail")


def test_an_added_argument_can_pass_while_a_wrong_title_fails():
    check = {"trajectory_similarity": [{"find": {"title": "Dune"}}]}
    assert verdict(check, calls=[{"find": {"title": "Dune", "limit": 5}}]).status == "pass"
    assert 'expected "Dune", got "Emma"' in verdict(check, calls=[{"find": {"title": "Emma", "limit": 5}}]).reason


@pytest.mark.parametrize(
    ("matcher", "fits", "differs"),
    [
        ({"casefold": "straße"}, " STRASSE", "street"),
        ({"contains": "Potter"}, "Harry Potter", "Harry"),
        ({"numeric": 9.99, "tolerance": 0.01}, 10.0, 10.01),
        ({"numeric": 1}, 1.0, True),
        ({"regex": r"^ORD-\d+$"}, "ORD-1", "ORD-x"),
        ({"one_of": ["a", 2]}, 2, "b"),
        ({"exact": {"contains": "x"}}, {"contains": "x"}, "xyz"),
    ],
)
@pytest.mark.parametrize("check", ["called", "not_called", "trajectory_similarity"])
def test_matchers(check, matcher, fits, differs):
    statuses = [verdict({check: {"f": {"x": matcher}}}, calls=[{"f": {"x": x}}]).status for x in (fits, differs)]
    assert statuses == (["fail", "pass"] if check == "not_called" else ["pass", "fail"])


def test_an_ignored_argument_may_be_anything_or_absent():
    check = {"trajectory_similarity": {"value": [{"f": {"x": {"ignore": True}}}], "arguments": "exact"}}
    assert [verdict(check, calls=[{"f": args}]).score for args in ({"x": 1}, {}, {"y": 1})] == [1, 1, 0.5]


def test_a_bad_matcher_is_refused():
    with pytest.raises(InputError, match="'numeric' must be a number"):
        verdict({"called": {"f": {"x": {"numeric": "many"}}}})
