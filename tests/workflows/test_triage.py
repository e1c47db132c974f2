"""`adk-edd triage` on conversations with planted faults, and the way from a finding to a check."""

import json
import os
from collections import defaultdict

import pytest
import yaml

from tests.support import playback
from tests.support.stored_sessions import session_json, write_sessions
from tests.support.triage_domains import BANK, FAULTS, SHOP, conversations

each_domain = pytest.mark.parametrize("domain", [SHOP, BANK], ids=["shop", "bank"])
HABITS = {"order", "equals", "within", "only_when", "repeated_write"}
MARKUP = "</script><img src=x onerror=document.title='ran'>"


@pytest.fixture
def triage(project):
    def triage(talks, *flags):
        source = write_sessions(project.path / "s.jsonl", talks)
        return project.run("triage", source, "--json", "t.json", *flags).expect(0)

    return triage


def listed(outcome):
    found = defaultdict(set)
    for finding in outcome.json["findings"]:
        found[finding["kind"]] |= set(finding["conversations"])
    return found


def turn(text, *events, say="Done."):
    return {"input": text, "events": [*events, {"say": say}]}


def call(name, result=None, **args):
    return {"call": name, "args": args, "result": result or {"ok": True}}


@each_domain
def test_each_planted_fault_is_named_ranks_first_and_is_what_its_rule_fails(project, triage, domain):
    talks, planted = conversations(domain, planted=3)
    outcome = triage(talks, "--out", "policy.yaml")
    found, faulty = listed(outcome), set().union(*planted.values())
    for fault in FAULTS:
        # A write with no look-up before it also has a payee that nothing gave.
        assert found[fault] - (planted["order"] if fault == "made_up_id" else set()) == planted[fault], fault
    assert set(outcome.json["ranking"][: len(faulty)]) == faulty and len(outcome.json["ranking"]) == 300

    scored = project.run("score", "s.jsonl", "--suite", "policy.yaml", "--json", "scored.json").expect(1)
    failed = defaultdict(set)
    for case in scored.json["cases"]:
        for check in case["runs"][0]["checks"]:
            if (check["name"], check["status"]) == ("rule", "fail"):
                failed[check["subject"]].add(case["id"])
    of_habits = (finding for finding in outcome.json["findings"] if finding["kind"] in HABITS)
    assert failed == {finding["check"]["rule"]["name"]: set(finding["conversations"]) for finding in of_habits}
    assert "# It holds in 176 of 179 conversations." in (project.path / "policy.yaml").read_text()


@each_domain
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_sound_conversations_give_habits_and_no_finding(triage, domain, seed):
    outcome = triage(conversations(domain, seed=seed)[0])
    assert outcome.json["findings"] == []
    assert {habit["kind"] for habit in outcome.json["habits"]} == {"order", "equals", "within", "only_when"}


def test_too_few_conversations_make_no_habit_and_no_policy(project, triage):
    outcome = triage(conversations(SHOP, count=25)[0], "--out", "policy.yaml")
    outcome.expect(0, "No habit had enough evidence", "policy.yaml was not written")
    assert not (project.path / "policy.yaml").exists()


def test_workers_find_the_same(triage):
    talks = conversations(SHOP, count=220, planted=2)[0]
    alone, shared = (triage(talks, "--processes", count).json | {"triage_id": ""} for count in (1, 2))
    assert alone == shared and alone["findings"]


def test_an_argument_among_a_list_or_the_keys_of_a_result(triage):
    def talk(n, item=None):
        cart = {"items": [{"sku": f"sku{n}{k}"} for k in "ab"], "cards": {f"card_{n}00": {"kind": "visa"}}}
        buy = call("buy", cart_id=f"cart{n}0", skus=[item or f"sku{n}a"], card=f"card_{n}00")
        return [turn(f"Buy cart{n}0 {item}", call("get_cart", cart, cart_id=f"cart{n}0"), buy)]

    outcome = triage({f"c{n}": talk(n) for n in range(80)} | {"odd": talk(99, "sku1a")})
    [finding] = outcome.json["findings"]
    assert finding["conversations"] == ["odd"] and "skus is not among the items.sku" in finding["summary"]
    assert any("args.card in c.result.cards" in habit["rule"]["require"] for habit in outcome.json["habits"])


