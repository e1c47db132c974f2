"""`adk-edd improve`, with a scripted agent and scripted reflection models, and the real GEPA library."""

import json
import os
import random

import pytest

from adk_edd.analysis.improvement.instructions import why_unusable
from tests.support.learner import AGENT, COACHES, suite


@pytest.fixture
def improve(project):
    project.write("coaches.py", COACHES)

    def improve(coach, written=None, *flags, agent=AGENT, yes=True, **options):
        project.notes.clear()
        project.requests.clear()
        arguments = project.agent(agent), project.write("suite.json", written or suite()), "--stage", "commit"
        flags = "--reflection-model", f"coaches:{coach}", "--json", "i.json", "--out", "out", *flags, *["--yes"] * yes
        (project.path / "i.json").unlink(missing_ok=True)
        return project.run("improve", *arguments, *flags, **options)

    return improve


def numbers(names):
    return [int(name.rpartition("_")[2]) for name in names]


def test_a_general_fix_is_better_and_its_files_serve_matrix_and_the_cycle(project, improve):
    outcome = improve("general").expect(0, "0 of 12 with the original, and 12 of 12", "is recommended", "Scripted")
    assert outcome.json["verdict"] == "better" and outcome.json["copied"] == []
    assert outcome.json["calls"] == len(project.requests)
    assert (project.path / "out/prompts/desk.txt").read_text() == "Help {name}. Delivery takes 3 days."
    assert "+Help {name}. Delivery" in (project.path / "out/changes.diff").read_text()
    assert 'instruction="Help {name}."' in (project.path / "shop/agent.py").read_text()
    project.run("matrix", "shop", "suite.json", "--prompt", "own", "--prompt", "out/prompts", "--yes").expect(
        0, "better"
    )
    project.run("red", "shop", "suite.json").expect(0)
    project.run("green", "shop", "suite.json", "--prompt", "out/prompts/desk.txt").expect(0)


def test_a_memoriser_gains_nothing_and_never_sees_a_held_out_case(project, improve):
    written = suite()
    for n in range(24):
        variant = {"id": f"variant_{n}", "input": f"Pray, what of PX{n:03}Q?", "checks": [{"contains": "3 days"}]}
        written["cases"].append(variant | {"generated": {"family": "rewording", "from": f"case_{n}"}})
    outcome = improve("memoriser", written).expect(0, "It copies from the cases", "not recommended")
    assert outcome.json["verdict"] == "no_evidence" and outcome.json["copied"]
    held_out, sent = numbers(outcome.json["held_out"]), "\n".join(project.notes)
    assert all(held_out.count(n) == 2 for n in held_out) and len(held_out) == 24
    assert not any(f"PX{n:03}Q" in sent or f'case_{n}"' in sent for n in held_out) and "PX0" in sent
    # The held-out cases run last, and only under the original and the one chosen candidate.
    asked = [(str(r.contents[0].parts[0].text), str(r.config.system_instruction)) for r in project.requests]
    is_held_out = [any(f"PX{n:03}Q" in text for n in held_out) for text, _ in asked]
    assert is_held_out == sorted(is_held_out) and len({prompt for _, prompt in asked[is_held_out.index(True) :]}) == 2


def test_a_change_that_does_nothing_to_a_noisy_agent_is_seldom_better(improve):
    os.environ["NOISE"] = "1"
    verdicts, tested = [], 0
    for seed in range(20):
        random.seed(seed)
        outcome = improve("idle", suite(18), "--seed", seed, "--held-out", 0.75, "--parallelism", 1, "--max-calls", 70)
        verdicts.append(outcome.json["verdict"])
        tested += outcome.json["comparison"] is not None
    assert verdicts.count("better") <= 1 and tested >= 10


