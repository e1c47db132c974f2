import asyncio
import json
import os
from types import SimpleNamespace

import pytest

from adk_edd.adk.providers import retries
from tests.support import gemini as wire
from tests.support.openai import refusal

AGENT = 'root_agent = Agent(name="shop", model="gemini-agent")'


def suite(count):
    return json.dumps([{"id": f"c{n}", "input": "Hi", "checks": [{"contains": "Hello"}]} for n in range(count)])


def quota(detail):
    status, body = wire.failure(429)
    body["error"]["details"] = [detail]
    return status, body


@pytest.fixture
def waits(monkeypatch):
    """A clock that jumps over each wait, and lists them."""
    waited = []

    async def sleep(seconds):
        waited.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(retries, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": sleep}))
    monkeypatch.setattr(retries, "time", type("Clock", (), {"monotonic": lambda: 1 + sum(waited)}))
    return waited


@pytest.mark.parametrize(("said", "meant"), [("26s", 26.9), ("0s", 0.9)])
def test_geminis_retry_delay_is_honoured_though_it_is_rounded_down(project, gemini, waits, said, meant):
    busy = quota({"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": said})
    gemini.replies = [lambda body: busy if sum(waits) < meant else wire.reply("Hello")]
    project.eval(AGENT, suite(1)).expect(0)
    assert len(gemini.requests) == 2


def test_a_retry_after_header_is_honoured_unless_it_is_too_long(project, gemini, waits):
    headers = [{"Retry-After": "7"}, {"retry-after-ms": "2500"}, {"Retry-After": "86400"}]
    gemini.replies = [(*refusal(503, "Busy."), header) for header in headers]
    project.eval(AGENT, suite(1), "--model", f"llama@{gemini.url}").expect(3, "after 3 attempts")
    assert waits == [7, 2.5]


def test_a_quota_that_names_no_delay_is_waited_out_minute_after_minute(project, gemini, waits):
    os.environ["ADK_EDD_RETRY_SECONDS"] = "1"
    served = []

    def three_a_minute(body):
        if sum(moment > sum(waits) - 60 for moment in served) == 3:
            return wire.failure(429)
        served.append(sum(waits))
        return wire.reply("Hello")

    gemini.replies = [three_a_minute]
    project.eval(AGENT, suite(10), "--parallelism", "1").expect(0, "10 pass")


def test_a_quota_that_never_comes_back_is_given_up_on(project, gemini, waits):
    os.environ["ADK_EDD_RETRY_SECONDS"] = "1"
    gemini.replies = [wire.failure(429)]
    project.eval(AGENT, suite(1)).expect(3, "after 7 attempts")
    assert 60 < sum(waits) < 80


@pytest.mark.parametrize(
    "reply",
    [
        quota({"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}),
        wire.reply(finish="PUP_LIMITED_DISABLED"),
        wire.failure(403),
    ],
)
def test_what_waiting_cannot_cure_is_an_error_at_once(project, gemini, reply):
    gemini.replies = [reply]
    project.eval(AGENT, suite(1)).expect(3, "after 1 attempt")


def test_concurrency_falls_under_429s_until_every_case_gets_through(project):
    agent = """
    class Busy(Exception):
        code = 429

    active = []

    async def answer(request):
        active.append(1)
        try:
            crowded = len(active) > 2
            await asyncio.sleep(0.05)
            note(crowded)
            return Busy() if crowded else "Hello"
        finally:
            active.pop()

    root_agent = Agent(name="shop", model=Scripted(answer))
    """
    project.eval(agent, suite(48), "--parallelism", "16").expect(0, "48 pass")
    assert 0 < sum(project.notes) < 48


def test_rpm_spaces_the_requests(project, gemini, waits):
    project.eval(AGENT, suite(4), "--rpm", "30").expect(0)
    assert sum(waits) == pytest.approx(6)


def test_a_token_budget_ends_the_run_cleanly_and_resume_goes_on(project, gemini):
    flags = ("--parallelism", "1", "--price", "1000/10000")
    outcome = project.eval(AGENT, suite(5), *flags, "--token-budget", "30")
    outcome.expect(3, "token budget was reached, at 30 tokens", "3 of 5 cases did not finish", "costing 0.1200")
    assert outcome.json["usage"]["agent"].items() >= {"input": 20, "output": 10, "cost": 0.12}.items()
    project.eval(AGENT, suite(5), *flags, "--resume").expect(0, "5 pass", "costing 0.3000")
    assert len(gemini.requests) == 5
