"""The agent's model calls: retried, counted, and never blamed on the agent when the provider fails."""

from collections.abc import AsyncGenerator, Callable
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse

from adk_edd.adk.hooks import hook
from adk_edd.adk.probe import Probe
from adk_edd.adk.replies import collect, usage_of
from adk_edd.adk.retries import call_with_retries
from adk_edd.core.errors import CannotJudge


def watch_model(model: BaseLlm) -> None:
    hook(model, "generate_content_async", _generate)


async def _generate(
    probe: Probe, model: BaseLlm, original: Callable[..., Any], llm_request: LlmRequest, stream: bool = False
) -> AsyncGenerator[LlmResponse, None]:
    async def ask() -> list[LlmResponse]:
        return await call_with_retries(
            lambda: collect(original(llm_request, stream=stream)), model.model, probe.settings.rpm, probe.note_wait
        )

    try:
        replies = await (probe.tape.model_call(llm_request, ask) if probe.tape else ask())
    except CannotJudge as failure:
        probe.blame("environment", str(failure))
        raise failure.__cause__ or failure from None
    probe.usage.add(usage_of(replies))
    version = next((reply.model_version for reply in replies if reply.model_version), model.model)
    if version not in probe.trace.model_versions:
        probe.trace.model_versions.append(version)
    for reply in replies:
        yield reply
