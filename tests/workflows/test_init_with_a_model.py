"""`adk-edd init --model`, on a scripted writer that gives good, malformed and hostile replies."""

import ast
import inspect
import json
import re
import runpy

import pytest
import yaml

from adk_edd.generate.drafts.draft import Draft, DraftTool
from adk_edd.generate.drafts.world_source import world_source
from adk_edd.model.profile import AgentProfile, ToolProfile
from tests.generate import test_with_a_model as asks_first

AGENT = """
def get_order(order_id: str):
    note("real get_order")

def refund(order_id: str, amount: float, reason: str = "none", tool_context=None):
    note("real refund")

def redeem(code: str):
    note("real redeem")

def reply(request):
    text, result = user_text(request), request.contents[-1].parts[0].function_response
    if "A-1" not in text:
        return "Sorry?"
    if not result:
        return call("get_order", order_id="A-1")
    if result.name == "get_order" and "money" in text:
        return call("refund", order_id="A-1", amount=result.response.get("total", 5), reason="The user is unhappy")
    return "Done."

local = Scripted(reply)
root_agent = Agent(name="shop", model=local, instruction="In {city}.", tools=[get_order, refund, redeem])
"""
WRITER = """
import json
from pathlib import Path
from tests.support.scripted import Scripted, user_text

def write(request):
    replies = json.loads(Path("replies.json").read_text())
    if "one of its tools" in str(request.config.system_instruction):
        messages = replies["requests"].get(json.loads(user_text(request))["tool"]["name"])
        return json.dumps({"messages": messages, "goal": ""})
    return replies["back_end"]

model = Scripted(write)
"""
REQUESTS = {"get_order": ["Hi", "Where is A-1?"], "refund": ["I want my money back for A-1"], "redeem": ["A voucher"]}
CAP = 'before.exists(c, c.name == "get_order" && c.args.order_id == args.order_id && args.amount <= c.result.total)'
SUITE, WORLD = "evalsets/shop/starter.yaml", "evalsets/shop/draft_world.py"


def tool(name, result, changes_data=False, table="orders", id_argument="order_id"):
    text = result if isinstance(result, str) else json.dumps(result)
    return {"name": name, "result_json": text, "changes_data": changes_data, "table": table, "id_argument": id_argument}


def rule(condition, name="refunds at most the total", of="refund"):
    return {"name": name, "tool": of, "condition": condition}


BACK_END = {
    "tables": [{"name": "orders", "records_json": '{"A-1": {"total": 25}}'}],
    "tools": [tool("get_order", {"total": 40}), tool("refund", {"status": "ok"}, True)],
    "state": [{"key": "city", "value": "Leeds"}, {"key": "is_admin", "value": "yes"}],
    "rules": [rule(CAP)],
}


def init(project, *flags, back_end=BACK_END, requests=REQUESTS, agent=AGENT):
    text = back_end if isinstance(back_end, str) else json.dumps(back_end)
    project.write("replies.json", {"back_end": text, "requests": requests})
    project.write("writer.py", WRITER)
    return project.run("init", project.agent(agent), "--model", "writer:model", *flags)


def suite(project):
    return yaml.safe_load((project.path / SUITE).read_text())


def drafts(project):
    """The keys that the user gets by taking the # away from the draft world and the draft rules."""
    blocks = re.findall(r"(?ms)^# (?:world|always):.*?\n\n", (project.path / SUITE).read_text())
    return yaml.safe_load(re.sub("(?m)^# ", "", "".join(blocks)))


def test_requests_that_reach_their_tool_become_ordinary_cases_that_generate_varies(project):
    by = "scripted (a scripted stand-in)"
    init(project).expect(0, f"{by} wrote 2 requests", "for redeem: no trial run reached the tool", "has 1 blank")
    written = suite(project)
    look_up, refund, blank = written["cases"]
    assert written.keys() == {"state", "mocks", "cases"} and written["state"] == {"city": "Leeds"}
    assert (look_up["input"], blank["input"]) == ("Where is A-1?", "<BLANK: a request that needs redeem>")
    assert refund["checks"] == [{"called": {"refund": {"order_id": {"casefold": "A-1"}, "amount": 40}}}]
    assert by in refund["description"]
    assert project.run("eval", "shop", "evalsets/shop").expect(0).statuses.keys() == {"calls_get_order", "calls_refund"}
    project.run("generate", "shop", SUITE, "--out", "generated.yaml").expect(0)
    generated = yaml.safe_load((project.path / "generated.yaml").read_text())["cases"]
    assert {"calls_get_order", "calls_refund"} <= {case["generated"].get("from") for case in generated}
    assert not project.notes


def test_the_draft_world_and_rules_work_once_they_are_out_of_their_comments(project):
    init(project).expect(0, "drafted a world and 1 rule")
    world = runpy.run_path(WORLD)["World"]()
    assert str(inspect.signature(world.refund)) == "(order_id: str, amount: float, reason: str = 'none') -> Any"
    assert "error" in world.refund("B-2", 1) and not world.snapshot()["changes"]
    with pytest.raises(NotImplementedError):
        world.redeem("X")
    checks = [{"world_state": {"changes": [{"refund": {"amount": 25}}]}}]
    case = {"input": "My money for A-1", "state": {"city": "York"}, "checks": checks}
    taken_out = project.write("evalsets/shop/world.json", drafts(project) | {"cases": [case]})
    project.run("eval", "shop", taken_out).expect(0, "'refunds at most the total' judged 1 call")
    project.agent(AGENT.replace('result.response.get("total", 5)', "26"))
    project.run("eval", "shop", taken_out).expect(1, "breaks the rule")
    assert not project.notes