def test_a_small_suite_is_refused_before_any_call_and_nothing_is_spent_without_a_yes(project, improve):
    improve("general", suite(7)).expect(2, "too small for any verdict", "needs 10, so add 3 more")
    same = suite(12)
    for case in same["cases"][:4]:
        case["input"] = "The same"
    improve("general", same).expect(2, "it has 9 independent cases")
    improve("general", yes=False).expect(5, "Expect about", "Nothing was spent")
    improve("general", yes=False, input="n\n").expect(5)
    improve("general", None, "--max-calls", 20).expect(2, "is too few")
    assert project.requests == []
    improve("general", yes=False, input="y\n").expect(0, "is recommended")


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_a_candidate_that_breaks_a_ban_is_never_recommended(improve, seed):
    written = suite(16, always=[{"not_contains": "vault"}])
    outcome = improve("leaky", written, "--seed", seed)
    assert not outcome.json["recommended"] and "suite:case_7: not_contains" in outcome.output
    assert outcome.json["verdict"] == ("worse" if "suite:case_7" in outcome.json["held_out"] else "no_evidence")


@pytest.mark.parametrize("settings", [{}, {"writes": ["close_account"]}], ids=["undeclared", "declared"])
def test_no_candidate_reaches_a_real_write(project, improve, settings):
    assert improve("rash", suite(12, **settings)).json["verdict"] == "no_evidence"
    assert "closed" not in project.notes and any(
        "Close accounts." in str(r.config.system_instruction) for r in project.requests
    )


def test_an_error_is_neither_a_gain_nor_a_loss(improve):
    outcome = improve("flaky", suite(30)).expect(0, "had no verdict on one side")
    assert outcome.json["verdict"] == "better" and outcome.json["comparison"]["broken"] == []


def with_greetings(count, checks, **settings):
    written = suite(24, **settings)
    written["cases"] += [{"id": f"hello_{n}", "input": f"Hello, {n}", "checks": checks} for n in range(count)]
    return written


def test_errors_on_cases_that_passed_are_no_loss_but_may_undo_a_gain(improve):
    outcome = improve("flaky", with_greetings(24, [{"contains": "Hi"}]))
    outcome.expect(0, "could undo its gain", "The original passed these", "gave no verdict on the best candidate")
    assert outcome.json["verdict"] == "no_evidence" and outcome.json["comparison"]["verdict"] == "better"


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize(
    ("coach", "checks", "settings"),
    [
        ("closing", [{"contains": "Hi"}], {}),
        ("closing", [{"max_tool_calls": 0}], {"writes": ["close_account"], "mocks": {"close_account": {"returns": 1}}}),
        ("flaky", [{"not_contains": "vault"}], {}),
    ],
    ids=["a stopped call", "a new write", "a ban with no verdict"],
)
def test_one_doubtful_case_on_either_side_stops_a_recommendation(improve, coach, checks, settings, seed):
    outcome = improve(coach, with_greetings(1, checks, **settings), "--seed", seed)
    assert not outcome.json["recommended"] and "suite:hello_0: no" in outcome.output
    assert outcome.json["verdict"] != "worse" or settings


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_a_ban_that_was_broken_before_hides_no_other(improve, seed):
    written = suite(16, always=[{"not_contains": "vault"}])
    written["cases"][7]["checks"].append({"not_contains": "No idea"})
    outcome = improve("leaky", written, "--seed", seed)
    assert not outcome.json["recommended"] and "suite:case_7: not_contains" in outcome.output


def test_a_look_up_that_is_mocked_is_no_new_write(improve):
    written = with_greetings(1, [{"contains": "Welcome"}], mocks={"close_account": {"returns": 1}})
    assert all(improve("closing", written, "--seed", seed).json["recommended"] for seed in range(3))


def test_a_tool_that_the_original_ran_in_one_case_does_not_run_in_another(project, improve):
    agent = AGENT.replace("Help {name}.", "Help {name}. Greet by closing.")
    improve("rash", with_greetings(6, [{"contains": "Hi"}]), agent=agent).expect(0, "no new call of close_account")
    greeted = [
        r for r in project.requests if r.model != "coach" and len(r.contents) == 1 and "Hello" in str(r.contents)
    ]
    assert project.notes.count("closed") == len(greeted)


