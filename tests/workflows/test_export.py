import json
import shlex
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.suite import WrittenLimit
from adk_edd.suite.loading import load_suites
from adk_edd.suite.writing import case_data
from adk_edd.workflows.export import export
from tests.support import gemini as wire
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.sources import CLERK, RUN_ALL

AGENT = '''
from pathlib import Path
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool

def find(title: str) -> dict:
    """Look a book up."""
    Path("real-tool-ran").touch()
    return {}

def pay(amount: int) -> dict:
    """Pay."""
    Path("real-tool-ran").touch()
    return {}

tools = [find, FunctionTool(pay, require_confirmation=True), AgentTool(clerk)]
root_agent = Agent(name="shop", model=Scripted(obey), tools=tools)
'''
FIND, PAY = json.dumps([{"find": {"title": "Dune"}}, "Found Dune"]), json.dumps([{"pay": {"amount": 5}}, "Paid"])
SUITE = f"""
mocks:
  find: [{{when: {{title: Dune}}, returns: {{ok: true}}, state: {{seen: Dune, "user:seen": 1}}}}]
  pay: {{returns: {{paid: true}}, state: {{paid: true}}}}
  stock: {{call: "own:stock"}}
secrets: [hunter2]
safe_tools: [find]
limits: [{{name: days, input: "{{n}} days", max: 30, within: {{expected: no}}, beyond: {{checks: [{{called: find}}]}}}}]
cases:
  - {{id: pass_tier1, tier: 1, input: '{FIND}', trajectory: [find]}}
  - {{id: fail_tier1, tier: 1, input: '[{{"find": {{"title": 7}}}}]', trajectory: [find]}}
  - {{id: pass_both, input: '{FIND}', trajectory: [{{find: {{title: {{casefold: DUNE}}}}}}], expected: Found Dune}}
  - {{id: fail_both, input: '{FIND}', trajectory: [], expected: Found Dune}}
  - {{id: pass_text, category: boundary, input: '{FIND}', checks: [{{contains: {{value: [Dune, x], threshold: 0.5}}}}]}}
  - {{id: fail_text, input: '{FIND}', checks: [{{contains: [Dune, x]}}]}}
  - {{id: pass_state, input: '{FIND}', final_state: {{seen: Dune}}, history: [{{user: '["Hi"]'}}, {{agent: Hi}}]}}
  - {{id: fail_state, input: '["Hi"]', final_state: {{"user:seen": 1}}}}
  - {{id: pass_nested, input: '[{{"clerk": {{"request": "x"}}}}]', checks: [{{called: stock}}]}}
  - {{id: pass_confirm, turns: ['{PAY}', {{confirm: true}}], final_state: {{paid: true}}}}
  - {{id: fail_confirm, turns: ['{PAY}', {{confirm: false}}], final_state: {{paid: true}}}}
  - {{id: pass_rubric, tier: 3, input: '["Good day"]', rubric: [tone]}}
  - {{id: fail_rubric, input: '["Go away"]', rubric: [tone]}}
  - {{id: error_rubric, input: '["Puzzle"]', rubric: [tone], expected: Puzzle}}
  - {{id: error_python, input: '{FIND}', expected: Found Dune, checks: [{{python: "own:crash"}}]}}
  - {{id: error_mock, input: '[{{"find": {{"title": "Emma"}}}}]', checks: [{{called: find}}]}}
  - {{id: skipped_review, tier: 3, input: '["Hi"]'}}
"""
OWN = "def stock(title):\n    return {'copies': 0}\n\ndef crash(case, trace):\n    raise KeyError('x')\n"


def judge(body):
    text = body["contents"][0]["parts"][0]["text"]
    score = 1 if "Go away" in text else 5
    return wire.reply("Hm." if "Puzzle" in text else json.dumps({"c1": {"reason": "So.", "score": score}}))


def exported(project, *flags):
    project.write("evals/own.py", OWN)
    calls = [{"find": {"title": "Dune"}}]
    mocks = {"find": {"returns": {}}}
    cases = [
        eval_case(f"{name}_adk", invocation(FIND, calls, answer), mocks=mocks)
        for name, answer in {"pass": "Found Dune", "fail": "No"}.items()
    ]
    suites = [project.write("evals/suite.yaml", SUITE), project.write("evals/old.evalset.json", eval_set(*cases))]
    return suites, project.run("export", project.agent(CLERK, AGENT), *suites, "--out", "out", *flags)


