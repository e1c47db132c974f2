"""What the user says next, wherever the agent runs."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cache
from itertools import takewhile
from typing import Literal, NoReturn, Protocol

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.evaluation.simulated_user import Player, message_of
from adk_edd.adk.events import is_confirmation
from adk_edd.model.case import CONFIRMATION, Case
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace
from adk_edd.support.errors import describe

_USER_SECONDS = 600  # for one message of a simulated user, which may have to wait out a quota

# A simulated user's next message, and whether it has none because it reached its cap.
Ask = Callable[[], Awaitable[tuple[types.Content | None, bool]]]


class Ongoing(Protocol):
    """An attempt that has not ended."""

    case: Case
    request: Request
    trace: Trace

    def abandon(self, whom: Literal["agent", "environment"], reason: str) -> NoReturn: ...

    def tell(self, notice: str) -> None: ...


async def messages(attempt: Ongoing, events: list[Event], around: Callable[[Ask], Ask]) -> AsyncIterator[types.Content]:
    """Each message in turn. The caller adds to `events` between them, and `around` wraps a simulated user's work."""
    case = attempt.case
    for turn in case.turns:
        yield with_live_ids(attempt, message_of(turn), events)
    if case.simulation is None:
        return
    player = cache(lambda: Player(case, attempt.request, attempt.trace))  # a replay has none

    async def ask() -> tuple[types.Content | None, bool]:
        async with asyncio.timeout(max(_USER_SECONDS, attempt.request.timeout)):
            return await player().next_message(events, _unconfirmed(events))

    while True:
        try:
            message, capped = await around(ask)()
        except Exception as error:
            attempt.abandon("environment", f"the simulated user failed: {describe(error)}")
        if message is None:
            if not events:
                attempt.abandon("environment", "the simulated user said nothing")
            if capped:
                _end_unfinished(attempt)
            return
        yield with_live_ids(attempt, message, events)


def _end_unfinished(attempt: Ongoing) -> None:
    """A conversation that the user did not finish can neither keep a ban nor miss a goal."""
    case, trace = attempt.case, attempt.trace
    cap = f"max_turns ({case.user.max_turns})" if case.user else "its cap on turns"
    if case.adk_json and not (case.checks or case.final_state):  # ADK's own criteria score it as ADK does.
        attempt.tell(f"the simulated user reached {cap}, so the conversation may be unfinished")
    elif trace.error is None:
        advice = "Allow more turns, or choose a stronger --user-model."
        trace.error = f"the simulated user reached {cap}, so the conversation is unfinished. {advice}"
        trace.blame, trace.unfinished = "environment", True


def _unconfirmed(events: list[Event]) -> list[types.FunctionCall]:
    """The confirmations that the last turn ended by asking for."""
    last_turn = takewhile(lambda event: event.author != "user", reversed(events))
    return [call for event in last_turn for call in event.get_function_calls() if is_confirmation(call)]


def with_live_ids(attempt: Ongoing, message: types.Content, events: list[Event]) -> types.Content:
    """Point replies at the calls that wait in this run: a recorded id belongs to the run that recorded it."""
    replies = [part.function_response for part in message.parts or () if part.function_response]
    if not replies:
        return message
    answered = {reply.id for event in events if event.author == "user" for reply in event.get_function_responses()}
    waiting = [
        call
        for event in events
        for call in event.get_function_calls()
        if call.id in (event.long_running_tool_ids or ())
    ]
    waiting.sort(key=lambda call: call.id in answered)  # a long-running tool may be answered more than once
    parts = [part for part in message.parts or () if not part.function_response]
    for reply in replies:
        if reply.name == CONFIRMATION:
            calls = [call for call in waiting if is_confirmation(call) and call.id not in answered]
        else:
            calls = [call for call in waiting if call.name == reply.name]
        if not calls and reply.name == CONFIRMATION:
            attempt.abandon("agent", "the case answers a confirmation, but the agent had not asked for one")
        if not calls and any(call.name == reply.name for event in events for call in event.get_function_calls()):
            attempt.abandon(
                "environment", f"the case answers {reply.name}, which is not long-running. Mock it instead."
            )
        if not calls:
            attempt.abandon("agent", f"the case answers a call of {reply.name}, but the agent had not made one")
        # `confirm:` has no id, and answers all that is being asked.
        for call in calls if reply.id is None and len(replies) == 1 and reply.name == CONFIRMATION else calls[:1]:
            waiting.remove(call)
            parts.append(types.Part(function_response=reply.model_copy(update={"id": call.id, "name": call.name})))
    return types.Content(role="user", parts=parts)
