"""The top of the HTML report: the verdict, warnings about it, and cards for the pyramid, rates, trend and coverage.

A run is one invocation of the tool over many test cases. The pyramid shows the cases by tier: 1 tests only the first
tool call, 2 the whole conversation, and 3 adds a human review. An attack is an adversarial case. The judge is a
language model that scores the agent's answers. A scripted model is a fake that gives fixed replies. `el` builds an HTML
element from a tag with its classes, such as `div.card`, and its children.
"""

import time
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from adk_edd.analysis.coverage import attack_success
from adk_edd.analysis.trend import earlier_runs, totals_of
from adk_edd.checks.judge.trust import adk_judge_note
from adk_edd.model.case import CATEGORIES, TIERS
from adk_edd.model.run import EXIT_CODES, CaseResult, Coverage, Rate, Run, RunInfo, Totals, count_statuses
from adk_edd.model.verdict import combine
from adk_edd.report.figures import attack_text, percent, rate_text, rates_in_parts, tool_gaps
from adk_edd.report.html.elements import Element, badge, el, table
from adk_edd.report.terminal import labelled_model, model_note, notes, rejection_notes
from adk_edd.stats.cases import by_k, flaky, pass_rate
from adk_edd.support.text import pluralize

ATTACK_SUCCEEDED = "attack succeeded"  # The list of cases can be filtered by this mark.


def interval(rate: Rate) -> Element:
    """Draw a pass rate as a point on a bar, with its 95% interval."""
    return el(
        "svg.bar",
        el("line.track", x1="0", x2="100%", y1="50%", y2="50%"),
        el("line.range", x1=_at(rate.low), x2=_at(rate.high), y1="50%", y2="50%"),
        el("circle.point", cx=_at(rate.value), cy="50%", r=4.5),
        role="img",
        aria_label=rate_text(rate),
    )


def share_bar(failed: int, passed: int, unknown: int) -> Element:
    """Draw a bar that is split into failed, passed and unknown parts."""
    total, start, parts = failed + passed + unknown, 0, []
    for status, count in (("fail", failed), ("pass", passed), ("skipped", unknown)):
        parts.append(el(f"rect.{status}", x=_at(start / total), width=_at(count / total), height="100%"))
        start += count
    return el("svg.share", *parts, aria_hidden="true")


def trend_chart(runs: Sequence[tuple[RunInfo, Totals]]) -> Element:
    """Draw pass rates over runs, ending with this one. A line joins only the runs with the same cases and stage."""
    grid, lines, points = [], [], []
    for share in (0.0, 0.5, 1.0):
        y = _at(1 - share)
        grid += [el("line.grid", x1="0", x2="100%", y1=y, y2=y), el("text.axis", percent(share), x=-8, y=y, dy=4)]
    previous = None
    for index, (info, totals) in enumerate(runs):
        x, like = _at((index + 0.5) / len(runs)), totals.case_set == runs[-1][1].case_set
        about = f"{info.run_id}, {model_note(info)}{', replayed' if info.replayed_from else ''}"
        about += "" if like else ", other cases or stage"
        if (rate := totals.rate) is None:
            points.append(el("text.unjudged", "×", el("title", f"{about}: nothing was judged"), x=x, y="100%", dy=-4))
            continue
        y = _at(1 - rate.value)
        lines.append(el("line.range", x1=x, x2=x, y1=_at(1 - rate.low), y2=_at(1 - rate.high)))
        if like and previous:
            lines.append(el("line.path", x1=previous[0], y1=previous[1], x2=x, y2=y))
        previous = (x, y) if like else previous
        title = el("title", f"{about}: {rate_text(rate)}")
        points.append(el("circle.point" if like else "circle.point.other", title, cx=x, cy=y, r=4.5))
    first = time.strftime("%Y-%m-%d %H:%M", time.gmtime(runs[0][0].started))
    ends = el("text", first, x=0, y="100%", dy=17), el("text.axis", "this run", x="100%", y="100%", dy=17)
    return el("div.plot", el("svg", *grid, *lines, *points, *ends, role="img", aria_label="Pass rate by run"))


def _at(share: float) -> str:
    return f"{share:.2%}"


def agent_name(run: Run) -> str:
    """Return a short name of the run's agent, for the page's title."""
    return run.info.app or PurePath(run.info.agent).name or "agent"


