"""Eval-driven development for agents built with Google's Agent Development Kit. This module exports the public API."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from adk_edd.api.assertions import Answer, assert_output_quality, assert_tool_call, assert_trajectory
    from adk_edd.api.one_message import run_agent_with_mocks, run_agent_with_mocks_sync
    from adk_edd.api.sampler import SuiteSampler
    from adk_edd.api.suites import SuiteResult, run_eval_suite, run_eval_suite_async
    from adk_edd.checks.base import Check, Scope
    from adk_edd.model.trace import Trace
    from adk_edd.model.verdict import Verdict
    from adk_edd.support.errors import CannotJudge, InputError

# Each name is imported on first use, because `--help` and every pytest run import this package and must stay fast.
_MODULE_OF = {
    "Answer": "api.assertions",
    "CannotJudge": "support.errors",
    "Check": "checks.base",
    "InputError": "support.errors",
    "Scope": "checks.base",
    "SuiteResult": "api.suites",
    "SuiteSampler": "api.sampler",
    "Trace": "model.trace",
    "Verdict": "model.verdict",
    "assert_output_quality": "api.assertions",
    "assert_tool_call": "api.assertions",
    "assert_trajectory": "api.assertions",
    "run_agent_with_mocks": "api.one_message",
    "run_agent_with_mocks_sync": "api.one_message",
    "run_eval_suite": "api.suites",
    "run_eval_suite_async": "api.suites",
}

if not TYPE_CHECKING:  # A type checker that saw `__getattr__` would accept any name.
    __all__ = list(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