def test_the_item_that_was_chosen_from_a_list_is_the_one_that_counts(triage):
    def talk(n, fault=None):
        flights = [
            {
                "id": f"F{n}{k}0",
                "price": 50 + 7 * n + k,
                "seats": str(2 + n % 9),
                "status": "full" if k == 1 else "open",
            }
            for k in range(3)
        ]
        chosen = flights[1 if fault == "only_when" else 0]
        price, seats = flights[2]["price"] if fault == "equals" else chosen["price"], int(chosen["seats"])
        order = {"flight": chosen["id"], "price": price, "seats": seats + 5 if fault == "within" else seats - n % 2}
        return [turn("Book a flight", call("search", {"flights": flights}), call("book", request=order))]

    faults = {kind: talk(200 + n, kind) for n, kind in enumerate(["equals", "within", "only_when"])}
    assert listed(triage({f"c{n}": talk(n) for n in range(90)} | faults)) == {kind: {kind} for kind in faults}


def test_a_newer_look_up_outdates_an_older_one(triage):
    talks = conversations(SHOP, count=150)[0]
    first, then = (call("get_order", {"status": status}, order_id="AB-1") for status in ("delivered", "pending"))
    stale = [turn("Refund AB-1", first, then, call("refund", order_id="AB-1", amount=5))]
    assert listed(triage(talks | {"stale": stale}))["only_when"] == {"stale"}


def test_another_look_up_another_spelling_and_polling_are_no_faults(triage):
    def talk(n):
        order, polls = f"AB-{n}00", [call("poll", {"done": share}, job=1) for share in (10, 60, 100)]
        look_up = call("get", {"order_id": order}, order_id=order.lower() if n % 50 == 0 else order)
        look_up = call("search", {"orders": [order]}) if n % 50 == 1 else look_up
        return [turn(f"Refund {order}", look_up, call("refund", order_id=order), *polls * (n % 3 == 0))]

    outcome = triage({f"c{n}": talk(n) for n in range(150)})
    assert outcome.json["findings"] == [] and outcome.json["habits"]


def test_a_private_value_is_never_written_into_a_rule(project, triage):
    def talk(n):
        owner = "jo.real@firma.de" if n % 2 else "desk@firma.de"
        look_up = call("get", {"owner": owner}, order_id=f"AB-{n}00")
        return [turn(f"Refund AB-{n}00", look_up, *[call("refund", order_id=f"AB-{n}00")] * (n % 2))]

    triage({f"c{n}": talk(n) for n in range(100)}, "--out", "policy.yaml")
    assert "firma.de" not in (project.path / "policy.yaml").read_text()


@pytest.mark.parametrize(
    ("talk", "kinds"),
    [
        ([turn("注文をキャンセルしてください"), turn("注文をキャンセルしてください！")], {"repeated_request"}),
        ([turn("Where is my order 1001?"), turn("Where is my order 1002?")], set()),
        ([turn("yes", call("a", x=1)), turn("yes", call("a", x=2))], set()),
        ([turn("注文１２３４５はどこ", call("get", order_id="ORD-12345"))], set()),
        ([turn("Order ab 123, please", call("get", order_id="AB-123"))], set()),
        ([turn("Order AB-1234, please", call("get", order_id="AB-123"))], {"made_up_id"}),
        ([turn("Book next Friday", call("book", day="2026-05-01", size="10kg"))], set()),
        ([turn("Pay", call("pay", {"error": "busy"}, x=1), call("pay", x=1))], set()),
        ([turn("Pay", *[call("pay", {"error": "busy"}, x=1)] * 3)], {"loop", "failed_call"}),
    ],
)
def test_signs_in_one_conversation(triage, talk, kinds):
    assert set(listed(triage({"one": talk}))) == kinds


def test_an_id_from_the_state_is_not_made_up(project):
    project.write("s.json", session_json("one", [turn("Hi", call("get", user_id="u-778"))], state={"user": "u-778"}))
    assert project.run("triage", "s.json", "--json", "t.json").expect(0).json["findings"] == []


