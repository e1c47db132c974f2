"""Converts the result of one test case to ADK's result types, arranged so that `adk web` shows it correctly.

An attempt is one execution of the case, and the stored field `CaseResult.runs` holds them. A check is one condition
that the agent's conversation must meet, and a verdict is its result. "The page" is the eval history in `adk web`, ADK's
browser UI.
"""

from collections.abc import Sequence
from dataclasses import replace

from google.adk.evaluation.eval_case import (
    Invocation,
    InvocationEvent,
    InvocationEvents,
    get_all_tool_calls,
)
from google.adk.evaluation.eval_metrics import (
    EvalMetricResult,
    EvalMetricResultDetails,
    EvalMetricResultPerInvocation,
    EvalStatus,
)
from google.adk.evaluation.eval_result import EvalCaseResult
from google.adk.evaluation.eval_rubrics import RubricScore
from google.adk.events import Event
from google.adk.sessions import Session
from google.genai.types import Content, Part, Transcription

from adk_edd.adk.compat import informational_status, web_draws_from_results
from adk_edd.adk.evaluation.invocations import expected_invocation, invocation_from_turn
from adk_edd.model.case import TRAJECTORY_METRIC, Turn
from adk_edd.model.diagnosis import turns_at_fault
from adk_edd.model.run import Attempt, CaseResult, RunInfo
from adk_edd.model.trace import Message, TurnTrace
from adk_edd.model.verdict import Status, Verdict
from adk_edd.support.text import clip

# The page counts only passes and failures, so an error must be a failure or its run would look clean.
_CODES: dict[Status, EvalStatus] = {
    "pass": EvalStatus.PASSED,
    "fail": EvalStatus.FAILED,
    "error": EvalStatus.FAILED,
    "pending": EvalStatus.NOT_EVALUATED,
    "skipped": EvalStatus.NOT_EVALUATED,
}
_TOOL_CALL_METRICS = (TRAJECTORY_METRIC, "tool_parameter_match")
_LABELS: dict[Status, str] = {
    "fail": "failed",
    "error": "could not be judged",
    "pending": "waits for a human review",
    "skipped": "skipped",
}


def results_session(app: str, user_id: str, session_id: str) -> Session:
    """Return the placeholder session that makes `adk web` draw conversations from the result file."""
    # The page draws a trace from the result file only if the session holds a transcription, as a voice eval's does.
    # Otherwise every event of every case would have to be copied into the user's session database.
    event = Event(author="user", input_transcription=Transcription(text=""))
    return Session(id=session_id, app_name=app, user_id=user_id, events=[event])


def case_result(case: CaseResult, info: RunInfo, session: Session, set_id: str, eval_id: str) -> EvalCaseResult:
    """Convert a case's result to ADK's EvalCaseResult, showing the attempt that decided it."""
    # Each case gets one row. With a row for each attempt, a flaky case would show as passed beside its failure.
    attempt = case.deciding_attempt or Attempt()
    overall = [_metric(verdict) for verdict in attempt.checks]
    turns = attempt.turns
    by_turn = [_turn_metrics(attempt.checks, index, case, len(turns)) for index in range(len(turns))]
    actual = [_actual(turn, attempt.history if index == 0 else []) for index, turn in enumerate(turns)]
    if case.status != "pass":
        why = attempt.error or case.reason
        label = _LABELS[case.status] + (f": {clip(why, 200)}" if why else "")
        if why or case.status != "fail":
            overall.insert(0, _note(label, _CODES[case.status]))
        # `adk web` marks every turn that has no failed metric as PASS.
        if case.status in ("pending", "skipped") and web_draws_from_results():
            actual, by_turn = list(map(_as_user_messages, actual)), [[_note(label, _CODES[case.status])] for _ in turns]
        elif case.status in ("pending", "skipped") or not any(map(_has_a_failure, by_turn)):
            by_turn = [[_note(label, EvalStatus.FAILED), *turn] for turn in by_turn]
        elif case.status == "error" or attempt.error:
            # The turns before an error or a crash were not fully judged, so they get neither stamp.
            for index, metrics in enumerate(by_turn):
                if _has_a_failure(metrics):
                    metrics[:0] = [_note(label, EvalStatus.FAILED)] if case.status == "error" else []
                elif web_draws_from_results():
                    actual[index] = _as_user_messages(actual[index])
    if len(case.outcomes) > 1:
        overall.append(_note(f"{case.outcomes.count('pass')} of {len(case.outcomes)} runs passed"))
    if info.scripted:
        overall.append(_note("scripted stand-in, not a language model"))
    return EvalCaseResult(
        eval_set_id=set_id,
        eval_id=eval_id,
        final_eval_status=_CODES[case.status],
        overall_eval_metric_results=overall,
        eval_metric_result_per_invocation=[
            EvalMetricResultPerInvocation(
                actual_invocation=actual[index],
                expected_invocation=_expected(case, index, turn.input),
                eval_metric_results=by_turn[index],
            )
            for index, turn in enumerate(turns)
        ],
        session_id=session.id,
        user_id=session.user_id,
        session_details=session,
    )


