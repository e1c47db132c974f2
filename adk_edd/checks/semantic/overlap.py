"""The checks `keyword_recall` and `bleu`, which count the words that an answer shares with the expectation.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. A check's `value` is what the test suite writes after its name. The expectation
is the text that a test says the agent's answer should state.
"""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.exact.number_words import PARTIAL, scales_for, with_scales_marked
from adk_edd.checks.exact.whole_words import found_whole
from adk_edd.checks.prose import folded, without_formatting
from adk_edd.checks.words import FUNCTION_WORDS, JOINED, UNSPACED, WORD, as_prose, stem, tidy, words
from adk_edd.model.values import Share, Switch, Texts
from adk_edd.model.verdict import Verdict
from adk_edd.support.data import type_adapter
from adk_edd.support.text import clip, show
from adk_edd.support.threads import in_thread

# A number keeps its minus and its point. A hyphen after a word or a number, as in 3-5, is no minus.
_TERM = re.compile(rf"(?:(?<![\w%°).-])(?:(-)[$€£¥₹]?(?=\.?\d))?(\.(?=\d))?)?({WORD.pattern})")
_WITH_A_SIGN = re.compile(r"-?[$€£¥₹]\d+(?:[.,]\d+)*|-?\d+(?:[.,]\d+)* ?[%$€£¥₹]")
_GROUPED = re.compile(r"-?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?")


def _terms(text: str) -> list[str]:
    return list(map("".join, _TERM.findall(folded(tidy(text)))))


def _keywords(written: Any) -> list[str]:
    """A list is taken as it is. A text stands for its content words."""
    keywords = type_adapter(Texts).validate_python(written)
    if not isinstance(written, list | tuple):
        keywords = [word for word in _terms(keywords[0].replace("−", "-")) if word not in FUNCTION_WORDS]
        if any(UNSPACED.search(word) and len(word) > 6 for word in keywords):
            raise ValueError("this script has no spaces to split the text at: give the keywords as a list")
    if not keywords:
        raise ValueError("keyword_recall found no keyword here: give them as a list")
    return list(dict.fromkeys(keywords))


def _stems(text: str, scales: str) -> str:
    # The underscore makes the 5 of "5 lakh" another term than 5.
    spaced = JOINED.sub(" ", with_scales_marked(text, scales).replace(PARTIAL, "_"))
    return f" {' '.join(stem(_plain_number(term)) for term in _terms(spaced))} "


def _plain_number(term: str) -> str:
    return re.sub(r",|\.0+$", "", term) if _GROUPED.fullmatch(term) else term


def _missing(keywords: list[str], answer: str) -> list[str]:
    read = as_prose(answer)
    scales = scales_for(read)
    stems, written = _stems(read, scales), folded(f"{answer}\n{read}")  # A keyword may itself be markup.

    def is_there(keyword: str) -> bool:
        if JOINED.search(keyword) and re.search(r"\d", keyword):
            return found_whole(answer, [keyword], ignore_case=True, by_value=True)[0]
        # The sign of $40 or 20% is no part of a term, so it is looked for apart.
        amounts = _WITH_A_SIGN.findall(keyword) if PARTIAL not in with_scales_marked(keyword, scales) else []
        if amounts and not all(found_whole(answer, amounts, ignore_case=True, by_value=True)):
            return False
        # Splitting into words would make "C++" the same as "C".
        if not (JOINED.search(keyword) or not words(keyword) or re.search(r"\w[+#]", keyword)):
            return _stems(as_prose(keyword), scales) in stems
        before, after = (edge.isascii() and edge.isalnum() for edge in (keyword[:1], keyword[-1:]))
        pattern = "(?<![a-z0-9])" * before + re.escape(folded(keyword)) + "(?![a-z0-9])" * after
        return bool(re.search(pattern, written))

    return [keyword for keyword in keywords if not is_there(keyword)]


class KeywordRecall(Check):
    """The answer has these keywords, in any inflection."""

    name = "keyword_recall"
    reads_answer = True
    value: Annotated[list[str], BeforeValidator(_keywords, Texts)] = Field(
        description="A list of keywords, or a text whose content words are the keywords."
    )
    threshold: Share = Field(1.0, description="The share of the keywords that must be found.")

    async def judge(self, scope: Scope) -> Verdict:
        missing = _missing(self.value, scope.answer)
        score = (len(self.value) - len(missing)) / len(self.value)
        why_not = clip(f"the answer lacks {', '.join(map(show, missing))}", 600)
        return self.on_answer(scope, score, self.threshold, why_not, ", ".join(self.value))


class Bleu(Check):
    """The answer's BLEU score against these reference texts reaches the threshold."""

    name = "bleu"
    reads_answer = True
    value: Texts = Field(description="One or more reference answers.")
    ignore_case: Switch = Field(False, description="Ignore letter case.")
    threshold: Share = Field(0.5, description="The lowest score that passes, from 0 to 1.")

    async def judge(self, scope: Scope) -> Verdict:
        answer = scope.answer
        result = await in_thread(lambda: self._bleu(answer))
        why_not = f"too few word sequences are shared: {result}"
        # sacrebleu gives 100.00000000000004 for a perfect match.
        return self.on_answer(scope, round(result.score / 100, 9), self.threshold, why_not, "\n".join(self.value))

    def _bleu(self, answer: str) -> Any:
        import sacrebleu

        tokenizer = "char" if any(map(UNSPACED.search, self.value)) else "13a"
        references = list(map(without_formatting, self.value))
        return sacrebleu.sentence_bleu(
            without_formatting(answer), references, lowercase=self.ignore_case, tokenize=tokenizer
        )
