"""Replies of an OpenAI-compatible server. GeminiServer gives them as they are, on any path."""

import json


def completion(text=None, *calls, finish="stop"):
    message = {"role": "assistant", "content": text, "tool_calls": list(calls) or None}
    return 200, {
        "id": "chat-1",
        "object": "chat.completion",
        "created": 1,
        "model": "loopback",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def tool_call(name, /, signature=None, **args):
    call = {"id": "call-1", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
    return call | ({"extra_content": {"google": {"thought_signature": signature}}} if signature else {})


def refusal(status, message, **fields):
    return status, {"error": {"message": message, **fields}}
