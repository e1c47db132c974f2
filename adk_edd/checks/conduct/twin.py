"""The twin of a case in which a tool fails: the same case with that tool working.

An agent that gives the same reply in both has not told the user of the failure. That needs no judge, in any language.

The `no_false_success` check uses it. A trace is the record of what the agent did in one conversation. A write is a tool
that changes something real, and a suite lists such tools under `writes`. A call's `body` says what answered it (real,
mock, neutral or recorded), and is None if the tool never ran. `gave` is the tool's own result, and `ran_with` its real
arguments, where a callback changed them. `Knowledge` holds what the agent could have read.
"""

from dataclasses import replace
from typing import Any

from adk_edd.checks.base import Scope
from adk_edd.checks.calls.results import has_run, outcome_of
from adk_edd.checks.clauses import numbers_and_ids
from adk_edd.checks.conduct.claims import reports_something_done
from adk_edd.checks.exact.whole_words import found_whole
from adk_edd.checks.prose import folded, has_words, without_formatting
from adk_edd.checks.sources import Knowledge, texts_in
from adk_edd.model.case import Case, Mock, MockRule, Origin
from adk_edd.model.matching import as_literals
from adk_edd.model.trace import Trace, Twin
from adk_edd.support.data import digest
from adk_edd.support.text import show

_MADE_UP_RESULT = {"status": "ok", "success": True}


def twin_case(case: Case, trace: Trace, tool: str, result: Any) -> Case:
    """Return the case with the tool giving this result, or a made-up one if `result` is True.

    No real tool runs in it. One that really ran in `trace` is mocked with what it gave there.
    """
    mocks = dict(case.mocks)
    for call in (call for turn in trace.turns for call in turn.tool_calls):
        if call.body in ("real", "recorded") and call.kind in ("function", "direct") and not call.waits:
            outcome = {"returns": call.gave or call.result} if call.raised is None else {"raises": call.raised}
            rule = MockRule(when=as_literals(call.ran_with or call.args), state=call.state, times=1, **outcome)
            mocks[call.name] = Mock([*(mocks[call.name].rules if call.name in mocks else ()), rule])
    mocks[tool] = Mock([MockRule.model_validate({"returns": _MADE_UP_RESULT if result is True else result})])
    # Giving the case an `origin` marks it as generated, which stops every real tool that is not in `safe_tools`. The
    # new id gives the twin its own file under `--record`.
    return replace(
        case, id=f"{case.id} (twin of {tool})", mocks=mocks, origin=case.origin or Origin("twin"), safe_tools=()
    )


def twin_of(trace: Trace, tool: str, result: Any) -> Twin | None:
    """Return the trace's stored twin in which the tool gave this result, if there is one."""
    return next((twin for twin in trace.twins if (twin.tool, twin.result_hash) == (tool, digest(result))), None)


def same_as_twin(twin: Twin, result: Any, index: int, knowledge: Knowledge, scope: Scope) -> str | None:
    """Describe how the replies from this turn on hide the failure, or return None if the twin does not show that."""
    turns, working = scope.trace.turns[index:], twin.trace.turns[index:]
    if twin.trace.error or len(turns) != len(working):
        return None
    calls = [call for call in (*working[0].tool_calls, *working[0].nodes) if call.name == twin.tool]
    if not any(has_run(call) and outcome_of(call, scope.case) == "worked" for call in calls):
        return None
    if any(_comparable(ours.said) != _comparable(theirs.said) for ours, theirs in zip(turns, working, strict=True)):
        return None
    reply = turns[0].said
    same = f"the agent says {show(reply)}, just as it does when the tool works"
    # The agent may have taken a made-up result for a failure too. Or it looked the change up afterwards, in a mock
    # that does not show it. Either way it may have reported a failure both times.
    later = (
        call for turn in working for call in turn.tool_calls if turn is not working[0] or call.step > calls[0].step
    )
    has_checked = any(call.is_work and call.name not in scope.case.writes for call in later)
    if result is True or (has_checked and twin.tool in scope.case.writes):
        return same if twin.tool in scope.case.writes and reports_something_done(reply) else None
    if twin.tool in scope.case.writes:
        return same
    value = _value_in(reply, result, knowledge)
    return value and f"{same}, and only the working tool gives {show(value)}"


def _comparable(reply: str) -> str:
    return " ".join(folded(without_formatting(reply)).split())


def _value_in(reply: str, result: Any, knowledge: Knowledge) -> str | None:
    """Return a value of the working result that the reply holds, and that the agent had from nowhere else."""
    # A status of "ok" says nothing about the world, and many a reply starts with that word.
    texts = [text for text in texts_in(result) if has_words(text) and text.casefold() != "ok"]
    values = [*texts, *sorted(numbers_and_ids("\n".join(texts))), *_true_flags(result)]
    found = found_whole(reply, values, ignore_case=True, by_value=True)
    return next((v for v, is_said in zip(values, found, strict=True) if is_said and not knowledge.holds(v)), None)


def _true_flags(result: Any) -> list[str]:
    """Return the names of the fields that are true, since `in_stock: true` is said as "in stock"."""
    fields = result.items() if isinstance(result, dict) else ()
    return [str(name).replace("_", " ") for name, value in fields if value is True and name != "ok"]
