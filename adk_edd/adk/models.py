"""From a model's name to a model that is ready to call."""

import os
import re
import sys
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.registry import LLMRegistry

from adk_edd.core.errors import InputError, describe
from adk_edd.core.references import resolve

INSTALL_EVAL_EXTRA = "Run: pip install 'google-adk[eval]'"
_AT_SERVER = re.compile(r"(.+?)@(https?://.+)")
_IN_MODULE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


def resolve_model(model: Any) -> BaseLlm:
    """A BaseLlm, from one, from a name that ADK resolves, from NAME@URL or from module:attribute."""
    if isinstance(model, BaseLlm):
        return model
    if not isinstance(model, str):
        raise InputError(f"a model must be a name or a BaseLlm, not {type(model).__name__}")
    if match := _AT_SERVER.fullmatch(model):
        return _openai_compatible(match[1], match[2])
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


def _openai_compatible(name: str, url: str) -> BaseLlm:
    from google.adk.integrations.openai import OpenAILlm
    from openai import AsyncOpenAI

    # Retries are ours, so that every wait is seen and paced.
    client = AsyncOpenAI(base_url=url, api_key=os.environ.get("OPENAI_API_KEY") or "none", max_retries=0)
    return OpenAILlm(model=name, client=client)


def is_scripted(model: BaseLlm) -> bool:
    return bool(getattr(model, "scripted", False))


def require_credentials(model: BaseLlm, user: str) -> None:
    """Refuse a Gemini model with no key now, rather than once per case."""
    gemini = sys.modules.get("google.adk.models.google_llm")
    if gemini is None or not isinstance(model, gemini.Gemini):
        return
    try:
        _ = model.api_client
    except Exception as error:
        raise InputError(
            f"{user} uses {model.model}, which has no API key or credentials. Set GOOGLE_API_KEY (the agent's .env "
            f"is read), set up Vertex AI, or name another model. google-genai says: {describe(error)}"
        ) from None
