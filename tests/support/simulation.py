"""Made-up runs with known pass rates.

`python -m tests.support.simulation` prints the figures of docs/explanation/benchmarks.md.
"""

from collections import Counter
from random import Random

from adk_edd.analysis.baseline import gate
from adk_edd.analysis.comparison import compare
from adk_edd.analysis.suspects import wants_a_rerun
from adk_edd.model.case import Origin
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt, CaseResult, GateRecord, Run, RunInfo
from adk_edd.model.verdict import Verdict, combine
from adk_edd.runner.outcome import with_rerun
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
    made = run(gate=baseline and GateRecord(baseline.info.run_id))
    for number, checks in enumerate(suite):
        attempts = [attempt(random, checks, errors) for _ in range(runs)]
        made.cases.append(case(f"c{number}", [own.status[0].upper() for own in attempts], runs=attempts))
    if baseline:
        wants, left = wants_a_rerun(baseline, made), Request().rerun_limit(len(suite))
        for number, result in enumerate(made.cases):
            while left and result.has_a_bad_run and wants(result):
                result, left = with_rerun(result, len(result.reruns), attempt(random, suite[number], errors)), left - 1
            made.cases[number] = result
    return made


def cases_at(rate, count):
    return [(rate,)] * count


def spread(count):
    return [((n + 1) / count,) for n in range(count)]


def few_flaky(count, steady):
    return cases_at(0.5, count // 10) + cases_at(steady, count - count // 10)


UNCHANGED = {
    name: (suite, suite)
    for count in (10, 40, 200)
    for name, suite in {
        f"{count} cases at 98%": cases_at(0.98, count),
        f"{count} cases at 75%": cases_at(0.75, count),
        f"{count} cases at 50%": cases_at(0.5, count),
        f"{count} cases spread evenly up to 100%": spread(count),
        f"{count} cases, a tenth at 50% and the rest at 100%": few_flaky(count, 1),
    }.items()
} | {"10 cases with three checks, each at 50%": ([(0.5,) * 3] * 10,) * 2}


def one_falls(count, rate, others=1):
    return cases_at(1, 1) + cases_at(others, count - 1), cases_at(rate, 1) + cases_at(others, count - 1)


BREAKS = {
    "1 of 3 cases, from 100% to 0%": one_falls(3, 0),
    "1 of 40 cases, from 100% to 0%, the rest at 98%": one_falls(40, 0, 0.98),
    "1 of 40 cases, from 100% to 0%, the rest at 75%": one_falls(40, 0, 0.75),
    "1 of 40 cases, from 100% to 0%, and 10 always fail": tuple(own + cases_at(0, 10) for own in one_falls(30, 0)),
    "5 of 20 cases, from 90% to 0%": (cases_at(0.9, 20), cases_at(0, 5) + cases_at(0.9, 15)),
    "One check of a case that always failed another, from 100% to 0%": ([(0, 1)], [(0, 0)]),
    "1 of 10 cases, from 100% to 20%": one_falls(10, 0.2),
    "1 of 40 cases, from 100% to 20%": one_falls(40, 0.2),
    "1 of 40 cases, from 100% to 50%": one_falls(40, 0.5),
    "All 20 cases, from 90% to 60%": (cases_at(0.9, 20), cases_at(0.6, 20)),
}
RUNS = ((1, 1), (1, 3), (3, 1), (3, 3))  # These are the runs of each case in the baseline and in the new run.


def exit_codes(scenario, runs, trials, seed=1):
    """The share of each exit code of the whole gate, and the mean number of reruns."""
    (before, after), random = scenario, Random(seed)
    codes, reruns = Counter(), 0
    for _ in range(trials):
        baseline = evaluated(random, before, runs[0])
        new = evaluated(random, after, runs[1], baseline=baseline)
        codes[gate(compare(baseline, new)).exit_code] += 1
        reruns += sum(len(own.reruns) for own in new.cases)
    return {code: codes[code] / trials for code in (0, 1, 3)}, reruns / trials


def gate_rows(scenarios, codes):
    for name, scenario in scenarios.items():
        trials = 200 if len(scenario[0]) < 40 else 100 if len(scenario[0]) == 40 else 25
        results = (exit_codes(scenario, runs, trials) for runs in RUNS)
        cells = (f"{sum(shares[code] for code in codes):.1%} ({reruns:.0f})" for shares, reruns in results)
        yield f"| {name} | {trials} | {' | '.join(cells)} |"


if __name__ == "__main__":
    for scenarios, verdicts in ((SAME_AGENT, ("better", "worse")), (DROPS, ("worse",))):
        for name, scenario in scenarios.items():
            print(f"{name}: {' or '.join(verdicts)} {share(scenario, verdicts, 2000):.1%}")
    print(f"the interval holds the true rate: {coverage(2000):.1%}")
    for scenarios, codes in ((UNCHANGED, (1, 3)), (BREAKS, (1,))):
        print("", *gate_rows(scenarios, codes), sep="\n")
