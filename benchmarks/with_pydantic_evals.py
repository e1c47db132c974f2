"""The same agent and cases under pydantic-evals, scored by exact trajectory and, if configured, ADK's ROUGE-1."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.adk.runners import InMemoryRunner
from google.genai import types
from instant_agent.agent import root_agent
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext

Output = tuple[list[dict[str, Any]], str]  # the calls, and the answer
runner = InMemoryRunner(agent=root_agent)


@dataclass
class Trajectory(Evaluator):
    def evaluate(self, ctx: EvaluatorContext) -> bool:
        return ctx.output[0] == ctx.expected_output[0]


@dataclass
class Rouge(Evaluator):
    def evaluate(self, ctx: EvaluatorContext) -> bool:
        from adk_edd.adk.evaluation.rouge import rouge_1

        return rouge_1(ctx.output[1], ctx.expected_output[1]) >= 0.5


async def task(message: dict[str, Any]) -> Output:
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
    run = runner.run_async(user_id="user", session_id=session.id, new_message=types.Content.model_validate(message))
    events = [event async for event in run]
    calls = [{"name": call.name, "args": call.args} for event in events for call in event.get_function_calls()]
    return calls, events[-1].content.parts[0].text


def main(eval_set: Path, config: Path, parallelism: int) -> None:
    cases = []
    for case in json.loads(eval_set.read_text())["eval_cases"]:
        [turn] = case["conversation"]
        expected = turn["intermediate_data"]["tool_uses"], turn["final_response"]["parts"][0]["text"]
        cases.append(Case(name=case["eval_id"], inputs=turn["user_content"], expected_output=expected))
    evaluators = [Trajectory(), *([Rouge()] if "response_match_score" in config.read_text() else [])]
    report = Dataset(name="speed", cases=cases, evaluators=evaluators).evaluate_sync(
        task, max_concurrency=parallelism, progress=False
    )
    passed = sum(result.value for case in report.cases for result in case.assertions.values())
    sys.exit(passed != len(cases) * len(evaluators))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
