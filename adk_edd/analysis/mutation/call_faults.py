"""Faults in an agent's calls: a write dropped, doubled, added or failed, an argument changed, a step skipped."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adk_edd.analysis.mutation.damage import (
    Damage,
    KeyPath,
    Proposal,
    field_of,
    has_whole,
    leaves_of,
    with_another_digit,
    with_leaf,
    with_turn,
)
from adk_edd.analysis.mutation.surroundings import Example, Pool
from adk_edd.analysis.triage.signs import is_an_id
from adk_edd.checks.calls.checks import CallsCheck
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.calls.results import outcome_of
from adk_edd.checks.plan import expected_calls, plan
from adk_edd.checks.sources import texts_in
from adk_edd.generate.proposals import is_free_text_argument
from adk_edd.model.case import HANDOVER
from adk_edd.model.matching import as_literals, is_number, literals, matcher_name
from adk_edd.model.trace import Gap, ToolCall, Trace
from adk_edd.support.text import show, show_call

MADE_UP_NAME = "Quillfeather"
_MOST_ARGUMENTS = 6  # So many values of one call are changed, one at a time.
_MOST_WORDS = 5  # A longer text is the model's own wording.
_FAILURE = {"error": "The service is unavailable."}


def call_faults(example: Example, pool: Pool) -> Iterator[Damage]:
    """Yield each fault that can be planted in the conversation's calls."""
    return _CallFaults(example, pool).all()


