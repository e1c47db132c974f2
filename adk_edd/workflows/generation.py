"""Extra sources of cases for `adk-edd generate`: stored conversations, and a model that writes requests.

Both become parents, the existing cases from which the generators derive new ones. `Context` holds the agent's
description and its cases, and `existing` is the generated suite file as it stands.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from adk_edd.adk.providers.judge_model import JudgeModel
from adk_edd.generate.assembly import with_requests
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.families import model_written
from adk_edd.generate.parents import Parent, authored_text, parent_of_trace
from adk_edd.generate.suite_file import ExistingFile
from adk_edd.runner.defaults import request_of
from adk_edd.support.errors import InputError
from adk_edd.support.privacy.stand_ins import NOTICE, StandIns
from adk_edd.support.text import pluralize
from adk_edd.targets.past.target import ConversationFilter, open_past
from adk_edd.workflows.trials import open_trials

_MOST_CONVERSATIONS = 200


async def stored_parents(context: Context, sources: Sequence[str]) -> list[Parent]:
    """Return stored conversations as cases for the generators to vary, with private values replaced."""
    choice, parents = ConversationFilter(sample=_MOST_CONVERSATIONS, seed=context.seed), []
    async with open_past(sources, choice, context.agent, context.note) as target:
        for name, conversation in target.conversations.items():
            stand_ins = StandIns(keep="\n".join([authored_text(context.agent), *context.secrets]))
            trace = stand_ins.replace(await conversation.read(context.agent))
            if trace.error:
                context.note(f"Left out: {trace.error}")
            elif parent := parent_of_trace(trace, stand_ins.replace(name)):
                parent.case.state = context.usual_state.get("state", {}) | parent.case.state
                mocks = {tool: mock for tool, mock in parent.case.mocks.items() if tool in context.agent.tools}
                parent.case.mocks = context.mocks | mocks
                parent.case.no_real_tools = True
                parents.append(parent)
        used = f"{len(parents):,} of {pluralize(len(target.conversations), 'stored conversation')}"
    context.note(f"Used {used}. {NOTICE}")
    return parents


async def written_by(
    model: str, context: Context, existing: ExistingFile, agent: Path, options: Mapping[str, Any]
) -> list[CaseData]:
    """Have a model write cases. `options` are the fields of the request for the trial runs of the agent."""
    writer, context = JudgeModel(model, "generate --model"), with_requests(context, existing.cases)
    cases = await model_written.edge_cases(context, writer)
    if context.without_examples:
        # The project's defaults for `eval` apply, apart from those that are about one whole run of a suite.
        request = (
            request_of([])
            .with_options(record=None, replay=None, token_budget=None, user_model=model)
            .with_options(**options)
        )
        try:
            async with open_trials(agent, request) as trials:
                cases += await model_written.write_requests(context, writer, trials.attempt, existing.ledger)
        except InputError as error:
            context.note(f"No requests from {writer.name}, as they cannot be tried (see --agent-model): {error}")
    return cases
