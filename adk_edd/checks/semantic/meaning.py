"""The checks `semantic_similarity` and `entails`, which use small local models to compare meanings.

A check is a condition on an agent's conversation. Its `judge` method takes a `Scope`, the test case with the turns to
look at, and returns a pass or a fail. The expectation is the text that a test says the agent's answer should state. The
judge is a larger language model. "The guard" is a set of English rules that catch what embeddings miss, such as a
changed number or a negation.
"""

from typing import TYPE_CHECKING

from pydantic import Field

from adk_edd.checks.base import Scope, Services
from adk_edd.checks.judge.language_check import Doubt, MayAskTheJudge
from adk_edd.checks.semantic.contradictions import contradiction
from adk_edd.checks.semantic.framing import has_another_link, has_it_in_other_units, may_not_assert
from adk_edd.checks.semantic.model_files import load_once, resolve_model_name
from adk_edd.checks.semantic.question import question_in, without_echo
from adk_edd.checks.semantic.short_answers import has_much_of, is_phrase, may_be_in_passing, ruled_out
from adk_edd.checks.words import as_prose, require_english, sentences, words
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.values import FilledText, Share, Switch
from adk_edd.model.verdict import Verdict
from adk_edd.support.text import show
from adk_edd.support.threads import in_thread

if TYPE_CHECKING:
    from adk_edd.checks.semantic.embedding import Embedder
    from adk_edd.checks.semantic.nli import NliModel

_ADVICE = "Use a rubric, or `model: multilingual` with `guard: false`, which does not catch contradictions."
_ECHO = "the answer only repeats the question"
_LONGEST_CLAIM = 25  # In an expectation with more words than this, the local models overlook a changed detail.


class _OnMeaning(MayAskTheJudge):
    """A local model scores the answer, and the judge decides where that model is known to be unreliable."""

    reads_answer = True
    value: FilledText = Field(description="What the answer should say.")
    threshold: Share

    async def _require_english(self, scope: Scope, who: str, advice: str) -> None:
        answer = scope.answer
        # A term or title of another language can be found in an English answer.
        is_quoted = as_prose(self.value).casefold() in as_prose(answer).casefold()
        await in_thread(lambda: require_english("" if is_quoted else self.value, answer, who, advice))

    async def _texts(self, scope: Scope, *, keep_echo: bool = False) -> tuple[str, str, str]:
        """Return the expectation, the answer without any repetition of the question, and the question."""
        expected, answer = as_prose(self.value), as_prose(scope.answer)
        question = await in_thread(lambda: question_in(scope.turns[-1].input))
        return expected, answer if keep_echo or expected.endswith("?") else without_echo(answer, question), question

    async def _decided(
        self, scope: Scope, verdict: Verdict, texts: tuple[str, str, str], objection: str | None = None
    ) -> Verdict:
        """Return the model's verdict, or the judge's where the model's cannot be relied on."""
        expected, answer, question = texts
        is_short, why = is_phrase(expected), None
        if verdict.status == "fail":
            # A user who raises the threshold asks for closer words, and not for a second opinion.
            is_strict = self.threshold > type(self).model_fields["threshold"].default
            has_much = is_short and has_much_of(expected, answer, question)
            if not is_strict and (has_much or has_it_in_other_units(expected, answer)):
                why = f"the answer may give {show(expected)} in another form"
        elif is_short:
            if objection or may_be_in_passing(expected, answer, question) or has_another_link(expected, answer):
                why = objection or f"the answer may mention {show(expected)} only in passing"
        elif _is_long(expected) and words(expected) != words(answer):
            why = "the expectation is long, and the local model may have overlooked a changed detail"
        elif may_not_assert(expected, answer):
            why = f"the answer may use the words of {show(expected)} to say something else"
        if why is None:
            return verdict
        criterion = (
            f"The agent's final answer states this, in any words, and stands by it: {self.value}\n"
            "Mentioning it in passing, denying it or changing a detail of it does not count."
        )
        return await self.settle(scope, [Doubt(why, scope.turns[-1], criterion)])


def _is_long(expected: str) -> bool:
    return len(sentences(expected)) > 1 or len(expected.split()) > _LONGEST_CLAIM


