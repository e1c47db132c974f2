"""Replies for GeminiServer that refuse what current Claude and GPT-5 refuse, and otherwise play a judge and a user.

Claude from Opus 4.7 refuses `temperature` and a thinking budget, and later ones a forced tool call. GPT-5 refuses any
temperature but 1, and `max_tokens`.
"""

import json
import re

from tests.support.openai import completion, refusal


def answer(body):
    """Return what a model would write: ratings, edge cases, ADK's own verdict, or the user's next message."""
    text = json.dumps(body)
    if "TRANSCRIPT-" in text:
        # The judge finds fault with everything, so it has no passes for which it would have to sit an exam.
        return json.dumps({key: {"reason": "Too curt.", "score": 2} for key in set(re.findall(r"\bc\d+\b", text))})
    if "is_the_agent_response_valid" in text:
        return json.dumps({"is_the_agent_response_valid": "valid"})
    if "cases" in text and "conversation" not in text.lower():
        return json.dumps({"cases": []})
    return "</finished>" if "Dune, please" in text else "Dune, please."


def claude(body):
    def refuse(message):
        return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    if body.keys() & {"temperature", "top_p", "top_k"}:
        return refuse("`temperature` is deprecated for this model.")
    if body.get("thinking", {}).get("type") == "enabled":
        return refuse('"thinking.type.enabled" is not supported for this model.')
    if body.get("tool_choice", {}).get("type") in ("tool", "any"):
        return refuse('tool_choice: type "tool" and "any" are not supported for this model.')
    content = [{"type": "text", "text": answer(body)}]
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-loopback", "content": content}
    return 200, message | {"stop_reason": "end_turn", "usage": {"input_tokens": 10, "output_tokens": 5}}


def gpt_5(body):
    if body.get("temperature", 1) != 1:
        return refusal(400, "Only the default (1) value is supported.", param="temperature", code="unsupported_value")
    if "max_tokens" in body:
        return refusal(400, "Use 'max_completion_tokens' instead.", param="max_tokens", code="unsupported_parameter")
    return completion(answer(body))


def ollama(window, kept):
    """Return a server with this context window, which keeps so many tokens of a longer prompt and says nothing."""

    def reply(body):
        tokens = len(re.findall(r"\w+|[^\w\s]", " ".join(message["content"] for message in body["messages"])))
        status, data = completion(answer(body))
        counted = tokens if tokens <= window else kept
        return status, data | {"usage": {"prompt_tokens": counted, "completion_tokens": 5, "total_tokens": counted + 5}}

    return reply
