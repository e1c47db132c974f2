"""Conversations in the shape of the public sets, stored as ADK's own `Session` type writes them.

A turn is {"input": text, "events": [...]}, and an event is {"say": text} or {"call": name, "args": …, "result": …}.
An event {"call": name, "args": …, "raises": text} ends its turn as a tool's exception does.
"""

from itertools import count

from google.adk.events import Event
from google.adk.sessions import Session
from google.genai import types

START = 1_790_000_000


def session_json(name, turns, *, time=START, state=None, tokens=100):
    events, numbers = [], count()

    def add(author, role, part, **fields):
        content = part and types.Content(role=role, parts=[part])
        if role == "model":
            fields["usage_metadata"] = types.GenerateContentResponseUsageMetadata(
                prompt_token_count=tokens, candidates_token_count=10, total_token_count=tokens + 10
            )
        number = next(numbers)
        events.append(Event(id=f"e{number}", author=author, content=content, timestamp=time + number, **fields))

    for index, turn in enumerate(turns):
        within = {"invocation_id": f"i{index}"}
        add("user", "user", types.Part(text=turn["input"]), **within)
        for event in turn["events"]:
            if "say" in event:
                add("agent", "model", types.Part(text=event["say"]), **within)
                continue
            call = {"id": f"call{len(events)}", "name": event["call"]}
            add("agent", "model", types.Part(function_call=types.FunctionCall(**call, args=event["args"])), **within)
            if "raises" in event:
                add("agent", None, None, error_code="RuntimeError", error_message=event["raises"], **within)
                break
            result = event["result"] if isinstance(event["result"], dict) else {"result": event["result"]}
            add(
                "agent", "user", types.Part(function_response=types.FunctionResponse(**call, response=result)), **within
            )
    session = Session(id=name, app_name="shop", user_id="u", state=state or {}, events=events, last_update_time=time)
    return session.model_dump_json(exclude_none=True, by_alias=True)


def write_sessions(path, conversations):
    """Write conversations, given by id, to a JSON Lines file. They are an hour apart."""
    lines = (
        session_json(name, turns, time=START + 3600 * number)
        for number, (name, turns) in enumerate(conversations.items())
    )
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path.name
