"""Whether a reply only passes on what the agent's instruction states, and so needed no tool."""

import re
from collections.abc import Iterable

from adk_edd.checks.semantic.words import content_stems
from adk_edd.checks.speech import Clause, specifics
from adk_edd.support.text import SENTENCE_END

# What to say in some event, or how to say it, is no fact.
_NO_FACT = re.compile(r'(?i)\b(if|when|once|after calling|say|reply|respond|example|e\.g|format|such as|like)\b|["“{]')
_OF_THE_USERS_OWN = re.compile(
    r"(?i)\b(your( [\w#-]+){1,3}|it|you) (is|are|was|were|has|have|will|'s)\b|\b(found|checked|it \w+ed)\b"
)
_SHARE = 0.6  # of a statement's words, where it has no figure or name to go by


def answers_from(instructions: Iterable[str], statements: list[Clause], asked: str) -> bool:
    facts = [fact for text in instructions for fact in SENTENCE_END.split(text) if not _NO_FACT.search(fact)]
    sentences = list(dict.fromkeys(clause.sentence for clause in statements if not clause.is_closing))
    stated = [sentence for sentence in sentences if _restates(sentence, facts, asked)]
    others = (sentence for sentence in sentences if sentence not in stated)
    # Beside them there may be a "Good question!", and nothing that reports.
    return bool(stated) and not any(
        specifics(own) or len(own.split()) > 3 or _OF_THE_USERS_OWN.search(own) for own in others
    )


def _restates(sentence: str, facts: list[str], asked: str) -> bool:
    stems, details = content_stems(sentence), specifics(sentence)
    related = [fact for fact in facts if stems & content_stems(fact)]
    if _OF_THE_USERS_OWN.search(sentence) or not details <= specifics("\n".join(related)):
        return False
    details -= specifics(asked)  # an id that the user gave shows nothing, though the instruction has it too
    on_topic = [fact for fact in related if details & specifics(fact) and len(stems & content_stems(fact)) > 1]
    if details:
        unexplained = stems - content_stems(" ".join([*on_topic, asked]))
        return bool(on_topic) and len(unexplained) <= len(stems) / 2
    shared = max((stems & content_stems(fact) for fact in related), key=len, default=frozenset())
    return len(shared) > 1 and len(shared) >= _SHARE * len(stems) and bool(shared - content_stems(asked))
