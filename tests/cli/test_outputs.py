"""No output destroys a user's file, and no message hides what was left out."""

import sys
from pathlib import Path

from tests.support.planned import PLAIN

ECHO = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
PASSING = "cases: [{id: a, input: Hi, expected: Hi}]"


def test_no_report_replaces_a_file_that_its_command_does_not_read(project, play):
    play(PLAIN, "--json", "a.json", "--record", "tape").expect(0)
    play(PLAIN, "--json", "b.json").expect(0)
    project.write(".env", "A=1")
    project.write("set.json", {"cases": [{"id": "a", "input": "a"}]})
    for *command, file in (
        ("eval", "shop", "suite.yaml", "--markdown", "tape/recording.json"),
        ("report", "a.json", "--html", "suite.yaml"),
        ("report", "a.json", "--html", "set.json"),
        ("report", "a.json", "--junit", "b.json"),
    ):
        before = (project.path / file).read_bytes()
        project.run(*command, file).expect(2, "would overwrite it")
        assert (project.path / file).read_bytes() == before
    project.run("compare", "a.json", "b.json", "--json=.env").expect(2, "an environment file")
    for _ in range(2):
        project.run("report", "a.json", "--json", "b.json", "--html", "h", "--junit", "j", "--markdown", "m").expect(0)
        project.run("compare", "a.json", "b.json", "--json", "c.json").expect(0)


def test_a_selection_from_the_defaults_is_named(project, play):
    project.write("pyproject.toml", '[tool.adk-edd]\nk = "a"\ntier = [1, 2]')
    play(PLAIN).expect(0, "selects only some cases: --tier 1 --tier 2 -k a")
    assert "selects only" not in play(PLAIN, "--no-defaults").output


def test_results_are_never_written_over_a_suite_or_a_run(project):
    project.eval(ECHO, PASSING, "--junit", "suite.yaml").expect(2, "this is an input")
    project.write("pyproject.toml", '[tool.adk-edd]\njson = "run.json"')
    project.execute(sys.executable, "-m", "adk_edd", "check", "suite.yaml").expect(0)
    assert not Path("run.json").exists()


def test_our_own_crash_is_no_verdict_on_the_agent(project, monkeypatch):
    monkeypatch.setattr("adk_edd.report.terminal.pyramid", lambda cases: 1 / 0)
    project.eval(ECHO, PASSING).expect(3, "a fault in adk-edd")
