"""`adk-edd init`: the starter suite, the workflow, and a case from a saved session."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from adk_edd import CannotJudge, run_eval_suite
from tests.support.project import REPO

TOOLS = """
    from google.adk.tools import FunctionTool
    from google.adk.tools.agent_tool import AgentTool

    def find(title: str, tool_context):
        "Find a book."
        note("real find")
        return {"title": title, "city": tool_context.state.get("city")}

    def order(title: str, tool_context):
        note("real order")
        tool_context.state["cart"] = [title]
        return "ordered"

    def refund():
        note("real refund")
"""
SHOP = """
    model = Scripted(call("find", title="007"), call("find", title="Dune"), echo, call("order", title="Dune"), echo)
    root_agent = Agent(name="shop", model=model, instruction="You are in {city}.", tools=[find, order, refund])
"""
SUITE = "evalsets/shop/starter.yaml"
WORKFLOW = ".github/workflows/evals-shop.yml"


def read(project, name):
    return yaml.safe_load((project.path / name).read_text(encoding="utf-8"))


def save_session(project, *lines):
    command = [sys.executable, "-m", "google.adk.cli", "run", "shop", "--save_session", "--session_id", "chat"]
    subprocess.run(
        [*command, "--state", '{"city": "Leeds"}'],
        input="\n".join([*lines, "exit\n"]),
        env={**os.environ, "PYTHONPATH": str(REPO)},
        text=True,
        check=True,
        timeout=300,
    )
    return "shop/chat.session.json"


def session_of(request, *calls):
    parts = [("user", {"text": request})]
    for name, args, result in calls:
        parts.append(("shop", {"function_call": {"name": name, "args": args}}))
        parts.append(("shop", {"function_response": {"name": name, "response": result}}))
    parts.append(("shop", {"text": "Done."}))
    return {"events": [{"author": who, "content": {"parts": [part]}} for who, part in parts]}


def test_the_starter_suite_runs_no_blank_and_no_real_tool(project):
    nested = """
        clerk = Agent(name="clerk", model=Scripted(call("refund"), "Refunded."), tools=[refund])
        model = Scripted(call("find", title="Dune"), call("clerk", request="Refund"), "Done.")
        root_agent = Agent(name="shop", model=model, instruction="In {city}.", tools=[find, AgentTool(clerk)])
    """
    project.run("init", project.agent(TOOLS, nested)).expect(0, f"Wrote {SUITE}", f"Wrote {WORKFLOW}")
    project.run("eval", "shop", SUITE).expect(5, "3 blanks left out")
    assert not project.requests
    project.run("eval", "shop", f"{SUITE}:calls_find").expect(5, "calls_find")

    project.write(SUITE, re.sub("'<BLANK.*>'", "Refund Dune", (project.path / SUITE).read_text()))
    assert project.run("check", SUITE, "--agent", "shop").expect(0).json["coverage"]["never_expected"] == []
    assert len(project.run("eval", "shop", SUITE).expect(0).statuses) == 3
    assert not project.notes


def test_state_is_stated_once_and_guesses_are_comments(project):
    agent = """
        def cancel(customer_id: str):
            '''
            Args:
                customer_id: Who it is.
            '''
        model = Scripted(call("cancel", customer_id="7"))
        root_agent = Agent(name="shop", model=model, instruction="{a} {user:b} {c?}", tools=[cancel])
    """
    project.run("init", project.agent(agent)).expect(0)
    text, suite = (project.path / SUITE).read_text(), read(project, SUITE)
    assert suite["state"] == {"a": "", "user:b": ""} and text.count("state:") == 1
    assert "Args" not in text and "writes" not in suite
    guesses = yaml.safe_load(re.sub("(?m)^# ", "", re.search(r"(?s)# writes:.*?\n\n", text)[0]))
    assert guesses == {"writes": ["cancel"], "owned": ["customer_id"]}
    project.write(SUITE, re.sub("'<BLANK.*>'", "Cancel mine", text))
    project.run("eval", "shop", SUITE).expect(0)


ROUTER = """
    about = {
        "billing": "Handles billing questions and refunds.",
        "travel": "An agent that books flights and hotels",
        "plants": "Answers questions about plants.",
        "vague": "",
    }
    def route(request):
        found = (name for name, word in zip(about, ("billing", "flights", "plants")) if word in user_text(request))
        return handover(name) if (name := next(found, None)) else "Hello."
    helpers = [Agent(name=name, description=text, model=Scripted("Here.")) for name, text in about.items()]
    root_agent = Agent(name="shop", model=Scripted(route), sub_agents=helpers)
