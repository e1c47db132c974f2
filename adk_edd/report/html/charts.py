"""Small SVG charts. Positions are percentages, so that they fit any width and their text keeps its size."""

import time
from collections.abc import Sequence

from adk_edd.core.result import Rate, RunInfo, Totals
from adk_edd.report.html.elements import Element, el
from adk_edd.report.repeats import percent, rate_text
from adk_edd.report.terminal import model_note


def interval(rate: Rate) -> Element:
    return el(
        "svg.bar",
        el("line.track", x1="0", x2="100%", y1="50%", y2="50%"),
        el("line.range", x1=_at(rate.low), x2=_at(rate.high), y1="50%", y2="50%"),
        el("circle.point", cx=_at(rate.value), cy="50%", r=4.5),
        role="img",
        aria_label=rate_text(rate),
    )


def share_bar(failed: int, passed: int, unknown: int) -> Element:
    total, start, parts = failed + passed + unknown, 0, []
    for status, count in (("fail", failed), ("pass", passed), ("skipped", unknown)):
        parts.append(el(f"rect.{status}", x=_at(start / total), width=_at(count / total), height="100%"))
        start += count
    return el("svg.share", *parts, aria_hidden="true")


def trend_chart(runs: Sequence[tuple[RunInfo, Totals]]) -> Element:
    """The last run is the one reported. A line joins only runs like it, since other rates are not comparable."""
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
