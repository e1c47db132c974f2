"""Eval-driven development for ADK agents."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from adk_edd.api.answer import Answer
    from adk_edd.api.assertions import assert_output_quality, assert_tool_call, assert_trajectory
    from adk_edd.api.one_message import run_agent_with_mocks, run_agent_with_mocks_sync
    from adk_edd.api.suite_result import SuiteResult
    from adk_edd.api.suites import run_eval_suite, run_eval_suite_async
    from adk_edd.checks.base import Check, Scope
    from adk_edd.core.errors import CannotJudge, InputError
    from adk_edd.core.trace import Trace
    from adk_edd.core.verdict import Verdict

__all__ = [
    "Answer",
    "CannotJudge",
    "Check",
    "InputError",
    "Scope",
    "SuiteResult",
    "Trace",
    "Verdict",
    "assert_output_quality",
    "assert_tool_call",
    "assert_trajectory",
    "run_agent_with_mocks",
    "run_agent_with_mocks_sync",
    "run_eval_suite",
    "run_eval_suite_async",
]

# Loaded on first use: `--help`, and every pytest run in the environment, import this package.
_HOMES = {
    "Answer": "api.answer",
    "CannotJudge": "core.errors",
    "Check": "checks.base",
    "InputError": "core.errors",
    "Scope": "checks.base",
    "SuiteResult": "api.suite_result",
    "Trace": "core.trace",
    "Verdict": "core.verdict",
    "assert_output_quality": "api.assertions",
    "assert_tool_call": "api.assertions",
    "assert_trajectory": "api.assertions",
    "run_agent_with_mocks": "api.one_message",
    "run_agent_with_mocks_sync": "api.one_message",
    "run_eval_suite": "api.suites",
    "run_eval_suite_async": "api.suites",
}

if not TYPE_CHECKING:  # else a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
