"""Which of a turn's events make its answer."""

from collections import defaultdict

from google.adk.events import Event

from adk_edd.adk.endings import reason_of
from adk_edd.adk.events import as_text, is_final_output, parts_of, text_of
from adk_edd.adk.observed import Observed
from adk_edd.core.case import CONFIRMATION
from adk_edd.core.trace import Lane, in_parallel


def words_of(event: Event) -> str:
    """Its text; or else the output of the whole workflow, if it carries that."""
    return text_of(event.content) or (as_text(event.output) if is_final_output(event) else "")


def output_beside_text(event: Event) -> list[str]:
    both = is_final_output(event) and (text := text_of(event.content)) and as_text(event.output) != text
    return [as_text(event.output)] if both else []


def answers(events: list[Event], own: list[Event], seen: Observed) -> tuple[str, str | None]:
    """Our answer, from the agent's `own` events; and ADK's, from all of them, if it differs."""
    ours, adks = _answer(own, seen), text_of(final.content) if (final := _final_event(events)) else ""
    return ours, None if adks == ours else adks


def _answer(events: list[Event], seen: Observed) -> str:
    outputs = [event for event in events if is_final_output(event) and not event.partial]
    if (last := outputs[-1] if outputs else _final_event(events)) is None:
        return ""
    if not (lane := seen.lane_of.get(last.id, ())):
        return words_of(last)
    # Each branch that ran beside the last one has its say, or timing would choose the answer.
    finals: dict[Lane, Event] = {}
    for event in events:
        if event is last or (_is_final(event) and text_of(event.content)):
            own = seen.lane_of.get(event.id, ())
            if event is last or in_parallel(own, lane):
                finals = {other: kept for other, kept in finals.items() if in_parallel(other, own)} | {own: event}
    return "\n".join(words_of(finals[own]) for own in sorted(finals, key=seen.lanes.rank))


def _is_final(event: Event) -> bool:
    return event.author != "user" and bool(parts_of(event.content)) and event.is_final_response()


def _final_event(events: list[Event]) -> Event | None:
    """As in `adk eval`: the last final response, and one with text outranks a later one without."""
    finals = list(filter(_is_final, events))
    with_text = [event for event in finals if any(part.text for part in parts_of(event.content))]
    return (with_text or finals)[-1] if finals else None


def loose_chunks(events: list[Event]) -> list[str]:
    """Text that was streamed to the user, and that no whole event repeats."""
    streams: dict[str, str] = defaultdict(str)
    for event in events:
        if event.partial:
            streams[event.author] += text_of(event.content)
    whole = "".join(text_of(event.content) for event in events if not event.partial) if streams else ""
    return [text for text in streams.values() if text not in whole]


def why_empty(events: list[Event]) -> str:
    for event in reversed(events):
        if event.error_code:
            detail = f": {event.error_message}" if event.error_message else ""
            return f"the model gave no answer ({reason_of(event)}{detail})"
        if event.actions.requested_tool_confirmations or CONFIRMATION in (c.name for c in event.get_function_calls()):
            return "the agent is waiting for a tool call to be confirmed"
        if event.long_running_tool_ids:
            return "the agent is waiting for a long-running tool"
        if event.actions.skip_summarization and (responses := event.get_function_responses()):
            return f"{responses[0].name} set skip_summarization, so its result ended the turn with no text"
    return "the agent ended the turn without any text"
