"""Prepares existing test cases and past conversations as parents, from which the generators derive new cases.

A parent knows which tool calls to expect in each turn, and has the recorded tool results as mocks.

A trace is the record of what the agent did in one conversation. An attempt is one execution of one test case, and a run
is one invocation of the tool over many cases. The stored field `CaseResult.runs` holds a case's attempts. A case's tier
says how much of it runs: 1 stops at the first tool call, 2 is the whole conversation, and 3 adds a human review. A
call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never ran. Private
values, such as emails, are replaced with made-up ones.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.calls.results import outcome_of
from adk_edd.checks.exact.structured import json_in
from adk_edd.checks.plan import databases, expected_calls, plan
from adk_edd.checks.python_function import Python
from adk_edd.checks.world import SameOutcome
from adk_edd.model.case import RESPONSE_METRIC, TRAJECTORY_METRIC, Case, Criteria, ExpectedCall, Mock, Turn
from adk_edd.model.matching import as_literals, matcher_name
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import Attempt, Run
from adk_edd.model.suite import METRICS, STARTING_KEYS, EarlierMessage, mocks_data, persistent_state, recorded_mocks
from adk_edd.model.trace import CONFIRMS, DECLINES, ToolCall, Trace
from adk_edd.suite.criteria import YAML_DEFAULTS
from adk_edd.suite.writing import case_data
from adk_edd.support.privacy.stand_ins import with_made_up_values

_NOT_MOCKED = ("built_in", "answer", "plumbing")
MAX_SHORT_TURNS = (
    2  # A conversation of up to this many turns is sent in full. In a longer one, the early turns become history.
)


def attempt_in(run: Run | None, case: Case, secrets: Sequence[str] = ()) -> Attempt | None:
    """Return the case's first attempt in the run, with made-up private values. The suite's `secrets` stay."""
    stored = (
        next((result for result in run.by_id.get(case.id, ()) if result.suite == case.suite), None) if run else None
    )
    attempt = next(iter(run.load(stored).runs), None) if run and stored else None
    return with_made_up_values(attempt, authored=[case, list(secrets)])


def authored_text(agent: AgentProfile) -> str:
    """Return what the agent's author wrote. An email or phone number in it is the company's, and no customer's."""
    descriptions = (tool.description for tool in agent.tools.values())
    return "\n".join(filter(None, (agent.global_instruction, *agent.instructions.values(), *descriptions)))


def _answered_calls(trace: Trace) -> list[ToolCall]:
    return [call for turn in trace.turns for call in turn.tool_calls if call.body and call.kind not in _NOT_MOCKED]


def _recorded_calls(case: Case, attempt: Attempt | None) -> list[ToolCall]:
    if attempt:
        return _answered_calls(attempt)
    if case.adk_json is None:
        return []
    from adk_edd.adk.traces.file_types import EvalCase, events_of, trace_of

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
    """An argument of an expected tool call whose value appears in the user's message, with its position there."""

    turn: int
    tool: str
    argument: str
    value: Any
    span: tuple[int, int]


