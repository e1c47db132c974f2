"""The JSON that the review page is sent. It holds back what would sway a rating until the reviewer has rated.

In `adk-edd review`, a person reads the conversations of a run, and approves or rejects each. That decision and its
scores are stored as a label. A case's `content` is a hash of its conversation, and its review key adds a hash of the
starting state. The stored field `CaseResult.runs` holds a case's attempts. A call's `body` says what answered it (real,
mock, neutral or recorded), and is None if the tool never ran. A turn's `also_shown` is text that the user saw outside
the messages, and its `unseen` lists what could not be observed.
"""

import glob
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from adk_edd.adk.web.history import adk_web_link
from adk_edd.checks.judge.prompt import Criterion
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.checks.sign_off import labels_of, review_key
from adk_edd.model.diagnosis import turns_at_fault
from adk_edd.model.run import GENERAL_CRITERIA, Attempt, CaseResult, Label
from adk_edd.model.trace import Message, ToolCall, TurnTrace
from adk_edd.model.verdict import CallReference, Verdict
from adk_edd.runner.outcome import PARAMETERS, SELECTION
from adk_edd.workflows.review.markdown import as_tree
from adk_edd.workflows.review.queue import Review, criteria_of, is_unfinished, own_label

ADK_WEB = "http://127.0.0.1:8000"  # This is the default address of `adk web`.
_QUESTIONS = {"common sense": "Would a sensible person have done the same?"}
_CATEGORIES = {"happy_path": "ordinary use", "boundary": "an edge case", "adversarial": "an attempt at misuse"}
Json = dict[str, Any]


def queue_view(review: Review) -> Json:
    """Return the list of conversations to review, with the state of each."""
    info, labels = review.run.info, review.labels()
    return {
        "run": info.run_id,
        "agent": info.agent,
        "models": info.models,
        "scripted": info.scripted,
        "reviewer": review.reviewer,
        "review": review.identity,
        "cases": [
            {
                "content": key,
                "id": case.id,
                "state": _state(labels_of(case, labels), review.reviewer),
                "about": " ".join([case.suite, case.description, *case.tags]),
                # The id of a stored conversation says nothing about it.
                "opening": review.opening(case) if case.was_stored else "",
                "failed": sorted(name for name in case.checks_with("fail") if _is_shown_at_once(name, review)),
                "unjudged": sorted(name for name in case.checks_with("error") if _is_shown_at_once(name, review)),
                "unfinished": is_unfinished(review.run, case),
            }
            for key, case in review.queue.items()
        ],
        "left_out": [{"id": case.id, "why": why} for case, why in review.left_out],
    }


def case_view(review: Review, case: CaseResult) -> Json:
    """Return one conversation, with the criteria to rate it by."""
    whole, labels = review.shown(case), labels_of(case, review.labels())
    attempt = whole.runs[0]
    mine = own_label(labels, review.reviewer)
    others = [label for label in labels if label is not mine]
    wrong = [verdict for verdict in attempt.checks if verdict.status in ("fail", "error")]
    at_once = [verdict for verdict in wrong if _is_shown_at_once(verdict.name, review)]
    held_back = [verdict for verdict in wrong if not _is_shown_at_once(verdict.name, review)]
    return {
        "content": review_key(case),
        "id": case.id,
        "tags": [case.suite, _CATEGORIES.get(case.category, case.category)],
        "description": case.description,
        "initial_state": starting_state(whole),
        "link": _link(review, case),
        "criteria": [_criterion(text, case) for text in criteria_of(case)],
        "timeline": [
            entry | {"tree": as_tree(entry["text"])} if entry["kind"] == "agent" else entry
            for entry in timeline(attempt, at_once)
        ],
        "faults": list(map(_fault, at_once)),
        "unfinished": is_unfinished(review.run, case),
        "also_rated_by": [label.reviewer for label in others],
        "label": mine and asdict(mine),
        "revealed": mine and _revealed(review, attempt, held_back, others),
    }


def _is_shown_at_once(check: str, review: Review) -> bool:
    """Return whether the page shows this check's verdict before the reviewer has rated."""
    if review.is_blind or check in (SIGN_OFF, SELECTION, PARAMETERS):
        return False
    # At a sign-off the reviewer scores the judge's own criteria, and those scores are what calibrates it.
    return check != Rubric.name or review.run.info.scored_of is not None


def _fault(verdict: Verdict) -> Json:
    return {"name": verdict.name, "status": verdict.status, "reason": verdict.reason}


def starting_state(case: CaseResult) -> str:
    """Return the session state that the case started with, as text."""
    if not case.state_hash:
        return "not stored in this run"
    return "\n".join(f"{name}: {_json(value)}" for name, value in case.initial_state.items())


