"""A tool that blocks the event loop."""

import json

import pytest

BLOCKERS = {
    "plain": "def work():\n    time.sleep(600)",
    "on_a_thread": "def work():\n    time.sleep(600)",
    "catches_its_interruption": "def work():\n    while True:\n        with suppress(Exception):\n"
    "            time.sleep(600)",
    "async_without_await": "async def work():\n    time.sleep(600)",
    "async_that_blocks_the_loop": "async def work():\n    await asyncio.sleep(0)\n    time.sleep(600)",
    "to_thread": "async def work():\n    await asyncio.to_thread(time.sleep, 600)",
    "deaf_to_cancellation": "async def work():\n    while True:\n        with suppress(BaseException):\n"
    "            await asyncio.sleep(600)",
}


@pytest.mark.parametrize("kind", BLOCKERS)
def test_a_blocking_tool_fails_no_other_case_and_does_not_beat_the_time_limit(project, kind):
    agent = project.agent(
        "import time\nfrom contextlib import suppress",
        BLOCKERS[kind],
        "async def nap():\n    await asyncio.sleep(0.3)",
        'root_agent = Agent(name="shop", model=Scripted(obey), tools=[work, nap])',
    )
    cases = [{"id": tool, "input": json.dumps([{tool: {}}]), "expected": "Done."} for tool in ("work", "nap")]
    flags = ["--timeout", "2", *(["--tool-threads"] if kind == "on_a_thread" else [])]
    outcome = project.spawn("eval", agent, project.write("s.json", cases), *flags).expect(3, "time limit of 2 s")
    assert outcome.statuses == {"work": "error", "nap": "pass"}
    assert "Traceback" not in outcome.output
    if kind in ("on_a_thread", "to_thread", "deaf_to_cancellation"):
        assert "[1/2] pass" in outcome.output