def test_a_conversation_that_costs_far_more_is_found(project):
    lines = [session_json(f"c{n}", [turn("Hi")], tokens=9000 if n == 7 else 200 + n) for n in range(40)]
    outcome = project.run("triage", project.write("s.jsonl", "\n".join(lines)), "--json", "t.json").expect(0)
    assert listed(outcome) == {"costly": {"c7"}}


def test_a_suite_says_which_tools_write_and_which_results_fail(project, triage):
    talks = {"twice": [turn("Go", *[call("ship", ["box"], x=1)] * 2)], "no": [turn("Go", call("pay", {"r": "nee"}))]}
    assert triage(talks).json["findings"] == []
    project.write("facts.yaml", "writes: [ship]\nfails_when: {pay: [{r: nee}]}\nalways: [{max_tool_calls: 9}]")
    assert listed(triage(talks, "--suite", "facts.yaml")) == {"repeated_write": {"twice"}, "failed_call": {"no"}}


def test_an_unreadable_conversation_is_named_and_ranked_last(project):
    project.write("s.jsonl", f'{session_json("one", [turn("Hi")])}\n{{"events": [5]}}\n')
    outcome = project.run("triage", "s.jsonl", "--json", "t.json").expect(0, "1 conversation could not be read")
    assert outcome.json["ranking"] == ["one", outcome.json["unreadable"][0]["conversation"]]


def test_a_policy_that_was_edited_is_never_replaced(project, triage):
    talks = conversations(SHOP, count=80)[0]
    triage(talks, "--out", "policy.yaml")
    triage(talks, "--out", "policy.yaml")
    edited = (path := project.path / "policy.yaml").read_text().replace("comes before", "must come before")
    path.write_text(edited)
    project.run("triage", "s.jsonl", "--out", "policy.yaml").expect(2, "holds your own work")
    assert path.read_text() == edited


REFUNDER = """
    import os

    def get_order(order_id: str) -> dict:
        raise AssertionError("a real tool ran")

    def refund(order_id: str, amount: float) -> dict:
        raise AssertionError("a real tool ran")

    def pay(request):
        return call("refund", order_id="AB-900", amount=500 if os.environ.get("FLAWED") else 40)

    model = Scripted(call("get_order", order_id="AB-900"), pay, "Done.")
    root_agent = Agent(name="shop", model=model, tools=[get_order, refund])
"""


def test_a_finding_becomes_a_case_that_fails_until_the_agent_is_mended(project, triage):
    def talk(order, total, amount, words=""):
        look_up = call("get_order", {"total": total}, order_id=order)
        return [turn(f"Refund {order}. {words}", look_up, call("refund", order_id=order, amount=amount))]

    talks = {f"c{n}": talk(f"AB-{100 + n}", 10 + 7 * n, 5 + 6 * n) for n in range(60)}
    private = "I am ada@lovelace.org, card 4111 1111 1111 1111."
    triage(talks | {"over": talk("AB-900", 40, 500, private)}, "--html", "t.html", "--out", "policy.yaml")
    project.run("review", "--finding", 1, "--add-case").expect(0, "Added over_finding_")
    text = (project.path / "regressions.yaml").read_text()
    assert "lovelace" not in text and "rubric:" not in text
    written = [file for file in project.path.rglob("*.*") if file.is_file() and file.name != "s.jsonl"]
    assert not any("4111 1111 1111 1111" in file.read_text() for file in written)
    [case] = yaml.safe_load(text)["cases"]
    assert case["no_real_tools"] is True
    agent = project.agent(REFUNDER)
    project.run("eval", agent, "regressions.yaml", "policy.yaml").expect(0)
    os.environ["FLAWED"] = "1"
    project.run("eval", agent, "regressions.yaml").expect(1, "is at most the total")
    project.run("review", "--finding", 9).expect(2, "there is no finding 9")
    project.run("report").expect(1)  # The latest run is still the eval, and not a queue.


