"""A run that is cut short loses nothing, and goes on only if nothing has changed."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.planned import PLAIN, THRICE
from tests.support.project import REPO

AGENT = """
from pathlib import Path

async def answer(request):
    text = user_text(request)
    with open("asked", "a") as log:
        log.write(text + " ")
    if text == "c2" and Path("hang").exists():
        print("hanging", flush=True)
        await asyncio.sleep(600)
    if text == "c0" and Path("down").exists():
        raise ConnectionError("down")
    return text + " " * 3000

root_agent = Agent(name="shop", model=Scripted(answer))
"""
SUITE = json.dumps([{"id": f"c{n}", "input": f"c{n}", "checks": [{"equals": f"c{n}"}]} for n in range(4)])
EVAL = ("eval", "shop", "suite.yaml", "--parallelism", "1")


@pytest.fixture
def start(project):
    project.agent(AGENT)
    project.write("suite.yaml", SUITE)

    def start(*flags, **options):
        command, environment = [sys.executable, "-m", "adk_edd", *EVAL, *flags], {**os.environ, "PYTHONPATH": str(REPO)}
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment, **options
        )

    return start


LAZY = """
def price():
    from lib import pricing
    return pricing.PRICE

root_agent = Agent(name="shop", model=Scripted(call("price"), echo), tools=[price])
"""


def test_a_resume_redoes_only_the_errored_repeats(project, play):
    flags = (*THRICE, "--min-pass-rate", 0.6)
    play(PLAIN, *flags, a=["bad", "ok", "down"]).expect(3)
    assert play(PLAIN, *flags, "--resume").expect(0).case()["outcomes"] == ["fail", "pass", "pass"]


def test_a_resume_refuses_a_changed_env_file(project, play, monkeypatch):
    monkeypatch.setenv("SHOP_PIN", "")
    project.write("shop/.env", "SHOP_PIN=1234")
    play(PLAIN, a=["down"]).expect(3)
    play(PLAIN, "--resume", a=["down"]).expect(3)
    project.write("shop/.env", "SHOP_PIN=4321")
    play(PLAIN, "--resume").expect(2, "the agent's .env has changed")


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_after_a_signal_resume_runs_only_the_rest_and_the_errors(project, start, how, code):
    for flag in ("hang", "down"):
        Path(flag).touch()
    with start() as process:
        assert "hanging\n" in process.stdout
        project.run(*EVAL, "--resume").expect(2, "still running")
        process.send_signal(how)
        rest = process.stdout.read()
    assert process.returncode == code
    assert "Traceback" not in rest
    project.run("report").expect(3, "1 pass, 1 error", "2 of 4 cases did not finish")

    for file in ("hang", "down", "asked"):
        Path(file).unlink()
    project.run(*EVAL, "--resume").expect(0, "1 are finished, and 3 are left", "4 pass")
    assert Path("asked").read_text().split() == ["c0", "c2", "c3"]


def test_a_full_disk_keeps_what_was_finished(project, start):
    # A limit on file size makes a write stop partway, as a full disk does.
    with start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))) as process:
        output = process.stdout.read()
    assert (process.returncode, "Traceback" in output) == (3, False)
    assert "The finished cases are kept" in output
    Path("asked").unlink()
    project.run(*EVAL, "--resume").expect(0, "4 pass")
    assert Path("asked").read_text().split() == ["c2", "c3"]
    project.run("report").expect(0, "4 pass")


def test_resume_refuses_after_any_change(project, start):
    project.run(*EVAL, "--resume").expect(2, "no run of shop to resume")
    project.write("words.py", "END = ''")
    project.agent("import words", AGENT)
    project.run(*EVAL).expect(0)
    project.run(*EVAL, "--resume", "--timeout", "9").expect(0)
    project.run(*EVAL, "--resume", "--num_runs", "2").expect(2, "an option that decides verdicts has changed")
    project.write("words.py", "END = '!'")
    project.run(*EVAL, "--resume").expect(2, "the agent has changed")
    project.write("words.py", "END = ''")
    project.write("suite.yaml", SUITE.replace("equals", "contains"))
    project.run(*EVAL, "--resume").expect(2, "the suite has changed")


def test_two_runs_in_one_folder_do_not_collide(project, start):
    processes = [start(), start()]
    assert [process.communicate()[0].count("4 pass (exit 0)") for process in processes] == [1, 1]
    journals = list(Path(".adk-edd/runs").iterdir())
    assert len(journals) == 2
    for journal in journals:
        project.run("report", journal.stem).expect(0, "4 pass")


def test_resume_sees_a_review_made_since(project, start):
    project.write("suite.yaml", "cases: [{tier: 3, input: Hi}]")
    content = project.run(*EVAL, "--stage", "release").expect(4).case()["content"]
    label = {"format": 1, "content": content, "reviewer": "model", "time": "2026-01-01T00:00:00Z", "decision": "reject"}
    project.write("adk-edd-labels.jsonl", json.dumps(label) + "\n")
    project.run(*EVAL, "--stage", "release", "--resume").expect(1)
    assert Path("asked").read_text() == "Hi "


@pytest.mark.parametrize("notes_its_imports", [True, False])
def test_resume_sees_code_that_a_tool_imports_in_its_body(project, notes_its_imports):
    project.write("lib/pricing.py", "PRICE = 5")
    suite = "cases: [{input: Hi, checks: [{contains: '5'}]}]"
    project.eval(LAZY, suite).expect(0)
    if not notes_its_imports:
        [journal] = Path(".adk-edd/runs").iterdir()
        journal.write_text(re.sub(r'"imported":\{.*?\},', "", journal.read_text()))
    project.run("eval", "shop", "suite.yaml", "--resume").expect(0)
    project.write("lib/pricing.py", "PRICE = 7")
    project.run("eval", "shop", "suite.yaml", "--resume").expect(2, "lib/pricing.py has changed")


@pytest.mark.parametrize(
    "flags", [["--tool-threads"], ["--judge-temperature", 0], ["--max-output-tokens", 9], ["--enable_features", "X"]]
)
def test_resume_refuses_another_way_of_running(project, start, flags):
    project.run(*EVAL).expect(0)
    project.run(*EVAL, "--resume", *flags).expect(2, "has changed")


def test_a_resume_that_is_cut_short_below_a_gate_is_not_green(project, start):
    project.write("suite.yaml", "cases: [{input: c0, expected: c0}, {tier: 3, input: c2, expected: other}]")
    Path("down").touch()
    project.run(*EVAL).expect(3, "1 case behind a tier that did not pass")
    Path("down").rename("hang")
    with start("--resume") as process:
        assert "hanging\n" in process.stdout
        process.kill()
    project.run("report").expect(3, "1 of 2 cases did not finish")
    Path("hang").unlink()
    project.run(*EVAL, "--resume").expect(1)
