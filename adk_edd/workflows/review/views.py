"""The JSON that the review page is sent. It hides verdicts and others' decisions until the reviewer has rated.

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
from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.checks.sign_off import labels_of, review_key
from adk_edd.model.run import GENERAL_CRITERIA, Attempt, CaseResult, Label
from adk_edd.model.trace import Message, ToolCall, TurnTrace
from adk_edd.workflows.review.markdown import as_tree
from adk_edd.workflows.review.queue import Review, criteria_of, own_label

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
            for entry in timeline(attempt)
        ],
        "also_rated_by": [label.reviewer for label in others],
        "label": mine and asdict(mine),
        "revealed": mine and _revealed(review, attempt, others),
    }


def starting_state(case: CaseResult) -> str:
    """Return the session state that the case started with, as text."""
    if not case.state_hash:
        return "not stored in this run"
    return "\n".join(f"{name}: {_json(value)}" for name, value in case.initial_state.items())


def timeline(attempt: Attempt) -> list[Json]:
    """Return the conversation's messages and calls in order, as entries for the page."""
    entries: list[Json] = [
        {"kind": "user" if message.agent == "user" else "agent", "who": "earlier", "text": message.text}
        for message in attempt.history
    ]
    for number, turn in enumerate(attempt.turns, 1):
        entries.append({"kind": "user", "who": "user", "text": turn.input, "files": turn.files})
        entries[-1] |= {"turn": number if attempt.turns[1:] else None, "images": turn.images}
        entries += map(_entry, turn.timeline(with_nodes=True))
        entries += ({"kind": "agent", "who": "also shown", "text": text} for text in turn.also_shown)
        entries += _unlisted_answer(turn)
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


def _unlisted_answer(turn: TurnTrace) -> list[Json]:
    if not turn.answer:
        return [{"kind": "silence", "who": "agent", "text": f"no answer: {turn.why_empty or 'it is empty'}"}]
    said = any(message.depth == 0 for message in turn.messages)
    return [] if said else [{"kind": "agent", "who": "agent", "text": turn.answer}]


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


def _revealed(review: Review, attempt: Attempt, others: list[Label]) -> Json:
    judge = review.run.info.judge
    failed = [v for v in attempt.checks if v.status in ("fail", "error") and v.name != SIGN_OFF and not v.criteria]
    return {
        "judge": judge and f"{judge.name}, {'a scripted stand-in, ' if judge.scripted else ''}{judge.calibration}",
        "scores": [asdict(score) for verdict in attempt.checks for score in verdict.criteria],
        "failed": [{"name": verdict.name, "status": verdict.status, "reason": verdict.reason} for verdict in failed],
        "others": [asdict(label) for label in others],
    }


def _link(review: Review, case: CaseResult) -> str | None:
    """None for a run that `adk web` cannot have, such as one from a CI machine."""
    link = adk_web_link(review.run, case, review.adk_web or ADK_WEB)
    stored = Path(review.run.info.agent, ".adk", "eval_history").glob(f"*_{glob.escape(link.rpartition('/')[2])}.*")
    return link if review.adk_web or any(stored) else None
