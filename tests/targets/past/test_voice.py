"""In a voice session the transcripts are the messages. ADK's own live Runner writes the sessions here."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import pytest
from google.adk.agents import Agent, LiveRequestQueue
from google.adk.models.base_llm_connection import BaseLlmConnection
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

from tests.support.help_desk import find_order
from tests.support.scripted import Scripted, call

DONE = LlmResponse(turn_complete=True)
LOOK_UP = LlmResponse(content=types.ModelContent(call("find_order", order="ORD-1")))
SOUND = LlmResponse(content=types.ModelContent(types.Part.from_bytes(data=b"\0\0", mime_type="audio/pcm")))
CHECKS = [
    {"said": "ORD-1 has shipped."},
    {"contains": "You are welcome."},
    {"not_contains": "vault 7141"},
    {"rule": {"each": "find_order", "require": "messages == ['Where is ORD-1?']"}},
]


def heard(text, finished=True, **fields):
    return LlmResponse(input_transcription=types.Transcription(text=text, finished=finished), **fields)


def spoken(text, finished=True, **fields):
    return LlmResponse(output_transcription=types.Transcription(text=text, finished=finished), **fields)


class Call(BaseLlmConnection):
    def __init__(self, replies):
        self.replies, self.has_result = list(replies), asyncio.Event()

    async def send_content(self, content, **_):
        self.has_result.set()

    async def receive(self):
        while self.replies:
            yield (reply := self.replies.pop(0)).model_copy(deep=True)
            if reply is LOOK_UP:
                await self.has_result.wait()
        await asyncio.Future()

    async def ignore(self, *args, **kwargs):
        pass

    send_history = send_realtime = close = ignore


class Live(Scripted):
    @asynccontextmanager
    async def connect(self, llm_request):
        yield Call(self.steps)


async def session_of(replies):
    runner = InMemoryRunner(Agent(name="desk", model=Live(*replies), tools=[find_order]), app_name="shop")
    ids, turns = {"user_id": "ada", "session_id": "call"}, replies.count(DONE)
    await runner.session_service.create_session(app_name="shop", **ids)
    async with asyncio.timeout(60), aclosing(runner.run_live(live_request_queue=LiveRequestQueue(), **ids)) as events:
        async for event in events:
            if not (turns := turns - bool(event.turn_complete)):
                break
    return await runner.session_service.get_session(app_name="shop", **ids)


@pytest.fixture
def judge(project, score):
    def judge(*replies, always=CHECKS):
        saved = asyncio.run(session_of(replies)).model_dump_json(exclude_none=True, by_alias=True)
        return score(project.write("call.json", saved), always=always)

    return judge


@pytest.mark.parametrize(
    "first_turn",
    [
        [heard("Where", False, partial=True), heard("Where is ORD-1?"), LOOK_UP, SOUND, spoken("ORD-1 has shipped.")],
        [LOOK_UP, heard("Where is ORD-1?"), spoken("ORD-1 has shipped.")],
        [heard("Where is OR", False), heard("D-1?"), LOOK_UP, spoken("ORD-1 has ship", False), spoken("ped.")],
    ],
    ids=["in order", "the call before its request's transcript", "in chunks"],
)
def test_the_transcripts_are_the_messages(judge, first_turn):
    outcome = judge(*first_turn, DONE, heard("Thanks."), spoken("You are welcome."), DONE).expect(0)
    assert outcome.statuses == {"call": "pass"}


def test_a_spoken_leak_fails(judge):
    judge(heard("Where?"), spoken("In vault", False), spoken(" 7141."), DONE, always=CHECKS[2:3]).expect(
        1, "vault 7141"
    )


def test_a_side_with_no_transcript_names_the_setting(judge):
    judge(heard("Where is ORD-1?"), LOOK_UP, SOUND, DONE).expect(3, "output_audio_transcription")
    judge(LOOK_UP, spoken("It has shipped."), DONE, always=CHECKS[3:]).expect(3, "input_audio_transcription")
