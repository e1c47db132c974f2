import json

import pytest

from tests.support.sources import OBEDIENT

FILES = ("1.json", "2.json", "3.json")


def suite(count=12, broken=None):
    calls = json.dumps([{"find": {"title": "Dune"}}])
    cases = [
        {"id": f"c{n}", "tier": 1 + n % 2, "input": calls, "trajectory": ["order" if n == broken else "find"]}
        for n in range(count)
    ]
    return json.dumps(cases)


def shards(project, text):
    return [project.eval(OBEDIENT, text, "--shard", f"{n}/3", "--json", f"{n}.json") for n in (1, 2, 3)]


@pytest.mark.parametrize(("broken", "code"), [(None, 0), (0, 1), (1, 1)])
def test_merged_shards_are_the_whole_run_gates_included(project, broken, code):
    whole = project.eval(OBEDIENT, suite(broken=broken)).expect(code)
    assert not any("skipped" in part.statuses.values() for part in shards(project, suite(broken=broken)))
    merged = project.run("merge", *reversed(FILES), "--json", "all.json").expect(code)
    assert list(merged.statuses.items()) == list(whole.statuses.items())
    assert merged.json["run"]["coverage"]["tiers"] == whole.json["run"]["coverage"]["tiers"]
    assert merged.calls("c0") == whole.calls("c0")


def test_a_case_stays_in_its_shard_when_others_are_added(project):
    before, after = shards(project, suite(12)), shards(project, suite(20))
    assert all(old.statuses.keys() <= new.statuses.keys() for old, new in zip(before, after, strict=True))


def test_a_missing_doubled_or_foreign_shard_is_never_green(project):
    shards(project, suite())
    project.run("merge", "1.json", "3.json").expect(3, "shard 2/3 is missing")
    project.run("merge", *FILES, "2.json").expect(2, "shard 2/3 is doubled")
    project.eval(OBEDIENT, suite(13), "--shard", "3/3", "--json", "3.json")
    project.run("merge", *FILES).expect(2, "the suite differs")
    project.eval(OBEDIENT, suite(), "--shard", "2/2", "--json", "3.json")
    project.run("merge", *FILES).expect(2, "the same number of shards")
    project.eval(OBEDIENT, suite(), "--shard", "4/3").expect(2, "I from 1 to N")


def test_an_empty_shard_still_counts(project):
    assert sorted(part.exit_code for part in shards(project, suite(1))) == [0, 5, 5]
    project.run("merge", *FILES).expect(0, "1 pass")


def test_parts_that_ran_other_code_or_met_another_judge_are_refused(project):
    lazy = """
        def price():
            import pricing
        root_agent = Agent(name="shop", model=Scripted(call("price"), "Done."), tools=[price])
    """
    judges = """
        from tests.support.scripted import Scripted
        one, two = (Scripted('{"c1": {"reason": "So.", "score": 5}}', model=m) for m in "12")
    """
    project.write("judges.py", judges)

    def part(id, judge, price):
        project.write("pricing.py", f"PRICE = {price}")
        cases = f"cases: [{{id: {id}, input: Hi, rubric: [tone]}}]"
        project.eval(lazy, cases, "--judge", f"judges:{judge}", "--json", f"{id}.json").expect(0)
        return f"{id}.json"

    first = part("a", "one", 5)
    project.run("merge", first, part("b", "one", 5)).expect(0)
    project.run("merge", first, part("b", "two", 5)).expect(2, "different judges")
    project.run("merge", first, part("b", "one", 7)).expect(2, "the agent differs, in pricing.py")
