"""Storing a run's results, in memory or in a journal: a JSON Lines file with a line for each finished case.

A run is one invocation of the tool over many test cases. `RunInfo` describes the whole run, and a `CaseResult` one
case. A result's `runs` and `reruns` hold its attempts (single executions) with their traces, the full records of what
the agent did.
"""

import json
import os
import secrets
import sys
import time
from dataclasses import replace
from io import FileIO
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from adk_edd.migrations.runs import upgrade_case, upgrade_info
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner.sources import Imports
from adk_edd.support.data import type_adapter
from adk_edd.support.errors import CannotJudge, InputError, require_supported_format
from adk_edd.support.files import HOME, ignore_in_git
from adk_edd.support.privacy.masking import Redactor, register_public_id, register_public_names

FORMAT = 1  # This is the version of the journal's format.

RUNS = HOME / "runs"  # This folder holds a journal for each run.
_CASE = b'{"case":'


def encode(record: CaseResult | RunInfo) -> str:
    """Return a record as JSON, with credentials and private values masked."""
    publish_names(record)
    text, redact = _dump(record), Redactor()
    return _dump(redact.data(record)) if redact.may_find(text) else text


def publish_names(record: CaseResult | RunInfo) -> None:
    """Mark the record's names, such as its suite and tools, as public, so that masking leaves them readable."""
    if isinstance(record, RunInfo):
        register_public_names([record.agent])
    else:
        register_public_names([record.suite, record.file, *record.tools_called])
        register_public_id(record.id)


def _dump(record: CaseResult | RunInfo) -> str:
    kind: Any = type(record)
    try:
        return type_adapter(kind).dump_json(record, fallback=repr, warnings=False).decode()
    except PydanticSerializationError:  # A model or a tool may give half a surrogate pair, which is not UTF-8.
        text = json.dumps(type_adapter(kind).dump_python(record, warnings=False), ensure_ascii=False, default=repr)
        return text.encode("utf-8", "replace").decode()


def without_traces(result: CaseResult) -> CaseResult:
    """Return a copy of the result without its large fields, to keep memory use flat."""
    return replace(result, runs=[], reruns=[], initial_state={}, expected=(), expected_calls=())


def is_resumable(info: RunInfo) -> bool:
    """Return whether the command that makes this run has --resume. `rescore` does not."""
    return not info.rescored_from


def new_run_id() -> str:
    """Return an id that sorts by time. Its random end tells apart two runs that start together."""
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"


class Store:
    """Receives a run's results as they finish. This base class keeps them in memory."""

    def __init__(self, info: RunInfo) -> None:
        self.info = info
        self._cases: dict[tuple[str, str], CaseResult] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None: ...

    def save_info(self) -> None:
        """Persist the current `info`. There is nothing to do in memory."""

    def add(self, result: CaseResult) -> None:
        """Add a case's result, in place of any earlier result of that case."""
        self._cases[result.key] = result

    def add_encoded(self, result: CaseResult, encoded: str) -> None:
        """Add a result that has no traces, given with its full record from `encode`."""
        self.add(type_adapter(CaseResult).validate_json(encoded))

    def run(self) -> Run:
        """Return the run as it stands."""
        withdrawn = set(self.info.withdrawn)
        cases = (case for case in self._cases.values() if case.id not in withdrawn)
        return Run(self.info, sorted(cases, key=lambda case: case.position), self._load)

    def _load(self, case: CaseResult) -> CaseResult:
        return case


class Journal(Store):
    """A store in an append-only file. A later line for a case, or for the run, replaces an earlier one."""

    def __init__(self, path: Path, info: RunInfo) -> None:
        super().__init__(info)
        self.path = path.absolute()
        self.imports: Imports | None = None  # If set, this tracks the user's Python files that the run imports.
        self._offsets: dict[tuple[str, str], int] = {}
        self._file: FileIO | None = None

    @classmethod
    def start(cls, info: RunInfo) -> "Journal":
        """Create the journal of a new run, and open it for writing."""
        journal = cls(RUNS / f"{info.run_id}.jsonl", info)
        try:
            RUNS.mkdir(parents=True, exist_ok=True)
            ignore_in_git(HOME)
            journal.claim()
            journal.save_info()
        except OSError as error:
            raise InputError(f"{RUNS}: cannot keep the run there: {error.strerror}") from None
        return journal

    @classmethod
    def open(cls, path: Path) -> "Journal":
        """Read an existing journal. Call `claim` to add to it."""
        journal = cls(path, RunInfo("", 0.0))
        offset = 0
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    journal._read_line(line, offset)
                except (ValueError, KeyError, TypeError) as error:
                    # A line that was cut short by a crash or a full disk is a case that did not finish.
                    if isinstance(error, ValidationError) and error.errors()[0]["type"] != "json_invalid":
                        raise InputError(
                            f"{path}:{number}: not a record of a run: {error.errors()[0]['msg']}"
                        ) from None
                offset += len(line)
        if not journal.info.run_id:
            raise InputError(f"{path}:1: not the journal of a run")
        return journal

    def claim(self) -> None:
        """Open the journal for writing, which only one process may do at a time."""
        self._file = self.path.open("ab", buffering=0)
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._file.close()
                raise InputError(f"the run {self.info.run_id} is still running in another process") from None
            except OSError:
                return  # A network file system may have no locks.

    def __exit__(self, *exception: object) -> None:
        if self._file is not None:
            self._file.close()

    def save_info(self) -> None:
        self._append(f'{{"format":{FORMAT},"run":{encode(self.info)}}}')

    def add(self, result: CaseResult) -> None:
        self.add_encoded(without_traces(result), encode(result))

    def add_encoded(self, result: CaseResult, encoded: str) -> None:
        register_public_names([result.suite, result.file, *result.tools_called])
        # Imports are noted first, so no stored result depends on an unnoted file.
        if self.imports and self.imports.note_new():
            self.save_info()
        self._offsets[result.key] = self._append(f'{{"case":{encoded}}}')
        super().add(result)

    def _append(self, record: str) -> int:
        assert self._file is not None, "the journal was not claimed"
        offset = self._file.seek(0, os.SEEK_END)
        # The newline goes first, so that a line cut short never swallows the next one.
        rest = (("\n" if offset else "") + record).encode()
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            advice = (
                " The finished cases are kept: --resume continues the run."
                if offset and is_resumable(self.info)
                else ""
            )
            raise CannotJudge(f"{self.path}: cannot write it: {error.strerror}.{advice}") from None
        return offset + bool(offset)

    def _read_line(self, line: bytes, offset: int) -> None:
        if line.startswith(_CASE):
            publish_names(result := _decode_case(line))
            self._offsets[result.key], self._cases[result.key] = offset, without_traces(result)
            return
        record = json.loads(line)
        require_supported_format(record["format"], FORMAT, f"{self.path}:1", "run")
        self.info = upgrade_info(type_adapter(RunInfo).validate_python(record["run"]))
        publish_names(self.info)

    def _load(self, case: CaseResult) -> CaseResult:
        with open(self.path, "rb") as file:
            file.seek(self._offsets[case.key])
            return _decode_case(file.readline())


def _decode_case(line: bytes) -> CaseResult:
    result: CaseResult = type_adapter(CaseResult).validate_json(line.rstrip()[len(_CASE) : -1])
    return upgrade_case(result)
