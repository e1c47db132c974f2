import csv
import json
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from adk_edd.model.run import Label
from adk_edd.runner.runs import find_run
from adk_edd.stats.agreement import kappa
from adk_edd.workflows.calibration.sampling import pick
from tests.support.evalsets import eval_case, eval_set, invocation
from tests.support.project import REPO

PUBLIC = REPO.parent / "shared/public/human-labels/llm-rubric.jsonl"
JUDGES = """
import json, re
from tests.support.scripted import Scripted, user_text

def rating(score):
    def reply(request):
        text = user_text(request)
        ids = re.findall(r"(?m)^(c\\d+)", text)
        return json.dumps({id: {"reason": "So.", "score": score(text)} for id in ids})
    return Scripted(reply, model="judge")

sound = rating(lambda text: int(re.search(r"worth (\\d)", text)[1]))
fives = rating(lambda text: 5)
mute = Scripted("Hm.", model="judge")
"""
ECHO = 'root_agent = Agent(name="a", model=Scripted(user_text))'
CALIBRATION = Path("adk-edd-calibration.json")


def rows(count=40, scores=(1, 2, 4, 5), **extra):
    scored = [(n, scores[n % len(scores)]) for n in range(count)]
    return [
        {"input": f"Q{n}", "answer": f"worth {s}", "criterion": "tone", "human_score": s, **extra} for n, s in scored
    ]


def calibrate(project, labels, *flags):
    project.write("judges.py", JUDGES)
    name = project.write("l.jsonl", "\n".join(map(json.dumps, labels)))
    return project.run("calibrate", "--labels", name, "--json", "c.json", "--no-judge-cache", *flags)


def release(project):
    suite = "cases: [{input: worth 5, rubric: [tone]}]"
    return project.eval(ECHO, suite, "--judge", "judges:sound", "--stage", "release")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=40))
def test_kappa_agrees_with_scikit_learn(pairs):
    verdicts = [(int(one >= 4), int(other >= 4)) for one, other in pairs]
    for ratings, options in ((verdicts, {}), (pairs, {"weights": "quadratic", "labels": [1, 2, 3, 4, 5]})):
        if len({score for pair in ratings for score in pair}) == 1:
            assert kappa(ratings) is None
        else:
            assert kappa(ratings) == pytest.approx(cohen_kappa_score(*zip(*ratings, strict=True), **options), abs=1e-9)


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs the public LLM-Rubric labels")
def test_the_published_judge_agrees_often_and_is_not_trusted(project):
    found = (
        project.run("calibrate", "--labels", PUBLIC, "--threshold", 3, "--json", "c.json").expect(0, "Not trusted").json
    )
    assert [round(found[key], 3) for key in ("n", "agreement", "kappa", "false_pass_rate")] == [
        223,
        0.677,
        0.036,
        0.959,
    ]
    assert found["trusted"] is False


def test_release_is_green_only_with_a_trusted_and_fresh_judge(project):
    project.write("judges.py", JUDGES)
    release(project).expect(3, "the judge is not calibrated")
    calibrate(project, [row | {"judge_score": row["human_score"]} for row in rows()]).expect(
        0, "cannot open the release gate"
    )
    release(project).expect(3, "not calibrated")

    found = calibrate(project, rows(), "--judge", "judges:fives").expect(0, "Not trusted").json
    assert (found["agreement"], found["kappa"], found["false_pass_rate"]) == (0.5, 0, 1)
    release(project).expect(3, "the judge is not trusted")

    assert calibrate(project, rows(), "--judge", "judges:sound").expect(0, "scripted stand-in").json["trusted"]
    release(project).expect(0, "It is calibrated (kappa 1.00 on 40 labels")
    fresh = json.loads(CALIBRATION.read_text())
    day = date.fromisoformat(fresh["judges"]["judge"]["day"])
    for change, code, why in [
        ({"day": str(day - timedelta(90))}, 0, "calibrated"),
        ({"day": str(day - timedelta(91))}, 3, "not in the last 90 days"),
        ({"prompt": "older"}, 3, "its prompt has changed"),
        ({"model_versions": ["scripted-0"]}, 3, "scripted-1 answered, but scripted-0 was calibrated"),
    ]:
        project.write(CALIBRATION, fresh | {"judges": {"judge": fresh["judges"]["judge"] | change}})
        release(project).expect(code, why)


@pytest.mark.parametrize(
    ("labels", "why"), [(rows(12), "too few labels: 12 conversations"), (rows(scores=(4, 5)), "only one class")]
)
def test_too_little_evidence_trusts_nothing(project, labels, why):
    assert calibrate(project, labels, "--judge", "judges:sound").expect(0, why).json["trusted"] is False
    assert not CALIBRATION.exists()


def test_a_judge_that_cannot_answer_is_no_measurement(project):
    calibrate(project, rows(), "--judge", "judges:mute").expect(3, "no usable verdict on 40")


