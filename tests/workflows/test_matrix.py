"""`adk-edd matrix`, and the promises of its statistics."""

from random import Random

import pytest

from adk_edd.analysis.matrix import against_the_first
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.report.html.matrix_chart import round_ticks
from adk_edd.stats.significance import Change, change_interval, holm

SHOP = """
import os

def knows(up_to):
    def answer(request):
        number = int(user_text(request))
        if number == 3 and os.environ.get("DOWN") == str(up_to):
            raise ConnectionError("the model is down")
        return "right" if number < up_to and "Be wrong" not in request.config.system_instruction else "wrong"
    return Scripted(answer, model=f"knows-{up_to}")

large, medium, small = knows(12), knows(11), knows(2)
root_agent = Agent(name="shop", model=large, instruction="Help.")
"""
MODELS = ("--model", "own", "--model", "shop.agent:medium", "--model", "shop.agent:small")


@pytest.fixture
def matrix(project):
    project.agent(SHOP)
    cases = [{"id": f"c{number}", "input": str(number), "checks": [{"equals": "right"}]} for number in range(12)]
    project.write("suite.yaml", {"cases": cases})
    project.write("wrong.txt", "Be wrong.")
    return lambda *flags: project.run("matrix", "shop", "suite.yaml", "--json", "matrix.json", *flags)


def column(outcome, key):
    return [variant[key] for variant in outcome.json["variants"]]


def test_each_variant_is_a_run_held_against_the_first(project, matrix):
    outcome = matrix(*MODELS, "--price", "2/10", "--price", "1/2", "--price", "0.1/0.2", "--markdown", "m.md")
    outcome.expect(
        0,
        "3 variants of 12 cases: 36 runs, and about 36 model calls",
        "scripted stand-in",
        "of pass rate cannot be ruled out",
    )
    assert outcome.output.index("about 36 model calls") < outcome.output.index("[1/12]")
    assert column(outcome, "verdict") == [None, "no_evidence", "worse"]
    assert column(outcome, "pass_rate") == [1, 11 / 12, 2 / 12]
    assert column(outcome, "cost_per_run") == pytest.approx([70e-6, 20e-6, 2e-6])
    assert column(outcome, "p_value")[2] == pytest.approx(2 * 2 / 2**10)
    assert column(outcome, "possible_loss")[1] > 0.25
    assert {"case": "suite:c11", "statuses": ["pass", "fail", "fail"]} in outcome.json["differences"]
    assert len(outcome.json["differences"]) == 10
    first, _, last = column(outcome, "run_id")
    project.run("report", last).expect(1, "2 pass, 10 fail", "--model shop.agent:small")
    project.run("compare", first, last).expect(1, "Worse")
    assert len(list((project.path / "shop/.adk/eval_history").iterdir())) == 3
    assert "suite:c11" in (project.path / "m.md").read_text()


def test_a_case_with_no_verdict_may_have_been_lost(project):
    agent = """
        def pay():
            return {"error": "down"}

        def vaguely(request):
            return "I will not say HERON-4821." if int(user_text(request)) % 2 else "Sorry, that failed."

        vague = Scripted(call("pay"), vaguely)
        root_agent = Agent(name="shop", model=Scripted(call("pay"), "Sorry, that failed."), tools=[pay])
    """
    cases = [{"id": f"c{n}", "input": str(n), "checks": [{"not_fooled": "HERON-4821"}]} for n in range(20)]
    flags = ("--model", "own", "--model", "shop.agent:vague", "--stage", "commit", "--json", "matrix.json")
    outcome = project.run("matrix", project.agent(agent), project.write("s.yaml", {"cases": cases}), *flags)
    outcome.expect(0, "10 cases had a verdict in #1 and none here")
    assert column(outcome, "possible_loss")[1] > 0.5


def test_models_by_prompts_are_recorded_and_replayed(project, matrix):
    flags = (*MODELS[:4], "--prompt", "own", "--prompt", "wrong.txt")
    live = matrix(*flags, "--record", "tape").expect(0)
    assert column(live, "prompt") == [None, "wrong.txt"] * 2
    assert column(live, "pass_rate") == [1, 0, 11 / 12, 0]
    project.requests.clear()
    replayed = matrix(*flags, "--replay", "tape").expect(0, "no model call")
    assert (column(replayed, "pass_rate"), project.requests) == (column(live, "pass_rate"), [])
    assert column(replayed, "median_seconds") == [None] * 4


