"""A calibration's findings on the terminal."""

from collections.abc import Iterator

from adk_edd.core.text import clip, counted
from adk_edd.report.lines import Line, Span, labelled, table
from adk_edd.workflows.calibration.measures import Agreement, Findings, Interval


def findings_lines(findings: Findings) -> Iterator[Line]:
    if findings.overall.n:
        yield f"A score of {findings.pass_mark:g} or more is a pass. Intervals are 95%."
        yield ""
        named = {"all": findings.overall, **(findings.criteria if len(findings.criteria) > 1 else {})}
        header = [Span(name, "dim") for name in ("", "n", "agreement", "kappa", "weighted kappa", "false passes")]
        yield from table([header, *([clip(name, 40), *_figures(own)] for name, own in named.items())])
        yield ""
        top = [Span(text, "dim") for text in ("people \\ judge", *"12345")]
        rows = [[Span(str(n), "dim"), *map(Span, map(str, row))] for n, row in enumerate(findings.overall.confusion, 1)]
        yield from table([top, *rows])
    for number, worst in enumerate(findings.worst):
        yield from ("", "Worst disagreements:") if number == 0 else ()
        yield f"  {worst.conversation}, {clip(worst.criterion, 60)}: people {worst.human}, judge {worst.judge}"
        yield from labelled("answer", clip(" ".join(worst.answer.split()), 160))
        yield from labelled("judge", clip(" ".join(worst.reason.split()), 160)) if worst.reason else ()
    yield ""
    if people := findings.reviewers:
        agreement = f"{people.agreement:.1%}, kappa {_with(people.kappa, people.kappa_interval, '.2f')}"
        yield f"Reviewers agree with each other on {agreement}, over {counted(people.n, 'pair')}."
    else:
        yield "Nothing was rated by two reviewers, so their agreement is not known."
    if suggestion := findings.suggestion:
        checked = _with(suggestion.held_out_kappa, None, ".2f")
        yield f"Suggested threshold: {suggestion.threshold}, with kappa {checked} on labels that it was not fitted to."
    if findings.unjudged:
        yield f"The judge gave no usable verdict on {counted(findings.unjudged, 'conversation')}."


def _figures(own: Agreement) -> list[str]:
    return [
        str(own.n),
        _with(own.agreement, None, ".1%"),
        _with(own.kappa, own.kappa_interval, ".3f"),
        _with(own.weighted_kappa, own.weighted_kappa_interval, ".3f"),
        _with(own.false_pass_rate, own.false_pass_interval, ".1%"),
    ]


def _with(value: float | None, interval: Interval, form: str) -> str:
    if value is None:
        return "undefined"
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
