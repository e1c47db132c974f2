"""The model behind one of ADK's own judges."""

from collections.abc import AsyncGenerator

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from adk_edd.adk.replies import collect
from adk_edd.adk.retries import call_with_retries
from adk_edd.core.errors import CannotJudge


class CriterionJudge(BaseLlm):
    """Asks `judge` with our retries and pace, and keeps what went wrong, which ADK's evaluators only log."""

    judge: BaseLlm
    rpm: float | None = None
    temperature: float | None = None
    failure: str | None = None
    last_reply: LlmResponse | None = None

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if self.failure:  # the other samples cannot make a verdict
            raise CannotJudge(self.failure)
        request = llm_request.model_copy(update={"model": self.model}, deep=True)
        if request.config.http_options:
            request.config.http_options.retry_options = None
        if request.config.temperature is None:
            request.config.temperature = self.temperature
        try:
            replies = await call_with_retries(
                lambda: collect(self.judge.generate_content_async(request)), self.model, self.rpm
            )
        except CannotJudge as failure:
            self.failure = str(failure)
            raise
        for reply in replies:
            if not reply.partial:
                self.last_reply = reply
                yield reply
