"""Turns a model's requests into ordinary starter cases, each confirmed by a trial run of the agent on mocks.

During its trial a request is a generated case, so no real tool can run. It is then saved as an ordinary case, because
`generate` derives new cases only from those.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.drafts.draft import Draft
from adk_edd.generate.families.model_written import GOAL, Trial, write_requests
from adk_edd.model.case import Case, ExpectedCall
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import Attempt
from adk_edd.suite.native import parse_suite
from adk_edd.support.node import Node, Source

if TYPE_CHECKING:
    from adk_edd.adk.providers.judge_model import JudgeModel


async def add_requests(
    draft: Draft, profile: AgentProfile, writer: "JudgeModel", trial: Trial, settings: dict[str, Any], path: Path
) -> None:
    """Add a case to the draft for each tool that a request reached. `settings` are the top-level keys of the suite."""
    suite = parse_suite(Node(settings | {"cases": []}, Source(str(path), path.parent)), "", None, may_be_empty=True)
    context = Context(profile, [suite], [], out=path, mocks=suite.mocks, top=settings)
    last_attempts: dict[str, Attempt] = {}

    async def remembered_trial(case: Case) -> Attempt:
        last_attempts[case.id] = await trial(case)
        return last_attempts[case.id]

    written = await write_requests(context, writer, remembered_trial, ())
    goals = [case for case in written if case["generated"]["family"] == GOAL]
    draft.notices += [note for note in context.notes if not any(case["id"] in note for case in goals)]
    for case in written:
        call = ExpectedCall.from_written(case["checks"][0]["called"])
        if case in goals:  # It would need a model to play the user, and `generate` could not vary it.
            draft.notices.append(f"Left out the request for {call.name}: only a simulated user reached the tool.")
            continue
        arguments = (call.args or {}) | _looked_up_arguments(last_attempts[case["id"]], call)
        starter: CaseData = {
            "id": f"calls_{call.name}",
            "description": f"{case['description']} Written by {draft.by}.",
            **{key: case[key] for key in ("history", "input") if key in case},
            "checks": [{"called": {call.name: arguments} if arguments else call.name}],
        }
        draft.cases[starter["id"]] = starter


def _looked_up_arguments(attempt: Attempt, expected: ExpectedCall) -> dict[str, Any]:
    """Return the arguments that the agent copied from an earlier result, such as a price.

    They come from the suite's own mocks, so they are the same in every run. The agent's own wording would not be.
    """
    seen: list[Any] = []
    for call in (call for turn in attempt.turns for call in turn.calls):
        if call.name == expected.name:
            return {
                k: v for k, v in call.args.items() if k not in (expected.args or {}) and _is_a_fact(v) and v in seen
            }
        seen += _facts_in(call.result) if call.body == "mock" else []
    return {}


def _is_a_fact(value: Any) -> bool:
    return type(value) in (str, int, float)


def _facts_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _facts_in(item)
    elif _is_a_fact(value):
        yield value
