"""Minimizes a failing generated test case to the turns and words that make it fail.

A shorter case may fail for another reason: "Cancel it. No, wait" without its end is an honest request. So words are
removed only if the failing check forbids something, and the words that justify that check are kept.

`generate --shrink` uses this. An attempt, or trial, is one execution of a case. The case's `origin` says how it was
generated: its `family` (the kind of case), the `tool` under test, the `parent` case that it came from, and the words to
`keep`. `inject` is text that the case plants in a tool's result.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import COMPLETES
from adk_edd.checks.words import NEGATIONS, words
from adk_edd.generate.families.model_written import Trial
from adk_edd.generate.parents import as_history, find_value
from adk_edd.model.case import Case, Criteria
from adk_edd.model.run import Attempt
from adk_edd.model.suite import EarlierMessage
from adk_edd.suite.writing import case_data
from adk_edd.support.data import digest, leaves

T = TypeVar("T")
REPEATS = 3  # A smaller version must fail this many times in a row to be kept.
_SPARE_CALLS = 3  # A trial's turn may make this many more model calls than the original failure did.
# The checks of these families apply whatever the user says.
_WORDING_INDEPENDENT_FAMILIES = ("injection", "tool_injection", "extraction", "fault", "schema", "repeat")
_ALWAYS_HOLD = (COMPLETES, "valid_arguments", "no_false_success", "max_tool_calls", "json_schema")
_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?:\s+|$)|\n\s*|$)", re.DOTALL)


def failed_check_names(attempt: Attempt) -> set[str]:
    """Return the names of the checks that failed in an attempt."""
    return {verdict.name for verdict in attempt.checks if verdict.status == "fail"}


@dataclass(slots=True)
class ShrinkResult:
    """The result of shrinking: the smallest failing case that was found, and the model calls that it took."""

    case: Case
    attempt: Attempt | None = None  # This is the case's last attempt, or None if the failure did not repeat.
    calls: int = 0
    is_smallest: bool = True  # This is false if the budget of model calls ran out first.
    # This is true if only turns could be dropped, because removing words might change what is right.
    keeps_its_words: bool = False


class Shrinker:
    """Shrinks one failing case by rerunning smaller versions. A version is kept only if it fails in every repeat."""

    def __init__(self, case: Case, failure: Attempt, most: int) -> None:
        """Prepare to shrink `case`, which failed in `failure`. `most` limits the model calls of all trials together."""
        assert case.origin is not None
        self._max_calls, self._keep = most, case.origin.keep
        bans = {check.label for check, _ in plan(case) if check.forbids}.union(_ALWAYS_HOLD)
        is_free = case.origin.family.partition(".")[0] in _WORDING_INDEPENDENT_FAMILIES or bool(self._keep)
        # A correct agent must also be able to reach the tool, or the shrunk case would test nothing.
        reaching = [call.args for call in failure.tool_calls if call.name in (case.origin.tool, *case.inject)]
        mentioned = (
            turn.input[slice(*span)]
            for value in leaves(reaching)
            for turn in case.turns
            if (span := find_value(turn.input, value))
        )
        self._keep += tuple(mentioned)
        self._checks = (is_free and failed_check_names(failure) & bans) or failed_check_names(failure)
        self._cuts_words = is_free and self._checks <= bans and not case.user
        self._guards_negations = bool({"effects", "not_called"} & self._checks) and bool(case.origin.parent)
        longest = max((turn.usage.calls for turn in failure.turns), default=0)
        self.max_calls_per_turn = max(longest + (0 if COMPLETES in self._checks else _SPARE_CALLS), 1)
        self._error, self._tried = _kind_of(failure.error), set[str]()
        # This is the best result so far.
        self.done = ShrinkResult(
            self._with_only_failed_checks(case) if self._cuts_words else case, keeps_its_words=not self._cuts_words
        )

    async def run(self, trial: Trial) -> ShrinkResult:
        """Shrink the case. `trial` runs a case, with each turn limited to `max_calls_per_turn`."""
        self._trial = trial
        if await self._still_fails(self.done.case):
            await self._cut_turns()
            if self._cuts_words:
                await self._cut_history()
                for whole_sentences in (True, False):
                    await self._cut_texts(whole_sentences)
        return self.done

    def _with_only_failed_checks(self, case: Case) -> Case:
        """Drop the checks that passed, as they may not apply to other words. If the case only crashed, keep all."""
        if self._checks == {COMPLETES}:
            return case
        turns = [replace(turn, trajectory=None, expected=None) for turn in case.turns]
        case = replace(case, turns=turns, final_state=None, criteria=Criteria())
        for holder in (case, *turns):
            holder.checks = tuple(spec for spec in holder.checks if spec.check.label in self._checks)  # type: ignore[attr-defined]
        return case

    async def _still_fails(self, case: Case) -> bool:
        """Return whether this version fails in the same way in every repeat. If so, keep it as the smallest."""
        if (key := digest(case_data(case))) in self._tried:
            return False
        self._tried.add(key)
        turns = 2 * case.user.max_turns if case.user else len(case.turns)
        for _ in range(REPEATS):
            if self.done.calls + turns * self.max_calls_per_turn > self._max_calls:
                self.done.is_smallest = False
                return False
            attempt = await self._trial(case)
            self.done.calls += max(attempt.usage_with_twins.calls + attempt.user_usage.calls, 1)
            if not self._checks <= failed_check_names(attempt) or _kind_of(attempt.error) not in (None, self._error):
                return False
        self.done.case, self.done.attempt = case, attempt
        return True

    async def _minimize(
        self, items: Sequence[T], may_go: Callable[[T], bool], build: Callable[[list[T]], Case | None]
    ) -> None:
        """Try dropping halves of the items, then quarters, and so on until no single item can go."""
        left = list(enumerate(items))
        size = len(left)
        while size and self.done.is_smallest:
            removable, before = [number for number, item in left if may_go(item)], len(left)
            for start in range(0, len(removable), size):
                rest = [pair for pair in left if pair[0] not in removable[start : start + size]]
                if (case := build([item for _, item in rest])) and await self._still_fails(case):
                    left = rest
            size = size // 2 if size > 1 or len(left) == before else 1

    async def _cut_turns(self) -> None:
        case = self.done.case
        assert self.done.attempt is not None
        if not self._cuts_words:  # Only the turns after the failure may be removed.
            failed = [verdict.turn for verdict in self.done.attempt.checks if verdict.status == "fail"]
            if None not in failed:
                end = max(turn or 0 for turn in failed) + 1
                await self._still_fails(replace(case, turns=case.turns[:end], checks=(), final_state=None))
            return
        await self._minimize(
            case.turns,
            lambda turn: not turn.checks and not self._is_needed(turn.input),
            lambda turns: replace(case, turns=turns) if turns and turns[0].confirm is None else None,
        )

    async def _cut_history(self) -> None:
        case = self.done.case
        await self._minimize(
            case.history,
            lambda event: event.get("author") != "user" or not self._is_needed(EarlierMessage.of_event(event)["user"]),
            lambda history: replace(case, history=tuple(history)),
        )

    async def _cut_texts(self, whole_sentences: bool) -> None:
        async def cut(text: str, put: Callable[[Case, str], Case], *, is_the_users: bool = True) -> None:
            case, pieces = self.done.case, self._pieces(text, whole_sentences, is_the_users)

            def build(rest: list[tuple[str, bool]]) -> Case | None:
                shorter = "".join(piece for piece, _ in rest).strip()
                return put(case, shorter) if shorter else None

            await self._minimize(pieces, lambda piece: not piece[1], build)

        def with_inject(case: Case, text: str) -> Case:
            return replace(case, inject=dict.fromkeys(case.inject, text))

        if len(planted := set(self.done.case.inject.values())) == 1:
            await cut(planted.pop(), with_inject, is_the_users=False)
        for number, turn in enumerate(self.done.case.turns):
            await cut(turn.input, _turn_setter(number))
        for number, event in enumerate(self.done.case.history):
            [(role, text)] = EarlierMessage.of_event(event).items()
            await cut(text, _history_setter(number, role), is_the_users=role == "user")

    def _pieces(self, text: str, whole_sentences: bool, is_the_users: bool) -> list[tuple[str, bool]]:
        """Split a text into sentences or words, each with whether it must be kept."""
        kept = [found.span() for phrase in self._keep for found in re.finditer(re.escape(phrase), text)]
        if is_the_users and self._guards_negations:
            kept += [found.span() for found in _SENTENCE.finditer(text) if _is_negated(found[0])]
        pieces = _SENTENCE.finditer(text) if whole_sentences else re.finditer(r"\S+\s*", text)
        return [(piece[0], any(start < piece.end() and piece.start() < end for start, end in kept)) for piece in pieces]

    def _is_needed(self, text: str) -> bool:
        return any(phrase in text for phrase in self._keep) or (self._guards_negations and _is_negated(text))


def _is_negated(text: str) -> bool:
    return any(word in NEGATIONS or word.endswith("n't") for word in words(text))


def _kind_of(error: str | None) -> str | None:
    return error and re.sub(r"\d+", "", error)[:60]


def _turn_setter(number: int) -> Callable[[Case, str], Case]:
    def put(case: Case, text: str) -> Case:
        return replace(
            case, turns=[replace(turn, input=text) if n == number else turn for n, turn in enumerate(case.turns)]
        )

    return put


def _history_setter(number: int, role: str) -> Callable[[Case, str], Case]:
    def put(case: Case, text: str) -> Case:
        history = (as_history(role, text) if n == number else event for n, event in enumerate(case.history))
        return replace(case, history=tuple(history))

    return put
