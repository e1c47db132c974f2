"""Made-up runs with known pass rates.

`python -m tests.support.simulation` prints the figures of docs/explanation/benchmarks.md.
"""

from collections import Counter
from random import Random

from adk_edd.analysis.baseline import gate, wants_a_rerun
from adk_edd.analysis.comparison import compare
from adk_edd.model.case import Origin
from adk_edd.model.run import Attempt, CaseResult, Run, RunInfo
from adk_edd.model.verdict import Verdict, combine
from adk_edd.runner.outcome import with_rerun
from adk_edd.runner.scheduler import MOST_RUNS
from adk_edd.stats.cases import pass_rate

_OUTCOMES = {"P": "pass", "F": "fail", "E": "error", "S": "skipped"}


def case(id, outcomes, parent=None, suite="s", **fields):
    """`outcomes` has a letter for each run: "PPFE"."""
    statuses = tuple(_OUTCOMES[letter] for letter in outcomes)
    origin = Origin("rewording", parent) if parent else None
    fields = {"status": combine(statuses), "fingerprint": "same", **fields}
    return CaseResult(suite, id, 2, "happy_path", outcomes=statuses, origin=origin, **fields)


def run(*cases, **info):
    return Run(RunInfo("made-up", 1.0, **info), list(cases))


def draw(random, rates, runs, variants=0, errors=0.0):
    """A case for each rate. Its variants share its luck entirely."""
    cases = []
    for number, rate in enumerate(rates):
        outcomes = ["E" if random.random() < errors else "FP"[random.random() < rate] for _ in range(runs)]
        cases.append(case(f"c{number}", outcomes))
        cases += [case(f"c{number}v{variant}", outcomes, f"c{number}") for variant in range(variants)]
    return run(*cases)


def twice(*args, **kwargs):
    return lambda random: (draw(random, *args, **kwargs), draw(random, *args, **kwargs))


SAME_AGENT = {
    "20 cases at 75%, 1 run": twice([0.75] * 20, 1),
    "20 cases at 75%, 5 runs": twice([0.75] * 20, 5),
    "20 cases from 5% to 100%, 5 runs, a tenth errored": twice([n / 20 for n in range(1, 21)], 5, errors=0.1),
    "12 cases at 60%, each with 4 variants that move with it, 3 runs": twice([0.6] * 12, 3, variants=4),
    "20 cases at 90%, 1 run against 5": lambda random: (draw(random, [0.9] * 20, 1), draw(random, [0.9] * 20, 5)),
}
DROPS = {
    "90% to 60%, 20 cases, 5 runs": lambda random: (draw(random, [0.9] * 20, 5), draw(random, [0.6] * 20, 5)),
    "the same, each with 4 variants": lambda random: (draw(random, [0.9] * 20, 5, 4), draw(random, [0.6] * 20, 5, 4)),
}


def share(scenario, verdicts, trials):
    random = Random(1)
    return sum(compare(*scenario(random)).verdict in verdicts for _ in range(trials)) / trials


def coverage(trials):
    """How often the interval holds the true 75%, when cases differ widely and variants move together."""
    random = Random(1)
    runs = (draw(random, [random.betavariate(0.75, 0.25) for _ in range(20)], 5, 2) for _ in range(trials))
    return sum((rate := pass_rate(own.cases)).low <= 0.75 <= rate.high for own in runs) / trials


def attempt(random, checks, errors):
    """`checks` has the chance that each of the case's checks passes."""
    if random.random() < errors:
        return Attempt(error="down", blame="environment", status="error", checks=[Verdict("completes", "error")])
    verdicts = [Verdict("contains", "pass" if random.random() < rate else "fail") for rate in checks]
    return Attempt(status=combine(verdict.status for verdict in verdicts), checks=verdicts)


