"""`semantic_similarity`: the cosine of sentence embeddings, with a guard against contradictions."""

from typing import TYPE_CHECKING

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.semantic.language import require_english
from adk_edd.core.case import Case
from adk_edd.core.settings import Settings
from adk_edd.core.text import show
from adk_edd.core.threads import in_thread
from adk_edd.core.values import FilledText, Share, Switch
from adk_edd.core.verdict import Verdict

if TYPE_CHECKING:
    from adk_edd.checks.semantic.embedding import Embedder

_ADVICE = "Use a rubric, or `model: multilingual` with `guard: false`, which does not catch contradictions."


class SemanticSimilarity(Check):
    name = "semantic_similarity"
    reads_answer = True
    value: FilledText
    threshold: Share = 0.85
    guard: Switch = True
    model: FilledText | None = None

    def is_remote(self, settings: Settings) -> bool:
        from adk_edd.checks.semantic.embedding import is_gemini

        return is_gemini(self.model or settings.embedding_model or "")

    async def prepare(self, case: Case, services: Services) -> None:
        await self._embedder(case, services)

    async def judge(self, scope: Scope) -> Verdict:
        from adk_edd.checks.semantic.closest import closest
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
        from adk_edd.checks.semantic.model_files import located

        name = located(self.model, case.source.folder) if self.model else services.settings.embedding_model
        return await embedder(name, services)