def attach_session(result: EvalCaseResult, name: str) -> list[Event]:
    """Attach a session with the conversation's events to the result, and return those events.

    Older releases of `adk web` draw a conversation only from a session.
    """
    messages: list[tuple[str, Content | None]] = []
    for turn in (item.actual_invocation for item in result.eval_metric_result_per_invocation):
        steps = turn.intermediate_data.invocation_events if isinstance(turn.intermediate_data, InvocationEvents) else []
        messages += [
            ("user", turn.user_content),
            *((s.author, s.content) for s in steps),
            ("agent", turn.final_response),
        ]
    events = [
        Event(id=str(number), author=author, content=content) for number, (author, content) in enumerate(messages)
    ]
    assert result.session_details is not None
    result.session_id = name
    result.session_details = result.session_details.model_copy(update={"id": name, "events": events, "state": {}})
    return events


def expected_events(case: CaseResult) -> list[InvocationEvent]:
    """Return the case's inputs, expected calls and expected answers, for the "Expected" pane of `adk web`."""
    events = []
    inputs = [turn.input for run in case.runs[:1] for turn in run.turns]
    inputs += ["…"] * (len(case.expected) - len(inputs))  # Turns that never ran still have expectations.
    for index, user_text in enumerate(inputs):
        expected = _expected(case, index, user_text)
        events.append(InvocationEvent(author="user", content=expected.user_content))
        for call in get_all_tool_calls(expected.intermediate_data):
            events.append(InvocationEvent(author="bot", content=Content(parts=[Part(function_call=call)])))
        if expected.final_response:
            events.append(InvocationEvent(author="bot", content=expected.final_response))
    return events


def _note(text: str, status: EvalStatus | None = None) -> EvalMetricResult:
    return EvalMetricResult(metric_name=text, eval_status=status or informational_status())


def _metric(verdict: Verdict) -> EvalMetricResult:
    metric = EvalMetricResult(
        metric_name=verdict.name, score=verdict.score, threshold=verdict.threshold, eval_status=_CODES[verdict.status]
    )
    if verdict.reason and verdict.status != "pass":
        # A rubric's rationale is the only free text that the page shows for a metric.
        reason = RubricScore(rubric_id=verdict.name, rationale=verdict.reason, score=0)
        metric.details = EvalMetricResultDetails(rubric_scores=[reason])
    return metric


def _turn_metrics(verdicts: list[Verdict], index: int, case: CaseResult, turns: int) -> list[EvalMetricResult]:
    metrics = []
    for verdict in verdicts:
        if scores := _by_turn(verdict, case, turns):
            if (score := scores.get(index)) is not None:
                # The verdict is on the average, so a weak turn is marked only if the whole metric failed.
                cleared = verdict.status == "fail" and verdict.threshold is not None and score >= verdict.threshold
                metrics.append(
                    _metric(Verdict(verdict.name, "pass" if cleared else verdict.status, score, verdict.threshold))
                )
        elif index in _turns_to_mark(verdict, turns - 1):
            metrics.append(_metric(verdict))
    for metric in metrics:
        # Under ADK's name, the page would add "Actual tool uses: []", because it does not look for calls among events.
        if metric.metric_name == TRAJECTORY_METRIC:
            metric.metric_name = "tool_trajectory"
    return metrics


def _turns_to_mark(verdict: Verdict, last: int) -> list[int]:
    """Return the turns that show a verdict. One on the whole conversation goes where its fault is, or else last."""
    at_fault = turns_at_fault(verdict) if verdict.status in ("fail", "error") else []
    return at_fault or [last if verdict.turn is None else verdict.turn]


def _has_a_failure(metrics: list[EvalMetricResult]) -> bool:
    return any(metric.eval_status == EvalStatus.FAILED for metric in metrics)


def _by_turn(verdict: Verdict, case: CaseResult, turns: int) -> dict[int, float | None]:
    """Map turn numbers to a verdict's scores. A YAML case has a score only for turns that state the expectation."""
    stated: Sequence[object] = case.expected_calls if verdict.name in _TOOL_CALL_METRICS else case.expected
    texts = [n for n, value in enumerate(case.expected) if value and not value.lstrip().startswith(("{", "[", "```"))]
    for scored in (range(turns), [n for n, value in enumerate(stated) if value is not None], texts):
        if len(scored) == len(verdict.turn_scores):
            return dict(zip(scored, verdict.turn_scores, strict=True))
    return {}


def _as_user_messages(turn: Invocation) -> Invocation:
    """Show the agent's steps as user messages, because `adk web` marks every agent message PASS or FAIL."""
    steps = turn.intermediate_data.invocation_events if isinstance(turn.intermediate_data, InvocationEvents) else []
    events = []
    for author, content in [*((step.author, step.content) for step in steps), ("agent", turn.final_response)]:
        if parts := content and content.parts:
            named = [Part(text=f"[{author}] {part.text}") if part.text else part for part in parts]
            events.append(InvocationEvent(author="user", content=Content(parts=named)))
    return Invocation(user_content=turn.user_content, intermediate_data=InvocationEvents(invocation_events=events))


def _actual(turn: TurnTrace, history: list[Message]) -> Invocation:
    earlier = (f"[earlier, {message.agent or 'agent'}] {message.text}\n" for message in history)
    asked = "\n".join([*earlier, turn.input, *(f"[attached: {name}]" for name in turn.files)])
    answer = turn.answer or (f"[no answer: {turn.why_empty}]" if turn.why_empty else "")
    return invocation_from_turn(replace(turn, input=asked, answer=answer), turn.timeline())


def _expected(case: CaseResult, index: int, user_text: str) -> Invocation:
    calls = case.expected_calls[index] if index < len(case.expected_calls) else None
    answer = case.expected[index] if index < len(case.expected) else None
    return expected_invocation(Turn(user_text, trajectory=calls, expected=answer))
