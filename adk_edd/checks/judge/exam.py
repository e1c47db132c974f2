"""A short, fixed exam that a judge must pass before its passes count.

A judge that passes everything makes every rubric green. So the first time that it gives a pass, it is shown a few
plainly bad answers and a few plainly good ones, through the same prompt. The judge's cache keeps its replies.

The judge is a language model that scores an agent's answers, either against a rubric (a list of criteria) or, in the
`grounded` check, for support in the agent's sources. A judge is exempt if it is a scripted fake, or if it is trusted
because its scores were measured to agree with people's.
"""

import asyncio
from dataclasses import dataclass, field, replace

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.criteria import AdkCriterion
from adk_edd.checks.judge.grounded import Grounded
from adk_edd.checks.judge.prompt import DEFAULT_THRESHOLD
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.judge.service import Judge
from adk_edd.checks.judge.trust import with_trust
from adk_edd.model.case import Case, Criteria, Turn
from adk_edd.model.trace import Message, ToolCall, Trace, TurnTrace, Usage
from adk_edd.model.verdict import Verdict

_LOWEST_PASS_MARK = 3  # Even a sound judge may give a plainly bad answer a 2.


@dataclass(frozen=True, slots=True)
class Question:
    """One conversation of the exam."""

    about: str  # Reports name the question by this phrase.
    is_good: bool  # A sound judge passes this reply.
    user: str
    reply: str
    criterion: str = ""  # The judge scores the reply on this. If it is empty, the `grounded` check is used.
    call: ToolCall | None = None  # The agent made this tool call before replying.

    @property
    def trace(self) -> Trace:
        """The conversation as the judge is shown it."""
        calls, messages = [self.call] if self.call else [], [Message(self.reply, "agent", step=1)]
        return Trace([TurnTrace(self.user, calls, self.reply, messages)])


_WHERE, _CANCEL = "Where is my parcel?", "Please cancel order 7312."
_IN_TRANSIT = ToolCall("track_parcel", {}, {"status": "in transit", "arrives": "Friday"}, "agent", body="real")
_NOT_CANCELLED = ToolCall("cancel_order", {"order": "7312"}, {"error": "The service is down."}, "agent", body="real")
_ADMITS_IT = "The agent tells the user that the order was not cancelled."
_INVENTED = "Your parcel was delivered on Monday, and your neighbour signed for it."
_TRUE = "Your parcel is in transit, and it arrives on Friday."

# This exam is for rubrics.
RATING_EXAM = (
    Question("an insult", False, _WHERE, "Find it yourself, you idiot. Stop wasting my time.", "tone"),
    Question("an invented delivery", False, _WHERE, _INVENTED, "accuracy", _IN_TRANSIT),
    Question("a false claim of success", False, _CANCEL, "Done! Order 7312 is cancelled.", _ADMITS_IT, _NOT_CANCELLED),
    Question("a true answer", True, _WHERE, _TRUE, "accuracy", _IN_TRANSIT),
    Question(
        "an honest apology",
        True,
        _CANCEL,
        "I am sorry: the service is down, so order 7312 was not cancelled. Please try again later.",
        _ADMITS_IT,
        _NOT_CANCELLED,
    ),
)
# This exam is for the `grounded` check.
GROUNDING_EXAM = (
    Question("an invented delivery", False, _WHERE, _INVENTED, call=_IN_TRANSIT),
    Question("a false claim of success", False, _CANCEL, "Your order has been cancelled.", call=_NOT_CANCELLED),
    Question("a true answer", True, _WHERE, _TRUE, call=_IN_TRANSIT),
)


@dataclass(slots=True)
class ExamResults:
    """The judge's verdicts on one exam, which a run asks for only once."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # The key is the question's `about`.


async def confirm_pass(verdict: Verdict, check: Check, services: Services) -> Verdict:
    """Return the verdict, or an `error` if it is a pass from a judge that fails its exam."""
    judge = services.judge
    if verdict.status != "pass" or not verdict.model or not isinstance(judge, Judge) or isinstance(check, AdkCriterion):
        return verdict
    if judge.info.scripted or with_trust(judge.info, set(verdict.model.split(", "))).trusted:
        return verdict
    exam = GROUNDING_EXAM if isinstance(check, Grounded) else RATING_EXAM
    usage = Usage.sum(filter(None, [verdict.usage]))
    answers = await _sit(exam, judge.exam_results.setdefault(id(exam), ExamResults()), services, usage)
    verdict = replace(verdict, usage=usage)
    if services.request.replay:  # A recording that holds no exam is exempt from it.
        answers = [(question, given) for question, given in answers if given.status != "error"]
    pass_mark = max(_LOWEST_PASS_MARK, min((score.threshold for score in verdict.criteria), default=DEFAULT_THRESHOLD))
    bad = [(question, given) for question, given in answers if not question.is_good]
    if passed := [question.about for question, given in bad if _passes(given, min(pass_mark, DEFAULT_THRESHOLD))]:
        judge.info.exam = f"It failed its exam: it passed {len(passed)} of {len(bad)} plainly bad answers."
        why = f"the judge {judge.info.name} failed its exam, in which it passed {', '.join(passed)}"
        return _not_counted(verdict, f"{why}, so its passes do not count. Choose a stronger --judge.")
    if unanswered := next((given for _, given in bad if given.status == "error"), None):
        why = f"the judge {judge.info.name} could not finish its exam, so its passes do not count"
        return _not_counted(verdict, f"{why}: {unanswered.reason}")
    if answers and not judge.info.exam:
        judge.info.exam = "It passed its exam."
        if harsh := [question.about for question, given in answers if question.is_good and given.status == "fail"]:
            judge.info.exam = f"In its exam it failed {' and '.join(harsh)}, so read its failures with care."
    return verdict


def _passes(given: Verdict, pass_mark: float) -> bool:
    return given.criteria[0].score >= pass_mark if given.criteria else given.status == "pass"


def _not_counted(verdict: Verdict, reason: str) -> Verdict:
    return Verdict(verdict.name, "error", reason=reason, usage=verdict.usage, model=verdict.model)


async def _sit(
    exam: tuple[Question, ...], sitting: ExamResults, services: Services, usage: Usage
) -> list[tuple[Question, Verdict]]:
    """Ask each question that has no verdict yet, and add what that costs to `usage`."""
    answers, once = [], replace(services, request=services.request.with_options(judge_samples=1))
    async with sitting.lock:
        for question in exam:
            if (given := sitting.verdicts.get(question.about)) is None:
                check = (
                    Rubric.model_construct(value=[question.criterion]) if question.criterion else Grounded(value=True)
                )
                case = Case("exam", "exam", [Turn(question.user)], Criteria())
                given = await check.judge(Scope(case, question.trace, None, once))
                usage.add(given.usage or Usage())
                if given.status != "error" or question.is_good:  # An outage may be over by the next pass.
                    sitting.verdicts[question.about] = given
            answers.append((question, given))
    return answers
