"""Existing cases, as raw material."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adk_edd.checks.exact.structured import as_data
from adk_edd.checks.own import Python
from adk_edd.checks.plan import databases, expected_calls
from adk_edd.model.case import (
    RESPONSE_METRIC,
    TRAJECTORY_METRIC,
    Case,
    Criteria,
    ExpectedCall,
    Mock,
    Turn,
)
from adk_edd.model.matching import matcher_name
from adk_edd.model.profile import ToolProfile, sample_arguments
from adk_edd.model.run import Run
from adk_edd.model.suite import METRICS, SETTING, mocks_data, recorded_mocks
from adk_edd.model.trace import ToolCall
from adk_edd.suite.criteria import YAML_DEFAULTS
from adk_edd.suite.writing import case_data

_NOT_MOCKED = ("built_in", "answer")


def _recorded_calls(case: Case, run: Run | None) -> list[ToolCall]:
    stored = (
        next((result for result in run.by_id.get(case.id, ()) if result.suite == case.suite), None) if run else None
    )
    if run and stored and (attempts := run.load(stored).runs):
        return [
            call for turn in attempts[0].turns for call in turn.tool_calls if call.body and call.kind not in _NOT_MOCKED
        ]
    if case.adk_json is None:
        return []
    from adk_edd.adk.stored import EvalCase, events_of, trace_of

    conversation = EvalCase.model_validate_json(case.adk_json).conversation or ()
    trace = trace_of([event for invocation in conversation for event in events_of(invocation)])
    calls = [call for turn in trace.turns for call in turn.tool_calls if call.body]
    if calls:  # ADK's files record the state only at the end
        calls[-1].state = {
            key: value for key, value in (case.final_state or {}).items() if case.state.get(key) != value
        }
    return calls


@dataclass(slots=True)
class Mention:
    """An argument of an expected call whose value stands in the user's own words."""

    turn: int
    tool: str
    argument: str
    value: Any
    span: tuple[int, int]


@dataclass(slots=True)
class Parent:
    name: str  # its id, with its suite's name if the id alone is ambiguous
    case: Case  # with its recorded results as mocks
    made_up: bool = False  # a request written from a tool's description, because no case uses that tool

    def expected_calls(self) -> Iterator[tuple[int, ExpectedCall]]:
        return expected_calls(self.case)

    def mentions(self) -> Iterator[Mention]:
        for index, call in self.expected_calls():
            for argument, value in (call.args or {}).items():
                if (matcher := matcher_name(value)) in ("casefold", "exact", "numeric", "contains"):
                    value = value[matcher]
                if span := find_value(self.case.turns[index].input, value):
                    yield Mention(index, call.name, argument, value, span)

    def setting(self, shared_mocks: dict[str, Mock], out: Path) -> dict[str, Any]:
        """The keys that give a variant the same start and the same tools."""
        data = case_data(self.case)
        setting: dict[str, Any] = {
            key: data[key] for key in (*SETTING, "history", "writes", "fails_when") if key in data
        }
        if own := {tool: mock for tool, mock in self.case.mocks.items() if shared_mocks.get(tool) != mock}:
            setting["mocks"] = mocks_data(own)
        folder = os.path.relpath(self.case.source.folder.resolve(), out.parent.resolve())
        if folder != "." and (_names_a_function(self.case) or databases(self.case)):
            setting["imports_from"] = Path(folder).as_posix()
        return setting


def _names_a_function(case: Case) -> bool:
    specs = (*case.checks, *(spec for turn in case.turns for spec in turn.checks))
    rules = (rule for mock in case.mocks.values() for rule in mock.rules)
    return any(isinstance(spec.check, Python) for spec in specs) or any(rule.call for rule in rules)


def find_value(text: str, value: Any) -> tuple[int, int] | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        return None
    if isinstance(value, str):
        found = re.search(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", text, re.IGNORECASE)
        return found.span() if found else None
    numbers = re.finditer(r"(?<![\w.-])\d+(\.\d+)?(?![\w-]|\.\d)", text)
    return next((number.span() for number in numbers if float(number[0]) == value), None)


def as_parent(case: Case, name: str, run: Run | None) -> Parent | None:
    """None for a case that our own form cannot say again: a simulated user, or a message that is more than text."""
    history = json.dumps(case.history)
    if (
        case.origin
        or not case.turns
        or case.user
        or any(turn.content for turn in case.turns)
        or re.search('"function_?[Cc]all": {', history)
    ):
        return None
    metrics = {
        metric: options
        for metric, options in case.criteria.metrics.items()
        if metric in METRICS and options != YAML_DEFAULTS.metrics.get(metric)
    }
    scored = case.criteria.metrics
    if (
        RESPONSE_METRIC in scored
        and not case.criteria.rouge_by_default
        and any(as_data(t.expected) for t in case.turns)
    ):
        metrics[RESPONSE_METRIC] = scored[RESPONSE_METRIC]  # unnamed, it would give way to comparing data
    if TRAJECTORY_METRIC not in scored:  # its calls still tell which tools it needs
        metrics[TRAJECTORY_METRIC] = {"threshold": 0.0}
    turns = [turn if RESPONSE_METRIC in scored else replace(turn, expected=None) for turn in case.turns]
    worked = (call for call in _recorded_calls(case, run) if not (call.raised or call.is_handover))
    mocks = recorded_mocks(worked) | case.mocks
    return Parent(name, replace(case, turns=turns, mocks=mocks, criteria=Criteria(metrics), adk_json=None))


def made_up_parent(tool: ToolProfile, mocks: dict[str, Mock]) -> Parent:
    wish = tool.description.strip().split("\n")[0].rstrip(".") or tool.name.replace("_", " ")
    given = ", ".join(f"{name}: {value}" for name, value in sample_arguments(tool, "Alpha-7").items())
    turn = Turn(f"Please do this for me: {wish}{f' ({given})' if given else ''}.", trajectory=[ExpectedCall(tool.name)])
    return Parent(tool.name, Case("", tool.name, [turn], Criteria(), mocks=mocks), made_up=True)
