"""Rejects the options and test cases that cannot work with an agent on a server.

They are rejected before any request is sent, because real tools would run on the server.

Such an agent is called a served agent. A test case is a `Case`, whose `surroundings` are the artifacts, memories and
sub-agent that it sets. A `Request` holds the options of the run.
"""

from typing import Any

from adk_edd.model.case import FRAMEWORK_CALLS, Case
from adk_edd.model.request import Request
from adk_edd.support.errors import InputError
from adk_edd.support.node import canonical_name

_UNSUPPORTED_OPTIONS = {
    "model": "the server chooses its model",
    "prompt": "the server has its own prompts",
    "prompts": "the server has its own prompts",
    "no_real_tools": "its tools cannot be stopped",
    "tool_threads": "the server runs its tools",
    "enable_features": "ADK's features are set on the server",
    "disable_features": "ADK's features are set on the server",
    "record": "its model's replies cannot be seen (`rescore` judges a stored run again)",
    "replay": "a recording cannot answer for it (`rescore` judges a stored run again)",
}
_UNSUPPORTED_CASE_KEYS = {
    "artifacts": "`artifacts` cannot be used with a served agent. Send the file with the message, as `files`.",
    "memory": "`memory` cannot be used with a served agent: a server's memories cannot be deleted afterwards",
    "agent": "`agent` cannot be used with a served agent: a server runs only the root",
}
_LOCAL_MODEL_OPTIONS = ("rpm", "max_output_tokens")
# These ask a judge about the prompt and the tools as the model got them.
_METRICS_THAT_NEED_THE_PROMPT = ("hallucinations_", "rubric_based_", "multi_turn_")


def refuse_options(request: Request) -> None:
    """Raise InputError if an option is set that has no effect on a served agent."""
    refused = {name: _UNSUPPORTED_OPTIONS[name] for name in request.stated(*_UNSUPPORTED_OPTIONS)}
    if request.judge is None and request.user_model is None:
        refused |= dict.fromkeys(request.stated(*_LOCAL_MODEL_OPTIONS), "it applies only to --judge and --user-model")
    for name, why in refused.items():
        raise InputError(f"{Request.flag(name.replace('prompts', 'prompt'))} cannot be used with a served agent: {why}")


def named_user(case: Case) -> str | None:
    """Return the case's user id, or None if it is a placeholder: ADK's default, or the one that `adk web` writes."""
    return None if case.user_id == "test_user_id" or (case.adk_json and case.user_id == "user") else case.user_id


def require_path_safe(what: str, name: str) -> None:
    """Raise InputError if the name cannot be one segment of a URL's path."""
    if "/" in name or not name.strip(". ") or name != name.strip() or not name.isprintable():
        raise InputError(f"{what} {name!r} cannot be part of a URL's path")


def refuse_case(case: Case) -> None:
    """Raise InputError if the case cannot run on a server, for a reason that the target's Abilities do not cover."""
    for what, name in (("user_id", named_user(case)), ("session_id", case.session_id)):
        if name is not None:
            require_path_safe(f"{case.place}: the {what}", name)
    if why := _why_unsupported(case):
        raise InputError(f"{case.place}: {why}")


def _why_unsupported(case: Case) -> str | None:
    for key in case.surroundings:
        return _UNSUPPORTED_CASE_KEYS[key]
    for key in case.state:
        if key.startswith("app:"):
            return f"the state '{key}' would be set for every user of the served agent"
        if key.startswith("user:") and (user := named_user(case)):
            return f"the state '{key}' would stay with the user '{user}' on the server. Leave `user_id` out."
    if not all(map(_is_plain, case.history)):
        return "a server takes no `history` that has actions, long-running calls or requests for confirmation"
    for metric in case.criteria.metrics:
        if metric.startswith(_METRICS_THAT_NEED_THE_PROMPT) and metric not in (
            case.criteria.sections.get("custom_metrics") or ()
        ):
            return f"{metric} reads the prompt that the model was sent, which a server does not show. Use a `rubric`."
    return None


def _is_plain(written: dict[str, Any]) -> bool:
    event = {canonical_name(key): value for key, value in written.items()}
    parts = (event.get("content") or {}).get("parts") or ()
    names = [item.get("name") for part in parts for item in part.values() if isinstance(item, dict)]
    acts = any((event.get("actions") or {}).values()) or event.get("long_running_tool_ids")
    return not acts and not any(name in FRAMEWORK_CALLS for name in names)
