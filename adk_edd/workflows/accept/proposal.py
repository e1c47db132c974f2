"""Working out the edit that would make one failed check pass, for `accept`. It refuses to weaken a ban or a bound.

`adk-edd accept` updates a failed test case to expect what the agent really did. A ban is a check that forbids
something, such as `not_called`. A bound is an expectation that allows a range of values. `Scope` holds the case and
what the agent did, `form` knows the layout of the case's file, and `Changes` maps key paths in the case to new values.
"""

import json
from collections.abc import Iterator
from difflib import ndiff
from typing import Any

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.calls.alignment import visible_calls, without_arguments
from adk_edd.checks.calls.effects import Effects
from adk_edd.checks.criteria import AdkCriterion, ResponseMatch, TrajectoryScore
from adk_edd.checks.exact.conversation import FinalState
from adk_edd.checks.exact.structured import ExpectedData, data_in
from adk_edd.checks.plan import ON_EXPECTED, ON_TRAJECTORY, plan
from adk_edd.model.case import TRAJECTORY_METRIC, Case, ExpectedCall
from adk_edd.model.matching import matcher_name
from adk_edd.model.verdict import Verdict
from adk_edd.report.lines import Line, StyledText
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, canonical_name
from adk_edd.support.text import show_call
from adk_edd.workflows.accept.formats import Changes, SuiteFormat, child_at
from adk_edd.workflows.accept.values import listed_fields, paired, whole_value, written_calls

# This is the reason given when an edit is refused.
NEVER_WEAKENED = "`accept` changes only trajectory, effects, expected and final_state, and never a ban or a rubric"


def changes_for(check: Check, verdict: Verdict, scope: Scope, form: SuiteFormat) -> Changes:
    """Return the changes that make this failed check pass. Raise `InputError` if `accept` may not change it."""
    if isinstance(check, TrajectoryScore | ResponseMatch | AdkCriterion) and check.turns:
        is_on_calls = check.label in ON_TRAJECTORY
        needed = 1.0 if is_on_calls else check.threshold
        low = [
            n
            for n, score in zip(check.turns, verdict.turn_scores, strict=False)
            if score is not None and score < needed
        ]
        if is_on_calls or check.label in ON_EXPECTED:
            change = _trajectory if is_on_calls else _answer
            return {path: new for turn in low or check.turns for path, new in change(turn, scope, form).items()}
    if isinstance(check, ExpectedData):
        return _answer_as_data(check, scope, form)
    if isinstance(check, FinalState):
        return _state(check, scope, form)
    holder = form.holder(scope.turn)
    specs = scope.case.checks if scope.turn is None else scope.case.turns[scope.turn].checks
    if isinstance(check, Effects):
        if check.forbids:
            raise InputError("an empty `effects` says that nothing may change, and `accept` never weakens a ban")
        number = [spec.check is check for spec in specs if isinstance(spec.check, Effects)].index(True)
        if written := _written_effects(holder)[number:]:
            return _effects(check, scope, written[0])
        raise InputError("its `effects` is among the suite's `always` checks, which other cases share")
    is_short_for_expected = child_at(holder, "eval_type") and specs and specs[0].check is check
    if is_short_for_expected and check.name != "rubric":
        return _answer(scope.turn, scope, form)
    raise InputError(f"it fails {verdict.name}, and {NEVER_WEAKENED}")


def _trajectory(turn: int, scope: Scope, form: SuiteFormat) -> Changes:
    options = scope.case.criteria.metrics.get(TRAJECTORY_METRIC, {})
    expected = scope.case.turns[turn].trajectory or []
    expected = without_arguments(expected) if options.get("ignore_args") else expected
    calls = visible_calls([scope.trace.turns[turn]], expected, as_adk=bool(scope.case.adk_json))
    if not expected and (write := next((call.name for call in calls if call.name in scope.case.writes), None)):
        raise InputError(f"it expects no call, and {write} changes the world. `accept` never weakens a ban.")
    return form.with_calls(
        turn, expected, paired(expected, calls, in_any_order=options.get("match_type") == "ANY_ORDER")
    )


def _answer(turn: int | None, scope: Scope, form: SuiteFormat) -> Changes:
    seen = scope.trace.turns[-1 if turn is None else turn]
    answer = seen.adk_answer if scope.case.adk_json and seen.adk_answer is not None else seen.answer
    if not answer.strip():
        raise InputError("the agent gave no answer, and that cannot be expected")
    return form.with_answer(turn, answer.strip())