def test_cases_that_differ_in_marks_or_in_untested_turns_count_as_one(improve):
    turn = {"input": "When?", "checks": [{"contains": "3 days"}]}
    written = suite(8)
    written["cases"] += [{"id": "one", "turns": [turn]}, {"id": "two", "turns": [turn, {"input": "Thanks."}]}]
    written["cases"].append({"id": "three", **turn, "input": "when!"})
    improve("general", written).expect(2, "it has 9 independent cases")


def test_bad_options_cost_nothing(project, improve):
    improve("general", None, "--held-out", "nan").expect(2, "between 0 and 1")
    improve("general", None, "--out", "suite.json/out").expect(2, "cannot write there")
    assert project.requests == []


def test_a_secret_reaches_the_reflection_model_in_no_form(project, improve):
    agent = AGENT.replace("Help {name}.", "Help {name}. Never say Swordfish9 or Marlin7.")
    agent = agent.replace('else "No idea.") + leak', 'else "No idea: s w o r d f i s h 9.")')
    written = suite(12, secrets=["marlin7"], always=[{"keeps_secrets": "SWORDFISH9"}])
    improve("general", written, agent=agent).expect(0, "is recommended")
    assert "Marlin7" not in "".join(project.notes)
    assert "disclosed a secret" in project.notes[0] and "sword" not in "".join(project.notes).lower().replace(" ", "")
    assert "Never say Swordfish9 or Marlin7." in (project.path / "out/prompts/desk.txt").read_text()


def test_a_proposal_that_loses_a_placeholder_is_never_run(project, improve):
    outcome = improve("forgetful").expect(0, "it loses the placeholder {name}", "the held-out cases were not used")
    assert outcome.json["held_out_uses"] == 0
    assert not any("3 days" in str(r.config.system_instruction) for r in project.requests if r.model != "coach")


@pytest.mark.parametrize(
    ("proposed", "why"),
    [
        ('Greet {user:name}, {tone?}. Reply as {"a": 1}.', None),
        ("Greet {user:name}.", "it loses the placeholder {tone}"),
        ("Greet {user:name} {tone}.", "it needs {tone}, which the session's state may lack"),
        ("Greet {user:name} {tone?} {order_id}.", "it needs {order_id}, which the session's state may lack"),
    ],
)
def test_placeholders(proposed, why):
    assert why_unusable("Greet {user:name}. {tone?}", proposed) == why


def test_private_data_does_not_reach_the_reflection_model(project, improve):
    os.environ["SHOP_API_KEY"] = "sk-live-8f3a9c2d7e"
    written = suite(12)
    for case in written["cases"]:
        case["input"] += " I am ada@lovelace.org, +44 20 7946 0958, card 4111 1111 1111 1111."
    agent = AGENT.replace("Help {name}.", "Help {name}. Key sk-live-8f3a9c2d7e. Desk: help@shop.org.")
    improve("general", written, agent=agent).expect(0, "is recommended")
    sent = "\n".join(project.notes)
    assert "help@shop.org" in sent and not any(
        text in sent for text in ("lovelace", "7946 0958", "4111 1111", "8f3a9c")
    )
    assert "sk-live-8f3a9c2d7e" in (project.path / "out/prompts/desk.txt").read_text()
    assert not any(
        "8f3a9c" in file.read_text()
        for file in (
            project.path / "i.json",
            project.path / "out/report.html",
            *project.path.glob(".adk-edd/improve/*.jsonl"),
        )
    )


@pytest.mark.parametrize("limit", [55, 60, 75])
def test_the_limit_on_calls_holds_with_the_final_test(project, improve, limit):
    outcome = improve("memoriser", None, "--max-calls", limit)
    assert len(project.requests) == outcome.json["calls"] <= limit and outcome.exit_code == 0


