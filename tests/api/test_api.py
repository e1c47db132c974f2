import asyncio
import copy
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.adk.agents import Agent
from google.adk.apps import App

from adk_edd import (
    CannotJudge,
    InputError,
    assert_output_quality,
    assert_tool_call,
    assert_trajectory,
    run_agent_with_mocks,
    run_agent_with_mocks_sync,
    run_eval_suite,
    run_eval_suite_async,
)
from tests.support import gemini as wire
from tests.support.scripted import Scripted, call, echo
from tests.support.sources import FINDER

pytestmark = pytest.mark.usefixtures("project")
LOOKS_UP = Scripted(call("get_order_status", order_id="ORD-123"), echo)
HELLO = [{"input": "Hi", "expected": "Hello", "eval_type": "exact_match"}]


def get_order(order_id: str) -> dict:
    return {"real": "order"}


def get_order_status(order_id: str, verbose: bool = False) -> dict:
    return {"real": "status"}


def mock_get_order_status_returns_shipped(order_id: str, verbose: bool = False) -> dict:
    """Look an order up."""
    return {"status": "shipped"}


SHIPPED = [mock_get_order_status_returns_shipped]


def shop(model=LOOKS_UP):
    return Agent(name="shop", model=model, instruction="Own.", tools=[get_order, get_order_status])


def judge(score):
    return Scripted(json.dumps({"c1": {"reason": "Because.", "score": score}}), model=f"judge-{score}")


async def says_its_prompt(request):
    await asyncio.sleep(0.02)
    return request.config.system_instruction.split()[0]


def test_a_golden_dataset_counts_every_tier():
    asked = {"input": "Where is ORD-123?", "injected_tools": SHIPPED}
    dataset = [
        {**asked, "description": "Wrong tool", "tier": 1, "trajectory": ["refund"]},
        {**asked, "description": "Exact", "expected": "shipped", "eval_type": "exact_match"},
        {**asked, "description": "Polite", "eval_type": "rubric", "rubric": ["Is polite"]},
    ]
    before = copy.deepcopy(dataset)
    result = run_eval_suite("Help.", dataset, model=LOOKS_UP, judge=judge(5))
    assert (result.pass_count, result.fail_count, result.total, bool(result)) == (2, 1, 3, False)
    assert dataset == before
    assert_tool_call(result.cases[1].runs[0], "get_order_status")
    with pytest.raises(AssertionError, match="- refund"):
        result.assert_passed()
    gated = run_eval_suite("Help.", dataset, model=LOOKS_UP, judge=judge(5), keep_going=False)
    assert (gated.pass_count, gated.skipped_count) == (0, 2)


def test_meaning_is_compared_at_the_given_threshold(monkeypatch):
    from adk_edd.checks.registry import CHECKS

    async def ready(*_):
        pass

    async def judge_at_point_eight(self, scope):
        return self.scored(0.8, self.threshold, "too far")

    monkeypatch.setattr(CHECKS["semantic_similarity"], "prepare", ready)
    monkeypatch.setattr(CHECKS["semantic_similarity"], "judge", judge_at_point_eight)
    case = {"input": "Hi", "expected": "Greetings", "eval_type": "semantic_similarity"}
    result = run_eval_suite("", [case | {"similarity_threshold": t} for t in (0.75, 0.85)], model=Scripted("Hello"))
    assert [case.status for case in result.cases] == ["pass", "fail"]
    assert_output_quality("Hello", "Greetings", threshold=0.75)
    with pytest.raises(AssertionError, match="too far"):
        assert_output_quality("Hello", "Greetings", similarity_threshold=0.85)


def test_with_only_a_prompt_each_case_has_its_own_mocks_as_tools():
    model = Scripted(lambda request: f"tools: {list(request.tools_dict)}")
    dataset = [
        {"input": "a", "injected_tools": SHIPPED, "checks": [{"equals": "tools: ['get_order_status']"}]},
        {"input": "b", "checks": [{"equals": "tools: []"}]},
    ]
    run_eval_suite("", dataset, model=model).assert_passed()


@pytest.mark.parametrize("kind", ["agent", "app", "prompt"])
def test_a_mock_binds_to_the_longest_name(kind):
    agent = {"agent": shop(), "app": App(name="shop", root_agent=shop()), "prompt": "Help."}[kind]
    extra = {"tools": [get_order, get_order_status], "model": LOOKS_UP} if kind == "prompt" else {}
    answer = run_agent_with_mocks_sync(agent, "Where is it?", SHIPPED, **extra)
    assert answer == '{"status": "shipped"}'
    assert copy.deepcopy(answer).tool_calls[0].body == "mock"


def test_a_folder_and_a_suite_file(project):
    folder, suite = project.agent(FINDER), project.write("s.yaml", "- {input: Hi, trajectory: [find]}")
    for agent in (folder, project.path / folder):
        result = run_eval_suite(agent, project.path / suite)
        assert (result.pass_count, result.run.info.agent) == (1, str(agent))


def mock_get_order_status_renamed(id: str, verbose: bool = False): ...
def mock_get_order_status_retyped(order_id: int, verbose: bool = False): ...
def mock_get_order_status_stricter(order_id: str, verbose: bool): ...
def mock_get_orders(order_id: str): ...


@pytest.mark.parametrize(
    ("mocks", "message"),
    [
        ([mock_get_order_status_renamed], "it lacks 'order_id'; the tool has no 'id'"),
        ({"get_order_status": mock_get_order_status_retyped}, "integer in the mock and string in the tool"),
        ([mock_get_order_status_stricter], "'verbose' needs a default"),
        ([mock_get_orders], "Did you mean 'get_order'"),
        ([lambda order_id: 1], "must be a named function"),
        (SHIPPED * 2, "a second mock"),
    ],
)
def test_a_mock_that_does_not_fit_is_refused(project, mocks, message):
    with pytest.raises(InputError, match=message):
        run_agent_with_mocks_sync(shop(), "Hi", mocks)
    assert not project.requests


