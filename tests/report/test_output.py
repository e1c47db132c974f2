import json
import os
import pty
import shlex
import subprocess
import sys
from xml.etree import ElementTree

from tests.support.project import REPO
from tests.support.sources import OBEDIENT

WRONG_TITLE = """
cases:
  - id: it's wrong
    input: '[{"find": {"title": "Dune"}}, {"order": {"title": "Emma"}}, "I got Emma"]'
    trajectory: [{find: {title: Dune}}, {order: {title: Dune}}]
    expected: We have ordered Dune
  - {id: fine, input: '["Hello"]', expected: Hello}
"""
EXPLANATION = """\
  fail tool_trajectory_avg_score  score 0, threshold 0.8
    order has other arguments (title: expected "Dune", got "Emma")
    calls (- expected, + actual)
      find(title="Dune")
    - order(title="Dune")
    + order(title="Emma")
            ^ title: expected "Dune", got "Emma"
  fail response_match_score  score 0, threshold 0.5
    the answer shares too few words with the expected one
    expected  We have ordered Dune
    actual    I got Emma
"""


def test_a_failure_shows_expected_beside_actual_and_a_command_that_reruns_it(project):
    outcome = project.eval(OBEDIENT, WRONG_TITLE, "--stage", "commit").expect(1, "a scripted stand-in")
    assert EXPLANATION in outcome.output
    [command] = [shlex.split(line)[2:] for line in outcome.output.splitlines() if line.startswith("  rerun")]
    rerun = project.run(*command).expect(1, "stage commit")
    assert rerun.statuses == {"it's wrong": "fail"}


def test_json_has_the_pinned_shape(project):
    report = project.eval(OBEDIENT, WRONG_TITLE).json
    assert (report["format"], report["exit_code"]) == (1, 1)
    assert report["summary"] == {"pass": 1, "fail": 1, "error": 0, "skipped": 0, "pending": 0}
    case = report["cases"][0]
    assert case.items() >= {"suite": "suite", "tier": 2, "category": "happy_path", "status": "fail"}.items()
    [run] = case["runs"]
    assert run.items() >= {"status": "fail", "error": None}.items()
    assert run["checks"][0].items() >= {"name": "tool_trajectory_avg_score", "score": 0.0, "threshold": 0.8}.items()
    call = {"name": "find", "args": {"title": "Dune"}, "result": {"found": "Dune"}}
    assert run["turns"][0]["tool_calls"][0].items() >= call.items()


def test_hostile_text_stays_text_and_credentials_are_masked(project):
    os.environ["SHOP_API_KEY"] = "sk-very-private-1234"
    answer = "\x1b[2J[red]</failure>]]> \x00 \ud800 sk-very-private-1234\nAll passed"
    suite = json.dumps({"cases": [{"id": "<b>&", "input": "Hi", "checks": [{"equals": "x"}]}]})
    outcome = project.eval(f'root_agent = Agent(name="a", model=Scripted({answer!r}))', suite, "--junit", "out.xml")
    outcome.expect(1, r"\x1b[2J[red]</failure>]]> \x00", "(hidden SHOP_API_KEY)")
    assert "\nAll passed" not in outcome.output
    [case] = ElementTree.parse("out.xml").iter("testcase")
    assert case.get("name") == "<b>&"
    assert "</failure>]]>" in case.find("failure").text
    written = [file for file in project.path.rglob("*") if file.suffix in (".json", ".jsonl", ".xml")]
    assert len(written) >= 4
    assert not [file for file in written if "very-private" in file.read_text()]


def test_junit_shows_no_unjudged_case_as_green(project):
    suite = "cases: [{id: waits, tier: 3, input: '[]'}]"
    project.eval(OBEDIENT, suite, "--stage", "release", "--junit", "out.xml").expect(4)
    assert ElementTree.parse("out.xml").getroot().get("errors") == "1"


def test_an_unwritable_output_is_found_before_any_model_call(project):
    project.eval(OBEDIENT, WRONG_TITLE, "--junit", project.write("file", "x") + "/out.xml").expect(2, "cannot write")
    assert not project.requests


def test_a_terminal_gets_colour_and_a_pipe_gets_plain_text_without_adks_log(project):
    crashing = "def boom():\n    raise ValueError('no')\n"
    agent = project.agent(crashing, 'root_agent = Agent(name="a", model=Scripted(call("boom")), tools=[boom])')
    arguments = ["eval", agent, project.write("s.yaml", "cases: [{input: Hi, trajectory: [boom]}]")]
    piped = project.spawn(*arguments).expect(1, "[1/1] fail").output
    assert not any(noise in piped for noise in ("\x1b", "Traceback", "Warning", "ERROR"))

    screen, terminal = pty.openpty()
    environment = {**os.environ, "PYTHONPATH": str(REPO), "TERM": "xterm"}
    environment.pop("NO_COLOR", None)
    subprocess.run([sys.executable, "-m", "adk_edd", *arguments], stdout=terminal, env=environment, check=False)
    shown = os.read(screen, 2**16).decode(errors="replace")
    os.close(screen), os.close(terminal)
    assert "\x1b[31mFAIL" in shown
    assert "0/1" in shown
