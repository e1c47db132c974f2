"""Checking an instruction that a model proposed: its placeholders, and text that it copied from the cases."""

import re
from collections.abc import Iterator, Sequence

from adk_edd.checks.sources import texts_in
from adk_edd.model.case import Case
from adk_edd.model.suite import mocks_data
from adk_edd.support.privacy.masking import find_mask

# ADK fills in {name}, {user:name} and {artifact.name} from the session. With a `?`, a missing value is no error.
_PLACEHOLDER = re.compile(r"\{+\s*((?:(?:app|user|temp):)?[^\W\d]\w*|artifact\.[^{}]+?)(\??)\s*\}+")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]|[\w@#$€£-]+(?:[.,]\w+)*")
_COPIED_WORDS = 5  # So many words in a row are a copy.


def placeholders(instruction: str) -> dict[str, bool]:
    """Return the names that ADK fills in, each with whether it must have a value."""
    found: dict[str, bool] = {}
    for name, optional in _PLACEHOLDER.findall(instruction):
        found[name] = found.get(name, False) or not optional
    return found


def why_unusable(original: str, proposed: str) -> str | None:
    """Return why a proposed instruction must not be tried, or None if it may."""
    before, after = placeholders(original), placeholders(proposed)
    if not proposed.strip():
        return "it is empty"
    if lost := sorted(before.keys() - after.keys()):
        return f"it loses the placeholder {{{lost[0]}}}"
    if added := sorted(name for name, is_required in after.items() if is_required and not before.get(name)):
        return f"it needs {{{added[0]}}}, which the session's state may lack"
    if find_mask(proposed) and not find_mask(original):
        return "it holds a masked private value"
    return None


def copied_text(original: str, proposed: str, cases: Sequence[Case]) -> list[tuple[str, Case]]:
    """Return each passage or id that the proposed instruction took from a case, with that case."""
    found, old = list(_WORD.finditer(proposed)), _words(original)
    words = [word[0].casefold() for word in found]
    source_of: dict[tuple[str, ...], Case] = {}
    for case in reversed(cases):
        for text, is_a_message in _texts_of(case):
            own = _words(text)
            # A short message counts whole, and so does an id. A number alone may be one of the business's facts.
            short = [tuple(own)] if is_a_message and 2 < len(own) < _COPIED_WORDS else []
            ids = [(word,) for word in own if len(word) > 3 and re.search(r"\d", word) and re.search(r"[^\W\d]", word)]
            source_of |= dict.fromkeys([*_runs(own, _COPIED_WORDS), *short, *ids], case)
    known = {run for length in range(1, _COPIED_WORDS + 1) for run in _runs(old, length)}
    spans: list[tuple[int, int, Case]] = []
    for start in range(len(words)):
        runs = (tuple(words[start : start + length]) for length in range(_COPIED_WORDS, 0, -1))
        if run := next((run for run in runs if run in source_of and run not in known), None):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(spans[-1][1], start + len(run)), spans[-1][2]
            else:
                spans.append((start, start + len(run), source_of[run]))
    passages = {proposed[found[start].start() : found[end - 1].end()]: case for start, end, case in spans}
    return list(passages.items())


def _texts_of(case: Case) -> Iterator[tuple[str, bool]]:
    yield from ((turn.input, True) for turn in case.turns)
    others = [[turn.expected for turn in case.turns], mocks_data(case.mocks), case.inject, case.simulation]
    yield from ((text, False) for text in texts_in(others))


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return (tuple(words[start : start + length]) for start in range(len(words) - length + 1))
