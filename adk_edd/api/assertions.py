"""Assertions for tests. Each raises AssertionError if the agent fails, and `CannotJudge` if there is no verdict.

A trace is the record of what the agent did in one conversation. Each assertion builds a test case from its arguments,
and runs that case's checks on the trace. `options` are the options of a run, such as `judge`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from adk_edd.checks.base import Services
from adk_edd.checks.scoring import score
from adk_edd.model.case import TRAJECTORY_METRIC, Case
from adk_edd.model.request import Mark, Request
from adk_edd.model.run import Attempt
from adk_edd.model.trace import ToolCall, Trace, TurnTrace
from adk_edd.report.failures import explain
from adk_edd.report.lines import as_text
from adk_edd.runner.defaults import request_with_defaults
from adk_edd.runner.names.real import RealNames
from adk_edd.runner.names.validation import validate_names
from adk_edd.runner.outcome import conclude
from adk_edd.runner.preflight import prepare_checks
from adk_edd.suite.native import parse_suite
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.node import Node, Source
from adk_edd.support.threads import wait_for


class Answer(str):
    """The agent's final response. It is a `str`, and carries its trace for the `assert_*` functions."""

    trace: Trace

    def __new__(cls, trace: Trace) -> Self:
        answer = super().__new__(cls, trace.answer)
        answer.trace = trace
        return answer

    def __getnewargs__(self) -> tuple[Trace]:  # type: ignore[override]
        return (self.trace,)

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Every tool call that the agent made for this answer."""
        return self.trace.tool_calls


def assert_output_quality(
    answer: str | Trace,
    expected: str | None = None,
    *,
    eval_type: Literal["exact_match", "semantic_similarity", "rubric"] | None = None,
    threshold: float | None = None,
    similarity_threshold: float | None = None,
    rubric: str | Sequence[str | Mapping[str, Any]] | None = None,
    checks: Sequence[Mapping[str, Any]] | None = None,
    **options: Any,
) -> None:
    """Check an answer as a case with these keys would. `expected` with no `eval_type` is compared by meaning."""
    __tracebackhide__ = True
    if expected is None and not rubric and not checks:
        raise InputError("assert_output_quality checks nothing: give it `expected`, `rubric` or `checks`")
    keys = {
        "expected": expected,
        "eval_type": eval_type or (None if expected is None else "semantic_similarity"),
        "threshold": threshold,
        "similarity_threshold": similarity_threshold,
        "rubric": rubric,
        "checks": checks,
    }
    is_bare = isinstance(answer, str) and not isinstance(answer, Answer)
    trace = Trace([TurnTrace("", answer=str(answer))]) if is_bare else _trace_of(answer)
    _assert("assert_output_quality", trace, keys, request_with_defaults(options, Mark.FOR_AN_ASSERTION))


def assert_tool_call(answer: Answer | Trace, tool: str, args: Mapping[str, Any] | None = None) -> None:
    """Assert that the agent called `tool`, at any depth. Only the arguments that are given are compared."""
    __tracebackhide__ = True
    call = tool if args is None else {tool: args}
    _assert("assert_tool_call", _trace_of(answer), {"checks": [{"called": {"value": [call]}}]}, Request())


def assert_trajectory(
    answer: Answer | Trace,
    expected: Sequence[str | Mapping[str, Mapping[str, Any]]],
    *,
    match_type: Literal["EXACT", "IN_ORDER", "ANY_ORDER"] = "EXACT",
) -> None:
    """Assert that the agent made these calls. Each is a tool's name or `{tool: args}`, and `[]` means no call."""
    __tracebackhide__ = True
    trace = _trace_of(answer)
    if len(trace.turns) > 1:  # The turns are merged, so that the whole conversation's calls are compared.
        whole = replace(trace.turns[-1], input=trace.turns[0].input, tool_calls=trace.tool_calls)
        trace = replace(trace, turns=[whole])
    criteria = {TRAJECTORY_METRIC: {"threshold": 1.0, "match_type": match_type}}
    _assert("assert_trajectory", trace, {"trajectory": expected, "criteria": criteria}, Request())


def _trace_of(answer: object) -> Trace:
    trace = answer.trace if isinstance(answer, Answer) else answer
    if not isinstance(trace, Trace):
        raise InputError(
            f"this {type(answer).__name__} has no trace. Pass what run_agent_with_mocks returned, awaited and "
            "unchanged, or one of a case's `runs`."
        )
    return trace


def _assert(name: str, trace: Trace, keys: dict[str, Any], request: Request) -> None:
    __tracebackhide__ = True
    inputs = [turn.input for turn in trace.turns] or [""]
    said = {"turns": inputs} if len(inputs) > 1 else {"input": inputs[0]}
    [case] = parse_suite(Node([{"id": name, **said, **keys}], Source(name)), name, None).cases
    attempt = wait_for(_score(case, trace, Services(request)))
    if attempt.status != "pass":
        text = as_text(explain(conclude(case, [attempt], None)))
        if attempt.status == "fail":
            raise AssertionError(f"{name} failed\n{text}")
        raise CannotJudge(f"{name} could not be judged\n{text}")


async def _score(case: Case, trace: Trace, services: Services) -> Attempt:
    (real := RealNames()).add_trace(trace)
    validate_names([case], real, after_run=True)
    await prepare_checks([case], services)
    return await score(case, trace, services)
