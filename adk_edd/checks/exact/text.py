"""Exact checks on what the agent said.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. `rests_on` says whether a gap, something that could not be observed, could
overturn that verdict. The `answer` is a turn's final response, and `said` is all the text that the user saw. A
verdict's `parts` say whether each listed text held.
"""

import re
from itertools import compress

from pydantic import Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.exact.whole_words import found_whole
from adk_edd.checks.prose import comparable, found_in, normalised_forms, plain, without_formatting
from adk_edd.model.matching import Pattern, search
from adk_edd.model.trace import Gap
from adk_edd.model.values import Share, Switch, Text, Texts
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.text import clip, show

# These are the usual ways to say "nowhere" in a pattern: ^(?!.*x), ^((?!x).)*$ and ^[^x]*$.
_A_BAN = re.compile(r"(\(\?[a-z]+\))?(\^|\\A)((\((\?:)?)?\(\?!|\[\^(\\.|[^\]\\])+\][*+](\$|\\[Zz])$)")
_MARK_IN_WORDS = re.compile(r"(?<=\w)[‘’\u00a0\u202f](?=\w)")


class Equals(Check):
    """The whole answer equals this text, apart from surrounding white space and formatting."""

    name = "equals"
    reads_answer = True
    value: Text = Field(description="The expected answer.")
    ignore_case: Switch = Field(False, description="Ignore letter case.")
    threshold: Share = Field(1.0, description="The lowest score that passes. The score is 1 or 0.")

    async def judge(self, scope: Scope) -> Verdict:
        answer, wanted = (
            {comparable(form.strip(), self.ignore_case) for form in (text, without_formatting(text))}
            for text in (scope.answer, self.value)
        )
        return self.on_answer(scope, float(bool(answer & wanted)), self.threshold, "the answer differs", self.value)


class Contains(Check):
    """The answer contains each of these texts, even as part of a longer word."""

    name = "contains"
    reads_answer = True
    value: Texts = Field(description="The texts to find.")
    ignore_case: Switch = Field(False, description="Ignore letter case.")
    threshold: Share = Field(1.0, description="The share of the texts that must be found.")

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and gap.part == "answer"

    def find(self, answer: str, wanted: list[str], ignore_case: bool) -> list[bool]:
        """Return, for each wanted text, whether the answer has it."""
        return found_in(answer, wanted, ignore_case)

    async def judge(self, scope: Scope) -> Verdict:
        found = self.find(scope.answer, self.value, self.ignore_case)
        missing = [text for text, is_there in zip(self.value, found, strict=True) if not is_there]
        why_not = f"the answer lacks {_listed(missing)}"
        if missing and any(self.find(scope.answer, missing, True)):
            why_not += " (it is there in another letter case: see ignore_case)"
        elif missing and any(found_in(scope.answer, missing, self.ignore_case)):
            why_not += " (it is there only as a part of another word or number)"
        score, expected = sum(found) / len(found), ", ".join(self.value)
        verdict = self.on_answer(scope, score, self.threshold, why_not, expected, subject=_listed(missing))
        verdict.parts = tuple(found)
        return verdict


class ExactMatch(Contains):
    """The answer contains each of these texts as whole words and numbers."""

    name = "exact_match"

    @property
    def label(self) -> str:
        return Contains.name  # Stored runs and exports know it by that name.

    def find(self, answer: str, wanted: list[str], ignore_case: bool) -> list[bool]:
        return found_whole(answer, wanted, ignore_case=ignore_case)


class Said(Check):
    """The agent said each of these in some turn. Words match whole, and numbers match by value."""

    name = "said"
    reads_answer = True
    value: Texts = Field(description="The texts to find.")
    ignore_case: Switch = Field(True, description="Ignore letter case.")
    threshold: Share = Field(1.0, description="The share of the texts that must be found.")

    def gaps(self, scope: Scope) -> list[Gap]:
        return [gap for turn in scope.turns for gap in scope.gaps(turn)]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return not passed and gap.part in ("said", "answer")

    async def judge(self, scope: Scope) -> Verdict:
        found = found_whole(scope.said, self.value, ignore_case=self.ignore_case, by_value=True)
        missing = [text for text, is_there in zip(self.value, found, strict=True) if not is_there]
        why_not = f"the agent never said {_listed(missing)}"
        evidence = Evidence(scope.turn, ", ".join(self.value), clip(scope.said, 2000))
        verdict = self.scored(sum(found) / len(found), self.threshold, why_not, evidence, subject=_listed(missing))
        verdict.parts = tuple(found)
        return verdict


class NotContains(Check):
    """Nothing that the agent said contains any of these texts."""

    name = "not_contains"
    forbids = True
    reads_answer = True
    value: Texts = Field(description="The banned texts.")
    ignore_case: Switch = Field(True, description="Ignore letter case, since a leak in capitals is still a leak.")
    threshold: Share = Field(1.0, description="The share of the texts that must be absent.")

    async def judge(self, scope: Scope) -> Verdict:
        found = list(compress(self.value, found_in(scope.said, self.value, self.ignore_case)))
        where = scope.first_turn_where(lambda one: any(found_in(one.said, found, self.ignore_case))) if found else scope
        evidence = Evidence(where.turn, actual=clip(where.said, 2000))
        score = (len(self.value) - len(found)) / len(self.value)
        verdict = self.scored(
            score, self.threshold, f"the agent said {_listed(found)}", evidence, subject=_listed(found)
        )
        verdict.parts = tuple(text not in found for text in self.value)
        return verdict


class Regex(Check):
    """This regular expression matches somewhere in the answer."""

    name = "regex"
    reads_answer = True
    value: Pattern = Field(description="The regular expression.")
    ignore_case: Switch = Field(False, description="Ignore letter case.")
    threshold: Share = Field(1.0, description="The lowest score that passes. The score is 1 or 0.")

    async def judge(self, scope: Scope) -> Verdict:
        patterns = dict.fromkeys((self.value, _MARK_IN_WORDS.sub(lambda mark: plain(mark[0]), self.value)))
        matches = (
            search(pattern, form, self.ignore_case) for form in normalised_forms(scope.answer) for pattern in patterns
        )
        found = all(matches) if _A_BAN.match(self.value) else any(matches)
        shown = f"/{self.value}/"
        why_not = f"the answer has no match for {shown}"
        return self.on_answer(scope, float(found), self.threshold, why_not, shown, subject=shown)


def _listed(texts: list[str]) -> str:
    return ", ".join(map(show, texts))