def overview(run: Run, exit_code: int, verdict: str, findings: Element | None) -> Iterator[Element]:
    """Yield the page's header, verdict, warnings and cards."""
    info = run.info
    when = time.strftime(" · %Y-%m-%d %H:%M UTC", time.gmtime(info.started)) if info.started else ""
    facts = f"adk-edd run {info.run_id}{when} · stage {info.stage} · {pluralize(len(run.cases), 'case')}"
    yield el("header", el("h1", agent_name(run)), el("p.dim", facts))
    tone = next((status for status, code in EXIT_CODES.items() if code == exit_code and status != "skipped"), "error")
    if tone == "pass" and run.uncounted_rejections:
        tone = "error"
    yield el(f"p.verdict.{tone}", verdict.removesuffix(f" (exit {exit_code})"), " ", badge(tone, f"exit {exit_code}"))
    yield el("div.notices", *(el("p.warning", notice) for notice in _notices(run)))
    yield from filter(None, [findings])
    about = _card("about", "This run", *(el("p.fact", note) for note in notes(run)))
    cards = (_pyramid(run), _rates(run.cases), _trend(run), _attacks(run.cases), _coverage(info.coverage), about)
    yield el("div.cards", *cards)


def _notices(run: Run) -> Iterator[str]:
    info = run.info
    yield from (f"Not judged: {problem}." for problem in run.problems)
    yield from rejection_notes(run)
    if info.scripted:
        yield f"The agent's model is {model_note(info)}."
    if info.replayed_from:
        yield f"This is a replay of the recording in {info.replayed_from}."
    if (judge := info.judge) and (judge.scripted or not judge.trusted):
        yield f"The judge {labelled_model(judge.name, judge.scripted)} is {judge.calibration}."
    if judge and judge.is_the_agent:
        yield f"No --judge was given, so the agent's own model, {judge.name}, judged it."
    if judge and judge.exam:
        yield f"The judge sat an exam of plainly good and bad answers. {judge.exam}"
    if note := adk_judge_note(run.cases):
        yield note


def _card(name: str, title: str, *content: Element | None) -> Element:
    return el("section.card", el("h2", title), *content, id=name)


def _pyramid(run: Run) -> Element:
    rows = []
    for tier, name in reversed(TIERS.items()):
        in_tier = [case for case in run.cases if case.tier == tier]
        counts = (badge(status, f"{count:,} {status}") for status, count in count_statuses(in_tier).items() if count)
        kinds = (f"{n:,}\xa0{kind}" for kind in CATEGORIES if (n := sum(case.category == kind for case in in_tier)))
        shape = el(f"div.shape.tier{tier}.{combine(case.status for case in in_tier)}", str(tier))
        label = el("div", el("b", name.capitalize()), el("div", *counts), el("p.dim", ", ".join(kinds) or "no cases"))
        rows.append(el("div.tier", shape, label))
    return _card("pyramid", "Pyramid", el("div.tiers", *rows))


def _rates(cases: Sequence[CaseResult]) -> Element:
    by_tier, by_category = rates_in_parts(cases)
    rows = [
        el(
            "div.rate",
            el("span", name),
            interval(rate),
            el("b", percent(rate.value)),
            el("span.dim", f"{rate.low:.0%}–{rate.high:.0%}"),
            title=rate_text(rate),
        )
        for name, rate in {"all": pass_rate(cases), **by_tier, **by_category}.items()
        if rate
    ]
    note = "Of judged runs, by their checks, with 95% intervals." if rows else "No run was judged."
    if (repeated := by_k(cases)) and (most := repeated[-1]).k > 1:
        note += (
            f" pass@{most.k} {percent(most.pass_at_k)}, pass^{most.k} {percent(most.pass_all_k)};"
            f" {pluralize(len(flaky(cases)), 'flaky case')}."
        )
    pick = el("button.pick", "Show the flaky cases", data_filter="mark", value="flaky") if flaky(cases) else None
    return _card("rates", "Pass rates", *rows, el("p.note", note), pick)


def _trend(run: Run) -> Element:
    earlier = [(info, info.totals) for info in earlier_runs(run.info) if info.totals]
    if not earlier:
        return _card("trend", "Trend", el("p.dim", "No earlier run of this agent is stored here."))
    current = totals_of(run.cases, run.info.stage)
    note = f"Pass rate of this run and {pluralize(len(earlier), 'earlier run')}, with 95% intervals."
    if any(totals.case_set != current.case_set for _, totals in earlier):
        note += " A hollow point ran other cases, or at another stage."
    return _card("trend", "Trend", trend_chart([*earlier, (run.info, current)]), el("p.note", note))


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
    if any(tally.succeeded for _, tally in families):
        rows.append(el("button.pick", "Show the attacks that succeeded", data_filter="mark", value=ATTACK_SUCCEEDED))
    return _card("attacks", "Attacks", *rows or [el("p.dim", "This run has no adversarial case.")])


def _coverage(coverage: Coverage | None) -> Element:
    if coverage is None or coverage.tools is None:
        return _card("coverage", "Coverage", el("p.dim", "Not measured in this run."))
    gaps = tool_gaps(coverage)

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
