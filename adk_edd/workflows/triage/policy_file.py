"""Writing an agent's habits as a policy: a suite of `always` rules, which `score` and `eval` run."""

import re
import textwrap
from pathlib import Path
from typing import Any

from adk_edd.analysis.triage.findings import Triage
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_text, write_text
from adk_edd.support.text import pluralize

_HEADER = """\
# `adk-edd triage` learned these habits from {conversations}. Each is a suspicion, and not yet a rule of yours.
# Keep those that the agent must never break, and delete the others.
"""
_SEAL = re.compile(r"# triage: (\w+)\n?\Z")  # The last line has a hash of the rest, which shows if it was edited.


def require_replaceable(path: Path) -> None:
    """Raise InputError unless the file is new, or is a policy that nobody has edited since it was written."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: --out must be a .yaml file")
    text = read_text(path).replace("\r\n", "\n") if path.is_file() else ""
    seal = _SEAL.search(text)
    if text.strip() and not (seal and seal[1] == digest(text[: seal.start()])):
        raise InputError(f"{path} holds your own work, which --out would replace. Name another file.")


def write_policy(triage: Triage, settings: dict[str, Any], path: Path) -> None:
    """Write each habit as a rule, the broken ones first, with its evidence in a comment."""
    numbers = {repr(finding.check): number for number, finding in enumerate(triage.findings, 1)}
    parts = [_HEADER.format(conversations=pluralize(len(triage.sketches), "conversation"))]
    parts += [dump_yaml(settings) if settings else "", "always:\n"]
    for habit in sorted(triage.habits, key=lambda habit: -habit.broken):
        listed = f" Finding {numbers[repr(habit.check)]} lists the exceptions." if habit.broken else ""
        parts += [f"  # It {habit.evidence}.{listed}\n", textwrap.indent(dump_yaml([habit.check]), "  "), "\n"]
    text = "".join(parts)
    write_text(path, f"{text}# triage: {digest(text)}\n")