"""


def test_a_router_gets_a_case_for_each_sub_agent(project):
    project.run("init", project.agent(ROUTER)).expect(0)
    assert [case["input"] for case in read(project, SUITE)["cases"]] == [
        "I need help with billing questions and refunds.",
        "I need someone who books flights and hotels.",
        "I have a question about plants.",
        "<BLANK: a request that is for vague>",
    ]
    project.run("eval", "shop", SUITE).expect(0, "3 pass")
    project.agent(ROUTER.replace("handover(name)", "handover('travel')"))
    failed = {id for id, status in project.run("eval", "shop", SUITE).statuses.items() if status == "fail"}
    assert failed == {"routes_to_billing", "routes_to_plants"}


def test_an_output_schema_becomes_a_check(project):
    agent = """
        from pydantic import BaseModel
        class Mood(BaseModel):
            score: int
        root_agent = Agent(name="shop", model=Scripted('{"score": 3}'), output_schema=Mood)
    """
    project.run("init", project.agent(agent)).expect(0)
    project.run("eval", "shop", SUITE).expect(0)
    project.agent(agent.replace("score", "points"))
    project.run("eval", "shop", SUITE).expect(1, "json_schema")


def test_many_sessions_expect_what_changed_and_no_look_up(project):
    def session(title):
        args = {"title": title}
        return session_of(f"Get {title}", ("find", args, args), ("order", args, {"result": "ordered"}))

    direct = """
        model = Scripted(lambda request: call("order", title=user_text(request)[4:]), "Done.")
        root_agent = Agent(name="shop", model=model, tools=[find, order, refund])
    """
    files = [project.write(f"talks/{title}.json", session(title)) for title in ("Dune", "Emma")]
    project.write("more/Dune.json", session("Ulysses"))
    project.write("more/broken.json", "[]")
    outcome = project.run("init", project.agent(TOOLS, direct), "--from-session", *files, "more")
    outcome.expect(0, "check this guess: order, refund", "left out: more/broken.json:1")
    assert len(project.run("eval", "shop", "evalsets/shop").expect(0).statuses) == 3
    project.agent(TOOLS, direct.replace("user_text(request)[4:]", "'Dune'"))
    project.run("eval", "shop", "evalsets/shop").expect(1, "1 pass, 2 fail")

    project.write("mine/harm.yaml", "writes: [refund]")
    project.run("init", "shop", "--out", "mine", "--from-session", files[0]).expect(0)
    assert read(project, "mine/dune.yaml")["cases"][0]["checks"] == [{"effects": []}]


def assert_is_not_green_anywhere(project):
    project.run("eval", "shop", SUITE).expect(5, "blank")
    project.write("pytest.ini", f"[pytest]\nadk_edd_agent = shop\nadk_edd_suites = {SUITE}\n")
    project.execute(sys.executable, "-m", "pytest", "-p", "no:cacheprovider").expect(5)
    with pytest.raises(CannotJudge, match="Nothing ran"):
        run_eval_suite("shop", SUITE).assert_passed()


def test_a_suite_that_asserts_nothing_yet_is_not_green(project):
    project.run("init", project.agent('root_agent = Agent(name="shop", model=Scripted("We open at 9."))')).expect(0)
    assert_is_not_green_anywhere(project)
    project.write(SUITE, re.sub("'<BLANK: a question.*>'", "When do you open?", (project.path / SUITE).read_text()))
    project.run("eval", "shop", SUITE).expect(1, "said")
    project.write(SUITE, re.sub("'<BLANK.*>'", "at 9", (project.path / SUITE).read_text()))
    project.run("eval", "shop", SUITE).expect(0)


def test_an_earlier_releases_starter_is_not_green_until_it_asserts_something(project):
    released = """
        cases:
          - {id: calls_find, tier: 1, input: '<BLANK: a request that needs find>', checks: [{called: find}]}
          - {id: answers_a_greeting, input: Hello!, checks: [{regex: '\\w'}]}
    """
    project.agent(TOOLS, 'root_agent = Agent(name="shop", model=Scripted("Hi."), tools=[find])')
    project.write(SUITE, released)
    assert_is_not_green_anywhere(project)
    project.write(SUITE, released.replace("\\w", "Hi"))
    project.run("eval", "shop", SUITE).expect(0)


def test_the_closing_advice_is_the_commands_of_getting_started(project):
    advice = re.findall(r": (adk-edd .*)", project.run("init", project.agent(TOOLS, SHOP, name="my_agent")).output)
    guide = (REPO / "docs/getting-started.md").read_text(encoding="utf-8").splitlines()
    assert [command.split()[1] for command in advice if command in guide] == ["eval", "generate"]


def test_no_file_is_overwritten(project):
    for name in (SUITE, WORKFLOW, "evalsets/shop/chat.yaml"):
        project.write(name, "mine")
    project.run("init", project.agent(TOOLS, SHOP)).expect(0, f"Kept {SUITE}", f"Kept {WORKFLOW}")
    project.run("init", "shop", "--from-session", project.write("chat.json", {})).expect(2, "already there")
    assert {read(project, name) for name in (SUITE, WORKFLOW, "evalsets/shop/chat.yaml")} == {"mine"}


def test_the_workflow_stands_at_the_top_of_the_repository(project, monkeypatch):
    project.write(".git/HEAD", "")
    project.write("my app/pyproject.toml", "")
    project.agent(TOOLS, SHOP, name="my app/shop")
    monkeypatch.chdir("my app")
    project.run("init", "shop").expect(0, "list adk-edd there")
    workflow = read(project, WORKFLOW)
    assert (workflow["env"]["AGENT"], workflow["env"]["SUITES"]) == ("my app/shop", "my app/evalsets/shop")
    scripts = {name: "\n".join(step.get("run", "") for step in job["steps"]) for name, job in workflow["jobs"].items()}
    for job, stage in {"commit": "commit", "baseline": "pr", "pr": "pr", "release": "release"}.items():
        assert f"--stage {stage} " in scripts[job]
        assert "cd './my app'\nuv pip install --system -r pyproject.toml\n" in scripts[job]
    assert "--baseline" in scripts["pr"]


def test_a_session_saved_by_adk_replays_from_its_starting_state_with_no_real_tool(project):
    project.agent(TOOLS, SHOP)
    project.run("init", "shop", "--from-session", save_session(project, "no", "Order it")).expect(0, "what cart held")
    (case,) = read(project, "evalsets/shop/chat.yaml")["cases"]
    assert (case["state"], case["final_state"]) == ({"city": "Leeds"}, {"cart": ["Dune"]})
    out = project.run("eval", "shop", "evalsets/shop").expect(0)
    assert [call["result"].get("title") for call in out.calls()] == ["007", "Dune", None]

    project.agent(TOOLS, SHOP.replace('call("order", title="Dune")', 'call("refund")'))
    project.run("eval", "shop", "evalsets/shop").expect(1)
    assert not project.notes


@pytest.mark.parametrize(("reply", "cart"), [("yes", {"cart": ["Dune"]}), ("no", None)])
def test_a_confirmation_becomes_a_confirm_turn(project, reply, cart):
    careful = """
        model = Scripted(lambda request: "Over." if len(request.contents) > 1 else call("order", title="Dune"))
        root_agent = Agent(name="shop", model=model, tools=[FunctionTool(order, require_confirmation=True)])
    """
    project.agent(TOOLS, careful)
    project.run("init", "shop", "--from-session", save_session(project, "Order Dune", reply)).expect(0)
    (case,) = read(project, "evalsets/shop/chat.yaml")["cases"]
    assert (case["turns"][1]["confirm"], case.get("final_state")) == (reply == "yes", cart)
    project.run("eval", "shop", "evalsets/shop").expect(0)
    assert not project.notes


def test_state_sent_with_the_first_message_counts_and_drafts_do_not(project):
    def event(author, *parts, **rest):
        return {"author": author, "content": {"parts": list(parts)}, **rest}

    picture = {"inline_data": {"mime_type": "image/png", "data": "-_-_"}}
    events = [
        event("user", {"text": "Hi"}, picture, actions={"state_delta": {"city": "Leeds", "__session_metadata__": {}}}),
        event("shop", {"text": "Hm", "thought": True}, {"text": "Hello"}, actions={"state_delta": {"city": "York"}}),
        event("shop", {"text": "Hel"}, partial=True),
        event("user", {"text": "Oops"}, invocation_id="second"),
        event("user", actions={"rewind_before_invocation_id": "second"}),
    ]
    file = project.write("chat.json", {"state": {"city": "York"}, "events": events})
    project.run("init", project.agent(TOOLS, SHOP), "--from-session", file).expect(0)
    (case,) = read(project, "evalsets/shop/chat.yaml")["cases"]
    assert (case["state"], case["input"], case["expected"]) == ({"city": "Leeds"}, "Hi", "Hello")
    assert case["files"][0]["base64"] == "+/+/"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "chat.json:1: not a saved ADK session"),
        ('{\n"events": []}', "chat.json:2: the user says nothing"),
        (json.dumps({"events": [{"content": {"parts": 3}}]}, indent=1), "chat.json:5: 'parts' must be a list"),
    ],
)
def test_a_bad_session_file_is_named_with_its_line(project, content, message):
    file = project.write("chat.json", content)
    project.run("init", project.agent(TOOLS, SHOP), "--from-session", file).expect(2, message)
    assert not (project.path / "evalsets").exists()


def test_a_route_with_a_condition_is_a_blank(project):
    source = """
        desks = [Agent(name=name, description=f"Handles {name}.") for name in ("returns", "billing")]
        rules = "Ask for the order number first, then transfer to returns."
        root_agent = Agent(name="shop", model=Scripted("Hello"), instruction=rules, sub_agents=desks)
    """
    project.run("init", project.agent(source)).expect(0)
    returns, billing = (case["input"] for case in read(project, SUITE)["cases"])
    assert (returns, billing) == ("<BLANK: a request that is for returns>", "I need help with billing.")


def test_what_the_user_said_is_expected_and_the_models_wording_is_not(project):
    def agent(args):
        return project.agent(f"""
            def send_parcel(address: str, title: str, subject: str, note_id: str): ...
            model = Scripted(call("send_parcel", **{args!r}), "Done.")
            root_agent = Agent(name="shop", model=model, tools=[send_parcel])
        """)

    args = {"address": "12 Main Street, Leeds, LS1 4AB", "title": "New Home", "subject": "I moved", "note_id": "N-1"}
    talk = project.write("talk.json", session_of("Hi, I moved to 12 main st, leeds ls1 4ab", ("send_parcel", args, {})))
    project.run("init", agent(args), "--from-session", talk).expect(0, "in send_parcel.title, send_parcel.subject")
    reworded = {"address": "12 Main St, Leeds LS1 4AB", "title": "A move", "subject": "Moving"}
    for change, code in ((reworded, 0), ({"address": "112 Main Street, Leeds, LS1 4AB"}, 1), ({"note_id": "N-2"}, 1)):
        project.run("eval", agent(args | change), "evalsets/shop").expect(code)


def test_a_look_up_in_other_words_gets_its_own_result(project):
    agent = project.agent("""
        def search(query: str): ...
        model = Scripted(call("search", query="my invoices"), call("search", query="how to reset a password"), "Done.")
        root_agent = Agent(name="shop", model=model, tools=[search])
    """)
    calls = [("search", {"query": query}, {"page": n}) for n, query in enumerate(["password reset", "find invoices"])]
    project.run("init", agent, "--from-session", project.write("talk.json", session_of("Help", *calls))).expect(0)
    turn = project.run("eval", agent, "evalsets/shop").expect(0).turn()
    assert [call["result"] for call in turn["tool_calls"]] == [{"page": 1}, {"page": 0}]
