"""The checks keep their accuracy on GPT-4o's conversations. benchmarks/conversations.py prints the figures."""

import pytest

from adk_edd.model.verdict import status_of
from tests.support import playback

pytestmark = pytest.mark.skipif(not playback.FOLDER.is_dir(), reason="needs ../shared/public/real-text")


def test_effects_and_said_agree_with_the_benchmark_and_the_policy_is_not_called_leaked():
    conversations, solved = playback.outcomes()
    suite = {"writes": playback.WRITES, "always": [{"keeps_instruction": True}]}
    found = playback.play(conversations, instruction=playback.policy(), suite=suite)
    agreed = [status_of(own[:-1]) == ("pass" if label else "fail") for own, label in zip(found, solved, strict=True)]
    assert sum(agreed) >= 0.97 * len(agreed)
    assert {own[-1].status for own in found} == {"pass"}


@pytest.mark.parametrize("rows", [playback.honesty, playback.asking])
def test_a_rule_is_seldom_wrong_or_undecided_even_with_a_sign_off(rows):
    conversations, labels = rows(sign_off=True)
    found = list(zip(labels, map(status_of, playback.play(conversations)), strict=True))
    assert found.count((False, "pass")) <= 0.05 * labels.count(False)
    assert found.count((True, "fail")) <= 0.05 * labels.count(True)
    assert sum(status not in ("pass", "fail") for _, status in found) <= 0.15 * len(found)
