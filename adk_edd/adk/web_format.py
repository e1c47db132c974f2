"""A case's result as the JSON that `adk web` reads. Plain dicts, because ADK's types cost milliseconds a case."""

from typing import Any

from adk_edd.core.case import TRAJECTORY_METRIC
from adk_edd.core.result import Attempt, CaseResult, RunInfo
from adk_edd.core.text import clip
from adk_edd.core.trace import Message, TurnTrace
from adk_edd.core.verdict import Status, Verdict

Json = dict[str, Any]

USER_ID = "adk_edd"
SESSION_ID = "adk_edd_results"
_PASSED, _FAILED, _NOT_EVALUATED, _INFORMATIONAL = 1, 2, 3, 4
# The page counts only passes and failures, so an error must be a failure or its run would look clean.
_CODES: dict[Status, int] = {
    "pass": _PASSED,
    "fail": _FAILED,
    "error": _FAILED,
    "pending": _NOT_EVALUATED,
    "skipped": _NOT_EVALUATED,
}
_LABELS: dict[Status, str] = {
    "fail": "failed",
    "error": "could not be judged",
    "pending": "waits for a human review",
    "skipped": "skipped",
}


def case_result(case: CaseResult, info: RunInfo, app: str, set_id: str, eval_id: str) -> Json:
    # One row a case: with a row for each repeat, a flaky case would show as passed beside its failure.
    attempt = case.telling_run or Attempt()
    overall = [_metric(verdict) for verdict in attempt.checks]
    turns = attempt.turns
    by_turn = [_turn_metrics(attempt.checks, index, len(turns)) for index in range(len(turns))]
    if case.status != "pass":
        why = attempt.error or case.reason
        label = _LABELS[case.status] + (f": {clip(why, 200)}" if why else "")
        if why or case.status != "fail":
            overall.insert(0, {"metricName": label, "evalStatus": _CODES[case.status]})
        # The page stamps PASS on every turn that has no failed metric.
        if case.status != "fail" or not any(metric["evalStatus"] == _FAILED for turn in by_turn for metric in turn):
            by_turn = [[{"metricName": label, "evalStatus": _FAILED}, *turn] for turn in by_turn]
    if len(case.outcomes) > 1:
        overall.append(_note(f"{case.outcomes.count('pass')} of {len(case.outcomes)} runs passed"))
    if info.scripted:
        overall.append(_note("scripted stand-in, not a language model"))
    return {
        "evalSetId": set_id,
        "evalId": eval_id,
        "finalEvalStatus": _CODES[case.status],
        "overallEvalMetricResults": overall,
        "evalMetricResultPerInvocation": [
            {
                "actualInvocation": _actual(turn),
                "expectedInvocation": _expected(case, index, turn.input),
                "evalMetricResults": by_turn[index],
            }
            for index, turn in enumerate(turns)
        ],
        "sessionId": SESSION_ID,
        "userId": USER_ID,
        # The page draws a trace from the result file only if the session holds a transcription, as a voice eval's
        # does. Otherwise every event of every case would have to be copied into the user's session database.
        "sessionDetails": {
            "id": SESSION_ID,
            "appName": app,
            "userId": USER_ID,
            "events": [{"author": "user", "inputTranscription": {"text": ""}}],
        },
    }


def index_entry(case: CaseResult, eval_id: str) -> Json:
    """The case as the page's "Expected" pane shows it.

    The pane prefers `events`. The conversation stays empty so that the page's Run button, which knows nothing of
    mocks, cannot reach a real tool.
    """
    events: list[Json] = []
    inputs = [turn.input for run in case.runs[:1] for turn in run.turns]
    inputs += ["…"] * (len(case.expected) - len(inputs))  # turns that never ran still have expectations
    for index, user_text in enumerate(inputs):
        expected = _expected(case, index, user_text)
        events.append({"author": "user", "content": expected["userContent"]})
        for call in expected["intermediateData"]["toolUses"]:
            events.append({"author": "bot", "content": {"parts": [{"functionCall": call}]}})
        if "finalResponse" in expected:
            events.append({"author": "bot", "content": expected["finalResponse"]})
    return {"eval_id": eval_id, "conversation": [], "events": events}


def _text(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"text": text}]}


def _note(text: str) -> Json:
    return {"metricName": text, "evalStatus": _INFORMATIONAL}


def _metric(verdict: Verdict) -> Json:
    metric: Json = {
        "metricName": verdict.name,
        "score": verdict.score,
        "threshold": verdict.threshold,
        "evalStatus": _CODES[verdict.status],
    }
    if verdict.reason and verdict.status != "pass":
        # A rubric's rationale is the only free text that the page shows for a metric.
        metric["details"] = {"rubricScores": [{"rubricId": verdict.name, "rationale": verdict.reason, "score": 0}]}
    return metric


def _turn_metrics(verdicts: list[Verdict], index: int, turns: int) -> list[Json]:
    metrics = []
    for verdict in verdicts:
        if len(verdict.turn_scores) == turns:
            if (score := verdict.turn_scores[index]) is not None:
                # The verdict is on the average: a weak turn is marked only if the metric failed.
                cleared = verdict.status == "fail" and verdict.threshold is not None and score >= verdict.threshold
                metrics.append(
                    _metric(Verdict(verdict.name, "pass" if cleared else verdict.status, score, verdict.threshold))
                )
        elif index == (turns - 1 if verdict.turn is None else verdict.turn):
            metrics.append(_metric(verdict))
    for metric in metrics:
        # Under ADK's name the page would add "Actual tool uses: []": it does not look for them among events.
        if metric["metricName"] == TRAJECTORY_METRIC:
            metric["metricName"] = "tool_trajectory"
    return metrics


def _actual(turn: TurnTrace) -> Json:
    timeline = turn.timeline()
    if timeline and isinstance(last := timeline[-1], Message) and last.text == turn.answer:
        timeline.pop()
    events = []
    for entry in timeline:
        author = entry.agent or "agent"
        if isinstance(entry, Message):
            events.append({"author": author, "content": _text("model", entry.text)})
            continue
        if not entry.resumed:
            call = {"functionCall": {"name": entry.name, "args": entry.args}}
            events.append({"author": author, "content": {"role": "model", "parts": [call]}})
        result = {"raised": entry.raised} if entry.result is None and entry.raised else entry.result
        if result is not None:
            response = {"name": entry.name, "response": result if isinstance(result, dict) else {"result": result}}
            events.append({"author": author, "content": {"role": "user", "parts": [{"functionResponse": response}]}})
    return {
        "userContent": _text("user", "\n".join([turn.input, *(f"[attached: {name}]" for name in turn.files)])),
        "finalResponse": _text("model", turn.answer or (f"[no answer: {turn.why_empty}]" if turn.why_empty else "")),
        "intermediateData": {"invocationEvents": events},
    }


def _expected(case: CaseResult, index: int, user_text: str) -> Json:
    calls = case.expected_calls[index] if index < len(case.expected_calls) else None
    invocation: Json = {
        "userContent": _text("user", user_text),
        "intermediateData": {"toolUses": [{"name": call.name, "args": call.args} for call in calls or ()]},
    }
    if index < len(case.expected) and (answer := case.expected[index]) is not None:
        invocation["finalResponse"] = _text("model", answer)
    return invocation