def evaluated(random, suite, runs, errors=0.0, baseline=None):
    """As `eval` would run a suite, which has a tuple of chances for each case."""
    made = run()
    wants = baseline and wants_a_rerun(baseline)
    for number, checks in enumerate(suite):
        attempts = [attempt(random, checks, errors) for _ in range(runs)]
        result = case(f"c{number}", [own.status[0].upper() for own in attempts], runs=attempts)
        for slot in range(MOST_RUNS - runs):
            if not (wants and result.has_a_bad_run and wants(made, result)):
                break
            result = with_rerun(result, slot, attempt(random, checks, errors))
        made.cases.append(result)
    return made


def cases_at(rate, count):
    return [(rate,)] * count


def unchanged(suite, errors=0.0):
    return suite, suite, errors


MOSTLY_PASSING = {
    "20 cases at 95%": unchanged(cases_at(0.95, 20)),
    "20 cases at 90%": unchanged(cases_at(0.9, 20)),
    "20 cases at 75%": unchanged(cases_at(0.75, 20)),
    "100 cases at 90%": unchanged(cases_at(0.9, 100)),
    "50 cases: 45 at 98%, 5 at 50%": unchanged(cases_at(0.98, 45) + cases_at(0.5, 5)),
    "20 cases with four checks, each at 95%": unchanged([(0.95,) * 4] * 20),
}
HARD_ON_THE_GATE = {
    "200 cases at 75%": unchanged(cases_at(0.75, 200)),
    "200 cases: 180 at 98%, 20 at 50%": unchanged(cases_at(0.98, 180) + cases_at(0.5, 20)),
    "20 cases at 50%": unchanged(cases_at(0.5, 20)),
    "20 cases from 5% to 100%": unchanged([(n / 20,) for n in range(1, 21)]),
    "20 cases with three checks, each at 50%": unchanged([(0.5,) * 3] * 20),
    "20 cases at 90%, and 2% of runs err": unchanged(cases_at(0.9, 20), 0.02),
}
BREAKS = {
    "1 of 20 cases, from 100% to 0%": (cases_at(1, 20), cases_at(0, 1) + cases_at(1, 19), 0),
    "1 of 20 cases, from 90% to 0%": (cases_at(0.9, 20), cases_at(0, 1) + cases_at(0.9, 19), 0),
    "5 of 20 cases, from 90% to 0%": (cases_at(0.9, 20), cases_at(0, 5) + cases_at(0.9, 15), 0),
    "One check of a case that always failed another, from 100% to 0%": ([(0, 1)], [(0, 0)], 0),
    "1 of 20 cases, from 100% to 20%": (cases_at(1, 20), cases_at(0.2, 1) + cases_at(1, 19), 0),
    "1 of 20 cases, from 100% to 50%": (cases_at(1, 20), cases_at(0.5, 1) + cases_at(1, 19), 0),
    "All 20 cases, from 90% to 60%": (cases_at(0.9, 20), cases_at(0.6, 20), 0),
    "All 20 cases, from 90% to 80%": (cases_at(0.9, 20), cases_at(0.8, 20), 0),
}


def exit_codes(scenario, runs, trials):
    """The share of each exit code of the whole gate, with this many runs on each side."""
    (before, after, errors), random = scenario, Random(1)
    codes = Counter()
    for _ in range(trials):
        baseline = evaluated(random, before, runs, errors)
        codes[gate(compare(baseline, evaluated(random, after, runs, errors, baseline))).exit_code] += 1
    return {code: codes[code] / trials for code in (0, 1, 3)}


def gate_rows(scenarios, trials):
    for name, scenario in scenarios.items():
        shares = (exit_codes(scenario, runs, trials) for runs in (1, 3))
        cells = (f"{own[1]:.1%}" + (f" (exit 3: {own[3]:.1%})" if own[3] else "") for own in shares)
        yield f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    for scenarios, verdicts in ((SAME_AGENT, ("better", "worse")), (DROPS, ("worse",))):
        for name, scenario in scenarios.items():
            print(f"{name}: {' or '.join(verdicts)} {share(scenario, verdicts, 2000):.1%}")
    print(f"the interval holds the true rate: {coverage(2000):.1%}")
    for scenarios in (MOSTLY_PASSING, HARD_ON_THE_GATE, BREAKS):
        print("", *gate_rows(scenarios, 2000), sep="\n")