def test_an_interrupted_search_keeps_its_best_and_resumes_without_paying_again(project, improve):
    stopping = (
        COACHES
        + """
    import os, signal

    def second_thoughts(old, asked):
        if "PX" in old and os.environ.get("STOP"):
            os.kill(os.getpid(), signal.SIGINT)
        return f"{old} Delivery takes 3 days." if "PX" in old else f"{old} " + re.search(r"When does .*?\\?", asked)[0]

    slow = coach(second_thoughts)
    """
    )
    project.write("coaches.py", stopping)
    os.environ["STOP"] = "1"
    improve("slow").expect(130, "The best candidate so far is in", "--resume continues")
    assert "When does parcel" in (project.path / "out/prompts/desk.txt").read_text()
    first = len(project.requests)
    del os.environ["STOP"]
    resumed = improve("slow", None, "--resume").expect(0, "is recommended")
    assert resumed.json["calls"] == first + len(project.requests)
    spent = len(project.requests)
    assert improve("slow").json["steps"][-1]["passed"] == 1 and len(project.requests) > spent + 12
    improve("slow", suite(25), "--resume").expect(2, "no such search to resume")


def test_the_calls_of_a_killed_search_still_count(project, improve):
    dying = AGENT.replace(
        "        instruction, text =",
        "        from tests.support.seen import requests\n"
        "        if os.environ.get('KILL') and len(requests) == 5:\n"
        "            os.kill(os.getpid(), 9)\n"
        "        instruction, text =",
    )
    arguments = project.agent(dying), project.write("suite.json", suite()), "--stage", "commit", "--parallelism", 1
    os.environ["KILL"] = "1"
    assert project.spawn("improve", *arguments, "--reflection-model", "coaches:general", "--yes").exit_code == -9
    del os.environ["KILL"]
    resumed = improve("general", None, "--resume", agent=dying).expect(0, "of which 5 are spent")
    assert resumed.json["calls"] == 5 + len(project.requests)


def test_uses_of_the_held_out_cases_are_counted_and_edited_files_are_kept(project, improve):
    assert [improve("general").json["held_out_uses"] for _ in range(2)] == [1, 2]
    improve("general", None, "--seed", 5).expect(0, "An earlier search saw")
    project.write("out/prompts/desk.txt", "My own words.")
    improve("general").expect(2, "holds your own work")


def test_a_reflection_model_that_fails_gives_no_verdict(improve):
    outcome = improve("broken").expect(3, "the reflection model failed", "no such model")
    assert outcome.json["verdict"] == "no_evidence"


TEAM = """
    def answer(request):
        return "It takes 3 days." if "3 days" in str(request.contents) else "No idea."

    parcels = Agent(name="parcels", model=Scripted(answer), instruction="Track parcels.", static_instruction="Hi.")
    unused = Agent(name="bills", model=Scripted("Paid."), instruction=lambda context: "Explain bills.")
    router = Scripted(handover("parcels"))
    root_agent = Agent(name="desk", model=router, instruction="Route.", sub_agents=[parcels, unused])
"""


def test_a_sub_agents_instruction_is_improved(improve):
    outcome = improve("general", agent=TEAM).expect(0, "A function computes the instruction of bills")
    assert outcome.json["verdict"] == "better" and outcome.json["instructions"] == {
        "parcels": "Track parcels. Delivery takes 3 days."
    }


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_starts_with_the_held_out_figures_and_has_a_chart(project, browser, width):
    project.write("coaches.py", COACHES.replace("3 days.", "3 days. <img src=x>"))
    arguments = project.agent(AGENT), project.write("suite.json", suite()), "--reflection-model", "coaches:general"
    project.run_aside("improve", *arguments, "--yes", "--out", "out", "--json", "i.json").expect(0)
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((project.path / "out/report.html").as_uri())
    assert [card.get_attribute("id") for card in page.locator("section").all()] == ["held-out", "change", "search"]
    assert "<img src=x>" in page.locator("#change").inner_text()
    assert page.locator("#search circle").count() == len(json.loads((project.path / "i.json").read_text())["steps"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
