"""`semantic_similarity`, a cosine of embeddings with a guard against contradictions; and `entails`, by an NLI model."""

from typing import TYPE_CHECKING

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.semantic.model_files import located, once
from adk_edd.checks.semantic.words import require_english
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.values import FilledText, Share, Switch
from adk_edd.model.verdict import Verdict
from adk_edd.support.text import show
from adk_edd.support.threads import in_thread

if TYPE_CHECKING:
    from adk_edd.checks.semantic.embedding import Embedder
    from adk_edd.checks.semantic.nli import Reader

_ADVICE = "Use a rubric, or `model: multilingual` with `guard: false`, which does not catch contradictions."


class SemanticSimilarity(Check):
    name = "semantic_similarity"
    reads_answer = True
    value: FilledText
    threshold: Share = 0.85
    guard: Switch = True
    model: FilledText | None = None

    def is_remote(self, request: Request) -> bool:
        from adk_edd.checks.semantic.embedding import is_gemini

        return is_gemini(self.model or request.embedding_model or "")

    async def prepare(self, case: Case, services: Services) -> None:
        await self._embedder(case, services)

    async def judge(self, scope: Scope) -> Verdict:
        from adk_edd.checks.semantic.embedding import closest
        from adk_edd.checks.semantic.guard import contradiction

        answer = scope.answer
        if not answer.strip():
            return self.on_answer(scope, 0.0, self.threshold, "nothing was said", self.value)
        embedder = await self._embedder(scope.case, scope.services)
        if self.guard or embedder.english_only:
            require_english(self.value, answer, "the guard" if self.guard else "this model", _ADVICE)
        cosine, passage = await closest(embedder, self.value, answer)
        why_not = f"the closest part of the answer is {show(passage.text)}"
        if self.guard and (differs := await in_thread(lambda: contradiction(self.value, passage.context, answer))):
            why_not = f"{differs} (cosine {cosine:.2f})" if cosine >= self.threshold else f"{why_not}; {differs}"
            # A score over the threshold beside a failure would turn green wherever only scores are compared.
            verdict = self.on_answer(scope, -1.0, self.threshold, why_not, self.value)
            verdict.score = 0.0 if cosine >= self.threshold else cosine
            return verdict
        return self.on_answer(scope, cosine, self.threshold, why_not, self.value)

    async def _embedder(self, case: Case, services: Services) -> "Embedder":
        from adk_edd.checks.semantic.embedding import embedder

        name = located(self.model, case.source.folder) if self.model else services.request.embedding_model
        return await embedder(name, services)


class Entails(Check):
    name = "entails"
    reads_answer = True
    value: FilledText
    threshold: Share = 0.5
    model: FilledText | None = None

    async def prepare(self, case: Case, services: Services) -> None:
        await self._reader(case, services)

    async def judge(self, scope: Scope) -> Verdict:
        answer = scope.answer
        if not answer.strip():
            return self.on_answer(scope, 0.0, self.threshold, "nothing was said", self.value)
        require_english(self.value, answer, "entails", "Use a rubric.")
        reader = await self._reader(scope.case, scope.services)
        reading = await in_thread(lambda: reader.read(answer, self.value))
        why_not = f"the answer {'contradicts' if reading.contradicted else 'does not state'} {show(reading.claim)}"
        return self.on_answer(scope, reading.entailment, self.threshold, why_not, self.value)

    async def _reader(self, case: Case, services: Services) -> "Reader":
        from adk_edd.checks.semantic.nli import DEFAULT_MODEL, Reader

        name = located(self.model, case.source.folder) if self.model else services.request.nli_model
        return await once(Reader, name or DEFAULT_MODEL)