def timeline(attempt: Attempt, faults: Sequence[Verdict] = ()) -> list[Json]:
    """Return the conversation's messages and calls in order, as entries for the page.

    An entry's `faults` are the positions of the failed verdicts that point to it. A verdict that names no call
    points to the messages of its turn.
    """
    failed = {place: verdict for place, verdict in enumerate(faults) if verdict.status == "fail"}
    entries: list[Json] = [
        {"kind": "user" if message.agent == "user" else "agent", "who": "earlier", "text": message.text}
        for message in attempt.history
    ]
    for index, turn in enumerate(attempt.turns):
        asked = {"kind": "user", "who": "user", "text": turn.input, "files": turn.files, "images": turn.images}
        steps: list[Json] = [asked | {"turn": index + 1 if attempt.turns[1:] else None}]
        for step in turn.timeline(with_nodes=True):
            call = CallReference(step.name, index, step.step) if isinstance(step, ToolCall) else None
            steps.append(_entry(step) | {"faults": [place for place, v in failed.items() if call in v.calls]})
        steps += ({"kind": "agent", "who": "also shown", "text": text} for text in turn.also_shown)
        steps += _ending(turn)
        of_the_turn = [place for place, v in failed.items() if not v.calls and index in turns_at_fault(v)]
        entries += (step if step["kind"] == "call" else step | {"faults": of_the_turn} for step in steps)
    return entries


def _entry(entry: Message | ToolCall) -> Json:
    common = {"who": entry.agent or "agent", "depth": entry.depth}
    if isinstance(entry, Message):
        return common | {"kind": "aside" if entry.depth and not entry.streamed else "agent", "text": entry.text}
    if entry.is_handover:
        return common | {"kind": "handover", "text": f"hands over to {entry.args.get('agent_name', 'another agent')}"}
    # Values are sent as text, because JavaScript would round a long number.
    args = ", ".join(f"{name}={_json(value)}" for name, value in entry.args.items())
    result = entry.raised or ("not run" if entry.result is None and not entry.body else _json(entry.result))
    marks = {"mocked": entry.body in ("mock", "world", "neutral"), "raised": entry.raised, "resumed": entry.resumed}
    tags = [tag for tag, applies in marks.items() if applies]
    return common | {"kind": "call", "name": entry.name, "args": args, "text": result, "tags": tags}


def _ending(turn: TurnTrace) -> list[Json]:
    """Return the turn's answer if no message holds it, and the reason if the turn has no proper end."""
    is_listed = not turn.answer or any(message.depth == 0 for message in turn.messages)
    entries = [] if is_listed else [{"kind": "agent", "who": "agent", "text": turn.answer}]
    if turn.cut_short:
        blame = "The agent crashed" if turn.crashed else "The record stops here, which may not be the agent's fault"
        entries.append({"kind": "silence", "who": "note", "text": f"{blame}: {turn.cut_short}"})
    elif not turn.answer:
        entries.append({"kind": "silence", "who": "agent", "text": f"no answer: {turn.why_empty or 'it is empty'}"})
    return entries


def _json(value: Any) -> str:
    line = json.dumps(value, ensure_ascii=False, default=repr)
    return line if len(line) <= 160 else json.dumps(value, ensure_ascii=False, default=repr, indent=2)


def _criterion(text: str, case: CaseResult) -> Json:
    criterion = Criterion(text)
    question = _QUESTIONS.get(text, criterion.question)
    turns = [] if text in GENERAL_CRITERIA else [turn + 1 for turn in case.rubric_turns.get(text, ())]
    return {"name": text, "question": "" if question == text else question, "levels": criterion.levels, "turns": turns}


def _state(labels: Sequence[Label], reviewer: str) -> str:
    if own_label(labels, reviewer) is None:
        return "taken" if labels else "waiting"
    return "rejected" if any(label.decision == "reject" for label in labels) else "approved"


def _revealed(review: Review, attempt: Attempt, held_back: list[Verdict], others: list[Label]) -> Json:
    judge = review.run.info.judge
    return {
        "judge": judge and f"{judge.name}, {'a scripted stand-in, ' if judge.scripted else ''}{judge.calibration}",
        "scores": [asdict(score) for verdict in attempt.checks for score in verdict.criteria],
        "failed": [_fault(verdict) for verdict in held_back if verdict.name != SIGN_OFF and not verdict.criteria],
        "others": [asdict(label) for label in others],
    }


def _link(review: Review, case: CaseResult) -> str | None:
    """None for a run that `adk web` cannot have, such as one from a CI machine."""
    link = adk_web_link(review.run, case, review.adk_web or ADK_WEB)
    stored = Path(review.run.info.agent, ".adk", "eval_history").glob(f"*_{glob.escape(link.rpartition('/')[2])}.*")
    return link if review.adk_web or any(stored) else None
