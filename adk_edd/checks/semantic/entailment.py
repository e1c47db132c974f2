"""`entails`: whether the answer states the expectation, according to an NLI model."""

from typing import TYPE_CHECKING

from adk_edd.checks.base import Check, Scope, Services
from adk_edd.checks.semantic.language import require_english
from adk_edd.core.case import Case
from adk_edd.core.text import show
from adk_edd.core.threads import in_thread
from adk_edd.core.values import FilledText, Share
from adk_edd.core.verdict import Verdict

if TYPE_CHECKING:
    from adk_edd.checks.semantic.nli import Reader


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
        from adk_edd.checks.semantic.model_files import located, once
        from adk_edd.checks.semantic.nli import DEFAULT_MODEL, Reader

        name = located(self.model, case.source.folder) if self.model else services.settings.nli_model
        return await once(Reader, name or DEFAULT_MODEL)
