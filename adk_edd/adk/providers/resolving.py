"""Turns a model's name into an ADK model object, and checks that it has credentials."""

import re
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.registry import LLMRegistry

from adk_edd.adk.kinds import is_adk_instance
from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.references import resolve

# Error messages end with this advice when ADK's evaluation dependencies are missing.
INSTALL_EVAL_EXTRA = "Run: pip install 'google-adk[eval]'"
_AT_SERVER = re.compile(r"(.+?)@(https?://.+)")
_IN_MODULE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def resolve_model(model: Any, max_output_tokens: int | None = None) -> BaseLlm:
    """Return a BaseLlm, given one, a name that ADK knows, NAME@URL or module:attribute.

    `max_output_tokens` applies to NAME@URL, for which ADK always sends a limit.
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
    """Return whether the model declares itself a scripted fake, and not a real language model."""
    return bool(getattr(model, "scripted", False))


def require_credentials(model: BaseLlm, user: str) -> None:
    """Raise InputError if the model has no credentials, rather than fail in every case. `user` names who uses it."""
    if is_adk_instance(model, "FallbackModel"):
        # Only the first model is checked. ADK does not fall back when it lacks a key, and may never need the others.
        require_credentials(resolve_model(vars(model)["models"][0]), user)
    elif is_adk_instance(model, "Gemini"):
        try:
            require_vertex_login(model.api_client)  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(
                f"{user} uses {model.model}, which has no API key or credentials. Set GOOGLE_API_KEY (the agent's "
                f".env is read), set up Vertex AI, or name another model. google-genai says: {describe_error(error)}"
            ) from None
    elif is_adk_instance(model, "AnthropicLlm"):
        try:
            _ = model._anthropic_client  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(
                f"{user} uses {model.model}, which is not set up. ADK says: {describe_error(error)}"
            ) from None
    elif is_adk_instance(model, "OpenAILlm"):
        try:
            _ = model._openai_client  # type: ignore[attr-defined]
        except Exception as error:
            raise InputError(
                f"{user} uses {model.model}, which has no API key. Set OPENAI_API_KEY (the agent's .env is read), "
                f"or name another model. openai says: {describe_error(error)}"
            ) from None


def require_vertex_login(client: Any) -> None:
    """Load Vertex AI credentials now. Given a project, google-genai would wait until its first request."""
    from google.genai._api_client import BaseApiClient, load_auth

    api = getattr(client, "_api_client", None)
    if isinstance(api, BaseApiClient) and api.vertexai and api.project and not (api.api_key or api._credentials):
        api._credentials, _ = load_auth(project=api.project)
