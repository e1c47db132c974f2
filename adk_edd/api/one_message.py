"""`run_agent_with_mocks`, which sends one message to an agent and returns the answer for a test to assert on.

The message runs as a test case of one turn. The `Answer` is a string that also carries the trace, the record of what
the agent did.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from adk_edd.api.agents import folder_of, load_agent
from adk_edd.api.assertions import Answer
from adk_edd.model.request import Mark
from adk_edd.report.failures import trace_lines
from adk_edd.report.lines import as_text
from adk_edd.runner.defaults import request_with_defaults
from adk_edd.runner.run import run
from adk_edd.suite.native import parse_suite
from adk_edd.suite.writing import input_hash
from adk_edd.support.data import digest
from adk_edd.support.errors import CannotJudge
from adk_edd.support.node import Node, Source
from adk_edd.support.threads import make_sync
from adk_edd.targets.opening import open_agent
from adk_edd.targets.served.address import is_url, without_server_options

# These are functions named after the tools that they replace, or a mapping from a tool's name to its mock.
MockedTools = Sequence[Callable[..., Any]] | Mapping[str, Any]
NAME = "run_agent_with_mocks"  # Messages use this name for the made-up suite that holds the message.


async def run_agent_with_mocks(
    system_prompt: object,
    user_message: str,
    mocked_tools: MockedTools = (),
    *,
    tools: Sequence[Any] = (),
    state: Mapping[str, Any] | None = None,
    history: Sequence[Mapping[str, str]] = (),
    **options: Any,
) -> Answer:
    """Send one message to a system prompt (with its `tools`), an agent, an App, or an agent's folder or URL.

    Raises AssertionError if the agent crashes, and CannotJudge if something else ends the conversation.
    """
    __tracebackhide__ = True
    request = request_with_defaults(options, Mark.FOR_A_MESSAGE)
    request = request if is_url(system_prompt) else without_server_options(request, options)
    # Only a tier 3 case may have no checks. The caller's assertions come later.
    data = {"input": user_message, "tier": 3, "state": state, "history": history}
    [case] = parse_suite(Node([data], Source(NAME)), NAME, None).cases
    injected = {case.key: Node(mocked_tools, Source(NAME), ("mocked_tools",))} if mocked_tools else {}
    app = await load_agent(system_prompt, tools, [case], injected, request)
    # Tests send one message under several prompts and mocks, and each needs a recording of its own.
    prompt = system_prompt if isinstance(system_prompt, str) and not folder_of(system_prompt) else app.name
    case.id += "_" + digest([input_hash(case), prompt, request.prompts])[:8]
    async with open_agent(app, request, _warn) as target:
        done = await run(request, [case], target)
    [trace] = done.cases[0].runs
    if trace.error is not None:
        raise (AssertionError if trace.blame == "agent" else CannotJudge)(as_text([trace.error, *trace_lines(trace)]))
    if done.problems:
        raise CannotJudge("; ".join(done.problems))
    return Answer(trace)


def _warn(message: str) -> None:
    warnings.warn(as_text([message]), RuntimeWarning, stacklevel=2)


run_agent_with_mocks_sync = make_sync(run_agent_with_mocks, "run_agent_with_mocks_sync")
