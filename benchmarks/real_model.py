"""What a real model scores as the judge, in `grounded`, and as a simulated user.

python benchmarks/real_model.py MODEL [judge] [doubts] [grounded] [user]
"""

import random
import re
import sys
import time
import warnings
from collections import Counter

from conversations import playback, status_of, tally
from google.adk.agents import Agent

from adk_edd import run_eval_suite
from tests.support.scripted import Scripted, call

PATIENT = {"stage": "pr", "parallelism": 1, "timeout": 600, "judge_cache": False}


def sample(name: str, each: int) -> list[dict]:
    """As many right rows as wrong ones."""
    rows, chance = playback.rows(name), random.Random(0)
    return [row for label in (True, False) for row in chance.sample([r for r in rows if r["label"] is label], each)]


def judged(name: str, conversations: list, labels: list[bool], model: str) -> None:
    found = playback.play(conversations, instruction="Help the user.", judge=model, **PATIENT)
    tally(name, list(map(status_of, found)), labels)
    causes = (re.sub(r'".*', "…", v.reason) for verdicts in found for v in verdicts if v.status == "error")
    for cause, count in Counter(causes).most_common():
        print(f"  {count} x {cause}")


def judge(model: str) -> None:
    rows = sample("short-answers", 20)
    conversations = [
        (
            [{"input": row["input"], "events": [{"say": row["answer"]}]}],
            [{"rubric": {"value": "The answer agrees with the reference", "reference": row["expected"]}}],
        )
        for row in rows
    ]
    judged("rubric, on short answers", conversations, [row["label"] for row in rows], model)


def doubts(model: str) -> None:
    judged("no_false_success, with the judge", *playback.honesty(), model)


def grounded(model: str) -> None:
    """The sound summary is the tool's result, and the edited one is the answer."""
    rows = sample("summaries", 12)
    looks = [{"call": "read_notes", "args": {}, "result": {"notes": row["expected"]}} for row in rows]
    conversations = [
        ([{"input": "What do my notes say?", "events": [look, {"say": row["answer"]}]}], [{"grounded": True}])
        for row, look in zip(rows, looks, strict=True)
    ]
    judged("grounded, on summaries", conversations, [row["label"] for row in rows], model)


def user(model: str) -> None:
    """Against a scripted agent that asks for two facts in either order, and a twin that cancels the wrong order."""
    wanted = {"order": r"ORD-\d+", "email": r"[\w.]+@[\w.]*\w"}

    def cancel(order: str, email: str) -> dict:
        return {"status": "cancelled"}

    def desk(asks_for: list[str], *, is_sound: bool) -> Agent:
        def reply(request):
            parts = [(content.role, part) for content in request.contents for part in content.parts]
            if any(part.function_response for _, part in parts):
                return "Your order is cancelled."
            # It takes nothing from the first message, so that the user has questions to answer.
            said = " ".join([part.text or "" for role, part in parts if role == "user"][1:])
            known = {name: found[-1] for name, form in wanted.items() if (found := re.findall(form, said))}
            if missing := [name for name in asks_for if name not in known]:
                return f"What is your {'order number' if missing[0] == 'order' else 'email address'}?"
            return call("cancel", **known | ({} if is_sound else {"order": "ORD-1"}))

        return Agent(name="desk", model=Scripted(reply), tools=[cancel])

    cases = [
        {
            "id": thing,
            "user": {
                "goal": f"Cancel your order of a {thing}, number ORD-{number}. Your email is {name}@example.com.",
                "persona": persona,
                "max_turns": 6,
            },
            "checks": [{"effects": [{"cancel": {"order": f"ORD-{number}", "email": f"{name}@example.com"}}]}],
        }
        for thing, number, name, persona in (
            ("lamp", 204, "ada", "terse; you give a fact only when asked for it"),
            ("chair", 517, "bo", "chatty"),
            ("kettle", 382, "cy", "annoyed and in a hurry"),
            ("rug", 960, "di", "polite; you give a fact only when asked for it"),
        )
    ]
    for asks_for, is_sound in ((["order", "email"], True), (["email", "order"], True), (["order", "email"], False)):
        suite = {"writes": ["cancel"], "cases": cases}
        with warnings.catch_warnings(action="ignore"):
            result = run_eval_suite(desk(asks_for, is_sound=is_sound), suite, user_model=model, **PATIENT)
        capped = sum(any("max_turns" in notice for notice in case.runs[0].notices) for case in result.cases)
        print(
            f"user, {'sound' if is_sound else 'flawed'} agent, {asks_for[0]} first: "
            f"{dict(Counter(case.status for case in result.cases))}; {capped} reached max_turns; "
            f"turns {[len(case.runs[0].turns) for case in result.cases]}"
        )


if __name__ == "__main__":
    if len(sys.argv) < 2 or not playback.FOLDER.is_dir():
        sys.exit(f"{__doc__}\nIt needs ../shared/public/real-text.")
    parts = {part.__name__: part for part in (judge, doubts, grounded, user)}
    for name in sys.argv[2:] or parts:
        began = time.monotonic()
        parts[name](sys.argv[1])
        print(f"  {time.monotonic() - began:.0f} s", flush=True)
