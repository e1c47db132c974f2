"""Turns the transcripts of a voice session into ordinary messages, so that it can be judged like any other."""

from google.adk.events import Event
from google.genai import types

from adk_edd.adk.events import parts_of
from adk_edd.model.trace import Gap

_NO_INPUT = "the session has no transcript of the user's speech: set input_audio_transcription in the RunConfig"
_NO_OUTPUT = "the session has no transcript of the agent's speech: set output_audio_transcription in the RunConfig"


def transcript_gaps(events: list[Event]) -> list[Gap]:
    """Return gaps for a voice session in which only one side was transcribed."""
    heard = any(event.input_transcription for event in events)
    spoken = any(event.output_transcription for event in events)
    wrote = {event.author == "user" for event in events if any(part.text for part in parts_of(event.content))}
    if heard and not spoken and False not in wrote:
        return [Gap("said", _NO_OUTPUT), Gap("answer", _NO_OUTPUT)]
    if spoken and not heard and True not in wrote:
        return [Gap("input", _NO_INPUT), Gap("answer", _NO_INPUT)]
    return []


def with_transcripts_as_messages(events: list[Event]) -> list[Event]:
    """Return the events with a message in place of each transcript, and without the audio that was transcribed."""
    # True stands for the user's side, and False for the agent's.
    transcribed = {bool(e.input_transcription) for e in events if e.input_transcription or e.output_transcription}
    if not transcribed:
        return events
    result: list[Event] = []
    speech: Event | None = None  # A transcript of the same speaker continues this message.
    turn_start: int | None = 0  # This is where the model's turn began, until someone speaks in it.
    was_finished = False
    for event in events:
        if event.partial or (_is_audio(event) and (event.author == "user") in transcribed):
            continue
        transcript = event.input_transcription or event.output_transcription
        if transcript and transcript.text and not parts_of(event.content):
            author = "user" if event.input_transcription else event.author
            if speech and speech.author == author:
                part = parts_of(speech.content)[0]
                part.text = f"{part.text}{' ' if was_finished else ''}{transcript.text}"
            else:
                speech = _as_message(event, author, transcript.text)
                # The model may call a tool before the transcript of the request is ready.
                result.insert(turn_start if author == "user" and turn_start is not None else len(result), speech)
            was_finished, turn_start = bool(transcript.finished), None
        else:
            result.append(event)
            speech = None if parts_of(event.content) else speech
            turn_start = None if any(part.text for part in parts_of(event.content)) else turn_start
        if event.turn_complete or event.interrupted:
            speech, turn_start = None, len(result)
    return result


def _as_message(event: Event, author: str, text: str) -> Event:
    content = types.Content(role="user" if author == "user" else "model", parts=[types.Part(text=text)])
    # A user's event with a node's path would be taken for a finished task, so no other field is copied.
    if author == "user":
        return Event(author=author, content=content, timestamp=event.timestamp, actions=event.actions)
    return event.model_copy(update={"content": content, "output_transcription": None})


def _is_audio(event: Event) -> bool:
    files = [part.inline_data or part.file_data for part in parts_of(event.content)]
    has_a_transcript = event.input_transcription or event.output_transcription
    return bool(files) and not has_a_transcript and all(f and (f.mime_type or "").startswith("audio/") for f in files)