@dataclass(slots=True)
class Parent:
    """An existing case or conversation, with what is known of its tool calls and answers."""

    name: str  # This is the case's id, with its suite's name if the id alone is ambiguous.
    case: Case  # This copy of the case has its recorded tool results as mocks.
    made_up: bool = False  # This is true if a model wrote the case.
    # These are the agent's answers by turn, where they are known.
    answers: list[str | None] = field(default_factory=list)
    # These are the calls that were made in each turn, if the conversation really took place.
    seen: list[list[ExpectedCall]] | None = None
    has_written_expectations: bool = True  # This is true if a person wrote the case's expectations.
    is_exact: bool = False  # This is true if the case fails on any call that it does not list.
    results: list[Any] = field(default_factory=list)  # The tools returned these, if the conversation took place.
    # A history holds only words. This is true if a world's state or a rule depends on the earlier turns' calls.
    needs_its_calls: bool = False

    def expected_calls(self) -> Iterator[tuple[int, ExpectedCall]]:
        """Yield each tool call with its turn number, from the real conversation or else from the case."""
        if self.seen is None:
            return expected_calls(self.case)
        return ((index, call) for index, calls in enumerate(self.seen) for call in calls)

    @property
    def is_plain(self) -> bool:
        """Return whether this is a happy-path case that needs no human review."""
        return self.case.category == "happy_path" and self.case.tier < 3

    @property
    def lists_its_calls(self) -> bool:
        """Return whether all of the case's tool calls are known."""
        is_listed = not _allows_other_calls(self.case) and all(turn.trajectory is not None for turn in self.case.turns)
        return self.case.tier > 1 and (self.seen is not None or is_listed)

    @property
    def lists_its_writes(self) -> bool:
        """Return whether all of the case's calls with side effects are known."""
        whole = (check for check, turn in plan(self.case) if turn is None or len(self.case.turns) == 1)
        return self.lists_its_calls or any(
            isinstance(c, SameOutcome) or (isinstance(c, Effects) and not (c.among or c.may)) for c in whole
        )

    def places(self, turn: int, tool: str) -> bool:
        """Return whether the tool is known to be called in this turn. A check on the whole case does not say which."""
        turns = self.case.turns
        of_the_turn = replace(self.case, turns=[turns[turn]], checks=())
        is_alone = sum(other.confirm is None for other in turns) == 1
        is_stated = any(call.name == tool for _, call in expected_calls(of_the_turn))
        return self.seen is not None or is_alone or is_stated or self._introduces_an_argument(turn, tool)

    def _introduces_an_argument(self, turn: int, tool: str) -> bool:
        case = self.case
        known = repr([[earlier.input for earlier in case.turns[:turn]], case.history, case.state, case.mocks])
        mentioned = (mention.value for mention in self.mentions() if (mention.turn, mention.tool) == (turn, tool))
        return any(find_value(known, value) is None for value in mentioned)

    def mentions(self) -> Iterator[Mention]:
        """Yield each argument of an expected call whose value appears in that turn's message."""
        for index, call in self.expected_calls():
            for argument, value in plain_values(call).items():
                if span := find_value(self.case.turns[index].input, value):
                    yield Mention(index, call.name, argument, value, span)

    def cut_at(self, turn: int) -> tuple["Parent", int]:
        """Return a parent that ends with this turn and its confirmations, and the turn's new number.

        In a long conversation, the earlier turns become history.
        """
        turns, start = self.case.turns, 0
        end = next((n for n in range(turn + 1, len(turns)) if turns[n].confirm is None), len(turns))
        asked = [n for n in range(turn + 1) if turns[n].confirm is None]
        turn = asked[-1]
        is_small_talk = (
            self.lists_its_calls and all(self.answers[:turn]) and all(n >= turn for n, _ in self.expected_calls())
        )
        if (
            turn
            and (len(asked) > MAX_SHORT_TURNS or is_small_talk)
            and not any(earlier.files for earlier in turns[:turn])
        ):
            # "Yes, please" means nothing without the question before it.
            stands_alone = self.answers[turn - 1] or any(mention.turn == turn for mention in self.mentions())
            start = turn if stands_alone else asked[-2]
            # A made-up answer would lose the facts that later turns rely on, so those turns are run instead.
            are_known = all(self.answers[n] for n in range(start) if turns[n + 1].confirm is None)
            start = start if are_known and not self.needs_its_calls else 0
        case = replace(self.case, turns=turns[start:end], checks=self.case.checks if end == len(turns) else ())
        case.history += tuple(self._as_history(start))
        for name in (call.name for index, call in self.expected_calls() if index < start):
            case.state = case.state | (persistent_state(case.mocks[name].rules[0].state) if name in case.mocks else {})
        seen = self.seen and self.seen[start:end]
        return replace(self, case=case, answers=self.answers[start:end], seen=seen), turn - start

    def _as_history(self, end: int) -> Iterator[dict[str, Any]]:
        turns = self.case.turns
        for index in range(end):
            if turns[index].confirm is None:
                yield as_history("user", turns[index].input)
            if turns[index + 1].confirm is None:
                yield as_history("agent", self.answers[index] or "")

    def setting(self, shared_mocks: dict[str, Mock], out: Path) -> dict[str, Any]:
        """Return the case keys that give a derived case the same starting state, history and mocks."""
        data = case_data(self.case)
        setting: dict[str, Any] = {
            key: data[key]
            for key in (*STARTING_KEYS, "history", "writes", "fails_when", "no_real_tools", "world", "world_args")
            if key in data
        }
        if case_mocks := {tool: mock for tool, mock in self.case.mocks.items() if shared_mocks.get(tool) != mock}:
            setting["mocks"] = mocks_data(case_mocks)
        folder = os.path.relpath(self.case.source.folder.resolve(), out.parent.resolve())
        if folder != "." and (self.case.world or _names_a_function(self.case) or databases(self.case)):
            setting["imports_from"] = Path(folder).as_posix()
        return setting


def as_history(role: str, text: str) -> dict[str, Any]:
    """Return a message of the "user" or the "agent" as an event for a case's history."""
    return EarlierMessage.model_construct(role=role, text=text).as_event()


def plain_values(call: ExpectedCall) -> dict[str, Any]:
    """Return the arguments of an expected call that have one concrete value, unwrapping simple matchers."""
    values = {}
    for argument, value in (call.args or {}).items():
        if (matcher := matcher_name(value)) in (None, "casefold", "exact", "numeric", "contains"):
            values[argument] = value[matcher] if matcher else value
    return values


def _names_a_function(case: Case) -> bool:
    specs = (*case.checks, *(spec for turn in case.turns for spec in turn.checks))
    rules = (rule for mock in case.mocks.values() for rule in mock.rules)
    return any(isinstance(spec.check, Python) for spec in specs) or any(rule.call for rule in rules)


