"""Intercepts the agent's model calls to retry, record or replay them, and to count their tokens.

A failure of the model provider is attributed to the environment, and never to the agent.

Blaming the environment leaves the test case without a verdict, instead of failing it. A `Probe` holds the settings and
observations of the test case that is running. A recording holds the model replies and tool results that `--record`
saved, so that `--replay` can run without them.
"""

from collections.abc import AsyncGenerator, Callable
from contextvars import ContextVar
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.adk import built_in_tools, kinds
from adk_edd.adk.events import finish_reason_of, reply_has_content
from adk_edd.adk.providers.retries import call_with_retries, collect_replies, usage_of
from adk_edd.support.errors import CannotJudge
from adk_edd.targets.local.interception.guard import ensure_real_tool_allowed
from adk_edd.targets.local.interception.hooks import hook, replace_on_class
from adk_edd.targets.local.probe import ENCLOSING_CALL, PROBE, Probe

# During a model call, this collects the pages that Gemini fetched, as one list for each response.
FETCHED: ContextVar[list[list[Any]] | None] = ContextVar("adk_edd_fetched", default=None)


def watch_fetched_urls() -> None:
    """Capture the pages that Gemini says it read, which ADK drops when it builds an LlmResponse."""
    original = LlmResponse.create

    def create(generate_content_response: types.GenerateContentResponse) -> LlmResponse:
        if (fetched := FETCHED.get()) is not None:
            found = (candidate.url_context_metadata for candidate in generate_content_response.candidates or ())
            fetched.append(
                [
                    page.model_dump(mode="json", exclude_none=True)
                    for pages in found
                    if pages
                    for page in pages.url_metadata or ()
                ]
            )
        return original(generate_content_response)

    replace_on_class(LlmResponse, "create", create, staticmethod)


def watch_named_models() -> None:
    """Hook every model that `canonical_model` returns, because older ADK releases build a new one each time."""
    original = vars(LlmAgent)["canonical_model"]

    def canonical_model(agent: LlmAgent) -> BaseLlm:
        model: BaseLlm = original.__get__(agent)
        if PROBE.get() is not None:
            watch_model(model)
        return model

    replace_on_class(LlmAgent, "canonical_model", _Property(canonical_model))


class _Property(property):
    """A property that accepts attributes, so that it can be marked as a hook."""


def watch_model(model: BaseLlm) -> None:
    """Intercept this model's calls during test cases."""
    hook(model, "generate_content_async", _generate)


async def _generate(
    probe: Probe, model: BaseLlm, original: Callable[..., Any], llm_request: LlmRequest, stream: bool = False
) -> AsyncGenerator[LlmResponse, None]:
    if agent := (llm_request.config.labels or {}).get("adk_agent_name"):
        # These are the tools after the agent's callbacks have changed the request.
        probe.declared[agent] = llm_request.config.tools or []
    tools = built_in_tools.offered_built_ins(llm_request.config.tools or ())
    # Through a provider-side tool that we do not know, the model may cause side effects.
    for kind in tools.keys() - built_in_tools.NAMES.keys():
        if not probe.request.replay:
            ensure_real_tool_allowed(probe, kind)

    async def ask_once() -> list[LlmResponse]:
        fetched: list[list[Any]] = []
        token = FETCHED.set(fetched)
        try:
            replies = await collect_replies(original(llm_request, stream=stream))
        finally:
            FETCHED.reset(token)
        if (
            replies
            and kinds.is_adk_instance(model, "Gemini", "OpenAILlm")
            and not (finish_reason_of(last := replies[-1]) or reply_has_content(last))
        ):
            # These providers give a finish reason for every complete reply, so this one is incomplete.
            last.finish_reason = types.FinishReason.FINISH_REASON_UNSPECIFIED
        if built_in_tools.URL_CONTEXT in tools and fetched and replies:
            built_in_tools.keep_fetched_urls(replies[-1], fetched)
        return replies

    async def ask() -> list[LlmResponse]:
        return await call_with_retries(ask_once, model.model, probe.request.rpm, probe.note_wait)

    try:
        replies = await (recorder.model_call(llm_request, ask) if (recorder := probe.active_recorder) else ask())
    except CannotJudge as failure:
        probe.blame("environment", str(failure))
        raise failure.__cause__ or failure from None
    usage = usage_of(replies)
    for spender in (probe, *(note.with_enclosing_calls if (note := ENCLOSING_CALL.get()) else ())):
        spender.usage.add(usage)
    version = next((reply.model_version for reply in replies if reply.model_version), model.model)
    if version not in probe.trace.model_versions:
        probe.trace.model_versions.append(version)
    for reply in replies:
        yield reply
