"""What `generate` needs beyond the suites: stored conversations, a model that writes, and trial runs of the agent."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from adk_edd.adk.judges import JudgeModel
from adk_edd.generate import model_written
from adk_edd.generate.assembly import with_requests
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.parents import Parent, own_words, parent_of_trace
from adk_edd.generate.suite_file import Existing
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt
from adk_edd.runner.defaults import request_of
from adk_edd.runner.run import run
from adk_edd.support.errors import InputError
from adk_edd.support.stand_ins import NOTICE, StandIns
from adk_edd.support.text import counted
from adk_edd.targets.local.target import open_target
from adk_edd.targets.past.target import Choice, open_past

_MOST_CONVERSATIONS = 200


@asynccontextmanager
async def trials(agent: Path, request: Request) -> AsyncIterator[model_written.Trial]:
    """Live, single, in memory, and with no judge."""
    request = request.but(
        **dict.fromkeys(("record", "replay", "shard", "min_pass_rate", "token_budget")), stage="commit", num_runs=1
    )
    async with open_target(agent, request) as target:

        async def trial(case: Case) -> Attempt:
            done = await run(request, [case], target)
            return next(iter(done.load(done.cases[0]).runs), Attempt())

        yield trial


async def stored_parents(context: Context, sources: Sequence[str]) -> list[Parent]:
    choice, parents = Choice(sample=_MOST_CONVERSATIONS, seed=context.seed), []
    async with open_past(sources, choice, context.agent, context.note) as target:
        for name, conversation in target.conversations.items():
            stand_ins = StandIns(keep="\n".join([own_words(context.agent), *context.secrets]))
            trace = stand_ins.replace(await conversation.read(context.agent))
            if trace.error:
                context.note(f"Left out: {trace.error}")
            elif parent := parent_of_trace(trace, stand_ins.replace(name)):
                parent.case.state = context.usual_state.get("state", {}) | parent.case.state
                mocks = {tool: mock for tool, mock in parent.case.mocks.items() if tool in context.agent.tools}
                parent.case.mocks = context.mocks | mocks
                parent.case.no_real_tools = True
                parents.append(parent)
        used = f"{len(parents):,} of {counted(len(target.conversations), 'stored conversation')}"
    context.note(f"Used {used}. {NOTICE}")
    return parents


async def written_by(
    model: str, context: Context, existing: Existing, agent: Path, agent_model: str | None
) -> list[CaseData]:
    writer, context = JudgeModel(model, "generate --model"), with_requests(context, existing.cases)
    cases = await model_written.edge_cases(context, writer)
    if context.without_examples:
        request = request_of([])
        try:
            async with trials(agent, request.but(model=agent_model or request.model, user_model=model)) as trial:
                cases += await model_written.requests(context, writer, trial, existing.ledger)
        except InputError as error:
            context.note(f"No requests from {writer.name}, as they cannot be tried (see --agent-model): {error}")
    return cases
