"""What `adk-edd improve` keeps on disk: the log from which a search resumes, and the use of held-out cases.

The search is seeded, so it resumes by running again and taking each trial and each proposal from the log.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from adk_edd.analysis.improvement.result import Outcome
from adk_edd.model.case import Case
from adk_edd.suite.writing import input_hash
from adk_edd.support import recording
from adk_edd.support.errors import InputError, require_supported_format
from adk_edd.support.files import HOME, append_lines, ignore_in_git, read_text, write_text

FORMAT = 1
FOLDER = HOME / "improve"
_USES = FOLDER / "uses.json"


class SearchLog:
    """The trials and proposals of one search, in an append-only file."""

    def __init__(self, key: str, *, resume: bool) -> None:
        """`key` is a hash of all that decides the search: the agent, the cases, the models and the split."""
        self._path = FOLDER / f"{key}.jsonl"
        self.outcomes: dict[str, Outcome] = {}
        self.replies: dict[str, str] = {}
        self.calls = 0
        self._is_started = resume
        if resume:
            self._read()

    def _read(self) -> None:
        if not self._path.is_file():
            raise InputError(
                "there is no such search to resume. The agent, the cases, the models and --seed must be as they were."
            )
        for line in read_text(self._path).splitlines():
            try:
                record = json.loads(line)
            except ValueError:
                continue  # A crash cut this line short.
            require_supported_format(record.get("format", FORMAT), FORMAT, f"{self._path}:1", "search")
            self.calls = record.get("calls", self.calls)
            self.replies |= record.get("replies", {})
            self.outcomes |= {key: Outcome(**fields) for key, fields in record.get("outcomes", {}).items()}

    def add(
        self, calls: int, outcomes: dict[str, Outcome] | None = None, replies: dict[str, str] | None = None
    ) -> None:
        """Note the calls made so far, with any new results. A trial with no verdict is tried again after a resume."""
        if not self._is_started:
            write_text(self._path, json.dumps({"format": FORMAT}) + "\n")
            ignore_in_git(HOME)
            self._is_started = True
        self.outcomes |= outcomes or {}
        self.replies |= replies or {}
        judged = {key: asdict(outcome) for key, outcome in (outcomes or {}).items() if outcome.score is not None}
        record: dict[str, Any] = {"calls": calls, "outcomes": judged, "replies": replies or {}}
        append_lines(self._path, json.dumps(record) + "\n", "a step of the search")


def earlier_uses(cases: Sequence[Case], role: str) -> list[int]:
    """Return how often each case was in a "final" test, or in a "search". A renamed case is still the same."""
    counts = (recording.load(_USES) or {}).get(role, {})
    return [counts.get(input_hash(case), 0) for case in cases]


def note_use(cases: Sequence[Case], role: str) -> None:
    """Count one more use of these cases in this role."""
    stored = recording.load(_USES) or {}
    stored[role] = dict(Counter(stored.get(role, {})) + Counter({input_hash(case) for case in cases}))
    recording.save(_USES, stored)
