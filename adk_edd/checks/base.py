"""What every check is given, and what it must provide."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt, JudgeInfo
from adk_edd.model.trace import Gap, ToolCall, Trace, TracePart, TurnTrace
from adk_edd.model.values import Written, as_text
from adk_edd.model.verdict import CallReference, Evidence, Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.files import ANSWER_CHARS
from adk_edd.support.node import canonical_name
from adk_edd.support.privacy import private_values
from adk_edd.support.privacy.masking import learn_credentials, mask_in, unmasked, without_masks
from adk_edd.support.text import clip

_BESIDE_THE_CONVERSATION = ("prompt", "schemas", "time", "unreported", "ran_with", "gave")


def unmasked_trace(trace: Trace, case: Case | None = None) -> Trace:
    """Return the trace with each mask undone that the environment or the case has the value for.

    `masked` is then empty unless a mask is left. The trace's credentials are noted, because a verdict may quote them.
    """
    if not (trace.masked or isinstance(trace, Attempt)):
        learn_credentials(trace)
        return trace
    whole = unmasked(trace, trace.masked if trace.started_as else None, case)  # An older run has neither.
    learn_credentials(whole)
    left = mask_in(whole.content()) or any(next(gaps_of_masks(whole, turn), None) for turn in whole.turns)
    return replace(whole, masked=(trace.masked or {"login": ""}) if left else {})


def gaps_of_masks(trace: Trace, turn: TurnTrace) -> Iterator[Gap]:
    places: list[tuple[TracePart, str | None, Any]] = [("answer", None, turn.answer), ("said", None, turn.said)]
    for call in (*turn.tool_calls, *turn.nodes):
        places.append(("arguments", call.name, [call.args, call.ran_with, trace.schemas.get(call.name)]))
        places.append(("results", call.name, [call.result, call.raised]))
    places += [("state", key, value) for key, value in trace.final_state.items()]
    for part, name, value in places:
        if mask := mask_in(value):
            what = "a private value" if private_values.MASK.match(mask) else "a credential"
            why = f"the stored trace has {mask} in place of {what}, on which this verdict may rest"
            yield Gap(part, why, (name,) if name else (), masked=True)
            if part in ("answer", "said") and private_values.MASK.search(value):
                # A judge never sees the environment's credentials, but it would have read these words.
                yield Gap(part, why)


class JudgeInUse(Protocol):
    info: JudgeInfo


@dataclass(slots=True)
class Services:
    """What the checks of one run share."""

    request: Request
    judge: JudgeInUse | None = None  # made when a rubric first needs it
    prepared: set[Any] = field(default_factory=set)  # set-up that has been checked already
    embedders: dict[str, Any] = field(default_factory=dict)  # the remote ones, by model name


@dataclass(slots=True)
class Scope:
    """The part of a trace that a check is about: one turn, or the whole conversation."""

    case: Case
    trace: Trace
    turn: int | None
    services: Services

    @property
    def turns(self) -> list[TurnTrace]:
        return self.trace.turns if self.turn is None else [self.trace.turns[self.turn]]

    @property
    def answer(self) -> str:
        return self._readable(self.turns[-1].answer)

    @property
    def said(self) -> str:
        return self._readable("\n".join(turn.said for turn in self.turns))

    @property
    def given_state(self) -> dict[str, Any]:
        return self.case.state or self.trace.given_state

    @property
    def given_texts(self) -> list[str]:
        """Memories and artifacts, which ADK puts before the model outside any tool's result."""
        return [*self.case.memory, *filter(None, (file.text for file in self.case.artifacts.values()))]

    @property
    def calls(self) -> list[ToolCall]:
        """Calls at any depth. A call that ran on being confirmed belongs to the confirming turn too."""
        alone = self.turn is not None
        return [call for turn in self.turns for call in turn.tool_calls if not call.resumed or (alone and call.body)]

    @property
    def calls_and_nodes(self) -> list[ToolCall]:
        return [*self.calls, *(node for turn in self.turns for node in turn.nodes)]

    @property
    def as_run(self) -> list[ToolCall]:
        """The calls whose arguments a callback changed, with those that the tool got."""
        return [replace(call, args=call.ran_with) for call in self.calls if call.ran_with is not None]

    def reference_to(self, call: ToolCall) -> CallReference | None:
        """Return where a call is in the trace. It may be a copy with the arguments that the tool really got."""
        for number, turn in enumerate(self.trace.turns):
            for known in (*turn.tool_calls, *turn.nodes):
                if known.args is call.args or known.ran_with is call.args:
                    return CallReference(call.name, number, call.step)
        return None

    def gaps(self, turn: TurnTrace) -> list[Gap]:
        masks = gaps_of_masks(self.trace, turn) if self.trace.masked else ()
        unread = (name for name, file in self.case.artifacts.items() if file.text is None)
        files = (
            Gap("prompt", f"the artifact {name} is not text, and cannot be read", doubts=("fail",)) for name in unread
        )
        return [*turn.unseen, *self.trace.unseen, *masks, *files]

    def _readable(self, text: str) -> str:
        return without_masks(within_limit(text)) if self.trace.masked else within_limit(text)


def within_limit(text: str) -> str:
    if len(text) > ANSWER_CHARS:
        raise CannotJudge(f"the answer has {len(text):,} characters, and the limit is {ANSWER_CHARS:,}")
    return text


class Check(Written):
    # Its fields are the keys of its long form, and `value` alone is its short form. Only `judge` must be written.

    short_form, keys_are = "value", "option"
    name: ClassVar[str]
    stage: ClassVar[str] = "commit"
    reads_answer: ClassVar[bool] = False
    reads_results: ClassVar[bool] = False  # what the tools gave, and whether they worked
    forbids: ClassVar[bool] = False  # so a part of a conversation is enough to fail it

    @classmethod
    def long_form(cls, written: Any) -> Any:
        if "value" not in cls.model_fields:
            return {} if as_text(written) == "true" else super().long_form(written)
        is_long = isinstance(written, dict) and any(canonical_name(str(key)) == "value" for key in written)
        return super().long_form(written) if is_long else {"value": written}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return handler(schema) if "value" in cls.model_fields else {"anyOf": [handler(schema), {"const": True}]}

    @property
    def label(self) -> str:
        return self.name

    @property
    def first_stage(self) -> str:
        return self.stage

    def is_remote(self, request: Request) -> bool:
        """Whether it calls out to a model, so that a recording must keep its verdict."""
        return False

    def why_invalid_for(self, case: Case) -> str | None:
        """Why this case cannot have this check, as far as the suite alone shows."""
        return None

    async def prepare(self, case: Case, services: Services) -> None:
        """Before any model call, raise InputError for whatever would stop this check from running."""

    @abstractmethod
    async def judge(self, scope: Scope) -> Verdict:
        """Raise CannotJudge when the evidence is missing."""

    def gaps(self, scope: Scope) -> list[Gap]:
        """In the part of the trace that it reads. A conversation's answer is its last."""
        *earlier, last = scope.turns
        return [*(gap for turn in earlier for gap in scope.gaps(turn) if gap.part != "answer"), *scope.gaps(last)]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        """Whether what lies in the gap could overturn its verdict."""
        if not self.reads_answer:  # it has not said what it reads
            return gap.part not in _BESIDE_THE_CONVERSATION and (passed or not self.forbids)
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
