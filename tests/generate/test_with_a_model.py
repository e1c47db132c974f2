"""`generate --model`, on a scripted writer."""

import json

from tests.generate.test_generate import OUT, SUITE, cases, generate, inputs
from tests.support import gemini as wire

AGENT = """
def ship(order_id: str, speed: str, boxes: int): ...

def start_return(order_id: str):
    note("real return")

def redeem(code: str):
    note("real redeem")

def reply(request):
    if request.contents[-1].parts[0].function_response:
        return "Done."
    text = user_text(request)
    if "send back" in text:
        return call("start_return", order_id="ORD-9")
    if "voucher" in text:
        return "Which code?"
    return call("redeem", code="X-1") if "X-1" in text and len(request.contents) > 1 else "Sorry?"

root_agent = Agent(name="shop", model=Scripted(reply), tools=[ship, start_return, redeem])
"""
WRITER = """
import json
from tests.support.scripted import Scripted, user_text

REQUESTS = {
    "start_return": ["It is broken", "I want to send back ORD-9"],
    "redeem": ["I have a voucher"],
}

def write(request):
    if "one of its tools" in str(request.config.system_instruction):
        messages = REQUESTS[json.loads(user_text(request))["tool"]["name"]]
        return json.dumps({"messages": messages, "goal": "You want to use the voucher X-1"})
    if "edge cases" in str(request.config.system_instruction):
        return '{"cases": []}'
    return "</finished>" if "Done." in user_text(request) else "It is X-1"

model = Scripted(write)
"""


def test_a_request_is_kept_only_if_a_trial_reaches_its_tool_and_then_serves_as_an_example(project):
    project.write("writer.py", WRITER)
    suite = SUITE + "writes: [start_return]"
    generate(project, "--model", "writer:model", agent=AGENT, suite=suite).expect(0)
    assert sorted(inputs("model_written")) == ["I want to send back ORD-9", "It is X-1"]
    assert cases()["model_written_request__redeem"].history[-1]["content"]["parts"] == [{"text": "Which code?"}]
    assert {case.origin.by for case in cases("model_written").values()} == {"scripted (a scripted stand-in)"}
    assert inputs("repeat") == ["I want to send back ORD-9"]
    before = OUT.read_text()
    assert "need an example" not in generate(project, agent=AGENT, suite=suite).expect(0).output
    assert OUT.read_text() == before
    project.run("eval", "shop", OUT, "--stage", "commit", "-k", "A request that needs").expect(0)
    assert not project.notes


def test_a_request_that_reaches_nothing_is_left_out(project):
    project.write("writer.py", WRITER.replace("send back", "give up").replace('else "It is X-1"', 'else "Never mind"'))
    outcome = generate(project, "--model", "writer:model", agent=AGENT)
    outcome.expect(0, "for start_return, redeem: no trial run reached the tool", "get one: start_return, redeem")
    assert not cases("model_written")


def test_an_agent_with_no_key_is_tried_on_another_model(project):
    project.write("writer.py", WRITER)
    keyless = AGENT.replace("model=Scripted(reply)", 'model="gemini-2.5-flash"') + "local = Scripted(reply)"
    generate(project, "--model", "writer:model", agent=keyless).expect(0, "cannot be tried (see --agent-model)")
    generate(project, "--model", "writer:model", "--agent-model", "shop.agent:local", agent=keyless).expect(0)
    assert len(cases("model_written")) == 2


def test_edge_cases_are_marked_validated_and_kept(project, gemini):
    case = {
        "description": "d",
        "category": "boundary",
        "input": "Ship nothing",
        "criterion": "Asks",
        "forbidden_tools": ["ship"],
    }
    gemini.replies = [wire.reply(json.dumps({"cases": [case, case | {"input": "x", "forbidden_tools": ["fly"]}]}))]
    generate(project, "--model", "gemini-writer").expect(0, "names a tool that the agent lacks", "No request for")
    generate(project).expect(0)
    assert [case.origin.by for case in cases("model_written").values()] == ["gemini-writer"]