def _answer_as_data(check: ExpectedData, scope: Scope, form: SuiteFormat) -> Changes:
    node = form.holder(scope.turn).at("expected")
    try:
        [actual] = data_in(scope.answer)
    except ValueError:
        actual = None
    if not isinstance(actual, dict | list):  # As text, it would be compared only by a share of its words.
        raise InputError("it expects JSON, and the answer is not one object or array")
    if not (node.is_map or node.is_list):
        return {node.path: json.dumps(actual, ensure_ascii=False)}
    return {node.path: whole_value(node.value, check.value, actual, with_matchers=False)}


def _state(check: FinalState, scope: Scope, form: SuiteFormat) -> Changes:
    """A key that is no longer set must then be null, or absent."""
    node, state, changes = form.node.at(form.state_key), scope.trace.final_state, {}
    for key, wanted in check.value.items():
        if check.differences(key, scope):
            if _says_nothing_happened(wanted, state.get(key), scope.case.state.get(key)):
                raise InputError(
                    f"`final_state` says that {key} stays {_whole(wanted)}, and `accept` never weakens a ban"
                )
            new = whole_value(node.value[key], wanted, state.get(key), with_matchers=not scope.case.adk_json)
            changes[*node.path, key] = new if key in state else None
    return changes


def _says_nothing_happened(wanted: Any, actual: Any, at_the_start: Any) -> bool:
    """Whether a value that did not hold is empty or is the one that the case starts with, at any depth."""
    if matcher_name(wanted) in ("exact", "subset", "numeric"):
        wanted = wanted[matcher_name(wanted)]
    if wanted == actual:
        return False
    if not wanted or wanted == at_the_start:
        return True
    if not (isinstance(wanted, dict) and isinstance(actual, dict)):
        return False
    before = at_the_start if isinstance(at_the_start, dict) else {}
    return any(_says_nothing_happened(inner, actual.get(key), before.get(key)) for key, inner in wanted.items())


def _written_effects(holder: Node) -> list[Node]:
    checks = child_at(holder, "checks")
    items = (item for item in checks.one_or_many() if item.is_map) if checks else ()
    return [item.child(key) for item in items for key in item.value if canonical_name(key) == Effects.name]


def _effects(check: Effects, scope: Scope, node: Node) -> Changes:
    node = child_at(node, "value") or node
    written, pairs = [item.value for item in node.one_or_many()], check.actual_effects(scope)
    for index in sorted(set(range(len(check.expected))) - {index for index, _ in pairs}):
        if call := check.outside_among(check.expected[index].name, scope):
            raise InputError(f"it called {show_call(call.name, call.args)}, which `among` hides. Edit that yourself.")
    allowed_once = {ExpectedCall.from_written(call).name for call in check.may}
    for call in (call for index, call in pairs if index is None and call.name in allowed_once):
        raise InputError(f"it called {call.name} beyond what `may` allows, and `accept` never weakens a ban or a bound")
    return {node.path: written_calls(written, check.expected, pairs, listed_fields)}


def shown_change(old: Case, new: Case) -> Iterator[Line]:
    """Yield a diff of each expectation that differs between the two versions of a case."""
    after = _expectations(new)
    for name, before in _expectations(old).items():
        if before != after.get(name):
            yield ["  ", StyledText(name, "bold")]
            for line in ndiff(before, after.get(name, [])):
                if line[0] != "?":
                    yield ["    ", StyledText(line, {"-": "red", "+": "green"}.get(line[0], "dim"))]


def _expectations(case: Case) -> dict[str, list[str]]:
    def where(turn: int | None) -> str:
        return f", turn {turn + 1}" if turn is not None and len(case.turns) > 1 else ""

    found = {"final_state": [f"{key}: {_whole(value)}" for key, value in (case.final_state or {}).items()]}
    for index, turn in enumerate(case.turns):
        found[f"trajectory{where(index)}"] = _calls(turn.trajectory or [])
        found[f"expected{where(index)}"] = (turn.expected or "").splitlines()
    for check, at in plan(case):
        if isinstance(check, Effects):
            found.setdefault(f"effects{where(at)}", []).extend(_calls(check.expected))
        elif check.name in ("exact_match", "semantic_similarity"):
            texts = value if isinstance(value := vars(check)["value"], list) else [value]
            found.setdefault(f"expected{where(at)}", []).extend("\n".join(texts).splitlines())
    return found


def _calls(calls: list[ExpectedCall]) -> list[str]:
    def shown(call: ExpectedCall) -> str:
        arguments = ", ".join(f"{name}={_whole(value)}" for name, value in (call.args or {}).items())
        return call.name if call.args is None else f"{call.name}({arguments})"

    return list(map(shown, calls)) or ["(no call)"]


def _whole(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)
