"""The `rule` check, which holds every call of a tool to a condition, such as "refund no more than was paid".

The condition sees the call's `args` and `result`, the earlier calls that worked (`before`), the user's `messages` so
far, the `user_id` and the session's `state`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.calls.checks import defaults_of
from adk_edd.checks.calls.results import CallOutcome, has_run, layers_of, lists_errors, outcome_of, outcome_of_result
from adk_edd.checks.rules.condition import Condition, Path, compile_condition
from adk_edd.model.case import Case
from adk_edd.model.trace import Gap, ToolCall, TurnTrace
from adk_edd.model.values import FilledText, Switch, Texts
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.privacy.masking import find_mask
from adk_edd.support.text import clip, show, show_call

_MOST_CALLS_SHOWN = 5
_ABSENT = object()


def _compiles(source: str) -> str:
    compile_condition(source)
    return source


@dataclass(slots=True)
class _Past:
    """What had happened before a call. A call whose result is unclear may or may not have worked."""

    worked: list[dict[str, Any]] = field(default_factory=list)
    worked_or_unclear: list[dict[str, Any]] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    written: dict[str, Any] = field(default_factory=dict)  # Tools have written this to the session's state.


class Rule(Check):
    """Every call to a tool meets a condition, written in the Common Expression Language (CEL)."""

    name = "rule"
    forbids = True
    title: FilledText | None = Field(None, alias="name", description="What reports call the rule.")
    each: Annotated[Texts, Field(min_length=1)] = Field(description="The tool, or the tools, whose calls are judged.")
    require: Annotated[FilledText, AfterValidator(_compiles)] = Field(
        description="The condition. It may read args, result, before, messages, user_id and state."
    )

    if_it_worked: Switch = Field(
        False, description="Judge only the calls that worked, and not those that were refused."
    )

    @classmethod
    def long_form(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            raise ValueError("a rule needs `each` and `require`, such as {each: refund, require: args.amount > 0}")
        return super().long_form(written)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return handler(schema)

    @property
    def reads_results(self) -> bool:  # type: ignore[override]
        """Whether the rule needs tools to have run, which they do not at tier 1."""
        return self.if_it_worked or not self.condition.variables.isdisjoint({"result", "before"})

    @property
    def condition(self) -> Condition:
        """The compiled form of `require`."""
        return compile_condition(self.require)

    @property
    def shown_name(self) -> str:
        """The rule's name, or else its tools and its condition."""
        return self.title or clip(f"{', '.join(self.each)}: {' '.join(self.require.split())}", 120)

    def on_effects(self) -> dict[str, Any]:
        """Return the rule as a suite writes it, changed to judge only the calls that worked."""
        return {self.name: self.model_dump(exclude_unset=True, by_alias=True) | {"if_it_worked": True}}

    def gaps(self, scope: Scope) -> list[Gap]:
        turns = scope.trace.turns[: None if scope.turn is None else scope.turn + 1]
        return [
            gap for turn in (turns if "before" in self.condition.variables else scope.turns) for gap in scope.gaps(turn)
        ]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        if gap.masked:  # `judge` looks for masks in just the values that the rule reads.
            return False
        reads, is_called = self.condition.variables, any(call.name in self.each for call in scope.calls_and_nodes)
        if gap.part in ("calls", "unreported") and gap.concerns(self.each) and passed:
            return True
        if not is_called:
            return False
        if gap.part == "input":
            return "messages" in reads
        if "before" in reads and gap.concerns(self.condition.tool_names or gap.tools):
            return gap.part in ("calls", "arguments", "results")
        read_by = {"arguments": "args", "results": "result", "state": "state"}
        return read_by.get(gap.part) in reads and (gap.part == "state" or gap.concerns(self.each))

    async def judge(self, scope: Scope) -> Verdict:
        judged, problem = 0, None
        broken: list[tuple[ToolCall, str]] = []
        for call, pasts in self._calls_with_pasts(scope):
            judged += 1
            try:
                if (values := self._values_that_break_it(call, pasts, scope)) is not None:
                    broken.append((call, values))
            except CannotJudge as cause:
                shown = show_call(call.name, arguments_of(call))
                problem = problem or f"the rule '{self.shown_name}' cannot be applied to {shown}: {cause}"
        if problem and not broken:
            verdict = Verdict(self.name, "error", reason=problem, subject=self.shown_name)
        elif broken:
            call, values = broken[0]
            reason = f"{show_call(call.name, arguments_of(call))} breaks the rule '{self.shown_name}'"
            evidence = Evidence(scope.turn, " ".join(self.require.split()), values)
            verdict = self.scored(0.0, 1.0, reason, evidence, subject=self.shown_name)
            verdict.calls = tuple(filter(None, (scope.reference_to(call) for call, _ in broken)))
        else:
            verdict = self.scored(1.0, 1.0, "")
        verdict.rule_calls = {self.shown_name: judged}
        return verdict

    def _values_that_break_it(self, call: ToolCall, pasts: list[_Past], scope: Scope) -> str | None:
        """Describe the values with which the call breaks the rule. Return None if it meets it after each past."""
        for past in pasts:
            readings = self._readings(call, past, scope)
            if not self._holds(readings, scope):
                if self.if_it_worked and outcome_of(call, scope.case) == "unclear":
                    raise CannotJudge("it may or may not have worked. List the failures under `fails_when`.")
                return self._values_read(readings[0])
        return None

    def _holds(self, readings: list[dict[str, Any]], scope: Scope) -> bool:
        """Evaluate the condition on each possible reading of what was known. They must agree."""
        if scope.trace.masked and (mask := find_mask(self._values_read(readings[-1], limit=10**6))):
            raise CannotJudge(f"the stored trace has {mask} in place of a value that it reads")
        first, *others = map(self.condition.holds, readings)
        if others and others[0] != first:
            raise CannotJudge(
                "it depends on an earlier call that may or may not have worked, or on when the state was set. "
                "Say which results are failures, under `fails_when`."
            )
        return first

    def _calls_with_pasts(self, scope: Scope) -> Iterator[tuple[ToolCall, list[_Past]]]:
        """Yield each call to judge, with what had happened before it."""
        turns = scope.trace.turns[: None if scope.turn is None else scope.turn + 1]
        while turns and not any(call.name in self.each for call in _calls_of(turns[-1])):
            turns.pop()  # Nothing in this turn is judged, and no judged call comes after it.
        reads, past = self.condition.variables, _past_of_history(scope)
        for index, turn in enumerate(turns):
            past.messages.append(turn.input)
            waiting: list[ToolCall] = []
            for call in sorted(_calls_of(turn), key=lambda call: call.step):
                # Calls that share a step were made together, so none of them knew another's result.
                if waiting and waiting[0].step < call.step:
                    for earlier in waiting:
                        self._remember(earlier, past, scope)
                    waiting = []
                waiting.append(call)
                # A call that needs confirmation is in the trace twice, and has its result only the second time.
                is_due = has_run(call) if "result" in reads or self.if_it_worked else not call.resumed
                is_due = is_due and not (self.if_it_worked and outcome_of(call, scope.case) == "failed")
                if call.name in self.each and is_due and call.step >= 0 and scope.turn in (None, index):
                    yield call, self._possible_pasts(past, waiting[:-1], scope)
            for earlier in waiting:
                self._remember(earlier, past, scope)

    def _possible_pasts(self, past: _Past, parallel: list[ToolCall], scope: Scope) -> list[_Past]:
        """Return the past without and with the parallel calls that were listed first.

        A look-up does not justify a write that was sent with it, yet two writes that were sent together both happened.
        """
        if not parallel or "before" not in self.condition.variables:
            return [past]
        with_them = _Past(list(past.worked), list(past.worked_or_unclear), past.messages, dict(past.written))
        for call in parallel:
            self._remember(call, with_them, scope)
        return [past, with_them]

    def _remember(self, call: ToolCall, past: _Past, scope: Scope) -> None:
        past.written |= call.state
        if "before" not in self.condition.variables or not has_run(call):
            return
        if (outcome := outcome_of_earlier(call, scope.case)) != "failed":
            # Converting results for CEL is most of a rule's cost, so one that cannot be read is left out.
            is_read = "result" in self.require
            entry = {
                "name": call.name,
                "args": self._args_of(call, scope),
                "result": result_of(call) if is_read else {},
            }
            past.worked_or_unclear.append(entry)
            past.worked += [entry] if outcome == "worked" else []

    def _readings(self, call: ToolCall, past: _Past, scope: Scope) -> list[dict[str, Any]]:
        """Return one or two readings of the variables that the condition sees."""
        trace, reads = scope.trace, self.condition.variables
        values: dict[str, Any] = {"args": self._args_of(call, scope), "messages": list(past.messages)}
        values["before"] = list(past.worked)
        if "result" in reads:
            values["result"] = result_of(call) if call.raised is None else {"error": call.raised}
        if user_id := trace.user_id or (scope.case.user_id if scope.case.turns or scope.case.simulation else ""):
            values["user_id"] = user_id
        other: dict[str, Any] = {}
        if "before" in reads and len(past.worked) < len(past.worked_or_unclear):
            other["before"] = list(past.worked_or_unclear)
        if "state" in reads:
            # A trace does not say when a callback set a key, so a value that changed is tried both ways.
            by_tools = {key for turn in trace.turns for made in (*turn.tool_calls, *turn.nodes) for key in made.state}
            by_callbacks = {key: value for key, value in trace.final_state.items() if key not in by_tools}
            values["state"] = by_callbacks | scope.given_state | past.written
            if (later := values["state"] | by_callbacks) != values["state"]:
                other["state"] = later
        return [values, values | other] if other else [values]

    def _args_of(self, call: ToolCall, scope: Scope) -> dict[str, Any]:
        """Return the call's arguments with the tool's defaults. To has(), one that is null was not given."""
        arguments, optional = defaults_of(call.name, scope) | arguments_of(call), self.condition.optional_fields
        return {name: value for name, value in arguments.items() if value is not None or name not in optional}

    def _values_read(self, values: dict[str, Any], limit: int = 200) -> str:
        """Describe the values that the condition names, with a line for each earlier call that it looks at."""
        condition = self.condition
        direct = [path for path in condition.paths if path[0] in values and path != ("before",)]
        lines = [f"{_written(path)} = {_shown(_at(values, path), limit)}" for path in direct]
        if "before" in condition.variables:
            names = condition.tool_names
            inner = [path[1:] for path in condition.paths if path[0] in condition.loop_variables]
            inner = [path for path in inner if path[:1] in (("args",), ("result",))]
            earlier = [call for call in values["before"] if not names or call["name"] in names]
            for call in earlier[-_MOST_CALLS_SHOWN if limit <= 200 else 0 :]:
                read = ", ".join(f"{_written(path)} = {_shown(_at(call, path), limit)}" for path in inner)
                lines.append(f"before: {call['name']}{' with ' if read else ''}{read}")
            if not earlier:
                lines.append(f"before: no earlier call{' of ' if names else ''}{' or '.join(names)} worked")
        return "\n".join(lines)