def test_a_generous_judge_gets_a_higher_threshold(project):
    labels = [row | {"judge_score": row["human_score"] + 1} for row in rows(scores=(2, 3, 3, 4))]
    found = calibrate(project, labels).expect(0, "Worst disagreements", "people 3, judge 4").json
    assert found["suggestion"] == {"threshold": 5, "held_out_kappa": 1.0}
    assert found["confusion"][2] == [0, 0, 0, 20, 0]


def test_one_blind_criterion_is_not_hidden_by_the_rest(project):
    labels = [
        row | {"criterion": f"c{n}", "judge_score": row["human_score"] if n else 5} for n in range(8) for row in rows()
    ]
    calibrate(project, labels).expect(0, "Not trusted: on 'c0' alone, kappa is 0.00")


def test_csv_labels_and_agreement_between_reviewers(project):
    labels = [*rows(reviewer="first", judge_score=4), *rows(scores=(1, 4, 4, 5), reviewer="second", judge_score=4)]
    for first, second in zip(labels[:40], labels[40:], strict=True):
        second["answer"] = first["answer"]
    with Path("l.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [[key.title() for key in labels[0]], *(row.values() for row in labels)]
        )
    found = project.run("calibrate", "--labels", "l.csv", "--json", "c.json").expect(0).json
    assert (found["n"], found["reviewers"]["agreement"], found["reviewers"]["kappa"]) == (40, 0.75, 0.5)


def test_bad_labels_are_refused_at_their_line(project):
    calibrate(project, [*rows(1), rows(1)[0] | {"human_score": 7}]).expect(
        2, "l.jsonl:2: 'human_score' is out of range"
    )
    calibrate(project, [*rows(1, judge_score=1), *rows(1)]).expect(2, "l.jsonl:2: 'judge_score' is missing")
    calibrate(project, rows()).expect(2, "pass --judge MODEL")


def test_a_sample_spans_the_scores_and_its_labels_calibrate_the_runs_judge(project):
    project.write("judges.py", JUDGES)
    scores = [5] * 60 + [1, 2, 3] * 4
    suite = json.dumps(
        [{"id": f"{n}_{s}", "input": f"{n} is worth {s}", "rubric": ["tone"]} for n, s in enumerate(scores)]
    )
    project.eval(ECHO, suite, "--judge", "judges:sound").expect(1)
    run = find_run(None)
    assert sorted(case.id[-1] for case in pick(run, [], 4)) == ["1", "2", "3", "5"]

    labels = [
        Label(c.content, "model", "2026-01-01T00:00:00Z", "approve", {"tone": int(c.id[-1])}) for c in pick(run, [], 32)
    ]
    assert not {case.content for case in pick(run, labels, 99)} & {label.content for label in labels}
    project.write("adk-edd-labels.jsonl", "".join(json.dumps(asdict(label)) + "\n" for label in labels))
    project.requests.clear()
    found = project.run("calibrate", "--json", "c.json").expect(0, "Trusted.").json
    assert (found["n"], found["kappa"], project.requests) == (32, 1, [])
    release(project).expect(0)


def test_one_criterion_typed_several_ways_is_one(project):
    spellings = ("tone", "TONE", "Tone.", "ｔｏｎｅ")
    labels = [row | {"criterion": text} for row, text in zip(rows(4, judge_score=4), spellings, strict=True)]
    assert list(calibrate(project, labels).expect(0).json["criteria"]) == ["tone"]


def test_adks_own_judge_is_said_to_be_uncalibrated(project):
    source = """
        from google.adk.models.registry import LLMRegistry

        class Judge(Scripted):
            def __init__(self, model):
                super().__init__('{"is_the_agent_response_valid": "valid"}', model=model)

            @classmethod
            def supported_models(cls):
                return ["approving-judge"]

        LLMRegistry.register(Judge)
        root_agent = Agent(name="shop", model=Scripted("Done."))
    """
    options = {"threshold": 0.5, "judge_model_options": {"judge_model": "approving-judge", "num_samples": 1}}
    project.write("test_config.json", {"criteria": {"final_response_match_v2": options, "response_match_score": 1}})
    cases, note = eval_set(eval_case("a", invocation("Hi"))), "scored final_response_match_v2. It is not calibrated"
    project.eval(source, cases, "--stage", "release", "--markdown", "pr.md", "--html", "r.html").expect(0, note)
    assert all(note in (project.path / name).read_text() for name in ("pr.md", "r.html"))
    assert "calibrated" not in project.eval(source, cases, "--stage", "commit").expect(0).output


def test_criteria_with_few_labels_are_counted_and_not_listed(project):
    labels = [
        row | {"criterion": f"Own rule {n}" if n > 11 else "tone", "judge_score": 4} for n, row in enumerate(rows())
    ]
    table, _, _ = (
        calibrate(project, labels).expect(0, "28 of 29 criteria have under 10 labels").output.partition("people \\")
    )
    assert "tone" in table and "Own rule" not in table
