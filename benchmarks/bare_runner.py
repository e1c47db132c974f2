"""The floor: run an eval set's conversations through one ADK Runner, and score and store nothing."""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.runners import InMemoryRunner
from google.genai import types
from instant_agent.agent import root_agent


async def main(eval_set: Path, parallelism: int) -> None:
    cases = iter(json.loads(eval_set.read_text())["eval_cases"])

    async def work(runner: InMemoryRunner) -> None:
        for case in cases:
            session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
            for turn in case["conversation"]:
                message = types.Content.model_validate(turn["user_content"])
                run = runner.run_async(user_id="user", session_id=session.id, new_message=message)
                events = [event async for event in run]
                if events[-1].error_code or not events[-1].is_final_response():
                    sys.exit(f"{case['eval_id']} did not finish")

    async with InMemoryRunner(agent=root_agent) as runner:
        await asyncio.gather(*(work(runner) for _ in range(parallelism)))


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