def outcome_of_earlier(call: ToolCall, case: Case) -> CallOutcome:
    """Return whether an earlier call worked. A looked-up record whose status is "failed" may tell of the record."""
    outcome = outcome_of(call, case)
    is_a_look_up = call.name not in case.writes and call.name not in case.fails_when and call.raised is None
    if outcome != "failed" or not is_a_look_up:
        return outcome
    result = result_of(call)
    is_a_record = isinstance(result, dict) and len(result.keys() - {"message"}) > 2 and not lists_errors(result)
    return "unclear" if is_a_record else "failed"


def _calls_of(turn: TurnTrace) -> list[ToolCall]:
    return [*turn.answered, *turn.tool_calls, *turn.nodes]


def _past_of_history(scope: Scope) -> _Past:
    """Return what the case's `history` holds: the user's messages, and any calls with their results."""
    past = _Past(messages=[message.text for message in scope.trace.history if message.agent == "user"])
    asked: dict[Any, dict[str, Any]] = {}
    for part in (part for event in scope.case.history for part in (event.get("content") or {}).get("parts") or ()):
        if call := part.get("function_call") or part.get("functionCall"):
            asked[call.get("id") or call["name"]] = call.get("args") or {}
        elif reply := part.get("function_response") or part.get("functionResponse"):
            name, result = reply["name"], reply.get("response")
            if outcome_of_result(result, scope.case.fails_when.get(name)) != "failed":
                entry = {"name": name, "args": asked.get(reply.get("id") or name, {}), "result": _unwrapped(result)}
                past.worked.append(entry)
                past.worked_or_unclear.append(entry)
    return past


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """Return the arguments that the tool really got."""
    return call.args if call.ran_with is None else call.ran_with


def result_of(call: ToolCall) -> Any:
    """Return the tool's own result, as a rule sees it."""
    return _unwrapped(call.gave or call.result)


def _unwrapped(result: Any) -> Any:
    """Return a result with the fields of any JSON text or MCP content inside it, so that `result.total` finds them."""
    mappings = [layer for layer in layers_of(result) if isinstance(layer, dict)]
    return {key: value for layer in reversed(mappings) for key, value in layer.items()} if mappings else result


def _at(value: Any, path: Path) -> Any:
    for key in path:
        try:
            value = value[key]
        except (LookupError, TypeError):
            return _ABSENT
    return value


def _written(path: Path) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def _shown(value: Any, limit: int) -> str:
    return "(missing)" if value is _ABSENT else show(value, limit)
