"""`--csv`: one row for each case."""

import csv
import json
import weakref
from pathlib import Path

from adk_edd.model.run import Attempt, CaseResult, Run, RunInfo
from adk_edd.model.trace import TurnTrace
from adk_edd.report.case_table import write_csv

AGENT = 'root_agent = Agent(name="shop", model=Scripted(user_text))'
FORMULAS = ["=1+1", " +1", "-1", "@SUM(A1)", "＝1", "\t=1"]


def rows(name="out.csv"):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def answered(id, answer):
    return CaseResult("s", id, 2, "happy_path", "pass", [Attempt([TurnTrace(answer, answer=answer)], status="pass")])


def test_a_row_says_what_failed_and_quotes_the_answer_that_was_judged(project):
    turns = [{"input": 'Größe; "三"', "checks": [{"contains": "Dune"}]}, {"input": "Bye"}]
    cases = [{"id": "bad", "turns": turns}, {"id": "good", "input": "Hi", "checks": [{"contains": "Hi"}]}]
    project.eval(AGENT, json.dumps({"cases": cases}), "--num_runs", 2, "--csv", "out.csv").expect(1)
    bad, good = rows()
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert [bad[name] for name in ("status", "attempts", "attempts_passed", "turn")] == ["fail", "2", "0", "1"]
    assert (bad["failed_checks"], bad["reason"]) == ("contains", 'contains: the answer lacks "Dune"')
    assert (bad["input"], bad["answer"]) == ('Größe; "三"\nBye', 'Größe; "三"')
    assert (good["attempts_passed"], good["failed_checks"], good["source"]) == ("2", "", "suite.yaml")
    project.run("report", "--csv", "out.csv").expect(1)
    assert rows() == [bad, good]


def test_it_replaces_no_other_table_and_no_other_report_replaces_it(project):
    project.eval(AGENT, "cases: [{id: a, input: Hi, checks: [{contains: Hi}]}]", "--csv", "out.csv").expect(0)
    project.run("report", "--csv", project.write("cases.csv", "id,input\na,Hi\n")).expect(2, "a suite or other data")
    project.run("report", "--html", "out.csv").expect(2, "out.csv")
    assert (len(rows()), rows("cases.csv")) == (1, [{"id": "a", "input": "Hi"}])


def test_cells_are_text_that_fits_and_private_values_are_masked(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789")
    cases = [answered(text, text) for text in FORMULAS]
    cases += [answered("private", "tok-0123456789, card 4111 1111 1111 1111"), answered("long", "x " * 30_000)]
    write_csv(Run(RunInfo("run", 0.0), cases), Path("out.csv"))
    *formulas, private, long = rows()
    assert [(row["id"], row["answer"]) for row in formulas] == [(f"'{text}", f"'{text}") for text in FORMULAS]
    assert "(hidden SHOP_TOKEN)" in private["answer"] and "4111 1111" not in private["answer"]
    assert len(long["answer"]) < 32_767
    assert long["input_tokens"] == ""


def test_only_a_few_cases_are_in_memory_at_once(project):
    class Loaded(CaseResult):
        """Unlike its base, it can be weakly referenced."""

    alive, counts = weakref.WeakValueDictionary(), []

    def load(case):
        alive[case.id] = whole = Loaded("s", case.id, 2, "happy_path", "pass")
        counts.append(len(alive))
        return whole

    write_csv(Run(RunInfo("run", 0.0), [answered(f"c{n}", "") for n in range(200)], load), Path("out.csv"))
    assert (len(rows()), max(counts)) == (200, 2)


def test_a_table_beside_the_suites_is_not_read_as_one(project):
    project.write("evals/suite.yaml", "cases: [{id: a, input: Hi, checks: [{contains: Hi}]}]")
    for _ in range(2):
        project.run("eval", project.agent(AGENT), "evals", "--csv", "evals/out.csv").expect(0)
    assert [row["id"] for row in rows("evals/out.csv")] == ["a"]
