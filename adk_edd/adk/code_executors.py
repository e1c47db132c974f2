"""Code that the model writes and an executor runs. To a case, that is the tool `code_execution`."""

import asyncio
import contextvars
import json
from collections.abc import Callable
from typing import Any

from google.adk.agents.context import Context
from google.adk.agents.invocation_context import InvocationContext
from google.adk.code_executors.base_code_executor import BaseCodeExecutor
from google.adk.code_executors.code_execution_utils import CodeExecutionInput, CodeExecutionResult

from adk_edd.adk.bodies import answer
from adk_edd.adk.hooks import hook
from adk_edd.adk.probe import ENCLOSING_CALL, Probe
from adk_edd.core.threads import DaemonExecutor, in_thread
from adk_edd.core.trace import CODE_EXECUTION


def watch_executor(executor: BaseCodeExecutor) -> None:
    hook(executor, "execute_code", _execute)


def _execute(
    probe: Probe,
    executor: BaseCodeExecutor,
    original: Callable[..., CodeExecutionResult],
    invocation_context: InvocationContext,
    code_execution_input: CodeExecutionInput,
) -> CodeExecutionResult:
    def run() -> CodeExecutionResult:
        return original(invocation_context, code_execution_input)

    # A tool that calls it, as a skill's script does, has been allowed already.
    context, outer = Context(invocation_context), ENCLOSING_CALL.get()
    if outer and outer.kind == "function" and outer.agent == context.agent_name:
        return run()
    note = probe.note(context, CODE_EXECUTION, {"code": code_execution_input.code}, "direct")
    if probe.case.tier == 1:
        probe.selected.append(note.lane)
        return CodeExecutionResult(stdout="not run: tier 1 stops at the first tool call")
    real: list[CodeExecutionResult] = []

    async def run_real() -> dict[str, Any]:
        real.append(await in_thread(run))
        return {"stdout": real[0].stdout, "stderr": real[0].stderr, "exit_code": real[0].exit_code}

    # This is a plain function, and may be on the event loop's own thread.
    work = answer(probe, note, note.args, context, run_real)
    result = DaemonExecutor().submit(contextvars.copy_context().run, asyncio.run, work).result()
    if real:
        return real[0]
    if isinstance(result, dict) and result.keys() <= {"stdout", "stderr", "exit_code"}:
        return CodeExecutionResult(**result)
    return CodeExecutionResult(stdout=result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))
