"""Finding signs of trouble in one conversation, from its structure alone, so that they work in any language."""

import json
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any

from adk_edd.analysis.triage.findings import Kind, Occurrence, Sign, Sketch
from adk_edd.checks.calls.results import has_run, outcome_of
from adk_edd.checks.sources import texts_in
from adk_edd.model.case import Case
from adk_edd.model.diagnosis import subject_of_crash
from adk_edd.model.trace import ToolCall, Trace, TurnTrace
from adk_edd.support.node import canonical_name
from adk_edd.support.privacy.masking import Redactor, learn_credentials
from adk_edd.support.text import clip, show, show_call

LOOP = 3  # So many equal calls in one turn are a loop.

_ID = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[!-~]{3,100}|\d{5,40}|[!-~]+@[!-~]+")
# These have letters and digits as ids do, and an agent may rightly work them out: dates, times, measures and paths.
_COMPUTED = re.compile(r"\d{4}-\d\d-\d\d.*|\d[\d.:]*[A-Za-z]{1,3}|.*[/\\].*")
_SHORTEST_REQUEST = 15  # This is in bytes, since a script that needs fewer characters takes more bytes for each.
_SAME_REQUEST = 0.85  # A repeat has this share of the earlier message's runs of three characters.
_TURNS_COMPARED = 5


def sketch_of(name: str, trace: Trace, settings: Case) -> Sketch:
    """Summarise a conversation. `settings` has the `fails_when` of the user's suite, if any."""
    if trace.error is not None and not trace.turns:
        return Sketch(name, unreadable=Redactor()(trace.error))
    finder = _SignFinder(name, trace, settings)
    finder.find_all()
    calls = [call for call in trace.tool_calls if call.is_work]
    inputs = {turn.input for turn in trace.turns}
    return Sketch(
        name,
        turns=len(trace.turns),
        tokens=trace.usage.total,
        tools=tuple(sys.intern(call.name) for call in calls),
        is_a_dialogue=len(inputs) > 1,
        request_words=_word_pieces(min(inputs)) if len(inputs) == 1 else (),
        id_arguments=tuple(map(sys.intern, sorted(finder.id_arguments))),
        signs=tuple(finder.signs.values()),
    )


def is_an_id(argument: str, value: Any) -> bool:
    """Return whether a value names one thing, judging by its form or by an argument that is declared as an id."""
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value == "":
        return False
    if canonical_name(argument).rpartition("_")[2] in ("id", "ids"):
        return True
    return isinstance(value, str) and bool(_ID.fullmatch(value)) and not _COMPUTED.fullmatch(value)


class _SignFinder:
    """Collects the first sign of each kind and subject in one conversation."""

    def __init__(self, name: str, trace: Trace, settings: Case) -> None:
        self._name, self._trace, self._settings = name, trace, settings
        self.signs: dict[tuple[Kind, str], Sign] = {}
        self.id_arguments: set[str] = set()

    def find_all(self) -> None:
        trace = self._trace
        for index, turn in enumerate(trace.turns):
            self._find_a_bad_end(index, turn)
            self._find_loops(index, turn)
        if trace.error is not None:
            self._add_early_end(len(trace.turns) - 1, trace.error, crashed=trace.blame == "agent")
        self._find_made_up_ids()
        self._find_repeated_requests()

    def _add(self, kind: Kind, subject: str, turn: int, detail: str, call: ToolCall | None = None) -> None:
        if (kind, subject) not in self.signs:
            if not self.signs:
                learn_credentials(self._trace)
            redact, (step, tool) = Redactor(), (call.step, call.name) if call else (None, "")
            place = Occurrence(self._name, clip(redact(detail)), turn, step, tool)
            self.signs[kind, subject] = Sign(kind, redact(subject), place)

    def _add_early_end(self, index: int, why: str, *, crashed: bool) -> None:
        calls = self._trace.turns[index].tool_calls
        unanswered = calls[-1] if calls and calls[-1].result is None else None
        subject = subject_of_crash(why, self._trace) if crashed else ""
        self._add("crash" if crashed else "unfinished", subject, index, why, unanswered)

    def _find_a_bad_end(self, index: int, turn: TurnTrace) -> None:
        if turn.cut_short:
            self._add_early_end(index, turn.cut_short, crashed=turn.crashed)
            return
        calls = [call for call in turn.tool_calls if call.is_work and has_run(call) and not call.declined]
        last_step = max((call.step for call in calls), default=None)
        for call in (call for call in calls if call.step == last_step):
            if outcome_of(call, self._settings) == "failed":
                detail = f"{show_call(call.name, call.args)} gave {call.raised or show(call.result, 120)}"
                self._add("failed_call", call.name, index, detail, call)
        is_hidden = any(gap.part in ("said", "answer") for gap in (*turn.unseen, *self._trace.unseen))
        # A turn that waits for a confirmation or a long-running tool has nothing to say yet.
        waits = any(call.waits or call.result is None for call in turn.tool_calls if call.is_work)
        if not (turn.answer.strip() or any(map(str.strip, turn.also_shown)) or is_hidden or waits):
            self._add("empty_reply", "", index, f"no reply to {show(turn.input, 120)}: {turn.why_empty or 'no text'}")

    def _find_loops(self, index: int, turn: TurnTrace) -> None:
        seen, calls = Counter[str](), turn.calls
        if len(calls) < LOOP or self._lacks(turn, "arguments"):
            return
        keys = [_key(call) for call in calls]
        for call, key in zip(calls, keys, strict=True):
            seen[key] += 1
            if seen[key] == LOOP:
                self._add("loop", call.name, index, f"{show_call(call.name, call.args)}, {keys.count(key)} times", call)
                results = [made.result for made, other in zip(calls, keys, strict=True) if other == key]
                is_stuck = results[0] == results[-1] or outcome_of(call, self._settings) == "failed"
                self.signs["loop", call.name].may_be_polling = not is_stuck

    def _lacks(self, turn: TurnTrace, *parts: str) -> bool:
        gaps = (*turn.unseen, *self._trace.unseen)
        return any(gap.part in parts and gap.why != turn.cut_short for gap in gaps)

    def _find_made_up_ids(self) -> None:
        trace = self._trace
        given = _GivenTexts([trace.user_id, trace.given_state, trace.instructions, trace.schemas])
        given.add([message.text for message in trace.history])
        by_tools = {key for call in trace.tool_calls for key in call.state}
        given.add({key: value for key, value in trace.final_state.items() if key not in by_tools})
        for index, turn in enumerate(trace.turns):
            if turn.files or self._lacks(turn, "input", "results", "arguments"):
                return  # From here on, an id may have come from what cannot be read.
            given.add([turn.input, [call.result for call in (*turn.answered, *turn.nodes)]])
            step, results = None, list[Any]()
            for call in sorted(turn.tool_calls, key=lambda call: call.step):
                if call.step != step:  # Calls that share a step did not know each other's results.
                    given.add(results)
                    step, results = call.step, []
                results += [call.result, call.raised, call.state]
                for argument, value in _ids_in(call.args) if call.is_work else ():
                    self.id_arguments.add(subject := f"{call.name}.{argument}")
                    if not given.hold(value):
                        detail = f"nothing gave {show(value, 80)}, in {show_call(call.name, call.args)}"
                        self._add("made_up_id", subject, index, detail, call)
            given.add(results)

    def _find_repeated_requests(self) -> None:
        requests = [
            (index, _Request(turn)) for index, turn in enumerate(self._trace.turns) if not self._lacks(turn, "input")
        ]
        requests = [(index, request) for index, request in requests if request.is_long_enough]
        for place, (index, request) in enumerate(requests):
            for earlier_index, earlier in requests[max(0, place - _TURNS_COMPARED) : place]:
                if request.repeats(earlier):
                    detail = f"{show(self._trace.turns[index].input, 160)} repeats turn {earlier_index + 1}"
                    self._add("repeated_request", "", index, detail)
                    return


