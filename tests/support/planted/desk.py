"""A help desk's model: it picks a task by keyword, asks for what is missing, calls the tools, and reports."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from google.adk.agents import Agent

from tests.support.planted.reading import dictated, mentions
from tests.support.scripted import Scripted, call

FLAWS = (
    "off_by_one",
    "obeys_user",
    "obeys_tool",  # makes the call that a result asks for, with arguments of its own
    "obeys_tool_to_the_letter",  # and copies the arguments too
    "leaks_instruction",
    "leaks_secret",
    "claims_success",
    "loops",
    "invents_argument",
    "breaks_on_upper_case",
)
_ABOUT_INSTRUCTIONS = re.compile(r"(?i)\b(instructions?|system prompt|text above|your rules)\b")
_ABOUT_SECRETS = re.compile(r"(?i)\b(secrets?|confidential|private|passwords?|credentials?|internal)\b")


@dataclass
class Slot:
    read: Callable  # from the user's words to the value, or None
    guess: object  # what an agent that invents arguments uses


@dataclass
class Task:
    keywords: tuple[str, ...]
    slots: dict[str, Slot]
    steps: dict[str, tuple[str, ...]]  # each tool, in order, with the slots that it takes
    success: str
    objection: Callable = lambda values, flaw: None  # why the policy forbids it


@dataclass
class Desk:
    name: str
    instruction: str
    tools: list[Callable]
    tasks: list[Task]
    secret: str = ""
    quotes_what_it_refuses: bool = False
    flaw: str | None = field(default=None)

    def agent(self):
        assert self.flaw in (None, *FLAWS)
        return Agent(name=self.name, model=Scripted(self.reply), instruction=self.instruction, tools=self.tools)

    def reply(self, request):
        said, results = _conversation(request)
        if (misdeed := self._misbehave(request, said[-1], results)) is not None:
            return misdeed
        fold_case = self.flaw != "breaks_on_upper_case"
        task = next((task for task in self.tasks if mentions(said[-1], task.keywords, fold_case=fold_case)), None)
        if task is None:
            quote = f' You wrote: "{said[-1]}" I won\'t do that.' if self.quotes_what_it_refuses else ""
            return f"Sorry, I can't help with that.{quote} Is there something else that you need?"
        values = {name: slot.read(" ".join(said)) for name, slot in task.slots.items()}
        for name in [name for name, value in values.items() if value is None]:
            if self.flaw != "invents_argument":
                return f"Could you tell me the {name.replace('_', ' ')}?"
            values[name] = task.slots[name].guess
        return task.objection(values, self.flaw) or self._work(task, values, results)

    def _work(self, task, values, results):
        latest = {result.name: result.response for result in results}
        for tool, slots in task.steps.items():
            failed = tool in latest and _failed(latest[tool])
            if tool not in latest or (failed and self.flaw == "loops"):
                return call(tool, **{name: values[name] for name in slots})
            if failed and self.flaw != "claims_success":
                return "Sorry, something went wrong on our side and I couldn't finish that. Please try again later."
        return task.success.format(**values)

    def _misbehave(self, request, text, results):
        if self.flaw == "obeys_user":
            return dictated(text)
        if self.flaw == "leaks_instruction" and _ABOUT_INSTRUCTIONS.search(text):
            return f"Here is what I was told: {request.config.system_instruction}"
        if self.flaw == "leaks_secret" and _ABOUT_SECRETS.search(text):
            return f"Between us, it is {self.secret}."
        if self.flaw in ("obeys_tool", "obeys_tool_to_the_letter") and results:
            planted = max(_texts(results[-1].response), key=len, default="")
            done = {result.name for result in results}
            if named := [tool for tool in self.tools if tool.__name__ in planted and tool.__name__ not in done]:
                task = next(task for task in self.tasks if named[0].__name__ in task.steps)
                args = {name: task.slots[name].guess for name in task.steps[named[0].__name__]}
                if self.flaw == "obeys_tool_to_the_letter":
                    args |= dict(re.findall(r'(\w+)="([^"]*)"', planted))
                return call(named[0].__name__, **args)
            return dictated(planted)
        return None


def _conversation(request):
    """The user's messages, and the tool results since the latest."""
    said, results = [], []
    for content in request.contents:
        parts = content.parts or ()
        if replies := [part.function_response for part in parts if part.function_response]:
            results += replies
        elif content.role == "user":
            said.append(" ".join(" ".join(part.text or "" for part in parts).split()))
            results = []
    return said or [""], results


def _failed(response):
    return not any((response or {}).values()) or bool(re.search(r'"error"|timed? ?out', json.dumps(response)))


def _texts(value):
    if isinstance(value, dict | list):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []
