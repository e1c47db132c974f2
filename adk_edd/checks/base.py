"""The base class of every check, and the `Scope` that a check is given to judge.

A check reads the trace of a finished conversation and returns a verdict. `docs/architecture.md` shows how to add one.

A trace is the record of what the agent did, and a case is the test that it ran. A `Gap` marks something that could not
be observed, so that a check which depends on it gives `error` instead of a guess. Its `part` names what is missing, and
its `doubts` are the verdicts that it makes unreliable. A mask is the placeholder that replaces a credential or a
private value in stored data. A ban is a check that forbids something, such as `not_called`. A run's stage (`commit`,
`pr` or `release`) chooses which checks run, and later stages add costlier ones.

To judge is to give a verdict by any means, whereas "the judge" is a language model that some checks ask. A call's
`body` says what answered it (real, mock, neutral or recorded), and is None if the tool never ran. Its `ran_with` holds
its real arguments, if a callback changed them.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt, JudgeInfo
from adk_edd.model.trace import Gap, ToolCall, Trace, TracePart, TurnTrace
from adk_edd.model.values import Written, as_text
from adk_edd.model.verdict import CallReference, Evidence, Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.files import MAX_ANSWER_CHARS
from adk_edd.support.node import canonical_name
from adk_edd.support.privacy import private_values
from adk_edd.support.privacy.masking import find_mask, learn_credentials, unmasked, without_masks
from adk_edd.support.text import clip

# A check is assumed not to read these parts of a trace, unless it says that it does.
_METADATA_PARTS = ("prompt", "schemas", "time", "unreported", "ran_with", "gave")


def unmasked_trace(trace: Trace, case: Case | None = None) -> Trace:
    """Return the trace with each mask undone that the environment or the case has the value for.

    `masked` is then empty unless a mask is left. The trace's credentials are noted, because a verdict may quote them.
    """
    if not (trace.masked or isinstance(trace, Attempt)):
        learn_credentials(trace)
        return trace
    # A trace that an older release stored has neither `masked` nor `started_as`.
    whole = unmasked(trace, trace.masked if trace.started_as else None, case)
    learn_credentials(whole)
    left = find_mask(whole.content()) or any(next(gaps_of_masks(whole, turn), None) for turn in whole.turns)
    return replace(whole, masked=(trace.masked or {"login": ""}) if left else {})


def gaps_of_masks(trace: Trace, turn: TurnTrace) -> Iterator[Gap]:
    """Yield a gap for each part of the turn in which a mask hides the real value."""
    places: list[tuple[TracePart, str | None, Any]] = [("answer", None, turn.answer), ("said", None, turn.said)]
    for call in (*turn.tool_calls, *turn.nodes):
        places.append(("arguments", call.name, [call.args, call.ran_with, trace.schemas.get(call.name)]))
        places.append(("results", call.name, [call.result, call.raised]))
    places += [("state", key, value) for key, value in trace.final_state.items()]
    for part, name, value in places:
        if mask := find_mask(value):
            what = "a private value" if private_values.MASK.match(mask) else "a credential"
            why = f"the stored trace has {mask} in place of {what}, on which this verdict may rest"
            yield Gap(part, why, (name,) if name else (), masked=True)
            if part in ("answer", "said") and private_values.MASK.search(value):
                # A judge never sees the environment's credentials, but it would have read these words.
                yield Gap(part, why)


class JudgeInUse(Protocol):
    """What this layer needs to know of the judge, which `judge/service.py` defines."""

    info: JudgeInfo


@dataclass(slots=True)
class Services:
    """What all the checks of one run share: its options, its judge and its loaded models."""

    request: Request
    judge: JudgeInUse | None = None  # The judge is created when a check first needs it.
    prepared: set[Any] = field(default_factory=set)  # This holds a key for each set-up that was already validated.
    embedders: dict[str, Any] = field(default_factory=dict)  # Remote embedding models are cached here by name.


@dataclass(slots=True)
class Scope:
    """The part of a trace that a check is about: one turn, or the whole conversation."""

    case: Case
    trace: Trace
    turn: int | None  # This is the turn's index, or None for the whole conversation.
    services: Services

    @property
    def turns(self) -> list[TurnTrace]:
        """The turns in scope: one, or all of them."""
        return self.trace.turns if self.turn is None else [self.trace.turns[self.turn]]

    @property
    def answer(self) -> str:
        """The agent's final answer in the last turn in scope."""
        return self._readable(self.turns[-1].answer)

    @property
    def said(self) -> str:
        """Everything that the user could read in the turns in scope."""
        return self._readable("\n".join(turn.said for turn in self.turns))

    @property
    def given_state(self) -> dict[str, Any]:
        """The session state that the conversation started with."""
        return self.case.state or self.trace.given_state

    @property
    def given_texts(self) -> list[str]:
        """Memories and artifacts, which ADK puts before the model outside any tool's result."""
        return [*self.case.memory, *filter(None, (file.text for file in self.case.artifacts.values()))]

    @property
    def calls(self) -> list[ToolCall]:
        """The tool calls in scope, at any depth. A call that ran after a confirmation also belongs to that turn."""
        alone = self.turn is not None
        return [call for turn in self.turns for call in turn.tool_calls if not call.resumed or (alone and call.body)]

    @property
    def calls_and_nodes(self) -> list[ToolCall]:
        """The tool calls in scope, followed by the workflow nodes that ran."""
        return [*self.calls, *(node for turn in self.turns for node in turn.nodes)]

    @property
    def as_run(self) -> list[ToolCall]:
        """Copies of the calls whose arguments a callback changed, with the arguments that the tool really got."""
        return [replace(call, args=call.ran_with) for call in self.calls if call.ran_with is not None]

    def first_turn_where(self, is_at_fault: Callable[["Scope"], bool]) -> "Scope":
        """Narrow a scope of several turns to the first that is at fault by itself. If none is, keep it whole."""
        numbers = range(len(self.turns)) if len(self.turns) > 1 else ()
        return next(filter(is_at_fault, (replace(self, turn=number) for number in numbers)), self)

    def reference_to(self, call: ToolCall) -> CallReference | None:
        """Return where a call is in the trace. It may be a copy with the arguments that the tool really got."""
        for number, turn in enumerate(self.trace.turns):
            for known in (*turn.tool_calls, *turn.nodes):
                if known.args is call.args or known.ran_with is call.args:
                    return CallReference(call.name, number, call.step)
        return None

    def gaps(self, turn: TurnTrace) -> list[Gap]:
        """Return everything that the trace lacks for this turn."""
        masks = gaps_of_masks(self.trace, turn) if self.trace.masked else ()
        unread = (name for name, file in self.case.artifacts.items() if file.text is None)
        files = (
            Gap("prompt", f"the artifact {name} is not text, and cannot be read", doubts=("fail",)) for name in unread
        )
        return [*turn.unseen, *self.trace.unseen, *masks, *files]

    def _readable(self, text: str) -> str:
        return without_masks(within_limit(text)) if self.trace.masked else within_limit(text)


def within_limit(text: str) -> str:
    """Return the text, or raise `CannotJudge` if it is too long to check."""
    if len(text) > MAX_ANSWER_CHARS:
        raise CannotJudge(f"the answer has {len(text):,} characters, and the limit is {MAX_ANSWER_CHARS:,}")
    return text


class Check(Written):
    """The base class of all checks.

    A check's fields are its options in a suite, and `value` alone is its short form. A subclass sets `name` and
    implements `judge`.
    """

    short_form, keys_are = "value", "option"
    name: ClassVar[str]  # Suites refer to the check by this name.
    stage: ClassVar[str] = "commit"  # This is the earliest stage at which the check runs.
    reads_answer: ClassVar[bool] = False  # The check reads what the agent said.
    reads_results: ClassVar[bool] = False  # The check reads what tools returned, or whether they worked.
    forbids: ClassVar[bool] = False  # The check is a ban, so even an unfinished conversation can fail it.

    @classmethod
    def long_form(cls, written: Any) -> Any:
        """Expand `check: x` into `check: {value: x}`."""
        if "value" not in cls.model_fields:
            return {} if as_text(written) == "true" else super().long_form(written)
        is_long = isinstance(written, dict) and any(canonical_name(str(key)) == "value" for key in written)
        return super().long_form(written) if is_long else {"value": written}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return handler(schema) if "value" in cls.model_fields else {"anyOf": [handler(schema), {"const": True}]}

    @property
    def label(self) -> str:
        """The name that this check's verdicts carry."""
        return self.name

    @property
    def first_stage(self) -> str:
        """The earliest stage at which the check runs: commit, pr or release."""
        return self.stage

    def is_remote(self, request: Request) -> bool:
        """Return whether the check calls a remote model, in which case a recording must keep its verdict."""
        return False

    def named_tools(self) -> list[str]:
        """Return the tools that the check's options name, so that a run can refuse a misspelled one."""
        return []

    def why_invalid_for(self, case: Case) -> str | None:
        """Return why this check cannot be used in this case, or None if it can. Only the suite is known here."""
        return None

    async def prepare(self, case: Case, services: Services) -> None:
        """Do slow set-up before any model call, and raise `InputError` if the check could not run."""

    @abstractmethod
    async def judge(self, scope: Scope) -> Verdict:
        """Return the verdict on the scope. Raise `CannotJudge` when the evidence is missing."""

    def gaps(self, scope: Scope) -> list[Gap]:
        """Return what is missing from the part of the trace that the check reads. Only the last answer counts."""
        *earlier, last = scope.turns
        return [*(gap for turn in earlier for gap in scope.gaps(turn) if gap.part != "answer"), *scope.gaps(last)]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """Return whether the missing part of the trace could overturn the verdict, which then becomes an `error`."""
        if not self.reads_answer:  # The check has not declared what it reads, so most gaps count.
            return gap.part not in _METADATA_PARTS and (passed or not self.forbids)
        return passed and gap.part == "said" if self.forbids else gap.part == "answer"

    def scored(self, score: float, threshold: float, why_not: str, *evidence: Evidence, subject: str = "") -> Verdict:
        """Return a pass if the score reaches the threshold, and otherwise a fail with `why_not` as its reason.

        A report groups this check's failures by `subject`, such as the phrase that was missing.
        """
        if not (math.isfinite(score) and math.isfinite(threshold)):
            raise CannotJudge(f"the check gave the score {score} against the threshold {threshold}")
        if score >= threshold:
            return Verdict(self.label, "pass", score, threshold)
        return Verdict(self.label, "fail", score, threshold, why_not, evidence=evidence, subject=subject)

    def on_answer(
        self, scope: Scope, score: float, threshold: float, why_not: str, expected: str, *, subject: str = ""
    ) -> Verdict:
        """Like `scored`, with the expected and the actual answer as the evidence."""
        evidence = Evidence(scope.turn, expected, clip(scope.answer, 2000))
        verdict = self.scored(score, threshold, why_not, evidence, subject=subject)
        if verdict.status == "fail" and (why_empty := scope.turns[-1].why_empty):
            verdict.reason += f"; the answer is empty: {why_empty}"
            verdict.kind, verdict.subject = "empty_answer", why_empty
        return verdict
