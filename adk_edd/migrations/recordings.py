"""Finding replies in the recordings of earlier releases, which computed their keys in other ways.

A recording is keyed by hashes of masked text, and a hash cannot be converted. So a replay has to mask the text as the
recording's release did.

A recording holds the model replies and tool results that `--record` saved, so that `--replay` can run without them. A
mask is the placeholder that replaces a credential or a private value in stored data. The judge is a language model that
scores the agent's answers.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adk_edd.model.trace import Trace
from adk_edd.support.privacy import credentials
from adk_edd.support.privacy.masking import Redactor, known_credentials

_FIRST_CREDENTIAL_NAME = re.compile(r"KEY$|TOKEN$|SECRET|PASSWORD|PASSWD", re.IGNORECASE)
_FIRST_URL_LOGIN = re.compile(r'(?<=://)[^/\s:@"\\]{1,200}:[^/\s@"\\]{1,500}(?=@)')

# The user is shown this when such an old recording is replayed.
START_NOT_RECORDED = (
    "its recording cannot show a change to the case's state or the order of its history: record it again"
)


def is_from_first_release(recording: dict[str, Any]) -> bool:
    """Return whether a case's recording predates the `start` key, and so has the first release's masks."""
    return "start" not in recording


def always_masked() -> set[str]:
    """Return the names of the credentials that every release masks. No recording is keyed by their values."""
    in_environment = credentials.in_environment()
    return {
        name
        for name, value in known_credentials().items()
        if name not in in_environment or (_FIRST_CREDENTIAL_NAME.search(name) and not credentials.is_ordinary(value))
    }


def masked_as_first_release(text: str) -> str:
    """Mask a text as the first release did."""
    masked = always_masked()
    for name, value in sorted(known_credentials().items(), key=lambda item: -len(item[1])):
        for form in (value, json.dumps(value, ensure_ascii=False)[1:-1]) if name in masked else ():
            text = text.replace(form, f"(hidden {name})")
    return _FIRST_URL_LOGIN.sub("(hidden login)", text)


def earlier_judge_prompt(prompt: str) -> str:
    """Return a judge's prompt as commit 73a081a hashed it, with card numbers and some variables unmasked."""
    return Redactor(strict=True, only=always_masked())(prompt)


def earlier_judged_traces(trace: Trace) -> Iterator[Trace]:
    """Yield the trace as the first release showed it to the judge, which was without workflow steps and widgets."""
    if any(turn.nodes or turn.also_shown for turn in trace.turns):
        yield replace(trace, turns=[replace(turn, nodes=[], also_shown=[]) for turn in trace.turns])