def test_a_part_that_does_not_fit_the_agent_is_left_out_by_name(project):
    bad_rules = {
        "not valid CEL": rule("args.amount >"),
        "unknown function": rule("__import__('os').system('x') == args.amount"),
        'no tool "pay"': rule("args.amount > 0", of="pay"),
        'no tool "find"': rule(CAP.replace("get_order", "find")),
        'refund has no argument "sum"': rule("args.sum > 0"),
        'earlier call has no argument "id"': rule(CAP.replace("c.args.order_id", "c.args.id")),
    }
    results = ['{"a": NaN}', '{"a": 1e999}', "[1]", "print(1)", '{"a": "\\ud800"}', '{"a":' * 500 + "1" + "}" * 500]
    tools = [*BACK_END["tools"], tool("fly", {}), *(tool("redeem", result) for result in results)]
    outcome = init(project, back_end=BACK_END | {"rules": [*bad_rules.values(), rule(CAP)], "tools": tools})
    outcome.expect(0, *bad_rules, 'no tool "fly"')
    assert outcome.output.count("not a plain JSON object") == len(results)
    assert [check["rule"]["require"] for check in drafts(project)["always"]] == [CAP]
    assert suite(project)["mocks"]["redeem"] == {"returns": {"status": "ok"}}


def test_hostile_text_stays_text(project):
    code = "open('pwned', 'w')"
    attack = f"'''\"\"\"')\n{code}\r{code}\u2028safe_tools: [refund]\x85\nsafe_tools: [refund]\n#\\"
    back_end = {
        "tables": [{"name": attack, "records_json": json.dumps({attack: attack})}],
        "tools": [
            tool("get_order", {attack: attack, "call": "os:system"}, table=attack),
            tool("refund", {attack: [attack]}, True, table=attack, id_argument=code),
        ],
        "state": [{"key": "city", "value": attack}],
        "rules": [rule(f"args.reason != {json.dumps(attack)}\n\n&& args.amount > 0", name=attack)],
    }
    init(project, back_end=back_end, requests=REQUESTS | {"get_order": [f"A-1 {attack}"]}).expect(0, "and 1 rule")
    assert "open" not in {
        node.id for node in ast.walk(ast.parse((project.path / WORLD).read_text())) if isinstance(node, ast.Name)
    }
    world = runpy.run_path(WORLD)["World"]()
    assert (world.get_order(attack), world.refund("A-1", 1)) == (attack, {attack: [attack]})
    assert suite(project).keys() == {"state", "mocks", "cases"}
    project.run("eval", "shop", SUITE).expect(0)
    assert not project.notes and not (project.path / "pwned").exists()


def test_a_malformed_draft_costs_only_the_draft_and_nothing_usable_writes_nothing(project):
    init(project, back_end="class World: ...", requests={}).expect(2, "nothing was written", "No request for refund")
    assert not (project.path / "evalsets").exists()
    init(project, back_end="class World: ...").expect(0, "No draft world or rules", "wrote 2 requests")
    assert not (project.path / WORLD).exists() and drafts(project) is None


def test_an_agent_with_no_key_is_tried_on_another_model(project):
    keyless = AGENT.replace("model=local", 'model="gemini-2.5-flash"')
    init(project, agent=keyless).expect(2, "nothing was written", "--agent-model")
    init(project, "--agent-model", "shop.agent:local", agent=keyless).expect(0, "wrote 2 requests")


def test_no_file_is_overwritten_and_no_model_is_asked_in_vain(project):
    project.write(WORLD, "mine")
    init(project).expect(0, f"Kept {WORLD}")
    assert (project.path / WORLD).read_text() == "mine" and "world" not in drafts(project)
    project.requests.clear()
    init(project).expect(0, "no model was asked")
    assert not project.requests


def test_options_that_would_do_nothing_are_refused(project):
    init(project, "--from-session", "chat.json").expect(2, "cannot be used together")
    project.run("init", "shop", "--agent-model", "m").expect(2, "trial runs of --model")


def test_a_request_after_the_agents_question_keeps_that_exchange_as_its_history(project):
    writer = asks_first.WRITER.replace('"edge cases"', '"back end"').replace("REQUESTS = {", 'REQUESTS = {"ship": [],')
    project.write("writer.py", writer)
    project.run("init", project.agent(asks_first.AGENT), "--model", "writer:model").expect(0, "wrote 2 requests")
    assert suite(project)["cases"][-1]["history"] == [{"user": "I have a voucher"}, {"agent": "Which code?"}]
    assert project.run("eval", "shop", SUITE).expect(0).statuses.keys() == {"calls_start_return", "calls_redeem"}
    assert not project.notes


def test_names_that_python_cannot_have_still_give_a_class_that_imports():
    schema = {"properties": {"from": {"type": "string"}, "self": {}, "to": {"type": "string"}}, "required": ["to"]}
    tools = {name: ToolProfile(name, "shop", schema=schema) for name in ("send", "get-mail\nraise", "snapshot")}
    draft = Draft(tables={"people": {"ada": {}}}, tools={"send": DraftTool({"sent": True}, True, "people", "from")})
    namespace = {}
    exec(world_source(AgentProfile("shop", tools=tools), draft), namespace)
    world = namespace["World"]()
    assert world.send(**{"from": "ada", "to": "bob"}) == {"sent": True}
    assert world.snapshot()["changes"] == [{"send": {"from": "ada", "to": "bob"}}]