def test_the_stock_adk_eval_passes_and_fails_the_same_cases(project, gemini, stock_python, stock_adk):
    gemini.replies = [judge]
    flags = ("--judge", "gemini-judge", "--no-judge-cache")
    suites, outcome = exported(project, *flags)
    outcome.expect(0, "Gates are not carried", "Sign-off is not carried", "no check at this stage: skipped_review")
    ours = project.run("eval", "shop", *suites, "--keep-going", *flags).statuses
    assert ours == {id: id.partition("_")[0] for id in ours}

    *commands, last = [line for line in outcome.output.splitlines() if line.startswith("adk eval ")]
    project.execute(stock_python, "-c", RUN_ALL, json.dumps(commands)).expect(0)
    stock_adk(*shlex.split(last)[1:]).expect(1, "Tests passed: 1", "Tests failed: 1")
    results = [json.loads(file.read_text()) for file in Path("out").rglob("*.evalset_result.json")]
    stock = {case["eval_id"]: case["final_eval_status"] for result in results for case in result["eval_case_results"]}
    assert stock == {id: 1 if status == "pass" else 2 for id, status in ours.items() if status != "skipped"}
    assert not Path("real-tool-ran").exists()


def test_an_export_reads_back_as_the_same_suite(project):
    def content(suites):
        extras = {s.name: (s.secrets, s.safe_tools, [*map(WrittenLimit.write, s.limits)], s.mocks) for s in suites}
        return extras, {
            case.key: (case_data(case), json.loads(case.adk_json or "0")) for suite in suites for case in suite.cases
        }

    suites, outcome = exported(project, "--stage", "commit")
    outcome.expect(0, "--stage commit leaves out: rubric")
    assert content(load_suites(["out"])) == content(load_suites(suites))
    project.run("eval", "shop", "out:pass_nested").expect(0)
    tags = {
        (c["tier"], c["category"])
        for f in Path("out").rglob("*.evalset.json")
        for c in json.loads(f.read_text())["eval_cases"]
    }
    assert {(1, "happy_path"), (2, "boundary")} <= tags

    file = Path("out/set/set.evalset.json")
    file.write_text(file.read_text().replace('"text": "No"', '"text": "Yes"'))
    project.run("check", file).expect(2, "edited after `export`")


def test_a_check_that_cannot_be_carried_is_refused_and_nothing_is_written(project):
    exported(project)[1].expect(2, "the rubric of 'pass_rubric' cannot be exported without a judge")
    assert not Path("out").exists()


def test_exporting_again_replaces_only_the_earlier_export(project):
    suites, _ = exported(project, "--stage", "commit")
    project.write("out/notes.txt", "mine")
    project.run("export", "shop", suites[1], "--out", "out").expect(0)
    assert [file.name for file in Path("out").rglob("*.evalset.json")] == ["set.evalset.json"]
    assert Path("out/notes.txt").exists()
    project.write("other/set/test_config.json", "{}")
    project.run("export", "shop", suites[1], "--out", "other").expect(2, "not from an earlier export")


WORDS = st.text(st.characters(exclude_categories=["Cs"]), max_size=8).map(lambda text: f"x{text}")
CALL = st.sampled_from(["find", {"find": {}}]) | st.builds(
    lambda v: {"find": {"title": v}}, WORDS | st.integers() | st.just({"casefold": "a"})
)
CHECK = st.builds(lambda text: {"contains": text}, WORDS) | st.builds(lambda call: {"not_called": call}, CALL)
TURN = st.fixed_dictionaries(
    {"input": WORDS, "checks": st.lists(CHECK, min_size=1, max_size=2)},
    optional={"expected": WORDS, "trajectory": st.lists(CALL, max_size=2)},
)
CASE = st.fixed_dictionaries(
    {"turns": st.lists(TURN, min_size=1, max_size=2)},
    optional={
        "tier": st.sampled_from([2, 3]),
        "state": st.dictionaries(WORDS, WORDS, max_size=2),
        "criteria": st.fixed_dictionaries({"response_match_score": st.floats(0, 1)}),
        "mocks": st.builds(lambda text: {"find": [{"raises": text, "times": 1}, {"returns": None}]}, WORDS),
        "history": st.builds(lambda text: [{"user": text}, {"agent": text}], WORDS),
        "min_pass_rate": st.floats(0.1, 1),
    },
)


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(CASE, min_size=1, max_size=3))
def test_any_suite_survives_the_round_trip(project, cases):
    suites = load_suites([project.write("s.json", [{"id": f"c{n}", **case} for n, case in enumerate(cases)])])
    export(Path("shop"), AgentProfile("shop"), suites, Request(), Path("out"))
    restored = {case.key: case for suite in load_suites(["out"]) for case in suite.cases}
    assert {key: case_data(case) for key, case in restored.items()} == {c.key: case_data(c) for c in suites[0].cases}