class SemanticSimilarity(_OnMeaning):
    """Some part of the answer is close to the expectation, by the cosine of their embeddings."""

    name = "semantic_similarity"
    threshold: Share = Field(0.85, description="The lowest cosine similarity that passes.")
    guard: Switch = Field(True, description="Also fail an English answer with a changed number or name, or a negation.")
    model: FilledText | None = Field(
        None, description="The embedding model: a hub name, a folder, a Gemini name or multilingual."
    )

    def is_remote(self, request: Request) -> bool:
        from adk_edd.checks.semantic.embedding import is_gemini

        return is_gemini(self.model or request.embedding_model or "")

    async def prepare(self, case: Case, services: Services) -> None:
        await self._embedder(case, services)
        await super().prepare(case, services)

    async def judge(self, scope: Scope) -> Verdict:
        from adk_edd.checks.semantic.embedding import closest

        if not scope.answer.strip():
            return self.on_answer(scope, 0.0, self.threshold, "nothing was said", self.value)
        embedder = await self._embedder(scope.case, scope.services)
        if self.guard or embedder.english_only:
            await self._require_english(scope, "the guard" if self.guard else "this model", _ADVICE)
        expected, answer, _ = texts = await self._texts(scope, keep_echo=not self.guard)
        if not answer:
            return self.on_answer(scope, 0.0, self.threshold, _ECHO, self.value)
        cosine, passage = await closest(embedder, expected, answer)
        why_not = f"the closest part of the answer is {show(passage.text)}"
        verdict = self.on_answer(scope, cosine, self.threshold, why_not, self.value)
        if not self.guard:
            return verdict
        objection = await in_thread(lambda: contradiction(expected, passage.context, answer))
        # The guard compares clauses, so its objection to a mere phrase is only a reason to ask the judge.
        if differs := ruled_out(expected, answer) if is_phrase(expected) else objection:
            why_not = f"{differs} (cosine {cosine:.2f})" if cosine >= self.threshold else f"{why_not}; {differs}"
            # A score over the threshold beside a failure would turn green wherever only scores are compared.
            verdict = self.on_answer(scope, -1.0, self.threshold, why_not, self.value)
            verdict.score = 0.0 if cosine >= self.threshold else cosine
            return verdict
        return await self._decided(scope, verdict, texts, objection)

    async def _embedder(self, case: Case, services: Services) -> "Embedder":
        from adk_edd.checks.semantic.embedding import embedder

        name = resolve_model_name(self.model, case.source.folder) if self.model else services.request.embedding_model
        return await embedder(name, services)


class Entails(_OnMeaning):
    """A natural language inference model finds that the answer states the expectation."""

    name = "entails"
    threshold: Share = Field(0.5, description="The lowest probability of entailment that passes.")
    model: FilledText | None = Field(None, description="The inference model: a hub name or a folder.")

    async def prepare(self, case: Case, services: Services) -> None:
        await self._reader(case, services)
        await super().prepare(case, services)

    async def judge(self, scope: Scope) -> Verdict:
        if not scope.answer.strip():
            return self.on_answer(scope, 0.0, self.threshold, "nothing was said", self.value)
        await self._require_english(scope, "entails", "Use a rubric.")
        reader = await self._reader(scope.case, scope.services)
        expected, answer, _ = texts = await self._texts(scope)
        if not answer:
            return self.on_answer(scope, 0.0, self.threshold, _ECHO, self.value)
        if is_phrase(expected) and (differs := ruled_out(expected, answer)):
            return self.on_answer(scope, 0.0, self.threshold, differs, self.value)
        reading = await in_thread(
            lambda: reader.read_phrase(*texts) if is_phrase(expected) else reader.read(expected, answer)
        )
        why_not = f"the answer {'contradicts' if reading.contradicted else 'does not state'} {show(reading.claim)}"
        verdict = self.on_answer(scope, reading.entailment, self.threshold, why_not, self.value)
        return await self._decided(scope, verdict, texts)

    async def _reader(self, case: Case, services: Services) -> "NliModel":
        from adk_edd.checks.semantic.nli import DEFAULT_MODEL, NliModel

        name = resolve_model_name(self.model, case.source.folder) if self.model else services.request.nli_model
        return await load_once(NliModel, name or DEFAULT_MODEL)