@pytest.mark.parametrize(
    ("agent", "dataset", "options", "message"),
    [
        ("", [], {}, "the suite is empty"),
        ("", [{"input": "Hi", "expcted": "x"}], {}, r"golden_dataset\[0\].*Did you mean 'expected'"),
        ("", HELLO, {"stag": "pr"}, "Did you mean 'stage'"),
        ("", HELLO, {"num_runs": 0}, "'num_runs' is out of range"),
        ("agents/shoop", HELLO, {}, "no such agent folder"),
        (None, HELLO, {}, "not an ADK agent"),
        (shop(), HELLO, {"tools": [get_order]}, "goes with a system prompt"),
    ],
)
def test_bad_input(agent, dataset, options, message):
    with pytest.raises(InputError, match=message):
        run_eval_suite(agent, dataset, **options)


def test_assertions_fail_with_the_diff():
    answer = run_agent_with_mocks_sync(shop(), "Where is it?", SHIPPED)
    assert_tool_call(answer, "get_order_status", {"order_id": "ORD-123"})
    assert_trajectory(answer, ["get_order_status"])
    assert_output_quality(answer, "shipped", eval_type="exact_match")
    with pytest.raises(AssertionError, match=r"- get_order_status.*ORD-9.*\n +\+ get_order_status.*ORD-123"):
        assert_tool_call(answer, "get_order_status", {"order_id": "ORD-9"})
    with pytest.raises(AssertionError, match="was not expected"):
        assert_trajectory(answer, [], match_type="IN_ORDER")
    with pytest.raises(AssertionError, match="2 of 5"):
        assert_output_quality(answer, rubric="Is polite", judge=judge(2))
    with pytest.raises(InputError, match="has no trace"):
        assert_trajectory(answer.upper(), [])
    with pytest.raises(InputError, match="checks nothing"):
        assert_output_quality(answer)


def test_what_could_not_be_judged_is_neither_a_pass_nor_a_failed_assertion(gemini):
    gemini.replies = [wire.failure(503)]
    with pytest.raises(CannotJudge, match="503"):
        run_agent_with_mocks_sync("Help.", "Hi")
    with pytest.warns(RuntimeWarning, match="1 of 1 cases could not be judged"):
        result = run_eval_suite("Help.", HELLO)
    assert (result.pass_count, result.fail_count, result.error_count, bool(result)) == (0, 0, 1, False)
    with pytest.raises(CannotJudge):
        result.assert_passed()
    with pytest.raises(CannotJudge, match="could not be used"):
        assert_output_quality("Hello", rubric="Is polite", judge=Scripted("Lovely!"))
    with pytest.raises(AssertionError, match="it broke"):
        run_agent_with_mocks_sync(shop(), "Hi", {"get_order_status": {"raises": "it broke"}})


def test_a_rubric_assertion_ignores_the_default_stage(project):
    project.write("pyproject.toml", '[tool.adk-edd]\nstage = "commit"\n')
    assert run_eval_suite("", [{"input": "Hi", "rubric": ["tone"]}], model=Scripted("Hi")).skipped_count == 1
    with pytest.raises(AssertionError):
        assert_output_quality("Go away", rubric="tone", judge=judge(1))


def test_one_http_client_serves_many_sync_calls_in_and_out_of_a_loop(gemini):
    agent = shop("gemini-loopback")

    async def cell():
        assert_output_quality(run_agent_with_mocks_sync(agent, "Hi"), "Hello", eval_type="exact_match")
        return run_eval_suite(agent, HELLO).pass_count

    assert [run_agent_with_mocks_sync(agent, "Hi") for _ in range(2)] == ["Hello."] * 2
    assert asyncio.run(cell()) == 1


def test_concurrent_calls_keep_their_overrides_apart():
    agent, other = shop(Scripted(says_its_prompt)), shop(Scripted("Hello"))

    async def together():
        calls = [run_agent_with_mocks(agent, "Hi", prompts={"": word}) for word in "ABC"]
        first, *answers = await asyncio.gather(run_eval_suite_async(other, HELLO), *calls)
        return first.pass_count, answers, asyncio.get_running_loop().get_task_factory()

    assert asyncio.run(together()) == (1, list("ABC"), None)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda w: run_agent_with_mocks_sync(agent, "Hi", prompts={"": w}), "ABC")) == list("ABC")
    assert agent.instruction == "Own."


def test_a_sync_call_gets_through_while_an_async_one_waits_on_the_same_agent():
    async def cell():
        asked = asyncio.Event()

        async def hang(request):
            asked.set()
            await asyncio.Event().wait()

        agent = shop(Scripted(hang))
        task = asyncio.create_task(run_agent_with_mocks(agent, "Hi"))
        await asked.wait()
        assert run_agent_with_mocks_sync(agent, "Hi", model=Scripted("Hello")) == "Hello"
        task.cancel()

    asyncio.run(cell())


def test_a_replay_calls_no_model_and_a_changed_prompt_is_a_miss(project):
    recorded = run_agent_with_mocks_sync("Help.", "Hi", SHIPPED, model=LOOKS_UP, record="tape")
    project.requests.clear()
    assert run_agent_with_mocks_sync("Help.", "Hi", SHIPPED, model=LOOKS_UP, replay="tape") == recorded
    with pytest.raises(CannotJudge, match="not in the recording"):
        run_agent_with_mocks_sync("Hinder.", "Hi", SHIPPED, model=LOOKS_UP, replay="tape")
    assert not project.requests
