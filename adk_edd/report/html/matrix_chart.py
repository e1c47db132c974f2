"""The chart on the page of `adk-edd matrix`: each variant's pass rate against its cost.

A variant is one combination of model and prompt that the agent is run with. `el` builds an HTML element from a tag with
its classes, such as `div.card`, and its children.
"""

from collections.abc import Iterator, Sequence
from math import floor, log10

from adk_edd.report.figures import percent, rate_text
from adk_edd.report.html.elements import Element, el
from adk_edd.report.matrix import MatrixEntry, amount_text, label_of
from adk_edd.support.privacy.masking import Redactor

_HEIGHT = 260  # This is the chart's height in pixels, as report.css sets it.
_LINE = 14  # This is the height of a label in pixels.
_LONGEST_LABEL = 18  # Half of a phone's chart has room for this many characters after the variant's number.
_BY_NUMBER = "Variants, in order"


def matrix_chart(entries: Sequence[MatrixEntry]) -> Element:
    """Plot pass rate against cost if every variant has one, else against tokens, else evenly spaced."""
    measures: dict[str, list[float | None]] = {
        "Cost of 1,000 runs, in the currency of --price": [each.row.cost and 1000 * each.row.cost for each in entries],
        "Tokens for one run of a case": [entry.row.tokens for entry in entries],
        _BY_NUMBER: [float(entry.number) for entry in entries],
    }
    caption, amounts = next((caption, values) for caption, values in measures.items() if None not in values)
    ticks = round_ticks(max(filter(None, amounts), default=1.0))
    marks = []
    for share in (0.0, 0.5, 1.0):
        y = f"{1 - share:.2%}"
        marks += [el("line.grid", x1="0", x2="100%", y1=y, y2=y), el("text.axis", percent(share), x=-8, y=y, dy=4)]
    for tick in ticks if caption != _BY_NUMBER else ():
        name = "text.tick.axis" if tick == ticks[-1] else "text.tick.middle"
        marks.append(el(name, amount_text(tick), x=f"{tick / ticks[-1]:.2%}", y="100%", dy=17))
    marks += _points(entries, [(amount or 0) / ticks[-1] for amount in amounts])
    title = "Pass rate, with its 95% interval"
    plot = el("div.plot", el("svg", *marks, role="img", aria_label=f"{title}. Across: {caption}"))
    return el("section.card", el("h2", title), plot, el("p.note.caption", caption))


def round_ticks(largest: float) -> list[float]:
    """Return up to five ticks from zero to beyond `largest`, in steps of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** floor(log10(largest / 4))
    step = next(factor * power for factor in (1, 2, 5, 10) if 4 * factor * power > largest)
    return [number * step for number in range(floor(largest / step) + 2)]


def _points(entries: Sequence[MatrixEntry], positions: list[float]) -> Iterator[Element]:
    labels, heights = [], list[float]()
    for entry, across in zip(entries, positions, strict=True):
        if not (rate := entry.row.rate):
            continue
        # The label is masked before it is cut, because a part of a credential would not be recognised.
        x, y, label = f"{across:.2%}", f"{1 - rate.value:.2%}", Redactor()(label_of(entry, entries))
        yield el("line.range", x1=x, x2=x, y1=f"{1 - rate.low:.2%}", y2=f"{1 - rate.high:.2%}")
        yield el("circle.point", el("title", f"{entry.name} {label}: {rate_text(rate)}"), cx=x, cy=y, r=5)
        # A label points to the middle of the chart, and moves that way until it has a line to itself.
        height = (1 - rate.value) * _HEIGHT
        while any(abs(height - taken) < _LINE for taken in heights):
            height += 1 if rate.value > 0.5 else -1
        heights.append(height)
        short = label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}"
        name, dx = ("text.label.axis", -9) if across > 0.5 else ("text.label", 9)
        labels.append(el(name, f"{entry.name} {short}", x=x, y=round(height), dx=dx, dy=4))
    yield from labels  # They come last, so that no interval is drawn over one.