def find_value(text: str, value: Any) -> tuple[int, int] | None:
    """Return the span at which a string or number appears in the text as a whole word, or None."""
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        return None
    if isinstance(value, str):
        found = re.search(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", text, re.IGNORECASE)
        return found.span() if found else None
    numbers = re.finditer(r"(?<![\w.-])\d+(\.\d+)?(?![\w-]|\.\d)", text)
    return next((number.span() for number in numbers if float(number[0]) == value), None)


def as_parent(case: Case, name: str, attempt: Attempt | None = None) -> Parent | None:
    """Return a case as a parent, using the results of `attempt`, an earlier run of it, if there is one.

    Return None if a YAML case cannot express it: its simulated user has not run, or a message is not text.
    """
    if any(turn.content for turn in case.turns) or re.search('"function_?[Cc]all": {', json.dumps(case.history)):
        return None
    went_well = attempt if attempt and attempt.status not in ("fail", "error") and case.tier > 1 else None
    if case.simulation is not None:
        return parent_of_trace(went_well, name, case) if went_well else None
    metrics = {
        metric: options
        for metric, options in case.criteria.metrics.items()
        if metric in METRICS and options != YAML_DEFAULTS.metrics.get(metric)
    }
    scored = case.criteria.metrics
    if (
        RESPONSE_METRIC in scored
        and not case.criteria.rouge_by_default
        and any(json_in(t.expected) for t in case.turns)
    ):
        # If the metric were not named, answers would be compared as data instead.
        metrics[RESPONSE_METRIC] = scored[RESPONSE_METRIC]
    if TRAJECTORY_METRIC not in scored:  # The calls are not scored, but still show which tools the case needs.
        metrics[TRAJECTORY_METRIC] = {"threshold": 0.0}
    turns = [turn if RESPONSE_METRIC in scored else replace(turn, expected=None) for turn in case.turns]
    parent_case = replace(case, turns=turns, criteria=Criteria(metrics), adk_json=None)
    parent_case.mocks = _as_mocks(_recorded_calls(case, attempt)) | case.mocks
    parent = Parent(name, parent_case, answers=[turn.expected for turn in case.turns], is_exact=_is_exact(case))
    if went_well and len(went_well.turns) == len(turns):
        parent.answers, parent.seen = [turn.answer for turn in went_well.turns], _seen(went_well, case)
        parent.results = [call.result for call in went_well.tool_calls]
    return parent


def parent_of_trace(trace: Trace, name: str, like: Case | None = None) -> Parent | None:
    """Return a past conversation as a parent, up to the first turn that cannot be sent again.

    `like` is the case that the conversation is a run of, if any.
    """
    turns = []
    for turn in trace.turns:
        lacks_its_calls = any(gap.part == "arguments" for gap in turn.unseen)
        if turn.files or turn.cut_short or lacks_its_calls or not turn.input or turn.input.startswith("(answers "):
            break
        turns.append(Turn(confirm=turn.input == CONFIRMS) if turn.input in (CONFIRMS, DECLINES) else Turn(turn.input))
    if not turns or turns[0].confirm is not None:
        return None
    case = like or Case("", name, [], Criteria(), state=persistent_state(trace.given_state))
    case = replace(case, turns=turns, checks=(), final_state=None, user=None, scenario=None, adk_json=None)
    case.mocks, case.criteria = _as_mocks(_answered_calls(trace)) | case.mocks, Criteria()
    answers: list[str | None] = [turn.answer for turn in trace.turns[: len(turns)]]
    return Parent(name, case, answers=answers, seen=_seen(trace, case)[: len(turns)], has_written_expectations=False)


def _as_mocks(calls: list[ToolCall]) -> dict[str, Mock]:
    return recorded_mocks(
        call for call in calls if not (call.raised or call.is_handover or call.body in ("neutral", "world"))
    )


def _seen(trace: Trace, case: Case) -> list[list[ExpectedCall]]:
    """Return the calls of each turn. A call that failed and was retried counts once."""

    def was_retried(call: ToolCall, later: list[ToolCall]) -> bool:
        return outcome_of(call, case) == "failed" and any(other.name == call.name for other in later)

    return [
        [
            ExpectedCall(call.name, as_literals(call.args))
            for number, call in enumerate(turn.calls, 1)
            if not was_retried(call, turn.calls[number:])
        ]
        for turn in trace.turns
    ]


def _allows_other_calls(case: Case) -> bool:
    return bool(case.criteria.metrics.get(TRAJECTORY_METRIC, {}).get("match_type", "EXACT") != "EXACT")


def _is_exact(case: Case) -> bool:
    options, listed = case.criteria.metrics.get(TRAJECTORY_METRIC), sum(t.trajectory is not None for t in case.turns)
    if options is None or case.tier == 1 or listed < len(case.turns):
        return False
    return not _allows_other_calls(case) and float(options["threshold"]) > 1 - 1 / listed
