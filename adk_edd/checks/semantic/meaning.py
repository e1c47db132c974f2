"""`semantic_similarity`, a cosine of embeddings with a guard against contradictions; and `entails`, by an NLI model."""

from typing import TYPE_CHECKING

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.semantic.model_files import located, once
from adk_edd.checks.semantic.words import as_prose, require_english
from adk_edd.model.case import Case
from adk_edd.model.request import Request
from adk_edd.model.values import FilledText, Share, Switch
from adk_edd.model.verdict import Verdict
from adk_edd.support.text import show
from adk_edd.support.threads import in_thread

if TYPE_CHECKING:
    from adk_edd.checks.semantic.embedding import Embedder
    from adk_edd.checks.semantic.nli import Reader
    from adk_edd.checks.semantic.reply import Reply

_ADVICE = "Use a rubric, or `model: multilingual` with `guard: false`, which does not catch contradictions."
_ECHO = "the answer only repeats the question"


async def _require_english(expected: str, scope: Scope, who: str, advice: str) -> None:
    answer = scope.answer
    # A term or title of another language can be found in an English answer.
    is_quoted = as_prose(expected).casefold() in as_prose(answer).casefold()
    await in_thread(lambda: require_english("" if is_quoted else expected, answer, who, advice))


async def _reply(expected: str, scope: Scope, *, keep_echo: bool = False) -> "Reply":
    from adk_edd.checks.semantic.reply import Reply

    return await in_thread(lambda: Reply.of(expected, scope.answer, scope.turns[-1].input, keep_echo=keep_echo))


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
        from adk_edd.checks.semantic.embedding import as_replies, closest

        if not scope.answer.strip():
            return self.on_answer(scope, 0.0, self.threshold, "nothing was said", self.value)
        embedder = await self._embedder(scope.case, scope.services)
        if self.guard or embedder.english_only:
            await _require_english(self.value, scope, "the guard" if self.guard else "this model", _ADVICE)
        reply = await _reply(self.value, scope, keep_echo=not self.guard)
        if not reply.answer:
            return self.on_answer(scope, 0.0, self.threshold, _ECHO, self.value)
        cosine, passage = await closest(embedder, reply.expected, reply.answer)
        nearest = passage.text
        if (
            reply.wording
            and (again := await as_replies(embedder, reply.expected, reply.wording, reply.question)) > cosine
        ):
            cosine, nearest = again, reply.wording
        why_not = f"the closest part of the answer is {show(nearest)}"
        if self.guard and (differs := await in_thread(lambda: reply.contradiction(passage))):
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
        if not scope.answer.strip():
            return self.on_answer(scope, 0.0, self.threshold, "nothing was said", self.value)
        await _require_english(self.value, scope, "entails", "Use a rubric.")
        reader = await self._reader(scope.case, scope.services)
        reply = await _reply(self.value, scope)
        if not reply.answer:
            return self.on_answer(scope, 0.0, self.threshold, _ECHO, self.value)
        if reply.is_short and (objection := await in_thread(reply.objection)):
            return self.on_answer(scope, 0.0, self.threshold, objection, self.value)
        reading = await in_thread(lambda: reader.read(reply))
        why_not = f"the answer {'contradicts' if reading.contradicted else 'does not state'} {show(reading.claim)}"
        return self.on_answer(scope, reading.entailment, self.threshold, why_not, self.value)

    async def _reader(self, case: Case, services: Services) -> "Reader":
        from adk_edd.checks.semantic.nli import DEFAULT_MODEL, Reader

        name = located(self.model, case.source.folder) if self.model else services.request.nli_model
        return await once(Reader, name or DEFAULT_MODEL)
