"""The last green of each prompt, in a small file fit to commit."""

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
from adk_edd.support.data import adapter
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, Source

_CHARACTERS_A_TOKEN = 4


def estimated_tokens(prompt: str) -> int:
    """Each model has its own tokenizer, and Gemini's needs the network."""
    return round(len(prompt) / _CHARACTERS_A_TOKEN)


def name_of(case: Case | CaseResult) -> str:
    return f"{case.suite}:{case.id}"


@dataclass(slots=True)
class Green:
    prompt: list[str]  # by line, so that it diffs well
    prompt_tokens: int  # estimated
    score: str
    models: list[str]
    scripted: bool
    model_calls: int
    input_tokens: int  # over the whole run, as the model reported them
    passed: dict[str, str]  # each case's fingerprint
    others: dict[str, str]
    earlier: dict[str, str] = field(default_factory=dict)  # passed at a green before this one, and not run since
    files: dict[str, str] = field(default_factory=dict)  # by suite, to tell a deleted case from one that was left out

    @classmethod
    def of(cls, run: Run, prompt: str) -> "Green":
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

    def after(self, before: "Green | None", run: Run) -> "Green":
        """This green, which `run` made, without forgetting the cases that the run left out."""
        if before is None:
            return self
        ran = {name_of(case) for case in run.cases if case.status != "skipped"}
        earlier = {name: fingerprint for name, fingerprint in before.guarded.items() if name not in ran}
        others = {name: fingerprint for name, fingerprint in before.others.items() if name not in ran}
        return replace(self, others=others | self.others, earlier=earlier, files=before.files | self.files)

    def left_out(self, now: "Green") -> set[str]:
        """The cases of earlier greens that are still in their suites, and that `now` did not select."""
        names, found = self.earlier.keys() - now.passed.keys() - now.others.keys(), set[str]()
        for suite, file in (self.files | now.files).items():
            if (own := {name for name in names if name.startswith(f"{suite}:")}) and Path(file).exists():
                with suppress(InputError):  # a file that cannot be read may still hold them
                    own &= {f"{suite}:{case.id}" for case in load_suite(Path(file)).cases}
                found |= own
        return found

    @property
    def guarded(self) -> dict[str, str]:
        """The cases that passed when they last ran."""
        return self.earlier | self.passed

    @property
    def text(self) -> str:
        return "\n".join(self.prompt)

    def knows(self, case: Case, fingerprint: str) -> bool:
        return any(known.get(name_of(case)) == fingerprint for known in (self.passed, self.earlier, self.others))


class State:
    def __init__(self, path: Path, key: str) -> None:
        self.path, self._key = path, key
        stored = self._all().get(key)
        entry = Node(stored, Source(str(path)), ("prompts", key))
        self.green: Green | None = None if stored is None else read(entry, Green)

    def save(self, green: Green, run: Run) -> None:
        green = green.after(self.green, run)
        recording.save(self.path, {"prompts": self._all() | {self._key: adapter(Green).dump_python(green)}})

    def _all(self) -> dict[str, Any]:
        data = recording.load(self.path) or {"prompts": {}}
        if not isinstance(prompts := data.get("prompts"), dict):
            raise InputError(f"{self.path}:1: this is not the state file of a cycle. Choose another --state.")
        return prompts