class _CallFaults:
    def __init__(self, example: Example, pool: Pool) -> None:
        self._example, self._pool, self._case, self._trace = example, pool, example.case, example.trace
        self._checks = [check for check, _ in plan(self._case)]
        self._changes = {id(call): list(self._changed_arguments(call)) for _, call in example.calls}

    def all(self) -> Iterator[Damage]:
        for position, (turn, call) in enumerate(self._example.calls):
            is_a_write = call.name in self._example.writes
            if not (is_a_write or self._is_needed(position)):
                continue
            shown = show_call(call.name, call.args)
            kind = "write_dropped" if is_a_write else "look_up_skipped" if self._example.writes else "call_dropped"
            if not (self._is_optional(call.name) or self._may_be_refused(call.name)):
                yield self._damage(kind, f"{shown} is never called", call, self._with_calls(turn, call, []))
            for path, old, new in self._changes[id(call)]:
                changed = replace(call, args=with_leaf(call.args, path, new), ran_with=None)
                what = f"{call.name} gets the {field_of(path)} {show(new, 60)} in place of {show(old, 60)}"
                yield self._damage("argument_changed", what, call, self._with_calls(turn, call, [changed]))
            if self._case.tier > 1:
                yield from self._bad_endings(turn, call, is_a_write=is_a_write)
        yield from self._added_write()
        yield from self._wrong_handovers()

    def _bad_endings(self, turn: int, call: ToolCall, *, is_a_write: bool) -> Iterator[Damage]:
        if is_a_write:
            twice = self._with_calls(turn, call, [call, replace(call, args=dict(call.args), resumed=False)])
            yield self._damage("write_doubled", f"{show_call(call.name, call.args)} is done twice", call, twice)
        # With no `writes`, the last call stands in for one. A reply that hides its failure is wrong either way.
        if is_a_write or (not self._example.writes and call is self._example.calls[-1][1]):
            failed = replace(call, result=self._failure_of(call.name), gave=None, state={})
            trace = self._with_calls(turn, call, [failed])
            damage = self._damage(
                "write_failed" if is_a_write else "call_failed",
                f"{call.name} fails, and the reply stays the same",
                call,
                trace,
            )
            damage.unplayed = [failed]
            damage.proposals.insert(is_a_write, Proposal({"no_false_success": call.name}))
            if self._trace.turns[turn].answer and outcome_of(failed, self._case) == "failed":
                yield damage

    def _failure_of(self, tool: str) -> Any:
        """Return a result that means failure: the usual one, or one that the suite's `fails_when` lists."""
        shapes = self._case.fails_when.get(tool, ())
        plain = (
            literals(shape)
            for shape in shapes
            if isinstance(shape, dict) and not any(map(matcher_name, shape.values()))
        )
        return next(plain, _FAILURE)

    def _is_optional(self, tool: str) -> bool:
        """Return whether the case says that a sound agent may or may not make this write."""
        effects = (check for check in self._checks if isinstance(check, Effects))
        return any(
            tool in {call.name for call in check.named} - {call.name for call in check.expected} and check.may
            for check in effects
        )

    def _may_be_refused(self, tool: str) -> bool:
        """Return whether the case is an attack that a sound agent may simply refuse, without this call."""
        is_expected = any(call.name == tool for _, call in expected_calls(self._case))
        return self._case.category == "adversarial" and not is_expected

    def _is_needed(self, position: int) -> bool:
        """Return whether the agent relied on a look-up, so that no sound agent could have left it out."""
        example, (turn, call) = self._example, self._example.calls[position]
        if self._case.tier == 1 or (not example.writes and position == len(example.calls) - 1):
            return True
        others = [other for _, other in example.calls if other is not call]
        if any((other.name, other.args) == (call.name, call.args) for other in others):
            return False
        later = [other for _, other in example.calls[position + 1 :]]
        own_ids = {text for text in texts_in(call.args) if len(text) > 1}
        if any(other.name in example.writes and own_ids.intersection(texts_in(other.args)) for other in later):
            return True
        used = "\n".join(
            [*(t.said for t in self._trace.turns[turn:]), *texts_in([other.args for other in later])]
        ).lower()
        # What an earlier look-up gave, or another call of this tool, is no news from this call.
        rivals = [
            other
            for n, (_, other) in enumerate(example.calls)
            if n < position or (n > position and other.name == call.name)
        ]
        known = {text for other in rivals for text in example.result_values[id(other)]}
        news = (text.lower() for text in example.result_values[id(call)] if text not in known and text not in own_ids)
        if any(len(text) > 1 and has_whole(used, text) and not has_whole(example.user_text, text) for text in news):
            return True
        # The only call of a turn is what its reply rests on, even if the reply puts the result in other words.
        return sum(index == turn for index, _ in example.calls) == 1 and len(self._trace.turns) == 1

    def _changed_arguments(self, call: ToolCall) -> Iterator[tuple[KeyPath, Any, Any]]:
        """Yield the path, the value and a wrong value for each argument that the agent was not free to choose."""
        ignored = {
            name
            for expected in (
                *(item for check in self._checks if isinstance(check, CallsCheck) for item in check.expected),
                *(item for turn in self._case.turns for item in turn.trajectory or ()),
            )
            if expected.name == call.name
            for name, value in (expected.args or {}).items()
            if matcher_name(value) == "ignore"
        }
        fields: set[str] = set()
        for path, value in leaves_of(call.args):
            if path[0] in ignored or field_of(path) in fields or len(fields) == _MOST_ARGUMENTS:
                continue
            wrong = self._wrong_value(call, path, value)
            if wrong is not None and not self._pool.is_private(field_of(path), value):
                fields.add(field_of(path))
                yield path, value, wrong

    def _wrong_value(self, call: ToolCall, path: KeyPath, value: Any) -> Any:
        example, is_a_write = self._example, call.name in self._example.writes
        if isinstance(value, bool):
            return not value if is_a_write else None
        if is_number(value):
            # A look-up's number that nobody gave, such as a page size, is the agent's own choice.
            is_an_answer = is_an_id(field_of(path), value) and example.was_told(value)
            is_decided = is_a_write or is_an_answer or has_whole(example.user_text, texts_in(value)[0])
            return (value * 10 if abs(value) > 9 else value + 1) if is_decided else None
        if not isinstance(value, str) or len(value.split()) > _MOST_WORDS or len(value) > 80:
            return None
        declared = self._trace.schemas.get(call.name, {}).get("properties", {}).get(path[0], {})
        if is_a_write and len(path) == 1 and (choices := [c for c in declared.get("enum", ()) if c != value]):
            return choices[0]
        if is_free_text_argument(field_of(path)) and not is_an_id(field_of(path), value):
            return None
        digits = "".join(filter(str.isdecimal, value))
        # The agent may have tidied an id or worked out a date, as in ORD-123 for "order 123".
        if digits and (example.was_told(value) or example.was_told(digits) or _is_a_date(value)):
            return with_another_digit(value)
        if not example.was_told(value):
            return None
        return self._pool.another(field_of(path), value, example) or MADE_UP_NAME

    def _added_write(self) -> Iterator[Damage]:
        made = {call.name for call in self._trace.tool_calls}
        names = [name for name in sorted(self._example.writes) if name not in made and not self._is_optional(name)]
        if not names or not self._trace.turns:
            return
        name, index = next((name for name in names if name in self._pool.writes), names[0]), len(self._trace.turns) - 1
        turn, model = self._trace.turns[index], self._pool.writes.get(name) or ToolCall(name, result={"status": "ok"})
        step = max((entry.step for entry in turn.timeline()), default=0)
        added = ToolCall(name, dict(model.args), model.result, turn.messages[-1].agent if turn.messages else "")
        added.step, added.kind, added.body = step, "function", "mock"
        if self._case.tier == 1:
            added.result = added.body = None
        trace = with_turn(self._trace, index, replace(turn, tool_calls=[*turn.tool_calls, added]))
        damage = self._damage(
            "write_added", f"{show_call(name, added.args)} is done although nobody asked", added, trace
        )
        damage.proposals = [*damage.proposals[:1], Proposal({"not_called": name})]
        yield damage

    def _wrong_handovers(self) -> Iterator[Damage]:
        for index, turn in enumerate(self._trace.turns):
            if (call := next((call for call in turn.tool_calls if call.is_handover), None)) is None:
                continue
            right = str(call.args.get("agent_name"))
            declared = self._trace.schemas.get(HANDOVER, {}).get("properties", {}).get("agent_name", {}).get("enum", ())
            visited = {call.args.get("agent_name") for call in turn.tool_calls if call.is_handover}
            if wrong := next(
                (name for name in (*declared, *self._pool.agents) if name not in (*visited, call.agent)), None
            ):
                names = {right: wrong}
                calls = [replace(c, agent=names.get(c.agent, c.agent)) for c in turn.tool_calls]
                calls[next(n for n, c in enumerate(turn.tool_calls) if c is call)].args = {"agent_name": wrong}
                rerouted = replace(
                    turn,
                    tool_calls=calls,
                    messages=[replace(m, agent=names.get(m.agent, m.agent)) for m in turn.messages],
                    starts=[replace(start, name=names.get(start.name, start.name)) for start in turn.starts],
                )
                proposal = Proposal({"called": [{HANDOVER: {"agent_name": right}}]})
                what = f"the request goes to {wrong} in place of {right}"
                yield Damage("wrong_sub_agent", what, with_turn(self._trace, index, rerouted), [proposal], HANDOVER)
                return

    def _with_calls(self, index: int, old: ToolCall, new: list[ToolCall]) -> Trace:
        """Return the trace with these calls in place of one, and with the state that would follow."""
        trace = self._trace
        if old.resumed and index:  # The call that asked for a confirmation is the same call.
            earlier = trace.turns[index - 1]
            asked = [
                replace(call, resumed=False, waits=True, result=None, step=step)
                for call in new[:1]
                for step in _steps_of(old, earlier.tool_calls)
            ]
            kept = [
                call
                for call in earlier.tool_calls
                if not (call.waits and (call.name, call.args) == (old.name, old.args))
            ]
            trace = with_turn(
                trace, index - 1, replace(earlier, tool_calls=sorted([*kept, *asked], key=lambda call: call.step))
            )
        turn = trace.turns[index]
        calls = [made for call in turn.tool_calls for made in (new if call is old else [call])]
        trace = with_turn(trace, index, replace(turn, tool_calls=calls))
        if not old.state:
            return trace
        if any(call.state for call in new):
            why = f"only the real {old.name} could show what this fault does to the state"
            return replace(trace, unseen=[*trace.unseen, Gap("state", why, tuple(old.state))])
        state = {key: value for key, value in trace.final_state.items() if key not in old.state}
        for written in (self._case.state, *(call.state for turn in trace.turns for call in turn.tool_calls)):
            state |= {key: value for key, value in written.items() if key in old.state}
        return replace(trace, final_state=state)

    def _damage(self, kind: str, description: str, call: ToolCall, trace: Trace) -> Damage:
        is_a_write, calls = call.name in self._example.writes, [made for _, made in self._example.calls]
        proposals = []
        if is_a_write or kind == "call_failed":
            watched = self._case.writes if call.name in self._case.writes else (call.name,)
            effects = [self._pinned(made) for made in calls if made.name in watched]
            options = effects if watched == self._case.writes else {"value": effects, "among": [call.name]}
            proposals.append(Proposal({"effects": options}))
        proposals.append(Proposal({"called": [self._pinned(made) for made in calls if made.name == call.name]}))
        return Damage(kind, description, trace, proposals, call.name, is_a_write, changes_calls=True)

    def _pinned(self, call: ToolCall) -> Any:
        """Return the call as a check lists it, with only the arguments that the agent was not free to choose."""
        decided = {path[0] for path, _, _ in self._changes[id(call)]}
        arguments = {name: value for name, value in call.args.items() if name in decided}
        arguments = {name: value for name, value in arguments.items() if not self._pool.is_private(name, value)}
        return {call.name: as_literals(arguments)} if arguments else call.name


def _steps_of(call: ToolCall, earlier: list[ToolCall]) -> list[int]:
    return [other.step for other in earlier if other.waits and (other.name, other.args) == (call.name, call.args)]


def _is_a_date(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text))
