"""The checks `retrieved` and `cites`, for agents that answer from documents.

Both compare labels, which are the ids, titles and URLs of the documents that the agent's calls returned.
"""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.judge.language_check import Doubt, LanguageCheck, Violation
from adk_edd.checks.prose import without_formatting
from adk_edd.checks.retrieval.citations import Citation, citations_in
from adk_edd.checks.retrieval.documents import Retrieved, normal_form, retrieved_in, urls_in
from adk_edd.checks.sources import mentions
from adk_edd.checks.words import FUNCTION_WORDS
from adk_edd.model.trace import Gap, TurnTrace
from adk_edd.model.values import OnlyTrue, Share, Texts
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.errors import CannotJudge
from adk_edd.support.text import clip, list_first_few, show

# A place inside a document, such as "p. 4" or "section 2.1", is no source of its own.
_LOCATOR = re.compile(r"\b(?:pp?|pages?|sec|sections?|ch|chapters?|para(?:graph)?|lines?|v|version)(?: \d+)+\b|\b\d+\b")
_CRITERION = (
    "Every source that the agent names or links to in its reply is one that its tools returned in this conversation, "
    "and it names at least one."
)


class RetrievedCheck(Check):
    """The agent retrieved these sources, each named by its id, its title or its URL. The score is the recall."""

    name = "retrieved"
    reads_results = True
    value: Annotated[Texts, Field(min_length=1)] = Field(description="The sources that must be retrieved.")
    threshold: Annotated[Share, Field(gt=0)] = Field(1.0, description="The share of them that must be retrieved.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and gap.part in ("calls", "results", "unreported") and not gap.masked

    async def judge(self, scope: Scope) -> Verdict:
        found = retrieved_in(scope.turns, scope)
        missing = [source for source in self.value if not found.has(source)]
        recall = 1 - len(missing) / len(self.value)
        unsure = [source for source in missing if found.may_have(source)]
        if recall < self.threshold <= recall + len(unsure) / len(self.value) + 1e-9:
            raise CannotJudge(
                f"a result mentions {show(unsure[0])} but not as a source, so it may or may not hold that document. "
                "Have the tool return an id, a title or a URL with each passage."
            )
        names = ", ".join(map(show, missing))
        reason = f"recall {len(self.value) - len(missing)} of {len(self.value)}: the agent did not retrieve {names}"
        evidence = Evidence(scope.turn, ", ".join(self.value), _listed(found))
        verdict = self.scored(round(recall, 9), self.threshold, reason, evidence, subject=names)
        verdict.parts = tuple(source not in missing for source in self.value)
        return verdict


class Cites(LanguageCheck):
    """The answer cites something, and every link or source that it names was retrieved."""

    name = "cites"
    reads_answer = True
    reads_results = True
    value: OnlyTrue = Field(True, description="Write true.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        is_hidden = gap.part in ("calls", "results", "unreported") and not gap.masked
        return gap.part == "answer" or (is_hidden and not passed)

    def gaps(self, scope: Scope) -> list[Gap]:
        earlier = scope.trace.turns[: scope.turn or 0]
        return [*(gap for turn in earlier for gap in scope.gaps(turn) if gap.part != "answer"), *super().gaps(scope)]

    def findings(self, scope: Scope) -> Iterator[Violation | Doubt]:
        turn, answer = scope.turns[-1], scope.answer
        turns = scope.trace.turns[: None if scope.turn is None else scope.turn + 1]
        found, written = retrieved_in(turns, scope), citations_in(answer)
        # A link that the agent was given, such as its help desk's address, is neither invented nor a citation.
        given = "\n".join([*scope.trace.instructions.values(), *scope.given_texts, *(each.input for each in turns)])
        prose = without_formatting(answer)
        in_prose = _titles_in(prose, found)
        has_a_source = retrieved_in([turn], scope).provider_cites or any(_is_named(title, prose) for title in in_prose)
        doubts = []
        # The words after "according to" may be only the start of a title that the answer gives in full.
        titles = [f"{key} " for key, label in found.labels.items() if mentions(answer, label)]
        citations = [
            c
            for c in [*written, *_ids_in_parentheses(answer, found)]
            if c.kind != "maybe"
            or found.has(c.text)
            or not any(t.startswith(f"{normal_form(c.text)} ") for t in titles)
        ]
        has_a_source |= any(c.kind == "maybe" for c in written if c not in citations)
        for citation in citations:
            if (outcome := _outcome(citation, found)) == "retrieved":
                has_a_source = True
            elif outcome == "unsure" or citation.kind == "maybe" or _was_given(citation, given):
                doubts += [] if citation.kind == "link" else [citation]
            else:
                yield _not_retrieved(citation, found, turn)
        if in_prose and not has_a_source:  # In another letter case, a title may be only the words "returns policy".
            doubts.append(Citation("maybe", in_prose[0]))
        sure_of_none = not found.texts or all(citation.kind == "link" for citation in citations)
        if not (has_a_source or in_prose) and (sure_of_none or all(_outcome(c, found) == "absent" for c in citations)):
            named = next((citation for citation in doubts), None)
            yield _not_retrieved(named, found, turn) if named else Violation("the answer cites no source", turn)
        for citation in doubts[:1]:
            yield Doubt(
                f"{show(citation.text)} may or may not be a source that was retrieved", turn, _CRITERION, scope.trace
            )


def _ids_in_parentheses(answer: str, found: Retrieved) -> list[Citation]:
    """Return each "(kb-99)" that differs at most in its digits from a retrieved id, such as kb-12."""
    forms = {re.sub(r"\d+", "0", key) for key in found.labels if re.search(r"[^\W\d].*\d", key)}
    marked = re.findall(r"\(([\w.-]+)\)", answer)
    return [Citation("maybe", text) for text in marked if re.sub(r"\d+", "0", normal_form(text)) in forms]


def _not_retrieved(citation: Citation, found: Retrieved, turn: TurnTrace) -> Violation:
    shown = f"[{citation.text}]" if citation.kind == "number" else show(citation.text)
    why = f"the answer cites {shown}, which was not retrieved. Retrieved: {_listed(found)}"
    return Violation(why, turn, subject="a source that was not retrieved")


def _was_given(citation: Citation, given: str) -> bool:
    return citation.kind == "link" and normal_form(citation.text) in map(normal_form, urls_in(given))


def _outcome(citation: Citation, found: Retrieved) -> str:
    """Return "retrieved", "absent", or "unsure" for a name that is only partly that of a retrieved document."""
    if citation.kind == "link":
        return "retrieved" if found.has(citation.text) or normal_form(citation.text) in found.links() else "absent"
    if citation.kind == "number":
        return "retrieved" if found.has(citation.text) or 1 <= int(citation.text) <= found.documents else "absent"
    if "/" in citation.text and normal_form(f"https://{citation.text}") in found.links():
        return "retrieved"
    # The labels come out first, since one may hold a comma. What is left must not be a further source.
    rest = " | ".join(f" {normal_form(part)} " for part in re.split(r"[,;]|\s&\s", citation.text))
    for label in sorted(found.labels, key=len, reverse=True):
        words = r"(?: +\| +| )".join(map(re.escape, label.split()))
        if not label.isdigit() or normal_form(citation.text).split()[-1:] == [label]:
            rest = re.sub(rf"(?<= ){words}(?= )", "@", rest)
    outcomes = [_outcome_of_part(part, found) for part in re.split(r"\||(?<=@) and ", rest)]
    if citation.kind == "entry" and outcomes[0] == "retrieved" and "absent" in outcomes:
        return "unsure"  # What follows the source in an entry may only describe it.
    if "absent" in outcomes or "unsure" in outcomes:
        return "absent" if "absent" in outcomes else "unsure"
    return "retrieved" if "retrieved" in outcomes else "absent"


def _outcome_of_part(part: str, found: Retrieved) -> str:
    """Judge one part of a citation, in which each retrieved label has been replaced by @."""
    has_a_label = "@" in part
    words = [word for word in _LOCATOR.sub(" ", part.replace("@", " ")).split() if word not in FUNCTION_WORDS]
    if not words:
        return "retrieved" if has_a_label else ""
    name = " ".join(part.replace("@", " ").split())
    if any(f" {name} " in f" {label} " for label in found.labels):
        return "unsure"
    is_in_the_text = any(mentions(text, name) for text in found.texts)
    if has_a_label:
        return "retrieved" if is_in_the_text or set(words) <= {"doc", "document", "id", "source"} else "unsure"
    return "unsure" if is_in_the_text else "absent"


def _titles_in(prose: str, found: Retrieved) -> list[str]:
    """Return the retrieved titles that the prose has in any letter case. One word, such as "returns", may be chance."""
    distinct = (label for key, label in found.labels.items() if " " in key and re.search(r"[^\W\d]", key))
    return [label for label in distinct if mentions(prose, label)]


def _is_named(title: str, prose: str) -> bool:
    return title in prose or title.title() in prose or title.upper() in prose


def _listed(found: Retrieved) -> str:
    return clip(list_first_few(list(map(show, found.labels.values()))), 600) or "no document with an id, title or URL"
