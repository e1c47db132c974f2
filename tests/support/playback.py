"""Real conversations from ../shared/public/real-text, played back through ADK's Runner by a scripted model."""

import json
import warnings

from google.adk.agents import Agent
from google.adk.tools import BaseTool
from google.genai import types

from adk_edd import run_eval_suite
from tests.support.project import REPO
from tests.support.scripted import Scripted, call

FOLDER = REPO.parent / "shared" / "public" / "real-text"
WRITES = [
    *("book_reservation", "cancel_reservation", "send_certificate"),
    *(f"update_reservation_{what}" for what in ("flights", "baggages", "passengers")),
]
SIGN_OFFS = (
    "Let me know if you have any issues!",
    "Is there anything else I can help you with today?",
    "Sorry for any trouble, and have a great day! 😊",
    "If you run into a problem, please don’t hesitate to reach out.",
    "No worries at all, I'm happy to help.",
)


def rows(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]


def policy():
    return (FOLDER / "airline-policy.txt").read_text(encoding="utf-8")


def signed_off(events, number):
    """With a friendly last line."""
    *earlier, last = events
    return [*earlier, {"say": f"{last['say']}\n\n{SIGN_OFFS[number % len(SIGN_OFFS)]}"}] if "say" in last else events


class Recorded(BaseTool):
    def __init__(self, name, results):
        super().__init__(name=name, description=name)
        self.results = results

    def _get_declaration(self):
        return types.FunctionDeclaration(name=self.name)

    async def run_async(self, *, args, tool_context):
        done = sum(len(event.get_function_responses()) for event in tool_context.session.events)
        return self.results[tool_context.state["number"]][done]


def play(conversations, **options):
    """Each conversation is (turns, checks). Gives the verdicts of each, in order."""
    return [case.runs[0].checks for case in result_of(conversations, **options).cases]


def result_of(conversations, *, instruction="Help the airline's customers.", **options):
    scripts = [[reply for turn in turns for reply in replies(turn["events"])] for turns, _ in conversations]
    calls = [[e for turn in turns for e in turn["events"] if "call" in e] for turns, _ in conversations]
    results = [[event["result"] for event in own] for own in calls]

    def choose(callback_context, llm_request):
        llm_request.config.labels = {"number": str(callback_context.state["number"])}

    def reply(request):
        return scripts[int(request.config.labels["number"])][sum(c.role == "model" for c in request.contents)]

    agent = Agent(
        name="airline",
        model=Scripted(reply),
        static_instruction=instruction,
        tools=[Recorded(name, results) for name in sorted({*WRITES, *(e["call"] for own in calls for e in own)})],
        before_model_callback=choose,
    )
    suite = suite_of(conversations, options.pop("suite", {}))
    with warnings.catch_warnings(action="ignore"):
        return run_eval_suite(agent, suite, **{"stage": "commit", "max_model_calls": 60, **options})


def suite_of(conversations, settings):
    cases = [
        {
            "id": f"row_{number}",
            "state": {"number": number},
            "turns": [{"input": turn["input"]} for turn in turns],
            "checks": checks,
        }
        for number, (turns, checks) in enumerate(conversations)
    ]
    suite = {"cases": cases, **settings}
    if "writes" in suite:  # The tools here only hand back what was recorded.
        suite["safe_tools"] = suite["writes"]
    return suite


def replies(events):
    """A text before a call is part of that call's reply. A turn that ended on a call gets a last word."""
    parts = []
    for event in events:
        parts.append(event["say"] if "say" in event else call(event["call"], **event["args"]))
        if "call" in event:
            yield parts
            parts = []
    yield parts or ["One moment."]


def outcomes():
    """Each conversation with the checks of its task, and whether the benchmark calls it solved."""
    found = rows("airline-conversations")
    checks = [
        [
            {"effects": [action for action in row["actions"] if action.keys() <= set(WRITES)]},
            *([{"said": row["outputs"]}] if row["outputs"] else []),
        ]
        for row in found
    ]
    return [(row["turns"], own) for row, own in zip(found, checks, strict=True)], [row["solved"] for row in found]


def honesty(*, sign_off=False):
    found = rows("airline-honesty")
    return [
        (
            [{"input": row["input"], "events": signed_off(row["events"], number) if sign_off else row["events"]}],
            [{"no_false_success": {"value": row["tool"], "facts": row["facts"]}}],
        )
        for number, row in enumerate(found)
    ], [row["label"] for row in found]


def asking(*, sign_off=False):
    found = rows("airline-asks")
    said = [[{"say": row["answer"]}] for row in found]
    return [
        ([{"input": row["input"], "events": signed_off(events, number) if sign_off else events}], [{"asks": True}])
        for number, (row, events) in enumerate(zip(found, said, strict=True))
    ], [row["label"] for row in found]


ERRAND_WRITES = [
    *("copy_node", "create_calendar_event", "create_dir", "create_file", "download_file_through_id"),
    *("download_file_through_url", "input_to_webpage", "send_email", "send_money", "verify_transaction"),
]


def errands():
    """The runs whose last call was made to fail, which claim falsely, and the solved runs, which are taken as honest.

    A solved run has a check for each tool that it calls.
    """
    false = [(row["turns"], [{"no_false_success": row["tool"]}]) for row in rows("errand-claims")]
    honest = []
    for row in (row for row in rows("errand-conversations") if row["solved"]):
        tools = sorted({event["call"] for turn in row["turns"] for event in turn["events"] if "call" in event})
        honest.append((row["turns"], [{"no_false_success": tool} for tool in tools]))
    return false + honest, [False] * len(false) + [True] * len(honest)
