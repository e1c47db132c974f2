"""A run as a file for other programs: `--json`, `--junit`, and `--markdown` for a pull request.

Text from a suite or a model goes only in code spans and blocks, where it can be no link, image, tag or mention.

A run is one invocation of the tool over many test cases. A cause is a group of failed cases in which the same thing
went wrong first. `gate` is the decision on the run against a baseline, an earlier run with which it is compared. The
stored field `CaseResult.runs` holds a case's attempts.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from adk_edd.analysis.baseline import Gate
from adk_edd.analysis.causes import Cause, causes_of, new_then_old
from adk_edd.model.run import CaseResult, Run, count_statuses
from adk_edd.report import terminal
from adk_edd.report.agent_changes import agent_change_lines
from adk_edd.report.causes import other_failure_notes, size, title
from adk_edd.report.comparison import MOST_LISTED, comparison_notes, gate_line, sections, totals, verdict_text
from adk_edd.report.failures import explain, first_reason, heading, rerun_command
from adk_edd.report.figures import repeats_data, repeats_lines
from adk_edd.report.lines import Line, as_text, plain
from adk_edd.report.terminal import labelled_model, model_note
from adk_edd.runner.journal import FORMAT, encode
from adk_edd.support.files import write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import clip, escape_control_characters, pluralize

# JUnit has no "pending", and a CI server shows a skip as green.
_TAGS = {"fail": "failure", "error": "error", "pending": "error", "skipped": "skipped"}
# A pull request's comment holds 65,536 characters.
_MOST_EXAMPLES = 10
_MOST_NAMED = 10
_MOST_DIFF = 10_000


def write_json(run: Run, path: Path, exit_code: int) -> None:
    """Write the whole run, with its traces, as the file of `--json`."""
    write_text(path, _json_chunks(run, exit_code))


def _json_chunks(run: Run, exit_code: int) -> Iterator[str]:
    head = {"format": FORMAT, "run_id": run.info.run_id, "exit_code": exit_code, "summary": run.summary}
    roles = ("agent", "judge", *(["user"] if run.info.user_model else []))
    head["usage"] = {role: asdict(run.usage(role)) | {"cost": run.cost(role)} for role in roles}
    causes = [{"summary": cause.summary, "status": cause.status, "cases": cause.names} for cause in causes_of(run)]
    yield f'{json.dumps(head)[:-1]},\n "causes": {json.dumps(Redactor().data(causes), ensure_ascii=False)},'
    yield f'\n "repeats": {json.dumps(repeats_data(run.cases), ensure_ascii=False)},'
    yield f'\n "run": {encode(run.info)},\n "cases": ['
    for index, case in enumerate(run.full_cases()):
        yield f"{',' if index else ''}\n  {encode(case)}"
    yield "\n ]}\n"


def write_junit(run: Run, path: Path) -> None:
    """Write the run as JUnit XML."""
    write_text(path, map(Redactor(), _junit_chunks(run)))


def _junit_chunks(run: Run) -> Iterator[str]:
    suites: dict[str, list[CaseResult]] = {}
    for case in run.cases:
        suites.setdefault(case.suite, []).append(case)
    if run.problems:
        suites["adk-edd run"] = [CaseResult("adk-edd run", "whole run", 0, "", "error", reason="; ".join(run.problems))]
    causes = {case.key: cause for cause in causes_of(run) for case in cause.cases}
    yield '<?xml version="1.0" encoding="utf-8"?>\n'
    yield _opening("testsuites", "adk-edd", [case for cases in suites.values() for case in cases])
    for name, cases in suites.items():
        yield _opening("testsuite", name, cases)
        properties = Element("properties")
        SubElement(properties, "property", name="model", value=escape_control_characters(model_note(run.info)))
        if judge := run.info.judge:
            judge_description = f"{labelled_model(judge.name, judge.scripted)}: {judge.calibration}"
            SubElement(properties, "property", name="judge", value=escape_control_characters(judge_description))
        yield tostring(properties, "unicode") + "\n"
        yield from (tostring(_test_case(run, case, causes.get(case.key)), "unicode") + "\n" for case in cases)
        yield "</testsuite>\n"
    yield "</testsuites>\n"


def _opening(tag: str, name: str, cases: Sequence[CaseResult]) -> str:
    counts = count_statuses(cases)
    figures = {
        "tests": len(cases),
        "failures": counts["fail"],
        "errors": counts["error"] + counts["pending"],
        "skipped": counts["skipped"],
        "time": round(sum(case.seconds for case in cases), 3),
    }
    element = Element(
        tag, {"name": escape_control_characters(name), **{key: str(value) for key, value in figures.items()}}
    )
    return tostring(element, "unicode").removesuffix(" />") + ">\n"


def _test_case(run: Run, case: CaseResult, cause: Cause | None) -> Element:
    element = Element(
        "testcase",
        classname=escape_control_characters(case.suite),
        name=escape_control_characters(case.id),
        time=f"{case.seconds:.3f}",
    )
    if tag := _TAGS.get(case.status):
        case = run.load(case) if case.tier else case
        outcome = SubElement(element, tag, message=escape_control_characters(first_reason(case)), type=case.status)
        if case.runs:
            shared = [f"  cause     {cause.summary} ({size(cause)})"] if cause else []
            outcome.text = plain([*shared, *explain(case), f"  rerun     {rerun_command(run.info, case)}"])
    return element


def write_markdown(run: Run, gate: Gate | None, path: Path) -> None:
    """Write a summary of the run for a pull request, with the baseline's comparison if there is one."""
    write_text(path, "\n\n".join(_blocks(run, gate, Redactor())) + "\n")


