"""The state file of the red/green/refactor cycle, which users commit.

For each prompt it holds the last "green": the prompt and its results when `green` or `refactor` last succeeded.

Those two are commands that run the test cases on an agent's prompt. A case's fingerprint is a hash that changes when
the case is edited.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adk_edd.model.case import Case
from adk_edd.model.run import CaseResult, Run
from adk_edd.model.values import read
from adk_edd.suite.loading import load_suite
from adk_edd.support import recording
from adk_edd.support.data import type_adapter
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, Source
from adk_edd.support.text import estimated_tokens


def name_of(case: Case | CaseResult) -> str:
    """Return a case's name as suite:id."""
    return f"{case.suite}:{case.id}"


@dataclass(slots=True)
class GreenSnapshot:
    """A snapshot of a prompt and its results, against which `refactor` compares a later run."""

    prompt: list[str]  # The prompt is stored by line, so that it diffs well.
    prompt_tokens: int  # This is an estimate.
    score: str  # This is a text such as "8 of 10".
    models: list[str]
    scripted: bool  # The model was a scripted fake.
    model_calls: int
    input_tokens: int  # The model reported this total for the whole run.
    passed: dict[str, str]  # This maps each passing case to its fingerprint.
    others: dict[str, str]  # This maps each case that did not pass to its fingerprint.
    # These cases passed at an earlier green, and have not run since.
    earlier: dict[str, str] = field(default_factory=dict)
    # Each suite's file is kept, to tell a deleted case from one that was not selected.
    files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run, prompt: str) -> "GreenSnapshot":
        """Return the snapshot of a run of this prompt."""
        usage = run.usage("agent")
        passed = {name_of(case): case.fingerprint for case in run.cases if case.status == "pass"}
        others = {name_of(case): case.fingerprint for case in run.cases if case.status != "pass"}
        score = f"{len(passed)} of {len(run.cases) - run.summary['skipped']}"
        return cls(
            prompt.split("\n"),
            estimated_tokens(prompt),
            score,
            run.info.models,
            run.info.scripted,
            usage.calls,
            usage.input,
            passed,
            others,
            files={case.suite: Path(os.path.relpath(case.file)).as_posix() for case in run.cases if case.file},
        )

    def after(self, before: "GreenSnapshot | None", run: Run) -> "GreenSnapshot":
        """Return this snapshot, extended with what the previous one knew of the cases that `run` left out."""
        if before is None:
            return self
        ran = {name_of(case) for case in run.cases if case.status != "skipped"}
        earlier = {name: fingerprint for name, fingerprint in before.guarded.items() if name not in ran}
        others = {name: fingerprint for name, fingerprint in before.others.items() if name not in ran}
        return replace(self, others=others | self.others, earlier=earlier, files=before.files | self.files)

    def left_out(self, now: "GreenSnapshot") -> set[str]:
        """Return the cases that passed earlier and are still in their suites, but that `now` did not select."""
        names, found = self.earlier.keys() - now.passed.keys() - now.others.keys(), set[str]()
        for suite, file in (self.files | now.files).items():
            if (in_suite := {name for name in names if name.startswith(f"{suite}:")}) and Path(file).exists():
                with suppress(InputError):  # A file that cannot be read may still hold them.
                    in_suite &= {f"{suite}:{case.id}" for case in load_suite(Path(file)).cases}
                found |= in_suite
        return found

    @property
    def guarded(self) -> dict[str, str]:
        """The cases that passed when they last ran."""
        return self.earlier | self.passed

    @property
    def text(self) -> str:
        """The prompt as one text."""
        return "\n".join(self.prompt)

    def knows(self, case: Case, fingerprint: str) -> bool:
        """Return whether the snapshot has this case, unedited."""
        return any(known.get(name_of(case)) == fingerprint for known in (self.passed, self.earlier, self.others))


class CycleState:
    """One prompt's entry in the state file. `green` is None until a first success."""

    def __init__(self, path: Path, key: str) -> None:
        self.path, self._key = path, key
        stored = self._all().get(key)
        entry = Node(stored, Source(str(path)), ("prompts", key))
        self.green: GreenSnapshot | None = None if stored is None else read(entry, GreenSnapshot)

    def save(self, green: GreenSnapshot, run: Run) -> None:
        """Store a new snapshot for this prompt, keeping the other prompts' entries."""
        green = green.after(self.green, run)
        recording.save(
            self.path, {"prompts": self._all() | {self._key: type_adapter(GreenSnapshot).dump_python(green)}}
        )

    def _all(self) -> dict[str, Any]:
        data = recording.load(self.path) or {"prompts": {}}
        if not isinstance(prompts := data.get("prompts"), dict):
            raise InputError(f"{self.path}:1: this is not the state file of a cycle. Choose another --state.")
        return prompts
