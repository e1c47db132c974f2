"""Made-up runs with known pass rates. `python -m tests.support.simulation` prints docs/statistics.md's figures."""

from random import Random

from adk_edd.core.case import Origin
from adk_edd.core.result import CaseResult, Run, RunInfo
from adk_edd.core.verdict import combine
from adk_edd.runner.comparison import compare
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


if __name__ == "__main__":
    for scenarios, verdicts in ((SAME_AGENT, ("better", "worse")), (DROPS, ("worse",))):
        for name, scenario in scenarios.items():
            print(f"{name}: {' or '.join(verdicts)} {share(scenario, verdicts, 2000):.1%}")
    print(f"the interval holds the true rate: {coverage(2000):.1%}")
