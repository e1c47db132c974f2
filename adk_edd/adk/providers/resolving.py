"""From a model's name to a model that is ready to call."""

import re
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.registry import LLMRegistry

from adk_edd.adk.kinds import is_a
from adk_edd.support.errors import InputError, describe
from adk_edd.support.references import resolve

INSTALL_EVAL_EXTRA = "Run: pip install 'google-adk[eval]'"
_AT_SERVER = re.compile(r"(.+?)@(https?://.+)")
_IN_MODULE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def resolve_model(model: Any, max_output_tokens: int | None = None) -> BaseLlm:
    """A BaseLlm, from one, from a name that ADK resolves, from NAME@URL or from module:attribute.

    `max_output_tokens` is for NAME@URL, where ADK always sends a limit.
    """
    if isinstance(model, BaseLlm):
        return model
    if not isinstance(model, str):
        raise InputError(f"a model must be a name or a BaseLlm, not {type(model).__name__}")
    if match := _AT_SERVER.fullmatch(model):
        from adk_edd.adk.providers.openai_server import ServerLlm

        return ServerLlm.at(match[2], match[1], max_output_tokens)
    try:
        return LLMRegistry.new_llm(model)
    except (ValueError, ImportError) as error:
        if not _IN_MODULE.fullmatch(model):
            raise InputError(
                f"cannot use the model '{model}': {str(error).splitlines()[0]} "
                "Give a name that ADK knows, NAME@URL or module:attribute."
            ) from None
    if not isinstance(found := resolve(model), BaseLlm):
        raise InputError(f"'{model}' is a {type(found).__name__}, not a BaseLlm instance")
    return found


def is_scripted(model: BaseLlm) -> bool:
    return bool(getattr(model, "scripted", False))


def require_credentials(model: BaseLlm, user: str) -> None:
    """Refuse a model with no key now, rather than once per case."""
    if is_a(model, "FallbackModel"):
        # Only the first: ADK does not get past it without a key, and may never need the others.
        require_credentials(resolve_model(vars(model)["models"][0]), user)
    elif is_a(model, "Gemini"):
        try:
            require_vertex_login(model.api_client)  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(
                f"{user} uses {model.model}, which has no API key or credentials. Set GOOGLE_API_KEY (the agent's "
                f".env is read), set up Vertex AI, or name another model. google-genai says: {describe(error)}"
            ) from None
    elif is_a(model, "AnthropicLlm"):
        try:
            _ = model._anthropic_client  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(f"{user} uses {model.model}, which is not set up. ADK says: {describe(error)}") from None
    elif is_a(model, "OpenAILlm"):
        try:
            _ = model._openai_client  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(
                f"{user} uses {model.model}, which has no API key. Set OPENAI_API_KEY (the agent's .env is read), "
                f"or name another model. openai says: {describe(error)}"
            ) from None


def require_vertex_login(client: Any) -> None:
    """Given a project, google-genai looks for credentials only when it sends its first request."""
    from google.genai._api_client import BaseApiClient, load_auth

    api = getattr(client, "_api_client", None)
    if isinstance(api, BaseApiClient) and api.vertexai and api.project and not (api.api_key or api._credentials):
        api._credentials, _ = load_auth(project=api.project)
