"""The first part of a terminal report: failures grouped by cause, each with one full example and its other cases.

A cause is a group of failed test cases in which the same thing went wrong first. A `Line` is one line of styled text
for the terminal.
"""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from adk_edd.analysis.causes import Cause, new_then_old
from adk_edd.model.run import CaseResult, Run
from adk_edd.report.failures import explain, heading, rerun_command
from adk_edd.report.lines import COLOURS, Line, StyledText, labelled
from adk_edd.support.text import pluralize

_FEW_FAILURES = 30  # Up to this many failures, every cause gets an example.
_TWO_SCREENS = 100  # This length is in lines.
_ALWAYS_EXPLAINED = 3
_MOST_CAUSES = 40
_MOST_NAMES = 100
_WIDTH = 116


def title(causes: Sequence[Cause]) -> str:
    """Return the heading, such as "5 cases did not pass, for 2 causes". The causes are all new or all old."""
    cases = sum(len(cause.cases) for cause in causes)
    what = "did not pass in the baseline either" if causes[0].is_old else "did not pass"
    return f"{pluralize(cases, 'case')} {what}, for {pluralize(len(causes), 'cause')}"


def size(cause: Cause) -> str:
    """Return how many cases the cause has, in words."""
    return pluralize(len(cause.cases), "case") + (" not judged" if cause.status == "error" else "")


def other_failure_notes(cause: Cause) -> list[str]:
    """Return a note for each check that fails in some of the cause's cases, but not in its example."""
    return [f"{check} fails too, in {_names(cases, False, 5)}" for check, cases in cause.other_failed_checks.items()]


def causes_lines(run: Run, causes: Sequence[Cause], *, with_reruns: bool = True) -> Iterator[Line]:
    """Yield the lines that explain each cause. When there are many, the later ones are only listed."""
    for number, group in enumerate(new_then_old(causes)):
        # Old failures get no example if there are new ones, which are what the reader has to act on.
        yield from _group_lines(run, group, with_reruns, with_examples=number == 0)


def _group_lines(run: Run, causes: Sequence[Cause], with_reruns: bool, *, with_examples: bool) -> Iterator[Line]:
    yield ""
    yield [StyledText(f"{title(causes)}:", "bold")]
    listed, rest = causes[:_MOST_CAUSES], causes[_MOST_CAUSES:]
    with_suite = len({case.suite for case in run.cases}) > 1
    brief = [_in_brief(cause, with_suite) for cause in listed]
    has_room = sum(len(cause.cases) for cause in causes) <= _FEW_FAILURES
    room = _TWO_SCREENS - sum(map(len, brief)) - 5
    for number, cause in enumerate(listed):
        if not with_examples:
            yield from brief[number]
            continue
        full = _in_full(run, cause, with_suite, with_reruns)
        room -= len(full) - len(brief[number])
        if room < 0 and number >= _ALWAYS_EXPLAINED and not has_room:
            yield ""
            yield [StyledText("The rest in brief (--print_detailed_results shows every case):", "dim")]
            for lines in brief[number:]:
                yield from lines
            break
        yield from full
    if rest:
        yield f"… and {pluralize(len(rest), 'more cause')} (--json lists all)"


def causes_in_brief(causes: Sequence[Cause]) -> Iterator[Line]:
    """Yield one line for each cause, for a report that goes on to show every case."""
    for group in new_then_old(causes):
        yield ""
        yield [StyledText(f"{title(group)}:", "bold")]
        yield from map(_heading, group)


def _heading(cause: Cause) -> list[StyledText | str]:
    return [StyledText(f"{size(cause)}: ", COLOURS[cause.status]), StyledText(cause.summary, "bold")]


def _in_full(run: Run, cause: Cause, with_suite: bool, with_rerun: bool) -> list[Line]:
    example = run.load(cause.example)
    lines: list[Line] = ["", _heading(cause), heading(example), *explain(example)]
    if with_rerun:
        lines += labelled("rerun", rerun_command(run.info, example), 2)
    if others := [case for case in cause.cases if case is not cause.example]:
        lines += labelled("also", "\n".join(_wrapped(_names(others, with_suite), 12)), 2)
    return lines + [[" " * 12, StyledText(text, "red")] for text in other_failure_notes(cause)]


def _in_brief(cause: Cause, with_suite: bool) -> list[Line]:
    head, names = _heading(cause), _names(cause.cases, with_suite)
    further: list[Line] = [["  ", StyledText(text, "red")] for text in other_failure_notes(cause)]
    if len(size(cause) + cause.summary + names) + 5 <= _WIDTH:
        return [[*head, f" ({names})"], *further]
    return [head, *(f"  {line}" for line in _wrapped(names, 2)), *further]


def _names(cases: Sequence[CaseResult], with_suite: bool, most: int = _MOST_NAMES) -> str:
    names = [f"{case.suite}:{case.id}" if with_suite else case.id for case in cases[:most]]
    return ", ".join(names) + (f" and {len(cases) - most:,} more" if cases[most:] else "")


def _wrapped(names: str, indent: int) -> list[str]:
    return wrap(names, _WIDTH - indent, break_long_words=False, break_on_hyphens=False)