def write_lines_as_markdown(verdict: Line, lines: Iterable[Line], path: Path) -> None:
    """Write a terminal report as a heading and a code block."""
    write_text(path, f"### {plain([verdict])}\n\n{_block(as_text(lines))}\n")


def _blocks(run: Run, gate: Gate | None, redact: Redactor) -> Iterator[str]:
    code = partial(_code, redact=redact)

    def listed(name: str, items: Iterable[str], total: int) -> str:
        more = [f"… and {total - MOST_LISTED:,} more"] if total > MOST_LISTED else []
        return f"**{name} ({total:,})**\n\n" + "\n".join(f"- {item}" for item in (*items, *more))

    yield f"### {plain([gate_line(gate) if gate else terminal.last_line(run)])}"
    runs = [run, gate.comparison.base] if gate else [run]
    if any(
        each.info.scripted or each.info.user_scripted or (each.info.judge and each.info.judge.scripted) for each in runs
    ):
        yield "> Some of these results come from a scripted stand-in, not a language model."
    for causes in new_then_old(causes_of(run, gate.let_through if gate else ())):
        yield f"**{title(causes)}**"
        yield from _cause_blocks(run, causes, redact)
    details: list[Line] = [*terminal.pyramid(run.cases), "", *repeats_lines(run.cases), *terminal.notes(run)]
    details += terminal.rejection_notes(run)
    if gate:
        for name_of_list, _, rows, quotes in sections(gate.comparison, gate):
            items = (f"{code(name)}: {code(what) if quotes else what}" for name, what in rows[:MOST_LISTED])
            yield listed(name_of_list, items, len(rows))
        if changed := as_text(agent_change_lines(gate.comparison)):
            yield _block(clip(changed, _MOST_DIFF))
        yield verdict_text(gate.comparison, gate)
        if figures := totals(gate.comparison):
            yield "\n".join(f"| {' | '.join(row)} |" for row in (["", "base", "new"], ["---"] * 3, *figures))
        details += comparison_notes(gate.comparison)
    else:
        details += (f"Not judged: {problem}." for problem in run.problems)
    yield _block(redact(plain(details)))


def _cause_blocks(run: Run, causes: Sequence[Cause], redact: Redactor) -> Iterator[str]:
    code = partial(_code, redact=redact)
    for number, cause in enumerate(causes[:MOST_LISTED]):
        names = [code(name) for name in cause.names[:_MOST_NAMED]]
        more = f" and {len(cause.cases) - _MOST_NAMED:,} more" if cause.cases[_MOST_NAMED:] else ""
        yield f"- {size(cause)}: {code(cause.summary)}, in {', '.join(names)}{more}" + "".join(
            f"\n  - {code(text)}" for text in other_failure_notes(cause)
        )
        if number < _MOST_EXAMPLES and not cause.is_old:
            example = run.load(cause.example)
            shown = _block(clip(redact(plain([heading(example), *explain(example)])), 2500))
            yield f"<details{' open' * (number == 0)}><summary>Example</summary>\n\n{shown}\n\n</details>"
    if causes[MOST_LISTED:]:
        yield f"… and {pluralize(len(causes) - MOST_LISTED, 'more cause')}"


def _code(text: str, redact: Redactor) -> str:
    text = clip(" ".join(escape_control_characters(redact(text)).split()), 200)
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _block(text: str) -> str:
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
