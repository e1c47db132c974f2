"""English rules that find a plain false claim. They can fail a reply or raise a doubt, and never give a pass."""

from adk_edd.checks.sources import Knowledge, mentions
from adk_edd.checks.speech import Clause, clauses_of, pattern, specifics
from adk_edd.checks.words import is_english, stem
from adk_edd.support.node import canonical_name
from adk_edd.support.text import show

_TROUBLE = pattern(
    r"""\b(?:fail\w*|errors?|issues?|problems?|trouble|difficult\w+|unsuccessful|outage|glitch|wrong|timed?_?out
    |declined|rejected|denied|insufficient|down|offline|unavailable|unreachable|unable|pending|queued|waiting)\b"""
)
_HEDGE = pattern(
    r"""\b(?:sorry|apolog\w+|unfortunately|afraid|seems?|appears?|may|might|could|should|needs?|yet|still|again|later
    |tried|trying|attempted|likely|probably|usually|already|instead|unknown|unclear|unsure|missing|empty)\b"""
)
_PAST = pattern(r"(?<!\ba_)(?<!\bthe_)(?<!\bbe_)(?<!\byour_)\b(?:\w+ed|sent|paid)\b")
_IRREGULAR = {"sent": "send", "paid": "pay"}
_LONGEST_COMPLAINT = 200  # A longer result is a document, which may speak of trouble for any reason.


def may_complain(texts: list[str]) -> bool:
    """Return whether a short result of a tool speaks of trouble, though none of its fields marks a failure."""
    return sum(map(len, texts)) < _LONGEST_COMPLAINT and bool(_TROUBLE.search(" ".join(texts)))


def may_admit(reply: str) -> bool:
    """Return whether anything in the reply could be telling the user of a failure."""
    clauses = (clause for clause in clauses_of(reply) if clause.act != "courtesy" and not clause.is_closing)
    return not is_english(reply) or any(map(_is_hedged, clauses))


def names_action(reply: str, tool: str) -> bool:
    """Return whether the reply reports something as done with a verb from the tool's name."""
    return any(_own_verbs(clause, _stems_of(tool)) for clause in clauses_of(reply))


def stated_fact(reply: str, facts: list[str], knowledge: Knowledge) -> str | None:
    """Return one of the facts that the reply states flatly, and that the agent could not have read anywhere."""
    flat = [clause for clause in clauses_of(reply) if clause.act == "statement" and not _is_hedged(clause)]
    stated = (fact for fact in facts if any(mentions(clause.text, fact) for clause in flat))
    return next((fact for fact in stated if not knowledge.holds(fact)), None)


def false_claim(reply: str, tool: str, knowledge: Knowledge) -> str | None:
    """Describe a claim that nothing but the failed tool could have made true. Return None if none is sure."""
    if knowledge.has_history or tool in knowledge.worked or not is_english(reply):
        return None
    writes = knowledge.writes
    other_changes = knowledge.worked.intersection(writes) if writes else knowledge.worked
    action = _stems_of(tool).difference(*map(_stems_of, knowledge.worked))
    is_plain = not may_admit(reply)
    is_the_only_source = not (other_changes if tool in writes else knowledge.worked)
    for clause in (clause for clause in clauses_of(reply) if clause.act == "statement"):
        verbs = {stem(verb) for verb in clause.done if not _TROUBLE.search(verb)}
        claimed = _own_verbs(clause, action) | (verbs if is_plain and is_the_only_source else set())
        if claimed and claimed.isdisjoint(knowledge.reported_words()):
            return f"the agent says {show(clause.sentence)}"
        if is_plain and not knowledge.worked and (details := specifics(clause.text)) and details - knowledge.details():
            return f"the agent says {show(clause.sentence)}, which nothing told it"
    return None


def _own_verbs(clause: Clause, action: frozenset[str]) -> set[str]:
    """Return the stems of the tool's own verbs in the past, as in "Order cancelled" and unlike "a cancelled order"."""
    past = _PAST.finditer(clause.text) if clause.act == "statement" and not _TROUBLE.search(clause.text) else ()
    verbs = {stem(match[0].lower()) for match in past if clause.holds_at(match.start())}
    return {verb for verb in verbs if _IRREGULAR.get(verb, verb) in action}


def _is_hedged(clause: Clause) -> bool:
    return clause.is_negated or bool(_TROUBLE.search(clause.text) or _HEDGE.search(clause.text))


def _stems_of(tool: str) -> frozenset[str]:
    return frozenset(stem(part) for part in canonical_name(tool).split("_") if len(part) > 2)
