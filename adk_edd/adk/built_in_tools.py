"""Detects the use of built-in tools, such as Google Search, which the model provider runs itself.

These make no function call, so their use is reconstructed from the parts and metadata of the model's reply.

Each use becomes a `ToolCall` in the trace, the record of what the agent did. A call's `backs` are the passages of the
reply that its sources support.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from google.adk.models.llm_response import LlmResponse
from google.genai import types

from adk_edd.adk.events import parts_of
from adk_edd.model.trace import CODE_EXECUTION, Gap, ToolCall

URL_CONTEXT = "url_context"  # This is the name of Gemini's tool for reading web pages.
# This maps each field of `types.Tool` to the tool's name in our traces, which is ADK's name for it if it has one.
NAMES = {
    "code_execution": CODE_EXECUTION,
    "enterprise_web_search": "enterprise_web_search",
    "exa_ai_search": "exa_ai_search",
    "file_search": "file_search",
    "google_maps": "google_maps",
    "google_search": "google_search",
    "google_search_retrieval": "google_search",
    "parallel_ai_search": "parallel_ai_search",
    "retrieval": "vertex_ai_search",
    "url_context": URL_CONTEXT,
}
# These fields of `types.Tool` work through ordinary function calls, so they are not built-in tools.
BY_FUNCTION_CALLS = ("function_declarations", "computer_use")
UNREPORTED = ("mcp_servers",)  # For these tools, the reply does not say what was called.
# This maps the `tool_type` in a reply's part to the tool's name in our traces.
TOOL_TYPES = {
    "FILE_SEARCH": "file_search",
    "GOOGLE_MAPS": "google_maps",
    "GOOGLE_SEARCH_IMAGE": "google_search",
    "GOOGLE_SEARCH_WEB": "google_search",
    "URL_CONTEXT": URL_CONTEXT,
}
_WEB_SEARCHES = ("google_search", "enterprise_web_search", "exa_ai_search", "parallel_ai_search")
_URLS = "adk_edd:urls"  # This is a key in a reply's custom_metadata.


def offered_built_ins(tools: Iterable[Any], retrieval: str | None = None) -> dict[str, str]:
    """Return the names of the built-in tools among a request's tools, keyed by their `types.Tool` field.

    `retrieval` is the name that the agent gave its retrieval tool.
    """
    tool_fields = (vars(tool) for tool in tools if isinstance(tool, types.Tool))
    fields = (name for values in tool_fields for name, value in values.items() if value is not None)
    names = NAMES | ({"retrieval": retrieval} if retrieval else {})
    return {name: names.get(name, name) for name in fields if name not in BY_FUNCTION_CALLS}


def keep_fetched_urls(reply: LlmResponse, fetched: list[list[Any]]) -> None:
    """Store the pages that the model fetched on its reply, so that they are saved in a recording."""
    reply.custom_metadata = {**(reply.custom_metadata or {}), _URLS: [page for pages in fetched for page in pages]}


def built_in_calls(reply: LlmResponse, tools: dict[str, str]) -> list[ToolCall]:
    """Return a ToolCall for each use of a built-in tool that the reply shows. `tools` are those that were offered."""
    found = list(_in_parts(reply, tools))
    for use in _in_metadata(reply, tools):
        if (same := next((other for other in reversed(found) if other.name == use.name), None)) is None:
            found.append(use)
        else:  # The parts and the metadata describe the same use, and only the metadata has its sources.
            same.result = (same.result if isinstance(same.result, dict) else {}) | use.result
    supports = reply.grounding_metadata.grounding_supports if reply.grounding_metadata else None
    for use in (use for use in found if use.name != CODE_EXECUTION):
        use.backs = [support.segment.text for support in supports or () if support.segment and support.segment.text]
    return found


def gaps(reply: LlmResponse, tools: dict[str, str], used: list[ToolCall]) -> Iterator[Gap]:
    """Yield a Gap, which marks missing evidence, for each offered tool whose use this reply cannot show."""
    for kind, name in tools.items():
        if kind not in NAMES:
            yield Gap("calls", f"the model runs its {kind} itself, and does not say what it called")
        elif kind == "code_execution" or any(use.name == name for use in used):
            continue
        elif reply.interaction_id:
            yield Gap("calls", f"through the Interactions API, ADK does not pass on whether {name} ran", (name,))
        elif name == URL_CONTEXT and _URLS not in (reply.custom_metadata or {}):
            yield Gap("calls", f"this model does not say whether {name} ran", (name,))


def _in_parts(reply: LlmResponse, tools: dict[str, str]) -> Iterator[ToolCall]:
    parts = parts_of(reply.content)
    results = {found.id: found.response for part in parts if (found := getattr(part, "tool_response", None))}
    outputs = [part.code_execution_result for part in parts if part.code_execution_result]
    ran_code = "code_execution" in tools or bool(outputs)  # Otherwise the agent's code executor will run the code.
    for part in parts:
        if call := getattr(part, "tool_call", None):
            kind = call.tool_type.name if call.tool_type else "built_in"
            yield ToolCall(
                TOOL_TYPES.get(kind) or getattr(call, "tool_name", None) or kind.lower(),
                call.args or {},
                results.get(call.id),
            )
        if part.executable_code and ran_code:
            yield ToolCall(
                CODE_EXECUTION, {"code": part.executable_code.code}, _data(outputs.pop(0)) if outputs else None
            )
    yield from (ToolCall(CODE_EXECUTION, result=_data(output)) for output in outputs)


def _in_metadata(reply: LlmResponse, tools: dict[str, str]) -> Iterator[ToolCall]:
    pages = (reply.custom_metadata or {}).get(_URLS)
    if pages:
        yield ToolCall(URL_CONTEXT, {"urls": [page.get("retrieved_url") for page in pages]}, {"sources": pages})
    if (grounding := reply.grounding_metadata) is None:
        return

    def sources(*kinds: str) -> list[Any]:
        chunks = grounding.grounding_chunks or ()
        return [_data(source) for chunk in chunks for kind in kinds if (source := getattr(chunk, kind))]

    queries = [*(grounding.web_search_queries or ()), *(grounding.image_search_queries or ())]
    web, places, documents = sources("web", "image"), sources("maps"), sources("retrieved_context")
    search = next((name for name in tools.values() if name in _WEB_SEARCHES), None)
    store = tools.get("retrieval") or tools.get("file_search")
    retrieval_queries = grounding.retrieval_queries or []
    if (
        places
        or grounding.google_maps_widget_context_token
        or ("google_maps" in tools and retrieval_queries and not store)
    ):
        map_queries, queries = ([], queries) if search else (queries, [])
        yield ToolCall(
            "google_maps", {"queries": map_queries or ([] if store else retrieval_queries)}, {"sources": places}
        )
        retrieval_queries = retrieval_queries if store else []
    if documents or retrieval_queries:
        yield ToolCall(store or NAMES["retrieval"], {"queries": retrieval_queries}, {"sources": documents})
    if queries or grounding.search_entry_point or (web and "url_context" not in tools):
        name = search or tools.get("google_maps") or "google_search"
        yield ToolCall(name, {"queries": queries}, {"sources": web})
    elif web and not pages:
        yield ToolCall(URL_CONTEXT, {"urls": [source.get("uri") for source in web]}, {"sources": web})


def _data(model: Any) -> Any:
    return model.model_dump(mode="json", exclude_none=True)
