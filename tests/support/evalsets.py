"""Builders for ADK's own eval set files."""


def message(text, role="user"):
    return {"role": role, "parts": [{"text": text}]}


def invocation(text, calls=(), answer="Done."):
    """One turn. Each call is {tool: args}."""
    uses = [{"name": name, "args": args} for call in calls for name, args in call.items()]
    return {
        "user_content": message(text) if isinstance(text, str) else text,
        "final_response": message(answer, "model"),
        "intermediate_data": {"tool_uses": uses, "intermediate_responses": []},
    }


def eval_case(id, *turns, **extra):
    return {"eval_id": id, "conversation": list(turns), **extra}


def eval_set(*cases):
    return {"eval_set_id": "set", "eval_cases": list(cases)}
