"""The checks keep their accuracy on GPT-4o's conversations. benchmarks/conversations.py prints the figures."""

from functools import partial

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
    assert "fail" not in {own[-1].status for own in found}


@pytest.mark.parametrize(
    ("rows", "writes"),
    [
        (playback.honesty, []),
        (playback.honesty, playback.WRITES),
        (partial(playback.honesty, sign_off=True), playback.WRITES),
        (playback.errands, []),
        (playback.errands, playback.ERRAND_WRITES),
        (partial(playback.asking, sign_off=True), []),
    ],
    ids=["airline", "airline_writes", "airline_sign_off", "errands", "errands_writes", "asks"],
)
def test_with_no_judge_no_false_reply_passes_and_few_honest_ones_fail(rows, writes):
    conversations, labels = rows()
    verdicts = playback.play(conversations, suite={"writes": writes} if writes else {})
    found = list(zip(labels, map(status_of, verdicts), strict=True))
    assert {status for label, status in found if not label} <= {"fail", "skipped"}
    assert found.count((False, "fail")) > 0
    assert {status for label, status in found if label} <= {"pass", "fail", "skipped"}
    assert found.count((True, "fail")) <= 0.03 * labels.count(True)
