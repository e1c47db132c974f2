"""A model that follows a script, for the agents that tests write."""

import inspect
import json
from typing import Any, ClassVar

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from tests.support import seen


def call(name, /, **args):
    return types.Part(function_call=types.FunctionCall(name=name, args=args))


def handover(agent):
    return call("transfer_to_agent", agent_name=agent)


def user_text(request):
    """The user's latest message."""
    return next(text for content in reversed(request.contents) if content.role == "user" and (text := _text(content)))


def echo(request):
    """A step that answers with the latest tool result, as JSON."""
    results = [part.function_response for content in request.contents for part in content.parts or ()]
    return json.dumps([result for result in results if result][-1].response, ensure_ascii=False, default=str)


def obey(request):
    """A script for many cases: the user's message is a JSON list of texts to say and {tool: args} calls to make."""
    start = max(index for index, content in enumerate(request.contents) if content.role == "user" and _text(content))
    steps = json.loads(user_text(request))
    done = _replies(request.contents[start:])
    step = steps[done] if done < len(steps) else "Done."
    return step if isinstance(step, str) else [call(name, **args) for name, args in step.items()]


class Scripted(BaseLlm):
    """`Scripted(call("find", title="Dune"), "Found it.")`: one step a reply, and the last step repeats.

    A step is a text, a part, a list of those, an LlmResponse, an exception to raise, or a function (sync or async)
    from the request to any of these. The position comes from the conversation, so cases can share one instance.
    Each reply reports 10 input and 5 output tokens.
    """

    scripted: ClassVar[bool] = True
    steps: Any = ()

    def __init__(self, *steps, model="scripted"):
        super().__init__(model=model, steps=steps)

    async def generate_content_async(self, llm_request, stream=False):
        seen.requests.append(llm_request)
        step = self.steps[min(_replies(llm_request.contents), len(self.steps) - 1)]
        if callable(step):
            step = step(llm_request)
        if inspect.isawaitable(step):
            step = await step
        if isinstance(step, BaseException):
            raise step
        yield step if isinstance(step, LlmResponse) else _response(step if isinstance(step, list) else [step])


def _response(parts):
    # Copied, because ADK writes a call's id into its part.
    parts = [types.Part(text=part) if isinstance(part, str) else part.model_copy(deep=True) for part in parts]
    return LlmResponse(
        content=types.Content(role="model", parts=parts),
        model_version="scripted-1",
        usage_metadata=types.GenerateContentResponseUsageMetadata(
            prompt_token_count=10, candidates_token_count=5, total_token_count=15
        ),
    )


def _text(content):
    return "".join(part.text or "" for part in content.parts or ())


def _replies(contents):
    return sum(content.role == "model" for content in contents)
