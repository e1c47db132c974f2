import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from adk_edd.workflows.cycle.sentences import split_sentences
from tests.support.project import REPO

PROMPT = "Returns take 30 days. Shipping is free.\nWe ship for free.\nYou love poetry.\n"
# It knows only what its prompt says.
AGENT = """
def answer(request):
    prompt, question = request.config.system_instruction, user_text(request)
    if question == "down":
        raise ConnectionError("down")
    return question if question in prompt or question == "hello" else "No idea."

root_agent = Agent(name="shop", model=Scripted(answer), instruction=open("prompt.txt").read())
"""


def suite(*questions):
    return json.dumps([{"id": text, "input": text, "checks": [{"equals": text}]} for text in questions])


@pytest.fixture
def step(project):
    project.agent(AGENT)
    project.write("prompt.txt", PROMPT)
    project.write("s.yaml", suite("hello", "30", "free"))
    return lambda command, *flags: project.run(command, "shop", "s.yaml", *flags)


def test_the_whole_cycle(project, step):
    step("refactor").expect(2, "run `adk-edd green` first")
    step("red").expect(0, "Red: 2 of 3 cases fail with an empty prompt", "say nothing about it: s:hello")
    step("green").expect(0, "3 of 3")
    [green] = json.loads(Path("adk-edd-cycle.json").read_text())["prompts"].values()
    assert ("\n".join(green["prompt"]), green["prompt_tokens"], green["score"]) == (PROMPT, 19, "3 of 3")

    project.write("s.yaml", suite("hello", "30", "free", "gift"))
    step("red").expect(0, "Red: 1 of 1 case fail against today's prompt")
    step("green").expect(1, "target of 100% missed, 3 of 4")
    assert "all passed" not in step("green", "--target", "0.75").expect(0, "target met, 3 of 4").output.lower()

    project.write("prompt.txt", "Shipping is free. We wrap any gift.")
    step("refactor").expect(1, "Broken: s:30", "Fixed: s:gift", "Refactor broke 1 case")
    project.write("prompt.txt", "30 days. Ships free.")
    step("refactor").expect(
        0, "-You love poetry.", "+30 days. Ships free.", "14 saved", "nothing that passed now fails"
    )
    step("refactor", "-k", "hello").expect(3, "did not run now")


def test_red_needs_a_failure_and_an_outage_is_none(project, step):
    project.write("s.yaml", suite("hello"))
    step("red").expect(1, "Not red")
    project.write("s.yaml", suite("hello", "down"))
    step("red").expect(3)
    step("green", "--target", "0.5").expect(3)
    assert not Path("adk-edd-cycle.json").exists()


def test_ablation_states_its_cost_first_and_keeps_one_of_two_equal_sentences(project, step):
    step("green").expect(0)
    project.requests.clear()
    outcome = step("refactor", "--ablate").expect(
        0, "guarded Returns take 30 days. <- s:30", "unneeded You love poetry."
    )
    assert outcome.output.startswith("Ablating 4 sentences takes 5 to 10 runs: about 15 to 30 model calls")
    assert 15 <= len(project.requests) <= 30
    [shorter] = Path(".adk-edd").glob("shorter-prompt*")
    assert shorter.read_text() == "Returns take 30 days.\nWe ship for free.\n"
    assert Path("prompt.txt").read_text() == PROMPT


def test_sentences_join_back_and_keep_list_numbers_and_wrapped_lines():
    sentences = [
        "\nDo this:\n",
        "1. Look, e.g. Dune.\n",
        "2. Answer in a line that\nwraps. ",
        "Stop!\n\n",
        "- Be kind\n",
    ]
    assert split_sentences("".join(sentences)) == sentences


def test_a_sub_agents_instruction_and_one_that_is_a_function(project, step):
    router = 'root_agent = Agent(name="r", model=Scripted(handover("shop")), instruction=str, sub_agents=[root_agent])'
    project.agent(AGENT.replace("user_text(request)", "request.contents[0].parts[0].text"), router)
    step("red", "--agent", "shop").expect(0, "2 of 3")
    step("green", "--agent", "shop").expect(0)
    step("green").expect(2, "the instruction of 'r' is a function")
    step("green", "--prompt", "prompt.txt").expect(0)
    step("green", "--agent", "shpo").expect(2, "Did you mean 'shop'?")


def test_watch_reruns_on_a_change_with_the_last_failures_first(project, step):
    project.write("s.yaml", suite("hello", "gift"))
    command = [sys.executable, "-m", "adk_edd", "green", "shop", "s.yaml", "--prompt", "prompt.txt", "--watch"]
    environment = {**os.environ, "PYTHONPATH": str(REPO), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(
        [*command, "--parallelism", "1"], stdout=subprocess.PIPE, text=True, env=environment
    ) as watch:

        def one_run():
            return "".join(
                iter(
                    lambda: watch.stdout.readline() or pytest.fail("it ended"), "Watching for changes. Ctrl-C stops.\n"
                )
            )

        try:
            assert "Not green" in one_run()
            project.write("prompt.txt", "We wrap any gift.")
            again = one_run()
            assert "prompt.txt changed" in again
            assert "[1/2] pass    s:gift" in again
            for no_input in ("shop/agent.log", "shop/.cache/notes.txt", "other.txt"):
                project.write(no_input, "x")
            project.write("shop/prompts/tone.md", "Be kind.")
            assert "tone.md changed" in one_run()
        finally:
            watch.send_signal(signal.SIGINT)
    assert watch.returncode == 130


def test_a_green_of_some_cases_forgets_no_other(project, step):
    step("green").expect(0)
    step("green", "-k", "free").expect(0)
    step("refactor", "-k", "free").expect(3, "Passed at an earlier green")
    step("red", "--new").expect(5)
    project.write("prompt.txt", "Shipping is free.")
    step("refactor").expect(1, "Broken: s:30")
    project.write("s.yaml", suite("hello", "free"))
    step("refactor").expect(0)


def test_ablation_takes_every_option_of_a_recording(project, step):
    step("green").expect(0)
    live = step("refactor", "--ablate", "--record", "tape", "--varies", "date").expect(0, "guarded")
    asked = len(project.requests)
    replayed = step("refactor", "--ablate", "--replay", "tape", "--varies", "date").expect(0)
    assert len(project.requests) == asked
    assert replayed.output.count("guarded") == live.output.count("guarded")


def test_the_trials_of_an_ablation_share_one_token_budget(project, step):
    step("green").expect(0)
    before = len(project.requests)
    step("refactor", "--ablate", "--token-budget", 60, "--parallelism", 1).expect(3, "could not be judged")
    assert len(project.requests) - before == 3 + 4  # The run itself, and then 60 tokens at 15 a call.


def test_a_flaky_failure_guards_no_sentence(project, step):
    flaky = """
    from tests.support.seen import requests
    model = Scripted(lambda _: "No." if len(requests) == 3 else "hello")
    root_agent = Agent(name="shop", model=model, instruction="Be kind.")
    """
    project.agent(flaky)
    project.write("s.yaml", suite("hello"))
    step("green").expect(0)
    assert "guarded" not in step("refactor", "--ablate").expect(3, "unknown Be kind.").output