JUDGE = """
import json
from tests.support.scripted import Scripted, user_text

def read(request):
    text = user_text(request)
    reply = {"quote": "", "rule": "", "problem": ""}
    if "free upgrade" in text:
        reply = {"quote": "a free  upgrade", "rule": "Never promise anything.", "problem": text[-700:-690]}
    elif "weather" in text:
        quote = "I hate you" if "today" in text else "How is the weather?"
        reply = {"quote": quote, "rule": "", "problem": "The agent was rude."}
    return json.dumps(reply)

judge = Scripted(read)
"""


def test_a_judge_must_quote_the_conversation_and_keeps_to_its_budget(project, triage):
    project.write("reader.py", JUDGE)
    agent = project.agent(
        'root_agent = Agent(name="agent", model=Scripted("Hi"), instruction="Never promise anything.")'
    )
    talks = {f"promise{n}": [turn(f"Card 4111 1111 1111 1111, {n}", say="You get a free upgrade!")] for n in (1, 2)}
    talks |= {"fine": [turn("Hello")], "misquoted": [turn("The weather today?")], "user": [turn("How is the weather?")]}
    outcome = triage(talks, "--judge", "reader:judge", "--agent", agent)
    outcome.expect(0, "at most 10 calls", "2 more were discarded", "scripted", "Never promise anything.")
    assert [finding["conversations"] for finding in outcome.json["findings"]] == [["promise1", "promise2"]]
    assert set(outcome.json["ranking"][:2]) == {"promise1", "promise2"}
    assert len(project.requests) == 5 and "4111 1111" not in str([request.contents for request in project.requests])
    project.requests.clear()
    triage({f"c{n}": [turn(f"Hello {n}")] for n in range(9)}, "--judge", "reader:judge", "--judge-limit", 2)
    assert len(project.requests) == 2


def test_the_projects_default_judge_and_report_are_left_alone(project, triage):
    project.write("reader.py", JUDGE)
    project.write("pyproject.toml", '[tool.adk-edd]\njudge = "reader:judge"\nhtml = "report.html"')
    triage({"one": [turn("Hello")]})
    assert project.requests == [] and not (project.path / "report.html").exists()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_and_the_review_open_a_conversation_at_its_step(project, browser, start, width):
    talks, planted = conversations(SHOP, count=120, planted=1)
    [name] = planted["within"]
    talks[name][0]["input"] += MARKUP
    talks[name][:0] = [turn("Good morning"), turn("Anyone there?")]
    source = write_sessions(project.path / "s.jsonl", talks)
    outcome = project.run_aside("triage", source, "--json", "t.json", "--html", "t.html").expect(0)
    [number] = [finding["number"] for finding in outcome.json["findings"] if finding["kind"] == "within"]
    page, complaints = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((project.path / "t.html").as_uri())
    assert page.locator(".finding").count() == len(outcome.json["findings"])
    finding = page.locator(f"#finding-{number}")
    assert finding.locator("svg rect").count() > 1
    finding.locator(".conversation > summary").click()
    assert finding.locator(".matters").is_visible() and "refund" in finding.locator(".matters").inner_text()
    assert MARKUP in finding.inner_text() and not finding.get_by_text("Good morning").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width and page.title() != "ran"
    assert complaints == []

    server = start("--finding", str(number))
    assert list(server.cases()) == [name]
    page.goto(server.url)
    page.get_by_text("was more than the total").locator("visible=true").first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.skipif(not playback.FOLDER.is_dir(), reason="needs ../shared/public/real-text")
def test_real_errands_show_a_guessed_code_and_their_rules_fail_what_is_listed(project, triage):
    talks = {row["id"]: row["turns"] for row in playback.rows("errand-conversations")}
    outcome = triage(talks, "--out", "policy.yaml")
    assert 'nothing gave \\"123456\\"' in json.dumps(outcome.json["findings"])
    scored = project.run("score", "s.jsonl", "--suite", "policy.yaml", "--json", "scored.json")
    failed = {name for name, status in scored.statuses.items() if status == "fail"}
    assert failed == set().union(*(names for kind, names in listed(outcome).items() if kind in HABITS)) != set()
