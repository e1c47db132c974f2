"""The limit on model calls that trials share. Every model here is scripted."""

import asyncio
import json
from pathlib import Path

import pytest

from adk_edd.model.request import Request
from adk_edd.suite.loading import load_suites
from adk_edd.support.call_limit import CallLimit
from adk_edd.workflows.trials import Budget, Variant, open_trials
from tests.support.scripted import Scripted

AGENT = """
def find():
    return {}

async def slowly(request):
    await asyncio.sleep(0)
    return call("find")

root_agent = Agent(name="shop", model=Scripted(slowly, "Found."), tools=[find])
"""
CASE = {"input": "Hi", "mocks": {"find": {"returns": {}}}, "checks": [{"contains": "Found"}]}


def run_limited(project, most, cases, agent=AGENT, **options):
    folder, budget = Path(project.agent(agent)), Budget(calls=CallLimit(most))
    [suite] = load_suites([project.write("s.yaml", json.dumps([{"id": f"c{n}", **c} for n, c in enumerate(cases)]))])

    async def run():
        async with open_trials(folder, Request(**options), budget) as trials:
            return await trials.run(suite.cases, Variant())

    try:
        return asyncio.run(run()), budget.calls
    finally:
        project.forget_modules()


@pytest.mark.parametrize(("most", "made"), [(None, 12), (12, 12), (7, 7)])
def test_parallel_cases_never_exceed_the_limit_and_the_rest_are_errors(project, most, made):
    done, calls = run_limited(project, most, [CASE] * 6)
    assert calls.made == len(project.requests) == made
    assert done.summary["fail"] == 0
    assert bool(done.summary["error"]) == bool(calls.refused) == (made < 12)


def test_retries_count(project, monkeypatch):
    monkeypatch.setenv("ADK_EDD_RETRY_SECONDS", "0")
    done, calls = run_limited(project, 2, [CASE], AGENT.replace("Scripted(slowly", "Scripted(ConnectionError()"))
    assert calls.made == len(project.requests) == 2
    assert "--max-calls 2" in done.cases[0].runs[0].error


@pytest.mark.parametrize(
    ("role", "keys"), [("judge", {"checks": [{"rubric": ["It is polite."]}]}), ("user_model", {"user": "Find tea."})]
)
def test_the_judge_and_the_simulated_user_are_limited_too(project, role, keys):
    done, calls = run_limited(project, 2, [CASE | keys], **{role: Scripted("More, please.", model="other")})
    assert (calls.made, len(project.requests), done.cases[0].status) == (2, 2, "error")
    assert calls.refused
