"""Produces the user's messages in a test conversation: the case's scripted turns, then those of a simulated user.

It is shared by agents that run in this process and agents that are reached over HTTP.

An attempt is one execution of one test case, and its trace is the record of what the agent did. A simulated user is a
model that plays the user. An error is blamed on the "agent", which fails the case, or on the "environment", which
leaves it without a verdict.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cache
from itertools import takewhile
from typing import Literal, NoReturn, Protocol

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.evaluation.simulated_user import UserSimulator, message_of
from adk_edd.adk.events import is_confirmation
from adk_edd.model.case import CONFIRMATION, Case
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace
from adk_edd.support.errors import describe_error

_USER_SECONDS = 600  # This is the time limit for one message of a simulated user, which may have to wait for a quota.

# This returns a simulated user's next message, or None, and whether the user stopped because of its turn limit.
AskSimulatedUser = Callable[[], Awaitable[tuple[types.Content | None, bool]]]


class RunningAttempt(Protocol):
    """The parts of a running test attempt that the dialogue needs."""

    case: Case
    request: Request
    trace: Trace

    def abandon(self, whom: Literal["agent", "environment"], reason: str) -> NoReturn:
        """End the attempt with an error, and record whether the agent or the environment is at fault."""

    def tell(self, notice: str) -> None:
        """Add a notice for the user to the attempt's trace, unless it is there already."""


async def user_messages(
    attempt: RunningAttempt, events: list[Event], wrap_ask: Callable[[AskSimulatedUser], AskSimulatedUser]
) -> AsyncIterator[types.Content]:
    """Yield each user message. The caller adds the agent's reply to `events` before asking for the next.

    `wrap_ask` wraps each request to the simulated user, for example to record it.
    """
    case = attempt.case
    for turn in case.turns:
        yield with_current_call_ids(attempt, message_of(turn), events)
    if case.simulation is None:
        return
    # It is created lazily, because a replay never needs it.
    simulator = cache(lambda: UserSimulator(case, attempt.request, attempt.trace))

    async def ask() -> tuple[types.Content | None, bool]:
        async with asyncio.timeout(max(_USER_SECONDS, attempt.request.timeout)):
            return await simulator().next_message(events, _unconfirmed(events))

    while True:
        try:
            message, capped = await wrap_ask(ask)()
        except Exception as error:
            attempt.abandon("environment", f"the simulated user failed: {describe_error(error)}")
        if message is None:
            if not events:
                attempt.abandon("environment", "the simulated user said nothing")
            if capped:
                _end_unfinished(attempt)
            return
        yield with_current_call_ids(attempt, message, events)


def _end_unfinished(attempt: RunningAttempt) -> None:
    """Flag a conversation that hit the turn limit. It cannot show that a rule was kept or that a goal was missed."""
    case, trace = attempt.case, attempt.trace
    cap = f"max_turns ({case.user.max_turns})" if case.user else "its cap on turns"
    if case.adk_json and not (case.checks or case.final_state):  # ADK's own criteria score it as ADK does.
        attempt.tell(f"the simulated user reached {cap}, so the conversation may be unfinished")
    elif trace.error is None:
        advice = "Allow more turns, or choose a stronger --user-model."
        trace.error = f"the simulated user reached {cap}, so the conversation is unfinished. {advice}"
        trace.blame, trace.unfinished = "environment", True


def _unconfirmed(events: list[Event]) -> list[types.FunctionCall]:
    """Return the confirmation requests that the agent made in the last turn."""
    last_turn = takewhile(lambda event: event.author != "user", reversed(events))
    return [call for event in last_turn for call in event.get_function_calls() if is_confirmation(call)]


def with_current_call_ids(attempt: RunningAttempt, message: types.Content, events: list[Event]) -> types.Content:
    """Return the message with each function response given the id of a pending call in this run.

    An id that is stored in a test case belongs to the run that recorded it, so it cannot be sent as it is.
    """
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
    waiting.sort(key=lambda call: call.id in answered)  # A long-running tool may be answered more than once.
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
        # A `confirm:` turn has no id, and answers every pending confirmation request.
        for call in calls if reply.id is None and len(replies) == 1 and reply.name == CONFIRMATION else calls[:1]:
            waiting.remove(call)
            parts.append(types.Part(function_response=reply.model_copy(update={"id": call.id, "name": call.name})))
    return types.Content(role="user", parts=parts)