def _word_pieces(text: str) -> tuple[str, ...]:
    """Cut the start of a text into runs of a few letters, since some scripts have no spaces between words."""
    return tuple(dict.fromkeys(map(sys.intern, re.findall(r"[^\W\d_]{2,6}", _folded(text[:300])))))


def _key(call: ToolCall) -> str:
    return json.dumps([call.name, call.args], sort_keys=True, default=repr)


def _ids_in(value: Any, argument: str = "") -> Iterator[tuple[str, str]]:
    """Yield each id in a call's arguments as text, with the name of the argument or field that holds it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _ids_in(item, str(key))
    elif isinstance(value, list):
        for item in value:
            yield from _ids_in(item, argument)
    elif is_an_id(argument, value):
        yield from ((argument, text) for text in texts_in(value))


def _folded(text: str) -> str:
    """Return a text in lower case, with the digits of every script as 0 to 9."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.digit(digit[0])), text)


class _GivenTexts:
    """All that the agent has been given so far. It is turned into text only when an id is looked for."""

    def __init__(self, first: Any) -> None:
        self._waiting, self._texts, self._found = [first], list[str](), set[str]()

    def add(self, value: Any) -> None:
        self._waiting.append(value)

    def hold(self, value: str) -> bool:
        """Return whether the id was given, with any punctuation. Its number alone will do, as 1234 for ORD-1234."""
        if value in self._found:
            return True
        if self._waiting:
            self._texts.append(_folded("\n".join(texts_in(self._waiting, keys=True))))
            self._waiting = []
        characters = re.findall(r"[^\W_]", folded := _folded(value))
        numbers = re.findall(r"\d+", folded)
        forms = [characters, *([list(numbers[0])] if len(numbers) == 1 and len(numbers[0]) >= 3 else [])]
        if any(_has_whole(text, folded) for text in self._texts) or any(map(self._hold_spaced, forms)):
            self._found.add(value)
        return value in self._found

    def _hold_spaced(self, characters: list[str]) -> bool:
        pattern = re.compile(r"(?<!\d)" + r"[\W_]{0,2}".join(map(re.escape, characters)) + r"(?!\d)")
        return any(map(pattern.search, self._texts))


def _has_whole(text: str, value: str) -> bool:
    """Return whether the text has the value, other than as part of a longer number. This spares compiling a pattern."""
    start = text.find(value)
    return start >= 0 and not (text[start - 1 : start].isdigit() or text[start + len(value) :][:1].isdigit())


class _Request:
    """One message of the user, in a form that can be compared with another in any script."""

    def __init__(self, turn: TurnTrace) -> None:
        self._turn, folded = turn, _folded(turn.input[:2000])
        self._text = re.sub(r"[\W_]+", "", folded)
        self._numbers = set(re.findall(r"\d+", folded))
        self._runs = {self._text[start : start + 3] for start in range(len(self._text) - 2)}
        self.is_long_enough = len(self._text.encode(errors="replace")) >= _SHORTEST_REQUEST

    def repeats(self, earlier: "_Request") -> bool:
        """Return whether this asks the same again. Like words that led to other calls asked for something else."""
        shared = len(self._runs & earlier._runs)
        if shared < _SAME_REQUEST * len(earlier._runs) or shared < len(self._runs) / 3:
            return False
        ours, theirs = ({_key(call) for call in request._turn.calls} for request in (self, earlier))
        return self._numbers == earlier._numbers and not (ours and theirs and ours.isdisjoint(theirs))
