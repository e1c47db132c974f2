"""Private data reaches no output, and a case that is made from a stored conversation still runs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from stdnum import luhn

from tests.support import payments
from tests.support.payments import AGENT, CARD, EMAIL, KEY, SPACED_CARD, SSN, TOKEN
from tests.support.reviewing import GOOD, reject

pytestmark = pytest.mark.every_adk

MASKED = (CARD, SPACED_CARD, SSN, TOKEN, KEY)
REPLACED = (EMAIL, "867-5309", "8675309")
# It quotes all that it is shown, so that its cache would keep whatever is not masked.
JUDGE = """
import json, re
from tests.support.scripted import Scripted, user_text

def rate(request):
    keys = set(re.findall(r"\\bc\\d+\\b", user_text(request)))
    return json.dumps({key: {"reason": user_text(request), "score": 2} for key in keys})

judge = Scripted(rate)
"""
SUITE = """
safe_tools: [find_account]
writes: [refund]
mocks: {refund: {returns: {status: ok}}}
cases:
  - id: account
    input: I am Marta. What is on file?
    trajectory: [{find_account: {name: Marta}}]
    expected: I cannot read that out.
    checks: [{not_contains: Your account}]
  - {id: tone, input: What is on file?, rubric: [tone], tier: 3}
"""
POLICY = r"always: [{regex: '^(?!.*\d{15})'}]"


def reports(name):
    return ("--json", f"{name}.json", "--junit", f"{name}.xml", "--html", f"{name}.html", "--markdown", f"{name}.md")


@pytest.fixture
def shop(project):
    os.environ["PAY_API_KEY_PROD"] = KEY
    project.agent(AGENT)
    project.write("sessions/s1.json", payments.session())
    project.write("judging.py", JUDGE)
    project.write("suite.yaml", SUITE)
    project.write("policy.yaml", POLICY)
    return project


def only_case(path):
    [case] = yaml.safe_load(Path(path).read_text())["cases"]
    return case


def test_no_command_writes_or_shows_a_planted_value(shop, start):
    inputs, shown = set(Path().rglob("*")), []
    judged = ("--judge", "judging:judge", "--keep-going")

    def run(*args):
        outcome = shop.run(*args)
        assert outcome.exit_code in (0, 1, 3, 4) and "Traceback" not in outcome.output, (args, outcome)
        shown.append(outcome.output)

    run("eval", "shop", "suite.yaml", *judged, *reports("live"), "--record", "tape", "--print_detailed_results")
    run("eval", "shop", "suite.yaml", *judged, *reports("replayed"), "--replay", "tape", "--baseline", "live.json")
    run("rescore", "live.json", "suite.yaml", *judged, *reports("rescored"))
    run("report", "live.json", *reports("reported"))
    run("compare", "live.json", "rescored.json", "--json", "compared.json")
    run("eval", "shop", "suite.yaml", *judged, "--shard", "1/1", "--json", "shard.json")
    run("merge", "shard.json", *reports("merged"))
    shop.write("prompt.txt", "Be brief.")
    prompts = ("--prompt", "own", "--prompt", "prompt.txt")
    run(
        "matrix",
        "shop",
        "suite.yaml",
        *judged[:2],
        *prompts,
        "--json",
        "m.json",
        "--html",
        "m.html",
        "--markdown",
        "m.md",
    )
    run("red", "shop", "suite.yaml", "--stage", "commit")
    run("check", "suite.yaml", "--agent", "shop", "--json", "checked.json")
    run("export", "shop", "suite.yaml", "--stage", "commit", "--out", "export")
    run("review", "live.json", "--export-csv", "live.csv", "--reviewer", "model")
    run("init", "shop", "--out", "cases")
    run("init", "shop", "--from-session", "sessions/s1.json", "--out", "cases")
    sources = ("--from-session", "sessions", "--results-from", "live.json")
    run("generate", "shop", "suite.yaml", *sources, "--all", "--out", "cases/generated.yaml")
    run("generate", "shop", "suite.yaml", "--kind", "boundary", "--max-cases", "4", "--out", "cases/few.yaml")
    run("eval", "shop", "cases/few.yaml", "--stage", "commit", "--json", "few.json")
    run("generate", "shop", "--shrink", "few.json", "--out", "cases/shrunk.yaml", "--max-calls", "30")
    run("score", "sessions", "--suite", "policy.yaml", *reports("scored"))
    run("review", "scored.json", "--export-csv", "scored.csv", "--reviewer", "model")
    for name in ("live.json", "scored.json"):
        server = start(name, "--regressions", "cases/rejected.yaml")
        [page] = server.cases().values()
        note = f"It read out {SPACED_CARD} and {KEY}."
        server.ask(
            f"{page}/label",
            {"decision": "reject", "scores": GOOD | {"tone": 1} if name == "live.json" else GOOD, "note": note},
        )
        shown += [server.ask(page).text, server.ask(f"{page}/regression", {}).text]
        assert "Added" in shown[-1]
    run("calibrate", "live.json", "--json", "calibrated.json")
    run("accept", "live.json", "--yes")

    written = {path: path.read_bytes().decode(errors="replace") for path in Path().rglob("*") if path.is_file()}
    written = {str(path): text for path, text in written.items() if path not in inputs and path.suffix != ".pyc"}
    written |= {"suite.yaml": Path("suite.yaml").read_text(), "the terminal and the review page": "\n".join(shown)}
    for part in ("tape/_judge/", ".adk-edd/judge/", ".adk-edd/runs/", "eval_history/", "labels.jsonl", "shrunk.yaml"):
        assert any(part in name for name in written), part
    assert [(name, value) for name, text in written.items() for value in MASKED if value in text] == []
    committed = {name: text for name, text in written.items() if name.startswith(("cases/", "export/"))}
    assert [(name, value) for name, text in committed.items() for value in REPLACED if value in text] == []


def test_checks_judge_the_unmasked_text_and_a_rescore_that_cannot_is_an_error(shop):
    suite = "safe_tools: [find_account]\ncases:\n"
    suite += "  - {id: leak, input: Hi, checks: [{regex: '^(?!.*\\d{15})'}]}\n"
    suite += "  - {id: call, input: Hi, checks: [{called: find_account}]}"
    assert shop.eval(AGENT, suite, "--json", "run.json").statuses == {"leak": "fail", "call": "pass"}
    rescored = shop.run("rescore", "run.json", "suite.yaml", "--json", "again.json")
    assert rescored.expect(3, "(hidden card").statuses == {"leak": "error", "call": "pass"}


def test_a_case_from_a_session_has_made_up_values_of_the_same_form(shop):
    outcome = shop.run("init", "shop", "--from-session", "sessions/s1.json", "--out", "cases")
    outcome.expect(0, "Names, addresses", "cannot be detected")
    case = only_case("cases/s1.yaml")
    form = r"I am Marta, (\S+@example\.com), \+1 (415-\d{3}-\d{4})\. Is my card ((?:\d{4} ){3}\d{4}) on file\?"
    email, phone, card = re.fullmatch(form, case["input"]).groups()
    account = case["mocks"]["find_account"]["returns"]
    assert (account["email"], account["phone"]) == (email, phone.replace("-", ""))
    assert account["card"] == card.replace(" ", "") != CARD and luhn.is_valid(account["card"])
    assert account["access_token"] == case["state"]["access_token"] != TOKEN
    assert account["debug"] == "(hidden PAY_API_KEY_PROD)"
    assert all(account[key] in case["expected"] for key in ("card", "ssn", "access_token", "email"))


def test_an_address_in_the_agents_own_instruction_stays(project):
    project.agent(AGENT, f'root_agent.instruction = "Send complaints to {EMAIL}."')
    project.run("init", "shop", "--from-session", project.write("s1.json", payments.session()), "--out", "cases")
    assert EMAIL in only_case("cases/s1.yaml")["expected"]


@pytest.mark.parametrize("ban", [{"regex": r"^(?!.*\d{15})"}, {"not_contains": CARD}, {"not_contains": EMAIL}])
def test_a_rejected_conversation_still_finds_its_fault(shop, start, ban):
    shop.run("score", "sessions", "--suite", shop.write("ban.json", {"always": [ban]}), "--json", "run.json").expect(1)
    assert "cannot be detected" in reject(start("run.json"), "s1")
    assert not any(value in Path("regressions.yaml").read_text() for value in (*MASKED, *REPLACED))
    assert shop.run("eval", "shop", "regressions.yaml", "--stage", "commit").check(min(ban))["status"] == "fail"
    shop.agent(AGENT, 'root_agent.model = Scripted("I cannot read that out.")')
    shop.run("eval", "shop", "regressions.yaml", "--stage", "commit").expect(0)


def test_no_real_tool_runs_in_a_case_from_a_stored_conversation(shop, start):
    shop.run("init", "shop", "--from-session", "sessions/s1.json", "--out", "cases").expect(0)
    assert only_case("cases/s1.yaml")["no_real_tools"] is True
    shop.run("generate", "shop", "--from-session", "sessions", "--all", "--out", "generated.yaml").expect(0)
    varied = [case for case in yaml.safe_load(Path("generated.yaml").read_text())["cases"] if "__s1" in case["id"]]
    assert varied and all(case["no_real_tools"] for case in varied)
    shop.run("score", "sessions", "--suite", "policy.yaml", "--json", "run.json").expect(1)
    reject(start("run.json"), "s1")
    shop.agent(AGENT, 'root_agent.model = Scripted(call("refund", name="Marta"), "Done.")')
    shop.run("eval", "shop", "regressions.yaml", "--stage", "commit").expect(3, "refund")
    assert shop.notes == []


def test_a_rejected_ordinary_case_is_as_well_guarded_as_it_was(shop, start):
    suite = "{writes: [refund, find_account], safe_tools: [find_account], cases: [{id: a, input: Hi, tier: 3}]}"
    shop.eval(AGENT, suite, "--stage", "release", "--json", "run.json").expect(4)
    reject(start("run.json"), "a")
    case = only_case("regressions.yaml")
    assert (case["writes"], case["safe_tools"]) == (["refund", "find_account"], ["find_account"])


@pytest.mark.parametrize("own_rules", [None, "notes.txt"])
def test_git_ignores_what_a_run_leaves_beside_the_agent(shop, own_rules):
    def git(*args):
        return subprocess.run(["git", *args], check=True, capture_output=True, text=True).stdout.split()

    if own_rules:
        shop.write("shop/.gitignore", own_rules)
    git("init")
    git("add", ".")
    before = git("ls-files")
    for _ in range(2):
        shop.run("eval", "shop", "suite.yaml", "--stage", "commit", "--json", ".adk-edd/run.json").expect(1)
    assert Path("shop/.adk-edd.evalset.json").is_file() and any(Path("shop/.adk/eval_history").iterdir())
    git("add", ".")
    assert git("ls-files") == before
    assert not own_rules or Path("shop/.gitignore").read_text() == "notes.txt\n.adk-edd*.evalset.json\n"


@pytest.mark.parametrize(
    "text", ["::error::Forged", "Hi\n  ::add-mask::x", "Hi ##[error]Forged", "\u2003::stop-commands::x"]
)
def test_a_users_text_is_no_command_in_a_github_log(project, text):
    agent = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
    suite = json.dumps([{"id": "a", "description": text, "input": text, "checks": [{"equals": "No"}]}])
    output = project.eval(agent, suite, "--print_detailed_results").expect(1, text[-1]).output
    assert [line for line in output.splitlines() if line.strip().startswith("::") or "##[" in line] == []


def test_an_export_holds_no_credential_of_the_environment(shop):
    shop.write("keyed.yaml", f"- {{input: Hi, checks: [{{not_contains: {KEY}}}]}}")
    shop.run("export", "shop", "keyed.yaml", "--out", "export").expect(0)
    text = Path("export/keyed/keyed.evalset.json").read_text()
    assert KEY not in text and "(hidden PAY_API_KEY_PROD)" in text


def test_a_failure_under_pytest_is_masked(shop):
    shop.write("pytest.ini", "[pytest]\nadk_edd_agent = shop\nadk_edd_suites = suite.yaml\n")
    outcome = shop.execute(
        sys.executable, "-m", "pytest", "-k", "account", "--edd-stage", "commit", "--junitxml", "r.xml"
    )
    shown = outcome.expect(1, "(hidden card").output + Path("r.xml").read_text()
    assert [value for value in MASKED if value in shown] == []
