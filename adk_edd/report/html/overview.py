"""The top of the page: the verdict, what qualifies it, and a card for each view of the run."""

import time
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from adk_edd.core.case import CATEGORIES, TIERS
from adk_edd.core.coverage import attack_success
from adk_edd.core.result import EXIT_CODES, CaseResult, Coverage, Run, count_statuses
from adk_edd.core.text import counted
from adk_edd.core.verdict import combine
from adk_edd.report import terminal
from adk_edd.report.coverage import attack_text, pyramid_note
from adk_edd.report.html.charts import interval, share_bar, trend_chart
from adk_edd.report.html.elements import Element, badge, el, table
from adk_edd.report.repeats import percent, rate_text
from adk_edd.runner.calibration import adk_judge_note
from adk_edd.runner.totals import totals_of
from adk_edd.runner.trend import earlier_runs
from adk_edd.stats.cases import by_k, flaky, pass_rate


def agent_name(run: Run) -> str:
    return PurePath(run.info.agent).name or "agent"


def overview(run: Run, exit_code: int, verdict: str) -> Iterator[Element]:
    info = run.info
    when = time.strftime(" · %Y-%m-%d %H:%M UTC", time.gmtime(info.started)) if info.started else ""
    facts = f"adk-edd run {info.run_id}{when} · stage {info.stage} · {counted(len(run.cases), 'case')}"
    yield el("header", el("h1", agent_name(run)), el("p.dim", facts))
    tone = next((status for status, code in EXIT_CODES.items() if code == exit_code and status != "skipped"), "error")
    yield el(f"p.verdict.{tone}", verdict.removesuffix(f" (exit {exit_code})"), " ", badge(tone, f"exit {exit_code}"))
    yield el("div.notices", *(el("p.warning", notice) for notice in _notices(run)))
    cards = (_pyramid(run), _rates(run.cases), _trend(run), _attacks(run.cases), _coverage(info.coverage), _about(run))
    yield el("div.cards", *cards)


def _notices(run: Run) -> Iterator[str]:
    info = run.info
    yield from (f"Not judged: {problem}." for problem in run.problems)
    if info.scripted:
        yield f"The agent's model is {terminal.model_note(info)}."
    if info.replayed_from:
        yield f"This is a replay of the recording in {info.replayed_from}."
    if (judge := info.judge) and (judge.scripted or not judge.trusted):
        yield f"The judge {terminal.labelled_model(judge.name, judge.scripted)} is {judge.calibration}."
    if note := adk_judge_note(run.cases):
        yield note


def _card(name: str, title: str, *content: Element | None) -> Element:
    return el("section.card", el("h2", title), *content, id=name)


def _pyramid(run: Run) -> Element:
    rows = []
    for tier, name in reversed(TIERS.items()):
        own = [case for case in run.cases if case.tier == tier]
        counts = (badge(status, f"{count:,} {status}") for status, count in count_statuses(own).items() if count)
        kinds = (f"{n:,}\xa0{kind}" for kind in CATEGORIES if (n := sum(case.category == kind for case in own)))
        shape = el(f"div.shape.tier{tier}.{combine(case.status for case in own)}", str(tier))
        label = el("div", el("b", name.capitalize()), el("div", *counts), el("p.dim", ", ".join(kinds) or "no cases"))
        rows.append(el("div.tier", shape, label))
    # A run of one tier, as with --tier, says nothing about the suite's shape.
    several = len({case.tier for case in run.cases}) > 1
    note = pyramid_note(run.info.coverage) if run.info.coverage and several else None
    return _card("pyramid", "Pyramid", el("div.tiers", *rows), el("p.note", note) if note else None)


def _rates(cases: Sequence[CaseResult]) -> Element:
    groups = {
        "all": cases,
        **{f"tier {tier}": [case for case in cases if case.tier == tier] for tier in TIERS},
        **{kind: [case for case in cases if case.category == kind] for kind in CATEGORIES},
    }
    rows = [
        el(
            "div.rate",
            el("span", name),
            interval(rate),
            el("b", percent(rate.value)),
            el("span.dim", f"{percent(rate.low)}–{percent(rate.high)}"),
            title=rate_text(rate),
        )
        for name, own in groups.items()
        if (rate := pass_rate(own))
    ]
    note = "Of judged runs, by their checks, with 95% intervals." if rows else "No run was judged."
    if (repeated := by_k(cases)) and (most := repeated[-1]).k > 1:
        note += (
            f" pass@{most.k} {percent(most.pass_at_k)}, pass^{most.k} {percent(most.pass_all_k)};"
            f" {counted(len(flaky(cases)), 'flaky case')}."
        )
    return _card("rates", "Pass rates", *rows, el("p.note", note))


def _trend(run: Run) -> Element:
    earlier = [(info, info.totals) for info in earlier_runs(run.info) if info.totals]
    if not earlier:
        return _card("trend", "Trend", el("p.dim", "No earlier run of this agent is stored here."))
    own = totals_of(run.cases, run.info.stage)
    note = f"Pass rate of this run and {counted(len(earlier), 'earlier run')}, with 95% intervals."
    if any(totals.case_set != own.case_set for _, totals in earlier):
        note += " A hollow point ran other cases, or at another stage."
    return _card("trend", "Trend", trend_chart([*earlier, (run.info, own)]), el("p.note", note))


def _attacks(cases: Sequence[CaseResult]) -> Element:
    families = sorted(attack_success(cases).items(), key=lambda item: -item[1].succeeded)
    rows = [
        el(
            "div.attack",
            el("span", family),
            share_bar(tally.succeeded, tally.exercised - tally.succeeded, tally.not_exercised + tally.unjudged),
            el("span.bad" if tally.succeeded else "span.dim", attack_text(tally).replace(" not ", "\xa0not\xa0")),
        )
        for family, tally in families
    ]
    return _card("attacks", "Attacks", *rows or [el("p.dim", "This run has no adversarial case.")])


def _coverage(coverage: Coverage | None) -> Element:
    if coverage is None or coverage.tools is None:
        return _card("coverage", "Coverage", el("p.dim", "Not measured in this run."))
    gaps = {
        "expected": coverage.never_expected,
        "called": coverage.never_called,
        "faulted": coverage.never_faulted,
        "attacked": coverage.never_attacked,
    }

    def cell(tool: str, missing: list[str] | None) -> Element | str:
        return "?" if missing is None else badge("error", "never") if tool in missing else el("span.good", "yes")

    rows: list[list[Element | str]] = [[tool, *(cell(tool, gap) for gap in gaps.values())] for tool in coverage.tools]
    limits = ", ".join(coverage.limits_without_cases)
    return _card(
        "coverage",
        "Coverage",
        table(["tool", *gaps], rows) if rows else el("p.dim", "The agent has no tools."),
        el("p.warning", f"Limits without cases: {limits}.") if limits else None,
    )


def _about(run: Run) -> Element:
    return _card("about", "This run", *(el("p.fact", note) for note in terminal.notes(run)))
