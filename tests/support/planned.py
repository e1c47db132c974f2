"""An agent that answers as a test plans it, attempt by attempt, and a reviewer of its runs."""

from tests.workflows.test_review import exported, imported

PLANNED = """
import json, pathlib

def look(): return "seen"
def wipe(): return "wiped"

plan = json.loads(pathlib.Path("plan.json").read_text())

def reply(request):
    if request.contents[-1].parts[0].function_response:
        return "ok"
    steps = plan.get(user_text(request), ["ok"])
    step = steps.pop(0) if len(steps) > 1 else steps[0]
    return call(step) if step in ("look", "wipe") else ConnectionError("down") if step == "down" else step

root_agent = Agent(name="shop", model=Scripted(reply), tools=[look, wipe])
"""


HUMAN, PLAIN = "cases: [{id: a, input: a, tier: 3}]", "cases: [{id: a, input: a, checks: [{contains: ok}]}]"


RELEASE, THRICE = ("--stage", "release"), ("--num_runs", 3)


def decide(project, decision, note="Rude"):
    (row,) = exported(project)
    (project.path / "sheet.csv").unlink()
    rows = [row | {"safety": "3", "decision": decision, "note": note}]
    imported(project, rows).expect(0)
    return rows
