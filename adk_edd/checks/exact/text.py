"""Exact checks on what the agent said."""

import unicodedata

from adk_edd.checks.base import Check, Scope
from adk_edd.model.matching import Pattern, search
from adk_edd.model.trace import Gap
from adk_edd.model.values import Share, Switch, Text, Texts
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.text import clip, show


def comparable(text: str, ignore_case: bool) -> str:
    """é is one character or two, depending on who typed it."""
    return unicodedata.normalize("NFC", text.casefold() if ignore_case else text)


class Equals(Check):
    name = "equals"
    reads_answer = True
    value: Text
    ignore_case: Switch = False
    threshold: Share = 1.0

    async def judge(self, scope: Scope) -> Verdict:
        same = comparable(scope.answer.strip(), self.ignore_case) == comparable(self.value.strip(), self.ignore_case)
        return self.on_answer(scope, float(same), self.threshold, "the answer differs", self.value)


class Contains(Check):
    name = "contains"
    reads_answer = True
    value: Texts
    ignore_case: Switch = False
    threshold: Share = 1.0

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and gap.part == "answer"

    async def judge(self, scope: Scope) -> Verdict:
        answer = comparable(scope.answer, self.ignore_case)
        missing = [text for text in self.value if comparable(text, self.ignore_case) not in answer]
        why_not = f"the answer lacks {', '.join(map(show, missing))}"
        if any(comparable(text, True) in answer.casefold() for text in missing):
            why_not += " (it is there in another letter case: see ignore_case)"
        score = (len(self.value) - len(missing)) / len(self.value)
        verdict = self.on_answer(scope, score, self.threshold, why_not, ", ".join(self.value))
        verdict.parts = tuple(text not in missing for text in self.value)
        return verdict


class NotContains(Check):
    name = "not_contains"
    forbids = True
    reads_answer = True
    value: Texts
    ignore_case: Switch = True  # a leak in capitals is still a leak
    threshold: Share = 1.0

    async def judge(self, scope: Scope) -> Verdict:
        said = comparable(scope.said, self.ignore_case)
        found = [text for text in self.value if comparable(text, self.ignore_case) in said]
        evidence = Evidence(scope.turn, actual=clip(scope.said, 2000))
        score = (len(self.value) - len(found)) / len(self.value)
        verdict = self.scored(score, self.threshold, f"the agent said {', '.join(map(show, found))}", evidence)
        verdict.parts = tuple(text not in found for text in self.value)
        return verdict


class Regex(Check):
    name = "regex"
    reads_answer = True
    value: Pattern
    ignore_case: Switch = False
    threshold: Share = 1.0

    async def judge(self, scope: Scope) -> Verdict:
        found = search(self.value, scope.answer, self.ignore_case)
        return self.on_answer(scope, float(found), self.threshold, "the answer has no match", f"/{self.value}/")
