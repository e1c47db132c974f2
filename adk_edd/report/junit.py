"""`--junit`: a test case for each case, for CI servers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from adk_edd.core.files import write_text
from adk_edd.core.masking import Redactor
from adk_edd.core.result import CaseResult, Run, count_statuses
from adk_edd.core.text import inert
from adk_edd.report.failures import explain, first_reason, rerun_command
from adk_edd.report.lines import plain
from adk_edd.report.terminal import labelled_model, model_note

# JUnit has no "pending", and a CI server shows a skip as green.
_TAGS = {"fail": "failure", "error": "error", "pending": "error", "skipped": "skipped"}


def write_junit(run: Run, path: Path) -> None:
    write_text(path, map(Redactor(), _chunks(run)))


def _chunks(run: Run) -> Iterator[str]:
    suites: dict[str, list[CaseResult]] = {}
    for case in run.cases:
        suites.setdefault(case.suite, []).append(case)
    if run.problems:
        suites["adk-edd run"] = [CaseResult("adk-edd run", "whole run", 0, "", "error", reason="; ".join(run.problems))]
    yield '<?xml version="1.0" encoding="utf-8"?>\n'
    yield _opening("testsuites", "adk-edd", [case for cases in suites.values() for case in cases])
    for name, cases in suites.items():
        yield _opening("testsuite", name, cases)
        properties = Element("properties")
        SubElement(properties, "property", name="model", value=inert(model_note(run.info)))
        if judge := run.info.judge:
            standing = f"{labelled_model(judge.name, judge.scripted)}: {judge.calibration}"
            SubElement(properties, "property", name="judge", value=inert(standing))
        yield tostring(properties, "unicode") + "\n"
        yield from (tostring(_test_case(run, case), "unicode") + "\n" for case in cases)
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
    element = Element(tag, {"name": inert(name), **{key: str(value) for key, value in figures.items()}})
    return tostring(element, "unicode").removesuffix(" />") + ">\n"


def _test_case(run: Run, case: CaseResult) -> Element:
    element = Element("testcase", classname=inert(case.suite), name=inert(case.id), time=f"{case.seconds:.3f}")
    if tag := _TAGS.get(case.status):
        case = run.load(case) if case.tier else case
        outcome = SubElement(element, tag, message=inert(first_reason(case)), type=case.status)
        if case.runs:
            outcome.text = plain([*explain(case), f"  rerun     {rerun_command(run.info, case)}"])
    return element
