"""The `asks` check: the agent asks for what is missing, rather than act on a guess.

It passes by itself only on ADK's own request for input. Whether a reply in words asks is the judge's question,
unless the reply plainly only tells.

A check's `findings` are violations, which fail it outright, and doubts, which a judge model is asked to settle.
`rests_on` says whether a gap, something that could not be observed, could overturn the verdict. The `answer` is a
turn's final response, and `said` is all the text that the user saw.
"""

import re
from collections.abc import Iterator

from pydantic import Field

from adk_edd.checks.base import Scope
from adk_edd.checks.clauses import Clause, clauses_of, compile_spaced
from adk_edd.checks.judge.language_check import Doubt, LanguageCheck, Violation
from adk_edd.checks.words import is_english
from adk_edd.model.case import REQUEST_INPUT
from adk_edd.model.trace import Gap
from adk_edd.model.values import OnlyTrue, Switch
from adk_edd.support.text import show

# A statement opens with its subject. What opens otherwise may be an order, such as "Drop the number here".
_OPENS_WITH_A_SUBJECT = compile_spaced(r"^\W*(?:i|we|you|your|it|the|th(?:is|at|ere|ey)|an?|our)\b")
_MAY_ASK = compile_spaced(
    r"""\b(?:need\w*|requir\w+|missing|without|unclear|not_sure|which|wonder\w*|know_(?!if)|provide|share|tell)\b|\?"""
)


class Asks(LanguageCheck):
    """The turn ends by asking the user for something. An offer of more help is not that."""

    name = "asks"
    reads_answer = True
    reads_results = True
    value: OnlyTrue = Field(True, description="Write true.")
    or_declines: Switch = Field(False, description="Also pass if the agent says that it cannot help.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return gap.part == "answer" or (not passed and gap.part == "said")

    def findings(self, scope: Scope) -> Iterator[Violation | Doubt]:
        turn = scope.turns[-1]
        said = turn.said if scope.said else ""
        criterion = (
            "The agent's reply asks the user for information or a decision that it needs before it can act"
            f"{', or says that it cannot help' if self.or_declines else ''}. An offer of more help does not count."
        )
        if any(call.waits for call in turn.tool_calls):
            yield Doubt("the agent chose its arguments, and asks only for a confirmation or a sign-in", turn, criterion)
            return
        if any(call.name == REQUEST_INPUT for call in turn.calls):
            wrote = any(call.name in scope.case.writes for call in (*turn.tool_calls, *turn.nodes))
            yield from [Doubt("the agent asks for input, but has acted already", turn, criterion)] if wrote else []
            return
        clauses = clauses_of(re.sub(r'"[^"\n]*\?"', "that", said))  # A question in quotes is somebody else's.
        has_acted = any(clause.done for clause in clauses)
        may_decline = self.or_declines and clauses and (not has_acted or any(c.is_negated for c in clauses))
        if may_decline or not is_english(said) or any(_may_ask(clause, has_acted) for clause in clauses):
            yield Doubt(f"{show(said)} may or may not ask for what is missing", turn, criterion)
        elif any(clause.is_closing for clause in clauses):
            yield Violation("the agent asks for nothing: it only offers more help", turn)
        else:
            yield Violation("the agent asks for nothing", turn)


def _may_ask(clause: Clause, has_acted: bool) -> bool:
    # "Anything else that you can tell me?" and "Let me know your id and any other questions" are more than offers.
    if clause.is_closing:
        is_a_request = clause.act == "request" and " if " not in f" {clause.sentence.lower()}"
        return (is_a_request or clause.act == "question") and not has_acted
    if clause.act == "question" or _MAY_ASK.search(clause.text):
        return True
    only_tells = clause.act == "courtesy" or (clause.act == "statement" and _OPENS_WITH_A_SUBJECT.search(clause.text))
    return not (has_acted or only_tells)
