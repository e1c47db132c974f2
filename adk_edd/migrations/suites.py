"""Recognising the suites and cases that earlier releases wrote or hashed.

A suite is a file of test cases. A starter is a case that `adk-edd init` wrote, and a fingerprint is the hash that shows
whether a case was edited.
"""

from typing import Any

from adk_edd.model.case import Case
from adk_edd.model.profile import ToolProfile, sample_arguments


def first_starter_input(tool: ToolProfile) -> str:
    """Return the input that the first release's `init` wrote for a tool, so that an unedited starter is recognised."""
    purpose = next(iter(tool.description.strip().splitlines()), tool.name.replace("_", " ")).rstrip(".")
    values = [f"{name.replace('_', ' ')}: {value}" for name, value in sample_arguments(tool, "example").items()]
    return f"{purpose} ({', '.join(values)})." if values else f"{purpose}."


def is_first_greeting(case: Case) -> bool:
    """Return whether this is the greeting that earlier releases' `init` wrote, with an input that nobody has edited."""
    return case.id == "answers_a_greeting" and [turn.input for turn in case.turns] == ["Hello!"]


def asserts_nothing_yet(cases: list[Case]) -> bool:
    """Return whether the only case is that greeting, with the check that every answer passes and no other."""
    if len(cases) != 1 or not is_first_greeting(case := cases[0]):
        return False
    turn = case.turns[0]
    checks = [spec.as_written for spec in (*turn.checks, *case.checks)]
    return checks == [{"regex": r"\w"}] and (turn.expected, turn.trajectory, case.final_state) == (None, None, None)


def checks_as_first_hashed(checks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Name `exact_match` as `contains`, as stored fingerprints do. Otherwise its cases would count as edited."""
    return [{"contains": check["exact_match"]} if "exact_match" in check else check for check in checks]