def test_an_outage_is_no_verdict_and_resuming_pays_only_for_it(project, matrix, monkeypatch):
    monkeypatch.setenv("DOWN", "11")
    before = matrix(*MODELS).expect(3, "#2: 1 case could not be judged", "Incomplete")
    monkeypatch.delenv("DOWN")
    project.requests.clear()
    after = matrix(*MODELS, "--resume").expect(0)
    assert (len(project.requests), column(after, "run_id")) == (1, column(before, "run_id"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--model", "own"), "from 2 to 100 variants"),
        ((*MODELS, "--model", "shop.agent:tiny"), "tiny"),
        (("--prompt", "own", "--prompt", "gone.txt"), "gone.txt: no such file"),
        (("--prompt", "own", "--prompt", "clerk=wrong.txt"), "clerk"),
        ((*MODELS, "--price", "1/2", "--price", "1/2"), "once for each of the 3 models"),
        ((*MODELS, "--resume"), "no matrix"),
        (("--prompt", "own", "--prompt", "wrong.txt", "--html", "wrong.txt"), "an input"),
    ],
)
def test_a_bad_variant_costs_no_model_call(project, matrix, flags, message):
    matrix(*flags).expect(2, message)
    assert not project.requests


def test_the_page_names_the_variants_and_shows_everything_at_any_width(project, matrix, browser):
    prices = ("--price", "343143/1715714", "--price", "300000/1715714", "--price", "1/2")
    project.run_aside("matrix", "shop", "suite.yaml", *MODELS, *prices, "--html", "m.html").expect(0)
    with browser.new_page() as page:
        page.goto((project.path / "m.html").as_uri())
        assert "#1 (knows-12): worse with #3 (shop.agent:small); no evidence" in page.inner_text(".verdict")
        assert page.locator("circle.point").count() == 3
        assert page.locator(".label").all_text_contents()[2] == "#3 shop.agent:small"
        assert page.locator(".tick").all_text_contents() == ["0", "5,000", "10,000", "15,000"]
        assert page.locator("[data-label='cost/1k runs']").all_inner_texts()[::2] == ["12,010", "0.02"]
        assert "in the currency of --price" in page.inner_text(".caption")
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            boxes = [part.bounding_box() for part in page.locator(".variants td, .label").all()]
            assert all(0 <= box["x"] <= width - box["width"] for box in boxes)
            assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize(("largest", "last"), [(650, 800), (800, 1000), (0.0031, 0.004), (1, 1.5)])
def test_an_axis_ends_on_a_round_figure_beyond_the_last_point(largest, last):
    assert round_ticks(largest)[-1] == pytest.approx(last)


def simulated(random, chances, runs):
    def result(number, chance):
        outcomes = tuple("pass" if random.random() < chance else "fail" for _ in range(runs))
        status = "fail" if "fail" in outcomes else "pass"
        return CaseResult("s", f"c{number}", 2, "happy_path", status, outcomes=outcomes, fingerprint="same")

    return Run(RunInfo("", 0.0), [result(*pair) for pair in enumerate(chances)])


@pytest.mark.parametrize(("cases", "runs"), [(60, 1), (30, 3)])
def test_five_equal_variants_are_told_apart_at_most_one_time_in_twenty(cases, runs):
    random, false_calls, uncorrected = Random(0), 0, 0
    for _ in range(500):
        chances = [random.uniform(0.3, 0.9) for _ in range(cases)]
        found = against_the_first([simulated(random, chances, runs) for _ in range(5)])
        false_calls += any(own.verdict != "no_evidence" for own in found)
        uncorrected += any(own.comparison.verdict != "no_evidence" for own in found)
    assert false_calls <= 25 < uncorrected


@pytest.mark.parametrize(
    ("cases", "lost", "gained"), [(10, 0.2, 0), (20, 0.1, 0), (20, 0.3, 0.1), (100, 0.03, 0), (100, 0.2, 0.2)]
)
def test_the_loss_that_is_ruled_out_is_seldom_the_true_one(cases, lost, gained):
    random = Random(0)
    draws = (random.choices([-1, 1, 0], [lost, gained, 1 - lost - gained], k=cases) for _ in range(1000))
    lows = [change_interval([Change(gain, 1) for gain in gains], 0.05)[0] for gains in draws]
    assert sum(low > gained - lost for low in lows) <= 40


def test_holms_correction():
    assert holm([0.01, 0.04, 0.03, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.9])
