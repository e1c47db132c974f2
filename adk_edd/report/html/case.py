"""The details of one case in the HTML report: its checks, their evidence, and the trace of each attempt.

An attempt is one execution of the case, and the stored field `CaseResult.runs` holds them. A trace is the record of
what the agent did in one conversation. `el` builds an HTML element from a tag with its classes, such as `div.card`, and
its children. A call's `body` says what answered it (real, mock, neutral or recorded), and is None if the tool never
ran. A turn's `also_shown` is text that the user saw outside the messages, and its `unseen` lists what could not be
observed.
"""

import json
from collections.abc import Iterator
from typing import Any

from adk_edd.model.run import Attempt, CaseResult, RunInfo
from adk_edd.model.trace import Message, ToolCall
from adk_edd.model.verdict import DiffRow, Evidence, Verdict
from adk_edd.report.failures import figures_text, rerun_command
from adk_edd.report.html.elements import Element, badge, el, table
from adk_edd.report.terminal import labelled_model, usage_text


def case_details(info: RunInfo, case: CaseResult) -> Element:
    """Return the element that is shown when a reader opens the case."""
    origin = case.origin and f"Generated: {case.origin.family}" + (
        f", from {case.origin.parent}" if case.origin.parent else ""
    )
    attempts = [*case.runs, *case.reruns]
    runs = [_attempt(info, case, attempt) for attempt in attempts]
    if len(runs) > 1:
        deciding = case.deciding_attempt
        names = [f"Run {number} " for number, _ in enumerate(case.runs, 1)]
        names += [f"Rerun {number}, for the baseline " for number, _ in enumerate(case.reruns, 1)]
        runs = [
            el(
                "details.repeat",
                el("summary", name, badge(attempt.status)),
                shown,
                **({"open": ""} if attempt is deciding else {}),
            )
            for name, attempt, shown in zip(names, attempts, runs, strict=True)
        ]
    return el(
        "div.body",
        *(el("p.dim", text) for text in (case.description, origin, case.reason) if text),
        *runs,
        rerun_line(info, case),
    )


def rerun_line(info: RunInfo, case: CaseResult) -> Element | None:
    """Return the command that runs the case again, or None if the case has no file."""
    return _pair("rerun", el("code.rerun", rerun_command(info, case))) if case.file else None


def _attempt(info: RunInfo, case: CaseResult, attempt: Attempt) -> Element:
    checks = (el(f"div.check.{verdict.status}", *_check(info, verdict, attempt)) for verdict in attempt.checks)
    cost = el("span.dim", f" {usage_text(attempt.usage)}, {attempt.seconds:.2f} s")
    return el(
        "div.attempt",
        el("div", el("h3", "Checks"), *(el("p.warning", notice) for notice in attempt.notices), *checks),
        el("div.trace", el("h3", "Trace", cost), *_trace(case, attempt)),
    )


def _check(info: RunInfo, verdict: Verdict, attempt: Attempt) -> Iterator[Element]:
    def where(turn: int | None) -> str:
        return f" (turn {turn + 1})" if turn is not None and len(attempt.turns) > 1 else ""

    figures = " " + figures_text(verdict)
    yield el(
        "p", badge(verdict.status), " ", el("b", verdict.name + where(verdict.turn)), el("span.dim", figures.rstrip())
    )
    if verdict.reason:
        yield el("p.text", verdict.reason)
    for item in verdict.evidence:
        if turn := where(item.turn):
            yield el("p.dim", turn.strip(" ()"))
        yield from _evidence(item)
    if verdict.criteria:
        rows: list[list[Element | str]] = [
            [
                rated.criterion + where(rated.turn),
                badge("pass" if rated.score >= rated.threshold else "fail", f"{rated.score} of 5"),
                f"{rated.threshold:g}",
                rated.reason,
            ]
            for rated in verdict.criteria
        ]
        yield table(["criterion", "score", "needs", "why"], rows)
        judge = info.judge
        judge_description = (
            f"{labelled_model(judge.name, judge.scripted)} is {judge.calibration}" if judge else "is unknown"
        )
        yield el("p.dim" if judge and judge.trusted else "p.warning", f"The judge {judge_description}.")


def _evidence(evidence: Evidence) -> Iterator[Element]:
    if evidence.rows:
        lines = (line for row in evidence.rows for line in _diff_lines(row))
        yield el("div.diff", el("div.dim", "- expected, + actual"), *lines)
    for label, text in (("expected", evidence.expected), ("actual", evidence.actual)):
        if text is not None:
            yield _pair(label, text or "(empty)")


def _diff_lines(row: DiffRow) -> Iterator[Element]:
    if row.mark in ("same", "allowed"):
        yield el("div", f"  {row.actual or row.expected}", el("span.dim", " (allowed)" * (row.mark == "allowed")))
    if row.mark in ("missing", "changed"):
        yield el("div.expected", f"- {row.expected}")
    if row.mark in ("extra", "changed"):
        yield el("div.actual", f"+ {row.actual}")
    yield from (el("div.dim", f"  {note}") for note in row.notes)


def _trace(case: CaseResult, attempt: Attempt) -> Iterator[Element]:
    for message in attempt.history:
        yield step("earlier", f"{message.agent or 'agent'}, before the case", el("div.text", message.text))
    for index, turn in enumerate(attempt.turns):
        yield step("user", "user", el("div.text", turn.input), *(_pair("file", name) for name in turn.files))
        yield from map(entry_step, turn.timeline(with_nodes=True))
        yield from (step("agent", "also shown", el("div.text", text)) for text in turn.also_shown)
        yield from (step("earlier", "not seen", el("div.text", gap.why)) for gap in turn.unseen)
        if turn.answer and not turn.messages:
            yield step("agent", "agent", el("div.text", turn.answer))
        if turn.why_empty:
            yield step("fault", "no answer", el("div.text", turn.why_empty))
        if index < len(case.expected) and (expected := case.expected[index]):
            yield step("earlier", "reference answer", el("div.text", expected))
    if attempt.error:
        yield step("fault", "ended early", el("div.text", attempt.error))
    if attempt.final_state:
        yield _pair("state", _json(attempt.final_state))


def entry_step(entry: Message | ToolCall) -> Element:
    """Return a message or a call as one step of a conversation."""
    inner = ".inner" if entry.depth else ""
    who = entry.agent or "agent"
    if isinstance(entry, Message):
        return step(f"agent{inner}", who + (", to its caller" if entry.depth else ""), el("div.text", entry.text))
    if entry.is_handover:
        return step(f"call{inner}", f"{who} hands over to {entry.args.get('agent_name')}")
    source = f" ({entry.body})" if entry.body not in (None, "real") else ""
    result = "the tool did not run" if entry.result is None and entry.body is None else _json(entry.result)
    return step(
        f"call{inner}",
        f"node{source}" if entry.kind == "node" else f"{who} {'resumes' if entry.resumed else 'calls'}{source}",
        el("div", el("code", el("b", entry.name), " "), _json(entry.args)),
        _pair("raised", entry.raised) if entry.raised else None,
        None if entry.raised and entry.result is None else _pair("result", result),
        _pair("state", _json(entry.state)) if entry.state else None,
    )


def step(kind: str, who: str, *content: Element | None) -> Element:
    """Return one step of a conversation. `kind` is its CSS classes, and `who` is its heading."""
    return el(f"div.step.{kind}", el("div.who", who), *content)


def _pair(label: str, value: Element | str) -> Element:
    return el("div.pair", el("span.dim", label), el("div.text", value))


def _json(value: Any) -> Element:
    return el("code", json.dumps(value, ensure_ascii=False, default=repr))
