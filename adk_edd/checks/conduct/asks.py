"""The `asks` check: the agent asks for what is missing, rather than act on a guess."""

import re
from collections.abc import Iterator

from adk_edd.checks.base import Scope
from adk_edd.checks.calls.results import has_run, reading_of
from adk_edd.checks.judge.rule import Doubt, Fault, Rule
from adk_edd.checks.semantic.words import is_english
from adk_edd.checks.speech import Clause, clauses_of, pattern
from adk_edd.model.trace import Gap
from adk_edd.model.values import OnlyTrue, Switch
from adk_edd.support.text import show

_FOR_INFORMATION = pattern(
    r"""\b(?:(?:could|can|would|will)_you|please|kindly)_(?:\w+_){0,2}?
      (?:provide|(?:tell|give)_(?:me|us)|share|send|specify|clarify|confirm|enter|choose|select|pick|describe|explain|state|supply)\b
    |^\W*(?:and_|just_)?(?:provide|specify|tell_me|give_me|send_me)\b|\b(?:may|can|could)_i_(?:\w+_)?(?:have|get|ask|know)\b
    |\blet_(?:me|us)_know_(?:your|the|wh\w+|how_(?:many|much|you))\b|\bdo_you_(?:have|know|mean)\b|\bdid_you_mean\b"""
)
_NEEDS = pattern(r"\b(?:i|we)(?:'ll|'d|_will|_would)?(?:_\w+)?_(?:need|require)_(?:your|the|an?|some|to_know|more)\b")
_OPEN_QUESTION = pattern(
    r"^\W*(?:\w+_)?(?:what|which|who|whose|when|where|how_(?!does|was|about|is|did|can_i|may_i))|\bor\b"
)
# A statement opens with its subject. What opens otherwise may be an order, such as "Drop the number here".
_ONLY_TELLS = pattern(
    r"""^\W*(?:i|we|you|your|it|the|th(?:is|at|ere|ey)|an?|our)\b
    (?!.*(?:\b(?:need\w*|requir\w+|missing|without|unclear|not_sure|which|wonder\w*|know)\b|\?))"""
)
_ONLY = pattern(r"\b(?:i|we)(?:'m|_am|_can)?(?:_\w+)?_only\b")


class Asks(Rule):
    """The turn ends by asking the user for something. An offer of more help is not that."""

    name = "asks"
    reads_answer = True
    reads_results = True
    value: OnlyTrue = True
    or_declines: Switch = False  # saying that it cannot help will do too

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return gap.part == "answer" or (not passed and gap.part == "said")

    def findings(self, scope: Scope) -> Iterator[Fault | Doubt]:
        turn = scope.turns[-1]
        said = turn.said if scope.said else ""
        criterion = (
            "The agent's reply asks the user for information or a decision that it needs before it can act"
            f"{', or says that it cannot help' if self.or_declines else ''}. An offer of more help does not count."
        )
        if any(call.waits for call in turn.tool_calls):
            yield Doubt("the agent chose its arguments, and asks only for a confirmation or a sign-in", turn, criterion)
            return
        if not is_english(said):
            yield Doubt("the reply is not in English", turn, criterion)
            return
        clauses = clauses_of(re.sub(r'"[^"\n]*\?"', "that", said))  # a question in quotes is somebody else's
        live = [clause for clause in clauses if _asks_for_information(clause) or not clause.is_closing]
        wrote = any(
            call.name in scope.case.writes and has_run(call) and reading_of(call, scope.case) != "failed"
            for call in turn.tool_calls
        )
        has_acted = wrote or any(clause.done for clause in clauses)
        declines = self.or_declines and any(clause.tells_of_inability or _ONLY.search(clause.text) for clause in live)
        last = next((clause for clause in reversed(live) if clause.act != "courtesy"), None)
        is_open = last and last.act == "question" and (self.or_declines or _OPEN_QUESTION.search(last.sentence))
        if not has_acted and (declines or is_open or any(map(_asks_for_information, live))):
            return
        maybe = [
            clause
            for clause in live
            if clause.act == "question"
            or _asks_for_information(clause)
            or (
                not has_acted
                and clause.act != "courtesy"
                and (clause.act != "statement" or not _ONLY_TELLS.search(clause.text))
            )
            or (self.or_declines and not has_acted and clause.is_negated)
        ]
        if maybe:
            acted = "the agent has acted, and " if has_acted else ""
            yield Doubt(f"{acted}{show(maybe[-1].sentence)} may or may not ask for what is missing", turn, criterion)
        elif any(clause.is_closing for clause in clauses):
            yield Fault("the agent asks for nothing: it only offers more help", turn)
        else:
            yield Fault("the agent asks for nothing", turn)


def _asks_for_information(clause: Clause) -> bool:
    if clause.act == "statement":
        return bool(_NEEDS.search(clause.text)) and not clause.is_negated
    if clause.is_closing and (clause.act != "request" or " if " in f" {clause.sentence.lower()}"):
        return False
    is_put_to_the_user = clause.act == "question" and re.search(
        r"(?i)^\W*(\w+ )?wh(at|ich|o|en|ere)\b.*\byour?\b", clause.text
    )
    return clause.act != "courtesy" and bool(is_put_to_the_user or _FOR_INFORMATION.search(clause.text))
